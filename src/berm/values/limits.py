"""How large a value may grow. Parts are shared, so a few lines can describe a value that no machine could write out."""

from berm.values.model import Keyed, List, Map, Marked, Object, Sequence, Set, Tuple, Value

MAX_TEXT = 256 * 1024 * 1024
MAX_PARTS = 100_000_000
MAX_NESTING = 100  # well within what every recursive walk over a value can follow

_HOLDERS = frozenset((Tuple, List, Set, Object, Map, Marked))


def extent(value: Value) -> tuple[int, int]:
    """How many values this one holds at any depth, and how many levels it has. Asking again costs nothing."""
    if isinstance(value, Marked):
        value = value.value
    if not isinstance(value, (Sequence, Keyed)):
        return 0, 0
    if value.known_extent is None:
        parts, levels = len(value), 0
        for element in value.values() if isinstance(value, Keyed) else value:
            if type(element) in _HOLDERS:
                inner_parts, inner_levels = extent(element)
                parts += inner_parts
                if inner_levels > levels:
                    levels = inner_levels
        value.known_extent = parts, levels + 1
    return value.known_extent
