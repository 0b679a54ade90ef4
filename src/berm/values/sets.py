"""Sets, in the order that the peers give them: it decides what `tolist` returns and how a set is encoded."""

from collections.abc import Hashable, Iterable
from typing import Any

from berm.values.marks import NO_MARKS, mark, unmark_deep
from berm.values.model import Keyed, Map, Null, Sequence, Set, Tuple, Unknown, Value, is_known, is_number
from berm.values.numbers import Number, format_number, to_decimal
from berm.values.quoting import quote
from berm.values.types import Type


def make_set(elements: Iterable[Value], element_type: Type) -> Value:
    """The elements must have that type already. Their marks move to the set, so the result may be `Marked`."""
    marks = NO_MARKS
    distinct: dict[Hashable, Value] = {}
    for position, element in enumerate(elements):
        if type(element) is not str:
            element, inner = unmark_deep(element)
            marks |= inner
        # Two unknowns may turn out different, so both stay.
        distinct.setdefault(fingerprint(element) if is_known(element) else (Unknown, position), element)
    result = Set(sorted(distinct.values(), key=_rank))
    result.element_type = element_type
    return mark(result, marks)


def fingerprint(value: Value) -> Hashable:
    """Equal for equal values of one type, and fit for a dict key. The value must be unmarked."""
    if isinstance(value, Keyed):
        return frozenset((key, fingerprint(element)) for key, element in value.items())
    if isinstance(value, Sequence):
        return tuple(map(fingerprint, value))
    return None if isinstance(value, Null) else value


def _rank(value: Value) -> tuple[int, Any]:
    if isinstance(value, (Sequence, Keyed)):
        return 0, spelling(value)
    if isinstance(value, Unknown):
        return 1, 0
    return (2, 0) if isinstance(value, Null) else (0, value)


def spelling(value: Value) -> str:
    """The peers sort containers by this text, and hash a backend block by it."""
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, bool):
        return "T" if value else "F"
    if isinstance(value, Map):
        return "{" + "".join(f"{quote(key)}:{spelling(value[key])};" for key in sorted(value)) + "}"
    if isinstance(value, (Keyed, Sequence)):
        elements = [value[name] for name in sorted(value)] if isinstance(value, Keyed) else value
        inside = "".join(spelling(element) + ";" for element in elements)
        return f"<{inside}>" if isinstance(value, (Keyed, Tuple)) else f"[{inside}]"
    if is_number(value):
        return _ten_digits(value)
    return "~" if isinstance(value, Null) else "?"


def _ten_digits(number: Number) -> str:
    if isinstance(number, float):
        return format_number(number)
    rounded = to_decimal(number, 10)
    if -4 <= rounded.adjusted() < 10:
        return format(rounded, "f")
    return f"{format(rounded, 'e').partition('e')[0]}e{rounded.adjusted():+03d}"
