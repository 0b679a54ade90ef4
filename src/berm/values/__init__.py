"""The language's values and types."""

from berm.values.conversion import ConversionError, convert
from berm.values.equality import conforms, could_become, equals, identical, same
from berm.values.limits import MAX_NESTING, MAX_PARTS, MAX_TEXT, extent
from berm.values.marks import (
    EPHEMERAL,
    NO_MARKS,
    SENSITIVE,
    MarkedPaths,
    Marks,
    has_mark,
    mark,
    mark_paths,
    unmark,
    unmark_deep,
    unmark_paths,
)
from berm.values.model import (
    HAS_INFINITY,
    HAS_MARKS,
    HAS_UNKNOWN,
    KINDS,
    NULL,
    UNKNOWN,
    Keyed,
    List,
    Map,
    Marked,
    Null,
    Object,
    Sequence,
    Set,
    Tuple,
    Unknown,
    Value,
    entries,
    is_known,
    is_number,
    kind_of,
    text,
    traits,
    type_of,
)
from berm.values.numbers import Number, format_number, from_double, parse_number, round_number
from berm.values.paths import Key, Path, format_path, value_at
from berm.values.plain import dump_json, from_plain, from_stored, load_json, to_plain, to_stored
from berm.values.quoting import quote, quote_hcl
from berm.values.refinements import either, length_bounds, number_bounds, safe_prefix, settle
from berm.values.sets import fingerprint, make_set
from berm.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
    list_of,
    map_of,
    object_of,
    set_of,
    tuple_of,
    type_from_json,
    type_to_json,
    without_optional,
)
from berm.values.unification import member_types, mismatch, unify
