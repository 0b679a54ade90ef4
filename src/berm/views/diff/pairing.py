"""Which old element of a collection is shown with which new one."""

from collections.abc import Callable, Hashable, Iterable

from berm.values import DYNAMIC, Keyed, Marked, Null, ObjectType, Sequence, Type, Unknown, Value, is_number, unmark
from berm.values.alignment import Pair, align, align_unordered
from berm.views.diff.nodes import Digits


def by_index(old: tuple[Value, ...], new: tuple[Value, ...]) -> list[Pair]:
    indices = range(max(len(old), len(new)))
    return [(index if index < len(old) else None, index if index < len(new) else None) for index in indices]


def in_order(old: tuple[Value, ...], new: tuple[Value, ...], element: Type) -> Iterable[Pair]:
    if not old or not new or old is new:
        return by_index(old, new)
    return align(_contents(old), _contents(new), _relation(old, new, element))


def by_content(old: tuple[Value, ...], new: tuple[Value, ...]) -> Iterable[Pair]:
    if not old or not new or old is new:
        return by_index(old, new)
    return align_unordered(_contents(old), _contents(new))


def json_kind(value: Value) -> type:
    if isinstance(value, (Keyed, Sequence)):
        return Keyed if isinstance(value, Keyed) else Sequence
    return Digits if is_number(value) else type(value)


def _contents(elements: Iterable[Value]) -> list[Hashable]:
    return [element if type(element) is str else _content(element) for element in elements]


def _content(value: Value) -> Hashable:
    """Equal for elements that agree in what is known of them, marks aside. Unlike Python, it tells `true` from 1."""
    if isinstance(value, Marked):
        return _content(value.value)
    if isinstance(value, Keyed):
        known = [key for key, member in value.items() if type(unmark(member)[0]) is not Unknown]
        return frozenset(zip(known, _contents(map(value.__getitem__, known)), strict=True))
    if isinstance(value, Sequence):
        return tuple(_contents(value))
    if isinstance(value, (Null, Unknown)):
        return None
    return value if type(value) is str else (json_kind(value), value)


def _relation(old: tuple[Value, ...], new: tuple[Value, ...], element: Type) -> Callable[[int, int], bool]:
    """Two objects are shown as one that changes, and so are two texts with a line in common."""
    lines: dict[str, frozenset[str]] = {}

    def lines_of(text: str) -> frozenset[str]:
        return lines.get(text) or lines.setdefault(text, frozenset(text.split("\n")))

    def related(left: int, right: int) -> bool:
        a, b = unmark(old[left])[0], unmark(new[right])[0]
        if isinstance(a, str) and isinstance(b, str):
            return len(lines_of(a)) + len(lines_of(b)) > 2 and not lines_of(a).isdisjoint(lines_of(b))
        return isinstance(element, ObjectType) or (element is DYNAMIC and isinstance(a, Keyed) and isinstance(b, Keyed))

    return related
