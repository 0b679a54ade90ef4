"""The language's types. They are interned, so `is` compares them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary


class Type:
    kind: str
    has_dynamic = False
    has_optional = False

    def __str__(self) -> str:
        """The name used in messages, such as "list of string"."""
        return self.kind

    def __repr__(self) -> str:
        return f"<type {type_to_json(self)}>"


class Primitive(Type):
    def __init__(self, kind: str) -> None:
        self.kind = kind


class CollectionType(Type):
    def __init__(self, element: Type) -> None:
        self.element = element
        self.has_dynamic = element.has_dynamic
        self.has_optional = element.has_optional

    def __str__(self) -> str:
        return f"{self.kind} of {self.element}"

    def of(self, element: Type) -> "CollectionType":
        """The same kind of collection, with other elements."""
        return _COLLECTIONS[self.kind](element)


class ListType(CollectionType):
    kind = "list"


class SetType(CollectionType):
    kind = "set"


class MapType(CollectionType):
    kind = "map"


class TupleType(Type):
    kind = "tuple"

    def __init__(self, elements: tuple[Type, ...]) -> None:
        self.elements = elements
        self.has_dynamic = any(element.has_dynamic for element in elements)
        self.has_optional = any(element.has_optional for element in elements)


class ObjectType(Type):
    kind = "object"

    def __init__(self, attributes: dict[str, Type], optional: frozenset[str]) -> None:
        self.attributes = attributes  # in name order
        self.optional = optional
        self.has_dynamic = any(attribute.has_dynamic for attribute in attributes.values())
        self.has_optional = bool(optional) or any(attribute.has_optional for attribute in attributes.values())


STRING = Primitive("string")
NUMBER = Primitive("number")
BOOL = Primitive("bool")
DYNAMIC = Type()
DYNAMIC.kind = "dynamic"
DYNAMIC.has_dynamic = True

_lists: WeakValueDictionary[Type, ListType] = WeakValueDictionary()
_sets: WeakValueDictionary[Type, SetType] = WeakValueDictionary()
_maps: WeakValueDictionary[Type, MapType] = WeakValueDictionary()
_tuples: WeakValueDictionary[tuple[Type, ...], TupleType] = WeakValueDictionary()
_objects: WeakValueDictionary[object, ObjectType] = WeakValueDictionary()


def list_of(element: Type) -> ListType:
    return _lists.get(element) or _lists.setdefault(element, ListType(element))


def set_of(element: Type) -> SetType:
    return _sets.get(element) or _sets.setdefault(element, SetType(element))


def map_of(element: Type) -> MapType:
    return _maps.get(element) or _maps.setdefault(element, MapType(element))


def tuple_of(elements: Iterable[Type]) -> TupleType:
    key = tuple(elements)
    return _tuples.get(key) or _tuples.setdefault(key, TupleType(key))


def object_of(attributes: Mapping[str, Type], optional: frozenset[str] = frozenset()) -> ObjectType:
    """`optional` belongs in constraints only: the type of a value never has it."""
    items = tuple(sorted(attributes.items()))
    key = items, optional
    return _objects.get(key) or _objects.setdefault(key, ObjectType(dict(items), optional))


_COLLECTIONS: dict[str, Callable[[Type], CollectionType]] = {"list": list_of, "set": set_of, "map": map_of}
_NAMED = {type.kind: type for type in (STRING, NUMBER, BOOL, DYNAMIC)}


def without_optional(type: Type) -> Type:
    if not type.has_optional:
        return type
    if isinstance(type, CollectionType):
        return type.of(without_optional(type.element))
    if isinstance(type, TupleType):
        return tuple_of(map(without_optional, type.elements))
    assert isinstance(type, ObjectType)
    return object_of({name: without_optional(attribute) for name, attribute in type.attributes.items()})


def type_to_json(type: Type) -> Any:
    if isinstance(type, CollectionType):
        return [type.kind, type_to_json(type.element)]
    if isinstance(type, TupleType):
        return ["tuple", [type_to_json(element) for element in type.elements]]
    if isinstance(type, ObjectType):
        attributes = {name: type_to_json(attribute) for name, attribute in type.attributes.items()}
        return ["object", attributes, sorted(type.optional)] if type.optional else ["object", attributes]
    return type.kind


def type_from_json(data: Any) -> Type:
    match data:
        case str() if data in _NAMED:
            return _NAMED[data]
        case ["list" | "set" | "map" as kind, element]:
            return _COLLECTIONS[kind](type_from_json(element))
        case ["tuple", list() as elements]:
            return tuple_of(map(type_from_json, elements))
        case ["object", dict() as attributes]:
            return object_of({name: type_from_json(attribute) for name, attribute in attributes.items()})
        case ["object", dict() as attributes, list() as optional]:
            types = {name: type_from_json(attribute) for name, attribute in attributes.items()}
            return object_of(types, frozenset(map(str, optional)))
    raise ValueError(f"{data!r} is not a type")
