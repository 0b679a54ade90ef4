"""Functions on maps and objects."""

from berm.functions.declare import (
    ALL_MARKS,
    ANYTHING,
    BLAMES_CALL,
    INNER_MARKS,
    KEYED,
    NULLABLE,
    NULLS,
    ORDERED,
    STRINGS,
    UNKNOWNS,
    UNTYPED,
    WHOLLY_KNOWN,
    QuotingError,
    Takes,
    builtin,
    require_kind,
)
from berm.hcl.interface import FunctionError
from berm.values import (
    DYNAMIC,
    STRING,
    ConversionError,
    Keyed,
    List,
    ListType,
    Map,
    MapType,
    Object,
    ObjectType,
    Sequence,
    Tuple,
    Type,
    Unknown,
    Value,
    convert,
    is_known,
    list_of,
    map_of,
    mark,
    member_types,
    object_of,
    quote,
    tuple_of,
    type_of,
    unmark,
    unmark_deep,
)


@builtin(DYNAMIC, inputMap=Takes(DYNAMIC, INNER_MARKS | UNKNOWNS, KEYED))
def keys(mapping: Keyed | Unknown) -> Value:
    if isinstance(mapping, Unknown):
        return Tuple(mapping.type.attributes) if isinstance(mapping.type, ObjectType) else Unknown(STRINGS)
    return List(sorted(mapping), STRING) if isinstance(mapping, Map) else Tuple(sorted(mapping))


def _values_type(mapping: Value) -> Type:
    type = type_of(mapping)
    return list_of(type.element) if isinstance(type, MapType) else tuple_of(member_types(type))


@builtin(_values_type, mapping=Takes(DYNAMIC, INNER_MARKS | BLAMES_CALL, KEYED))
def values(mapping: Keyed) -> Value:
    members = [mapping[key] for key in sorted(mapping)]
    return List(members, mapping.element_type) if isinstance(mapping, Map) else Tuple(members)


def _default(mapping: Value, defaults: tuple[Value, ...]) -> Value | None:
    if len(defaults) > 1:
        raise FunctionError(f"lookup() takes two or three arguments, got {len(defaults) + 2}")
    type = type_of(mapping)
    try:
        return convert(defaults[0], type.element if isinstance(type, MapType) else DYNAMIC) if defaults else None
    except ConversionError:
        raise FunctionError("the default value must have the same type as the map elements", 2) from None


def _not_found(mapping: Value, key: str) -> FunctionError:
    if isinstance(mapping, Map):
        return QuotingError("lookup failed to find key {}", quote(key))
    return QuotingError("the given object has no attribute {}", quote(key), argument=0)


def _lookup_type(mapping: Value, key: str | Unknown, *defaults: Value) -> Type:
    default = _default(mapping, defaults)
    type = type_of(mapping)
    if not isinstance(type, ObjectType) or isinstance(key, Unknown):
        return type.element if isinstance(type, MapType) else DYNAMIC
    if key in type.attributes:
        return type.attributes[key]
    if default is None:
        raise _not_found(mapping, key)
    return type_of(default)


@builtin(
    _lookup_type,
    NULLABLE,
    inputMap=Takes(DYNAMIC, INNER_MARKS, KEYED),
    key=Takes(STRING, INNER_MARKS),
    default=Takes(DYNAMIC, ANYTHING | ALL_MARKS),
)
def lookup(mapping: Keyed, key: str, *defaults: Value) -> Value:
    found = mapping.get(key, _default(mapping, defaults))
    if found is None:
        raise _not_found(mapping, key)
    return found


def _shared_type(mappings: list[Value]) -> Type | None:
    """The type of all the arguments, if they have just one; dynamic if one of them has none."""
    types = list(map(type_of, mappings))
    for mapping in mappings:
        if type_of(mapping) is DYNAMIC:
            return DYNAMIC
        require_kind(mapping, KEYED)
    return types[0] if len(set(types)) == 1 else None


def _merged_type(*arguments: Value) -> Type:
    mappings = [unmark(argument)[0] for argument in arguments]
    if shared := _shared_type(mappings):
        return shared
    attributes: dict[str, Type] = {}
    for mapping in mappings:
        if isinstance(mapping, Keyed):
            attributes |= {key: type_of(member) for key, member in mapping.items()}
        elif isinstance(mapping, Unknown):
            if not isinstance(mapping.type, ObjectType):
                return DYNAMIC
            attributes |= mapping.type.attributes
    return object_of(attributes)


@builtin(_merged_type, maps=Takes(DYNAMIC, NULLS | UNTYPED | ALL_MARKS))
def merge(*arguments: Value) -> Value:
    merged = Object()
    marks: frozenset[str] = frozenset()
    has_object = False
    for argument in arguments:
        mapping, own_marks = unmark(argument)
        if isinstance(mapping, Keyed):
            merged.update(mapping)
            marks |= own_marks
            has_object |= isinstance(mapping, Object)
        elif type_of(mapping) is not DYNAMIC:
            require_kind(mapping, KEYED)
    # Working out an object's type costs as much as merging it, and only maps need it.
    if arguments and not has_object:
        shared = _shared_type(list(arguments))
        if isinstance(shared, MapType):
            return mark(Map(merged, shared.element), marks)
    return mark(merged, marks)


@builtin(map_of(STRINGS), values=Takes(map_of(STRINGS), WHOLLY_KNOWN))
def transpose(lists: Map) -> Value:
    owners: dict[str, list[str]] = {}
    for key, members in sorted(lists.items()):
        if not isinstance(members, List):
            raise QuotingError("cannot use null list for [{}]", quote(key), argument=0)
        for position, member in enumerate(members):
            if not isinstance(member, str):
                raise QuotingError("cannot use null string for [{}][{}]", quote(key), position, argument=0)
            owners.setdefault(member, []).append(key)
    return Map({member: List(found, STRING) for member, found in owners.items()}, STRINGS)


def _key_names(names: Sequence, count: int) -> list[str]:
    if len(names) != count:
        raise FunctionError(f"number of keys ({len(names)}) does not match number of values ({count})")
    for position, name in enumerate(names):
        if not isinstance(unmark(name)[0], str):
            raise FunctionError(f"keys list has null value at index {position}")
    return [str(unmark(name)[0]) for name in names]


def _zipped_type(names: Value, members: Value) -> Type:
    type = type_of(members)
    if isinstance(type, ListType):
        return map_of(type.element)
    if not isinstance(names, List) or not is_known(names):
        return DYNAMIC
    types = member_types(type)
    return object_of(dict(zip(_key_names(names, len(types)), types, strict=True)))


@builtin(
    _zipped_type,
    keys=Takes(STRINGS, INNER_MARKS | WHOLLY_KNOWN),
    values=Takes(DYNAMIC, INNER_MARKS | BLAMES_CALL, ORDERED),
)
def zipmap(names: List, members: Sequence) -> Value:
    zipped = Object(zip(_key_names(names, len(members)), members, strict=True))
    return mark(Map(zipped, members.element_type) if isinstance(members, List) else zipped, unmark_deep(names)[1])
