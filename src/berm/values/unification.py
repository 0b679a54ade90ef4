"""Which types convert to which, and the one type that several can share."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from berm.values.types import (
    DYNAMIC,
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
    tuple_of,
)


def member_types(type: Type) -> Collection[Type]:
    if isinstance(type, CollectionType):
        return (type.element,)
    if isinstance(type, TupleType):
        return type.elements
    return type.attributes.values() if isinstance(type, ObjectType) else ()


@lru_cache(maxsize=512)  # a conversion asks again at each level, and for each element
def mismatch(given: Type, wanted: Type, secret: bool = False) -> str | None:
    """Why no value of one type converts to another; None if some do. If `secret`, no name in `given` is shown."""
    if given is wanted or DYNAMIC in (given, wanted):
        return None
    if isinstance(given, Primitive) and isinstance(wanted, Primitive) and STRING in (given, wanted):
        return None
    if isinstance(wanted, ObjectType) and isinstance(given, (ObjectType, MapType)):
        return _object_mismatch(given, wanted, secret)
    if isinstance(wanted, TupleType) and isinstance(given, TupleType):
        if len(given.elements) != len(wanted.elements):
            return f"tuple of {len(wanted.elements)} elements required, but have {len(given.elements)}"
        members = zip(range(len(given.elements)), given.elements, wanted.elements, strict=True)
        return _first_mismatch("element", members, secret)
    sources = (MapType, ObjectType) if isinstance(wanted, MapType) else (ListType, SetType, TupleType)
    if isinstance(wanted, CollectionType) and isinstance(given, sources):
        return _collection_mismatch(given, wanted, secret)
    return f"{str(wanted).replace('dynamic', 'any single type')} required, but have {given}"


def _object_mismatch(given: ObjectType | MapType, wanted: ObjectType, secret: bool) -> str | None:
    required = [name for name in wanted.attributes if name not in wanted.optional]
    offered = given.attributes if isinstance(given, ObjectType) else dict.fromkeys(required, given.element)
    missing = [f'"{name}"' for name in required if name not in offered]
    if len(missing) > 1:
        return f"attributes {', '.join(missing[:-1])}{',' * (len(missing) > 2)} and {missing[-1]} are required"
    if missing:
        return f"attribute {missing[0]} is required"
    pairs = ((name, offered[name], type) for name, type in wanted.attributes.items() if name in offered)
    return _first_mismatch("attribute", pairs, secret)


def _collection_mismatch(given: Type, wanted: CollectionType, secret: bool) -> str | None:
    if isinstance(given, CollectionType):
        reason = mismatch(given.element, wanted.element, secret)
        return reason and f"incorrect {wanted.kind} element type: {reason}"
    members = member_types(given)
    if wanted.element is DYNAMIC and members:
        shared = unify(members)
        undecided = shared is DYNAMIC and isinstance(given, TupleType) and set(members) != {DYNAMIC}
        return f"all {wanted.kind} elements must have the same type" if shared is None or undecided else None
    if not any(mismatch(member, wanted.element) for member in set(members)):
        return None
    keys: Iterable[str | int] = (
        given.attributes if isinstance(given, ObjectType) and not secret else range(len(members))
    )
    pairs = ((key, type, wanted.element) for key, type in zip(keys, members, strict=True))
    return _first_mismatch("element", pairs, secret)


def _first_mismatch(noun: str, members: Iterable[tuple[str | int, Type, Type]], secret: bool) -> str | None:
    for key, given, wanted in members:
        if reason := mismatch(given, wanted, secret):
            return f'{noun} "{key}": {reason}' if isinstance(key, str) else f"{noun} {key}: {reason}"
    return None


def unify(types: Iterable[Type]) -> Type | None:
    """The type that all of these convert to, as conditionals and `list(any)` need; None if there is none."""
    distinct = list(dict.fromkeys(types))
    if len(distinct) < 2:
        return distinct[0] if distinct else None
    kinds = {type.kind for type in distinct} - {"dynamic"}
    if DYNAMIC in distinct and len(kinds) == 1 and not kinds & {"string", "number", "bool"}:
        return DYNAMIC
    if {"object", "tuple"} <= kinds:
        return None
    if len(kinds) == 1 and DYNAMIC not in distinct:
        return _memberwise(distinct) if _same_shape(distinct) else _as_collection(distinct)
    if kinds in ({"map", "object"}, {"list", "tuple"}):
        folded = _as_collection([type for type in distinct if isinstance(type, (ObjectType, TupleType))])
        shared = folded and unify(
            [folded, *(type for type in distinct if not isinstance(type, (ObjectType, TupleType)))]
        )
        if isinstance(shared, CollectionType):
            return shared
    return next((type for type in sorted(distinct, key=_generality) if _takes_all(type, distinct)), None)


def _same_shape(types: list[Type]) -> bool:
    """Whether these are objects with the same attributes, or tuples of one length."""
    shapes = {tuple(type.attributes) if isinstance(type, ObjectType) else len(member_types(type)) for type in types}
    return len(shapes) == 1 and not isinstance(types[0], CollectionType)


def _memberwise(types: list[Type]) -> Type | None:
    first = types[0]
    members = [member for column in zip(*map(member_types, types), strict=True) if (member := unify(column))]
    if len(members) < len(member_types(first)):
        return None
    if isinstance(first, ObjectType):
        return object_of(dict(zip(first.attributes, members, strict=True)))
    return tuple_of(members)


def _as_collection(types: list[Type]) -> Type | None:
    element = unify(member for type in types for member in member_types(type))
    if element is None:
        return None
    first = types[0]
    make = first.of if isinstance(first, CollectionType) else map_of if isinstance(first, ObjectType) else list_of
    return make(element) if _takes_all(make(element), types) else None


def _takes_all(wanted: Type, types: list[Type]) -> bool:
    return not any(mismatch(type, wanted) for type in types)


_MOST_GENERAL_FIRST = ("string", "number", "bool", "list", "tuple", "set", "map", "object", "dynamic")


def _generality(type: Type) -> tuple[int, ...]:
    inner = _generality(type.element) if isinstance(type, CollectionType) else ()
    return _MOST_GENERAL_FIRST.index(type.kind), *inner
