"""Places inside a value."""

from berm.values.model import Keyed, List, Marked, Tuple, Unknown, Value
from berm.values.quoting import quote


class Key(str):
    """A step into a map. It equals the plain string, which is a step into an object; only stored forms differ."""

    __slots__ = ()


Path = tuple[str | int, ...]


def format_path(path: Path) -> str:
    """Such as `.network[0].tags["a"]`."""
    return "".join(
        f"[{step}]" if isinstance(step, int) else f"[{quote(step)}]" if isinstance(step, Key) else f".{step}"
        for step in path
    )


def value_at(value: Value, path: Path) -> Value | None:
    """None where the value has no such place. Marks on the way are passed over."""
    for step in path:
        if isinstance(value, Marked):
            value = value.value
        if isinstance(value, Unknown):
            return Unknown()
        if isinstance(value, Keyed) and str(step) in value:
            value = value[str(step)]
        elif isinstance(value, (List, Tuple)) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            return None
    return value
