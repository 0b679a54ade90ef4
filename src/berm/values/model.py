"""What a value is. Values are never changed once built, so a container caches what it learns about itself."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias, TypeGuard
from unicodedata import normalize

from msgspec import Struct

from berm.values.numbers import Number, WholeDouble
from berm.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, list_of, map_of, object_of, set_of, tuple_of


class Null(Struct, frozen=True):
    """Null keeps a type, because types show in conversions, outputs and stored state."""

    type: Type = DYNAMIC


class Unknown(Struct, frozen=True):
    """Known only after apply. The other fields are what is certain already."""

    type: Type = DYNAMIC
    not_null: bool = False
    prefix: str = ""
    min_length: int = 0
    max_length: int | None = None
    lower: tuple[Number, bool] | None = None  # the bound, and whether it is included
    upper: tuple[Number, bool] | None = None


class Marked(Struct, frozen=True):
    """Never directly holds another `Marked`, and never sits inside a `Set`."""

    value: "Value"
    marks: frozenset[str]


class Sequence(tuple["Value", ...]):
    """A tuple, list or set."""

    known_type: Type | None = None
    known_traits: int | None = None
    known_extent: tuple[int, int] | None = None
    known_conversion: tuple[Type, "Value"] | None = None
    known_unmarked: tuple["Value", frozenset[str]] | None = None


class Tuple(Sequence):
    pass


class List(Sequence):
    element_type: Type

    def __new__(cls, elements: Iterable["Value"], element_type: Type) -> "List":
        self = tuple.__new__(cls, elements)
        self.element_type = element_type
        return self


class Set(Sequence):
    """Build one with `make_set`, which orders the elements and drops repeats."""

    element_type: Type


class Keyed(dict[str, "Value"]):
    """An object or map. The language iterates in key order, which the dict does not keep: use `entries`."""

    known_type: Type | None = None
    known_traits: int | None = None
    known_extent: tuple[int, int] | None = None
    known_conversion: tuple[Type, "Value"] | None = None
    known_unmarked: tuple["Value", frozenset[str]] | None = None


class Object(Keyed):
    pass


class Map(Keyed):
    def __init__(self, elements: Mapping[str, "Value"], element_type: Type) -> None:
        dict.__init__(self, elements)
        self.element_type = element_type


Value: TypeAlias = str | bool | int | Fraction | float | Null | Unknown | Marked | Sequence | Keyed

NULL = Null()
UNKNOWN = Unknown()

HAS_UNKNOWN = 1
HAS_MARKS = 2
HAS_INFINITY = 4

_WITHOUT_TRAITS = frozenset((str, int, bool, Null))
_PRIMITIVE_TYPES: dict[type, Type] = {str: STRING, bool: BOOL}
_PRIMITIVE_TYPES |= dict.fromkeys((int, WholeDouble, Fraction, float), NUMBER)
KINDS = {python: type.kind for python, type in _PRIMITIVE_TYPES.items()}
KINDS |= {Object: "object", Map: "map", Tuple: "tuple", List: "list", Set: "set"}


def text(string: str) -> str:
    """Strings are NFC. Whatever makes a new one from outside text or by joining passes it through here."""
    return string if string.isascii() else normalize("NFC", string)


def is_number(value: Value) -> TypeGuard[Number]:
    return _PRIMITIVE_TYPES.get(type(value)) is NUMBER


def type_of(value: Value) -> Type:
    primitive = _PRIMITIVE_TYPES.get(type(value))
    if primitive:
        return primitive
    if isinstance(value, (Keyed, Sequence)):
        if value.known_type is None:
            value.known_type = _container_type(value)
        return value.known_type
    if isinstance(value, Marked):
        return type_of(value.value)
    assert isinstance(value, (Null, Unknown)), value
    return value.type


def kind_of(value: Value) -> str:
    """The kind of a value's type, without working out the whole type."""
    return KINDS.get(type(value)) or type_of(value).kind


def _object_type(names: tuple[str, ...], types: tuple[Type, ...]) -> Type:
    return object_of(dict(zip(names, types, strict=True)))


# A collection's elements mostly have one shape, and interning it means sorting its names.
_SMALL = 64
_small_object_type = lru_cache(maxsize=512)(_object_type)


def _container_type(value: Sequence | Keyed) -> Type:
    if isinstance(value, Map):
        return map_of(value.element_type)
    if isinstance(value, Keyed):
        build = _small_object_type if len(value) <= _SMALL else _object_type
        return build(tuple(value), tuple(map(type_of, value.values())))
    if isinstance(value, List):
        return list_of(value.element_type)
    if isinstance(value, Set):
        return set_of(value.element_type)
    return tuple_of(map(type_of, value))


def traits(value: Value) -> int:
    """`HAS_UNKNOWN`, `HAS_MARKS` and `HAS_INFINITY`, at any depth. Asking again about a container costs nothing."""
    if isinstance(value, (Keyed, Sequence)):
        found = value.known_traits
        if found is None:
            found = 0
            for element in value.values() if isinstance(value, Keyed) else value:
                if type(element) not in _WITHOUT_TRAITS:
                    found |= traits(element)
            value.known_traits = found
        return found
    if type(value) is Unknown:
        return HAS_UNKNOWN
    if type(value) is float:
        return HAS_INFINITY
    return HAS_MARKS | traits(value.value) if type(value) is Marked else 0


def is_known(value: Value) -> bool:
    """Whether no part of the value is unknown."""
    return not traits(value) & HAS_UNKNOWN


def entries(value: Sequence | Keyed) -> Iterable[tuple[Value, Value]]:
    """Keys and elements, as a `for` expression sees them."""
    if isinstance(value, Keyed):
        return sorted(value.items())
    return zip(value, value, strict=True) if isinstance(value, Set) else enumerate(value)
