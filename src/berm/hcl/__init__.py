"""HCL: text to syntax tree, expressions to values, formatting. Knows nothing of resources."""

from berm.hcl.analysis import (
    as_call,
    as_indexed_traversal,
    as_keyword,
    as_list,
    as_pairs,
    as_traversal,
    is_quoted,
)
from berm.hcl.constants import constant
from berm.hcl.constructors import Literal
from berm.hcl.errors import referenced_values
from berm.hcl.interface import (
    Attribute,
    Block,
    Body,
    Content,
    Context,
    Expression,
    Function,
    FunctionError,
    Loop,
    Scope,
    Step,
    Traversal,
)
from berm.hcl.parser import parse_expression, parse_file, parse_template, parse_traversal, read_source
from berm.hcl.scanner import is_identifier
from berm.hcl.structure import expect, just_attributes
