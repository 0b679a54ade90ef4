"""What is certain about a value that is not known yet."""

import math

from berm.values.model import Keyed, List, Map, Null, Sequence, Set, Unknown, Value, is_known, is_number, type_of
from berm.values.numbers import Number
from berm.values.sets import make_set
from berm.values.types import DYNAMIC, NUMBER, CollectionType, ListType, MapType, Type

Bound = tuple[Number, bool]

_MAX_PREFIX_BYTES = 128
# No text that follows one of these can merge with it into another character.
_DELIMITERS = frozenset("-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'")


def safe_prefix(start: str) -> str:
    """The part of a string's known start that stays the same whatever follows."""
    start = start.encode()[:_MAX_PREFIX_BYTES].decode(errors="ignore")
    if start[-1:] in _DELIMITERS:
        return start
    if start.isascii():
        return start[: -2 if start.endswith("\r\n") else -1]
    import regex

    return "".join(regex.findall(r"\X", start)[:-1])


def settle(unknown: Unknown) -> Value:
    """The known value, or list of unknowns, that the refinements leave as the only possibility; else the unknown."""
    type, length = unknown.type, unknown.min_length
    if type is DYNAMIC:
        return Unknown()
    if not unknown.not_null:
        return unknown
    if unknown.lower and unknown.lower == unknown.upper and unknown.lower[1]:
        return unknown.lower[0]
    if not isinstance(type, CollectionType) or length != unknown.max_length:
        return unknown
    if isinstance(type, MapType):
        return unknown if length else Map({}, type.element)
    elements = [Unknown(type.element)] * length
    if isinstance(type, ListType):
        return List(elements, type.element)
    return make_set(elements, type.element) if length < 2 else unknown


def number_bounds(number: Value) -> tuple[Bound, Bound]:
    if is_number(number):
        return (number, True), (number, True)
    lower, upper = (number.lower, number.upper) if isinstance(number, Unknown) else (None, None)
    return lower or (-math.inf, True), upper or (math.inf, True)


def length_bounds(collection: Value) -> tuple[int, int | None]:
    if isinstance(collection, (Sequence, Keyed)):
        # Unknown elements of a set may turn out to be the same.
        return 1 if isinstance(collection, Set) and not is_known(collection) else len(collection), len(collection)
    return (collection.min_length, collection.max_length) if isinstance(collection, Unknown) else (0, None)


def either(a: Value, b: Value, type: Type) -> Value:
    """What is certain about a value of this type that will be one of two unmarked values."""
    if isinstance(a, Null) and isinstance(b, Null):
        return Null(type)
    not_null = all(value.not_null if isinstance(value, Unknown) else not isinstance(value, Null) for value in (a, b))
    if type_of(a) is type_of(b) is NUMBER:
        lowers, uppers = zip(number_bounds(a), number_bounds(b), strict=True)
        lower, upper = min(lowers, key=lambda bound: (bound[0], not bound[1])), max(uppers)
        return settle(
            Unknown(
                type,
                not_null,
                lower=None if lower[0] == -math.inf else lower,
                upper=None if upper[0] == math.inf else upper,
            )
        )
    if type_of(a) is type_of(b) and isinstance(type, CollectionType):
        (a_min, a_max), (b_min, b_max) = length_bounds(a), length_bounds(b)
        most = None if a_max is None or b_max is None else max(a_max, b_max)
        return settle(Unknown(type, not_null, min_length=min(a_min, b_min), max_length=most))
    return settle(Unknown(type, not_null))
