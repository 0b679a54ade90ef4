"""Functions that change a value's type or marks."""

from berm.functions.declare import (
    ALL_MARKS,
    ANYTHING,
    NEEDS_RUN,
    NULLABLE,
    NULLS,
    UNTYPED,
    Builtin,
    QuotingError,
    Takes,
    builtin,
)
from berm.functions.display import BARE, format_type
from berm.hcl.interface import FunctionError
from berm.values import (
    BOOL,
    DYNAMIC,
    EPHEMERAL,
    NUMBER,
    SENSITIVE,
    STRING,
    ConversionError,
    Keyed,
    List,
    Map,
    Null,
    Object,
    Tuple,
    Type,
    Unknown,
    Value,
    convert,
    list_of,
    map_of,
    mark,
    mismatch,
    quote,
    set_of,
    traits,
    type_of,
    unify,
    unmark,
)

_AS_GIVEN = Takes(DYNAMIC, ANYTHING | ALL_MARKS)
_STRING_RULES = {
    BOOL: 'only the strings "true" or "false" are allowed',
    NUMBER: "given string must be a decimal representation of a number",
}


def _converter(wanted: Type) -> Builtin:
    def refusal(value: Value) -> FunctionError:
        if isinstance(bare := unmark(value)[0], str) and wanted in _STRING_RULES:
            return QuotingError(f"cannot convert {{}} to {wanted}; {_STRING_RULES[wanted]}", quote(bare), argument=0)
        return FunctionError(
            f"cannot convert {type_of(value)} to {str(wanted).replace('dynamic', 'any single type')}", 0
        )

    def unknown_type(value: Value) -> Type:
        if mismatch(type_of(value), wanted):
            raise refusal(value)
        return wanted

    @builtin(unknown_type, NULLABLE, v=Takes(DYNAMIC, NULLS | UNTYPED | ALL_MARKS))
    def converted(value: Value) -> Value:
        try:
            return convert(value, wanted)
        except ConversionError:
            raise refusal(value) from None

    return converted


tobool = _converter(BOOL)
tonumber = _converter(NUMBER)
tostring = _converter(STRING)
tolist = _converter(list_of(DYNAMIC))
tomap = _converter(map_of(DYNAMIC))
toset = _converter(set_of(DYNAMIC))


def _removed(name: str, replacement: str) -> Builtin:
    @builtin(DYNAMIC, vals=_AS_GIVEN)
    def refuse(*_: Value) -> Value:
        raise FunctionError(f'the "{name}" function was removed after Terraform 0.12; write {replacement} instead')

    return refuse


list_ = _removed("list", "tolist([ ... ])")
map_ = _removed("map", "tomap({ ... })")


@builtin(DYNAMIC, vals=Takes(DYNAMIC, ANYTHING))
def coalesce(*candidates: Value) -> Value:
    shared = unify(map(type_of, candidates))
    if shared is None:
        raise FunctionError("all arguments must have the same type")
    for candidate in candidates:
        if isinstance(candidate, Unknown):
            return Unknown(shared)
        if not isinstance(candidate, Null) and (candidate != "" or shared is not STRING):
            return convert(candidate, shared)
    raise FunctionError("no non-null, non-empty-string arguments")


@builtin(DYNAMIC, NULLABLE, value=_AS_GIVEN)
def sensitive(value: Value) -> Value:
    return mark(value, SENSITIVE)


@builtin(DYNAMIC, NULLABLE, value=_AS_GIVEN)
def nonsensitive(value: Value) -> Value:
    bare, marks = unmark(value)
    return mark(bare, marks - SENSITIVE)


@builtin(BOOL, value=_AS_GIVEN)
def issensitive(value: Value) -> Value:
    bare, marks = unmark(value)
    return Unknown(BOOL) if isinstance(bare, Unknown) else marks >= SENSITIVE


def _without_ephemeral(value: Value) -> Value:
    bare, marks = unmark(value)
    if isinstance(bare, Unknown):
        bare = Unknown(bare.type)
    elif marks & EPHEMERAL:
        bare = Null(type_of(bare))
    elif isinstance(bare, Keyed) and traits(bare):
        items = Object({key: _without_ephemeral(item) for key, item in bare.items()})
        bare = Map(items, bare.element_type) if isinstance(bare, Map) else items
    elif isinstance(bare, (List, Tuple)) and traits(bare):
        elements = Tuple(map(_without_ephemeral, bare))
        bare = List(elements, bare.element_type) if isinstance(bare, List) else elements
    return mark(bare, marks - EPHEMERAL)


ephemeralasnull = builtin(DYNAMIC, NULLABLE, value=_AS_GIVEN)(_without_ephemeral)


@builtin(STRING, NEEDS_RUN, value=_AS_GIVEN)
def type_(_: object, value: Value) -> Value:
    return mark(format_type(type_of(value)), BARE)
