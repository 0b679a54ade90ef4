"""Two ways to compare values: as the `==` operator does, and as a plan does."""

from berm.values.marks import mark, unmark_deep
from berm.values.model import Keyed, Marked, Null, Sequence, Set, Unknown, Value, is_known, is_number, type_of
from berm.values.numbers import numbers_equal
from berm.values.types import BOOL, DYNAMIC, CollectionType, ObjectType, TupleType, Type

_UNDECIDED = Unknown(BOOL, not_null=True)


def same(a: Value, b: Value) -> bool:
    """Whether two values are certainly equal. Marks do not count, and neither do the types of nulls."""
    if a is b:
        return is_known(a)
    if type(a) is not type(b):
        if isinstance(a, Marked):
            return same(a.value, b)
        if isinstance(b, Marked):
            return same(a, b.value)
        return is_number(a) and is_number(b) and numbers_equal(a, b)
    if isinstance(a, str):
        return a == b
    if isinstance(a, Null):
        return True
    if isinstance(a, Keyed):
        assert isinstance(b, Keyed)
        return a.keys() == b.keys() and all(map(same, a.values(), map(b.__getitem__, a)))
    if isinstance(a, Sequence):
        assert isinstance(b, Sequence)
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Marked):
        return same(a.value, b)
    if is_number(a) and is_number(b):
        return numbers_equal(a, b)
    return isinstance(a, bool) and a == b


def identical(a: Value, b: Value) -> bool:
    """Like `same`, but the types must agree too: this is `==` on known values."""
    return same(a, b) and (type_of(a) is type_of(b) or isinstance(a.value if isinstance(a, Marked) else a, Null))


def equals(a: Value, b: Value) -> Value:
    """The `==` operator: a bool, perhaps unknown, with the marks of both sides."""
    a, a_marks = unmark_deep(a)
    b, b_marks = unmark_deep(b)
    answer = _decide(a, b)
    return mark(_UNDECIDED if answer is None else answer, a_marks | b_marks)


def _decide(a: Value, b: Value) -> bool | None:
    if is_known(a) and is_known(b):
        return identical(a, b)
    if isinstance(a, Unknown):
        return None if isinstance(b, Unknown) or could_become(a, b) else False
    if isinstance(b, Unknown):
        return _decide(b, a)
    if isinstance(a, Null) or isinstance(b, Null):
        return False
    if type_of(a) is not type_of(b):
        return None if conforms(type_of(a), type_of(b)) or conforms(type_of(b), type_of(a)) else False
    if isinstance(a, Keyed) and isinstance(b, Keyed):
        if a.keys() != b.keys():
            return False
        answers = [_decide(a[key], b[key]) for key in sorted(a)]
    else:
        assert isinstance(a, Sequence) and isinstance(b, Sequence)
        if isinstance(a, Set):
            return None
        if len(a) != len(b):
            return False
        answers = list(map(_decide, a, b))
    return next((answer for answer in answers if not answer), True)


def could_become(unknown: Unknown, value: Value) -> bool:
    """Whether what is certain about an unknown allows it to turn out as this unmarked value."""
    if isinstance(value, Null):
        return not unknown.not_null
    if not conforms(type_of(value), unknown.type):
        return False
    if isinstance(value, str):
        return value.startswith(unknown.prefix)
    if isinstance(value, (Sequence, Keyed)):
        fewest = 1 if isinstance(value, Set) and not is_known(value) else len(value)
        return len(value) >= unknown.min_length and (unknown.max_length is None or fewest <= unknown.max_length)
    if is_number(value):
        lower, upper = unknown.lower, unknown.upper
        above = not lower or value > lower[0] or (lower[1] and value == lower[0])
        return above and (not upper or value < upper[0] or (upper[1] and value == upper[0]))
    return True


def conforms(given: Type, wanted: Type) -> bool:
    """Whether `given` is `wanted`, with any type in the place of each dynamic one."""
    if given is wanted or wanted is DYNAMIC:
        return True
    if given.kind != wanted.kind:
        return False
    if isinstance(given, CollectionType) and isinstance(wanted, CollectionType):
        return conforms(given.element, wanted.element)
    if isinstance(given, TupleType) and isinstance(wanted, TupleType):
        return len(given.elements) == len(wanted.elements) and all(map(conforms, given.elements, wanted.elements))
    assert isinstance(given, ObjectType) and isinstance(wanted, ObjectType)
    return given.attributes.keys() == wanted.attributes.keys() and all(
        map(conforms, given.attributes.values(), wanted.attributes.values())
    )
