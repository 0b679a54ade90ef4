"""Provider schemas, and the values that follow them."""

from berm.schema.consistency import fulfils, plan_problems, result_problems
from berm.schema.decoder import Decoder, describe_expression
from berm.schema.flags import sensitive_paths, with_concealed_marked, without_write_only, write_only_paths
from berm.schema.ignoring import ignore_changes
from berm.schema.json_form import schema_to_json
from berm.schema.model import AttributeSchema, BlockSchema, Nested, Nesting, Schema
from berm.schema.path_check import check_ignored_path, check_path
from berm.schema.proposal import planned_data, proposed_new
