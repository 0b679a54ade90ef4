"""Converting a value to a type."""

from collections.abc import Iterable

from berm.values.marks import mark
from berm.values.model import (
    HAS_MARKS,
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
    is_known,
    is_number,
    traits,
    type_of,
)
from berm.values.numbers import format_number, parse_number
from berm.values.paths import Key, Path
from berm.values.quoting import quote
from berm.values.refinements import settle
from berm.values.sets import make_set
from berm.values.types import (
    DYNAMIC,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    object_of,
    tuple_of,
    without_optional,
)
from berm.values.unification import member_types, mismatch, unify

# Each of N instances may convert the same collection of N elements.
_WORTH_REMEMBERING = 32


class ConversionError(ValueError):
    """Names the place and the reason. It never shows the value, which may be sensitive."""

    def __init__(self, reason: str, path: Path = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path

    def under(self, step: str | int) -> "ConversionError":
        return ConversionError(self.reason, (step, *self.path))

    def __str__(self) -> str:
        return "".join(f"{_describe(step)}: " for step in self.path) + self.reason


def _describe(step: str | int) -> str:
    if isinstance(step, int):
        return f"element {step}"
    return f"{'element' if isinstance(step, Key) else 'attribute'} {quote(step)}"


def convert(value: Value, wanted: Type) -> Value:
    """Keeps marks where they are. Costs nothing when the type is right already."""
    if wanted is DYNAMIC:
        return value
    given = type_of(value)
    if given is wanted:
        return value
    if isinstance(value, Marked):
        try:
            return mark(convert(value.value, wanted), value.marks)
        except ConversionError as problem:
            # A map's keys are as secret as its values.
            raise ConversionError(mismatch(given, wanted, secret=True) or problem.reason) from None
    if not isinstance(value, (Keyed, Sequence)) or len(value) < _WORTH_REMEMBERING:
        return _convert(value, given, wanted)
    if not value.known_conversion or value.known_conversion[0] is not wanted:
        value.known_conversion = wanted, _convert(value, given, wanted)
    return value.known_conversion[1]


def _convert(value: Value, given: Type, wanted: Type) -> Value:
    if reason := mismatch(given, wanted):
        raise ConversionError(mismatch(given, wanted, secret=bool(traits(value) & HAS_MARKS)) or reason)
    if isinstance(value, Null):
        return Null(_resolve(given, wanted))
    if isinstance(value, Unknown):
        return settle(_convert_unknown(value, _resolve(given, wanted)))
    if isinstance(value, Keyed) and isinstance(wanted, ObjectType):
        return _to_object(value, wanted)
    if isinstance(value, Sequence) and isinstance(wanted, TupleType):
        return Tuple([_member(value[index], type, index) for index, type in enumerate(wanted.elements)])
    if isinstance(value, (Keyed, Sequence)):
        assert isinstance(wanted, CollectionType)
        return _to_collection(value, wanted)
    return _to_primitive(value, wanted)


def _member(value: Value, wanted: Type, step: str | int) -> Value:
    try:
        return convert(value, wanted)
    except ConversionError as problem:
        raise problem.under(step) from None


def _members(collection: Keyed | Sequence, members: Iterable[Value], wanted: Type) -> list[Value]:
    converted: list[Value] = []
    try:
        for member in members:
            converted.append(convert(member, wanted))
    except ConversionError as problem:
        at = len(converted)
        raise problem.under(Key(list(collection)[at]) if isinstance(collection, Keyed) else at) from None
    return converted


def _bare_if_null(value: Value) -> Value:
    """The peers drop the marks of a null when they rebuild an object, list or set around it."""
    return value.value if isinstance(value, Marked) and isinstance(value.value, Null) else value


def _to_primitive(value: Value, wanted: Type) -> Value:
    if wanted is STRING:
        return format_number(value) if is_number(value) else "true" if value else "false"
    assert isinstance(value, str)
    if wanted is NUMBER:
        try:
            return parse_number(value)
        except ValueError as problem:
            raise ConversionError(str(problem)) from None
    if value in ("true", "1", "false", "0"):
        return value in ("true", "1")
    hint = f'; to convert from string, use lowercase "{value.lower()}"' if value.lower() in ("true", "false") else ""
    raise ConversionError("a bool is required" + hint)


def _to_object(value: Keyed, wanted: ObjectType) -> Value:
    result = Object()
    for name, type in wanted.attributes.items():
        if name in value:
            result[name] = _bare_if_null(_member(value[name], type, name))
        elif name in wanted.optional:
            result[name] = Null(without_optional(type))
        else:
            raise ConversionError(f'map has no element for required attribute "{name}"')
    return result


def _to_collection(value: Keyed | Sequence, wanted: CollectionType) -> Value:
    if isinstance(value, Set) and isinstance(wanted, ListType) and len(value) > 1 and not is_known(value):
        return Unknown(_resolve(type_of(value), wanted))  # neither the order nor the length is certain
    element = wanted.element
    if element is DYNAMIC:
        element = unify(member_types(type_of(value))) or DYNAMIC
    members = _members(value, value.values() if isinstance(value, Keyed) else value, element)
    element = without_optional(element)
    if element.has_dynamic and members:
        if not isinstance(wanted, SetType):
            element = unify(map(type_of, members)) or element
            members = _members(value, members, element)
        types = set(map(type_of, members)) - {DYNAMIC}
        if len(types) > 1:
            raise ConversionError(f"element types must all match for conversion to {wanted.kind}")
        element = types.pop() if types else DYNAMIC
        members = [convert(member, element) for member in members]
    if isinstance(value, Keyed):
        return Map(dict(zip(value, members, strict=True)), element)
    if isinstance(wanted, SetType):
        return make_set(map(_bare_if_null, members), element)
    return List(members if isinstance(value, Tuple) else map(_bare_if_null, members), element)


def _resolve(given: Type, wanted: Type) -> Type:
    """The type of a converted null or unknown: `wanted`, with its dynamic parts taken from `given`."""
    if wanted is DYNAMIC:
        return given
    if given is DYNAMIC or not wanted.has_dynamic:
        return without_optional(wanted)
    if isinstance(wanted, CollectionType):
        return wanted.of(_resolve(unify(member_types(given)) or DYNAMIC, wanted.element))
    if isinstance(wanted, TupleType) and isinstance(given, TupleType):
        return tuple_of(map(_resolve, given.elements, wanted.elements))
    if not isinstance(wanted, ObjectType):
        return without_optional(wanted)
    offered = given.attributes if isinstance(given, ObjectType) else {}
    otherwise = given.element if isinstance(given, MapType) else DYNAMIC
    return object_of({name: _resolve(offered.get(name, otherwise), type) for name, type in wanted.attributes.items()})


def _convert_unknown(value: Unknown, result: Type) -> Unknown:
    fewest, most = value.min_length, value.max_length
    if not isinstance(result, CollectionType):
        return Unknown(result, value.not_null)
    if isinstance(value.type, (ObjectType, TupleType)):
        fewest = most = len(member_types(value.type))
    if isinstance(result, SetType):
        fewest = min(fewest, 1)
    return Unknown(result, value.not_null, min_length=fewest, max_length=most)
