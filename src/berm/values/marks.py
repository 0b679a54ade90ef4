"""Marks that travel with a value through every expression."""

from collections.abc import Iterable

from berm.values.model import HAS_MARKS, Keyed, List, Map, Marked, Object, Sequence, Tuple, Value, traits
from berm.values.paths import Key, Path

Marks = frozenset[str]
MarkedPaths = list[tuple[Path, Marks]]

NO_MARKS: Marks = frozenset()
SENSITIVE: Marks = frozenset({"sensitive"})
EPHEMERAL: Marks = frozenset({"ephemeral"})


def mark(value: Value, marks: Marks) -> Value:
    if not marks:
        return value
    return Marked(value.value, value.marks | marks) if isinstance(value, Marked) else Marked(value, marks)


def unmark(value: Value) -> tuple[Value, Marks]:
    """Takes off the outermost marks only."""
    return (value.value, value.marks) if isinstance(value, Marked) else (value, NO_MARKS)


def unmark_deep(value: Value) -> tuple[Value, Marks]:
    if not traits(value) & HAS_MARKS:
        return value, NO_MARKS
    if isinstance(value, Marked):
        bare, marks = unmark_deep(value.value)
        return bare, marks | value.marks
    assert isinstance(value, (Keyed, Sequence))
    if value.known_unmarked is None:  # each of N instances may pass the same N elements to a function
        bare, paths = unmark_paths(value)
        value.known_unmarked = bare, NO_MARKS.union(*(marks for _, marks in paths))
    return value.known_unmarked


def has_mark(value: Value, marks: Marks) -> bool:
    """Whether any part of the value has one of these marks."""
    return not marks.isdisjoint(unmark_deep(value)[1])


def unmark_paths(value: Value) -> tuple[Value, MarkedPaths]:
    """Takes off all marks, and says where they were so that `mark_paths` can put them back."""
    found: MarkedPaths = []
    return _strip(value, (), found), found


def _strip(value: Value, path: Path, found: MarkedPaths) -> Value:
    if not traits(value) & HAS_MARKS:
        return value
    if isinstance(value, Marked):
        found.append((path, value.marks))
        return _strip(value.value, path, found)
    if isinstance(value, Map):
        return Map({key: _strip(value[key], (*path, Key(key)), found) for key in sorted(value)}, value.element_type)
    if isinstance(value, Keyed):
        return Object({name: _strip(value[name], (*path, name), found) for name in sorted(value)})
    assert isinstance(value, Sequence)
    elements = [_strip(element, (*path, index), found) for index, element in enumerate(value)]
    return List(elements, value.element_type) if isinstance(value, List) else Tuple(elements)


def mark_paths(value: Value, paths: Iterable[tuple[Path, Marks]]) -> Value:
    """A path that the value lacks is skipped. A path into a set marks the whole set."""
    value, here = unmark(value)
    below: dict[str | int, MarkedPaths] = {}
    for path, marks in paths:
        if path:
            below.setdefault(path[0], []).append((path[1:], marks))
        else:
            here |= marks
    if below and isinstance(value, Keyed):
        items = {key: mark_paths(item, below[key]) if key in below else item for key, item in value.items()}
        value = Map(items, value.element_type) if isinstance(value, Map) else Object(items)
    elif below and isinstance(value, (List, Tuple)):
        elements = [mark_paths(item, below[index]) if index in below else item for index, item in enumerate(value)]
        value = List(elements, value.element_type) if isinstance(value, List) else Tuple(elements)
    elif below and isinstance(value, Sequence):
        here = here.union(*(marks for inner in below.values() for _, marks in inner))
    return mark(value, here)
