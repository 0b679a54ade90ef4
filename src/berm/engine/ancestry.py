"""The resource blocks that each node depends on, directly or not, as state names them."""

from collections.abc import Iterable
from itertools import chain, islice

from msgspec import Struct

from berm.engine.nodes import Node, ResourceNode

# The peers store every indirect dependency, which is quadratic in a long chain. Past this many, the nearest do.
MOST_INDIRECT_ANCESTORS = 100


class _Line(Struct, eq=False):
    """Nodes that only pass one on share it, so that a module's many variables and locals add no work."""

    names: tuple[str, ...]  # nearest first
    direct: int  # how many of them, from the front, are reached through no other resource


_NONE = _Line((), 0)


class Ancestry:
    def __init__(self, nodes: Iterable[Node]) -> None:
        """Each node comes after all that it needs."""
        self._lines: dict[Node, _Line] = {}
        self._sorted: dict[_Line, tuple[str, ...]] = {}
        for node in nodes:
            self._lines[node] = self._trace(node)

    def of(self, node: Node) -> tuple[str, ...]:
        """In the order in which they are stored."""
        line = self._lines.get(node, _NONE)
        if line not in self._sorted:
            self._sorted[line] = tuple(sorted(line.names))
        return self._sorted[line]

    def _trace(self, node: Node) -> _Line:
        """What a variable, local, output or module passes on counts as direct."""
        lines = {need: self._lines[need] for need in node.needs}
        found = dict.fromkeys(need.address for need in lines if isinstance(need, ResourceNode))
        passed = {line: None for need, line in lines.items() if line.names and not isinstance(need, ResourceNode)}
        if not found and len(passed) < 2:
            return next(iter(passed), _NONE)
        found.update(dict.fromkeys(chain.from_iterable(line.names[: line.direct] for line in passed)))
        direct = len(found)
        rest = (line.names[line.direct :] if line in passed else line.names for line in dict.fromkeys(lines.values()))
        found.update(dict.fromkeys(chain.from_iterable(rest)))
        return _Line(tuple(islice(found, direct + MOST_INDIRECT_ANCESTORS)), direct)
