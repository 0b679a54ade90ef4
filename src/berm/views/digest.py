"""A plan at a glance: like changes as one group, in order of harm."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from berm.addresses import InstanceAddress, format_key
from berm.engine.plan import Change
from berm.views.diff.nodes import Body, Node, Pending
from berm.views.style import Style, one_line

# In order of harm.
Fate = Literal["keep", "read", "move", "import", "forget", "create", "update", "may replace", "replace", "destroy"]
FATES: tuple[Fate, ...] = get_args(Fate)
LARGE = 20  # changes, from which a plan's text ends with a digest

_BY_ACTION: dict[str, Fate] = {fate: fate for fate in FATES} | {"delete": "destroy"}
_COLOURS = {"create": "green", "update": "yellow", "may replace": "red", "replace": "red", "destroy": "red"}
_CAUSES = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "-replace",
    "replace_by_triggers": "replace_triggered_by",
}


def fate_of(change: Change) -> Fate:
    if change.replaces:
        return "may replace" if change.tentative else "replace"
    if change.action == "no-op":
        return "import" if change.import_id is not None else "move" if change.moved_from else "keep"
    return _BY_ACTION[change.action]


class Group(Struct, eq=False):
    """Objects of one type to which the same happens, for the same reason."""

    loses: bool
    fate: Fate
    type: str
    cause: str  # the arguments that change, or that force the replacement
    changes: list[Change] = []

    @property
    def subject(self) -> str:
        """As narrow a name as fits them all."""
        if len(self.changes) == 1:
            return one_line(str(self.changes[0].slot))
        addresses = [change.slot.address for change in self.changes]
        blocks = len({(address.resource, *[name for name, _ in address.module]) for address in addresses})
        return f"{self.type} in {blocks} blocks" if blocks > 1 else _pattern(addresses)

    @property
    def warning(self) -> str:
        return "" if not self.loses else "may lose data" if self.fate == "may replace" else "loses data"


class Digest:
    def __init__(self) -> None:
        self._groups: dict[tuple[bool, Fate, str, str], Group] = {}

    def add(self, change: Change, body: Node) -> Group:
        key = bool(change.losses), fate_of(change), change.slot.address.resource.type, _cause(change, body)
        group = self._groups.get(key) or self._groups.setdefault(key, Group(*key))
        group.changes.append(change)
        return group

    def groups(self, *, worst_first: bool) -> list[Group]:
        by_size = sorted(self._groups.values(), key=lambda group: -len(group.changes))
        return sorted(by_size, key=lambda group: (group.loses, FATES.index(group.fate)), reverse=worst_first)

    def lines(self, style: Style, *, worst_first: bool = False) -> Iterator[tuple[Group, str]]:
        """None starts with a symbol or uses a phrase that scripts look for in a plan."""
        groups = self.groups(worst_first=worst_first)
        digits = len(str(max((len(group.changes) for group in groups), default=0)))
        width = max((len(group.fate) for group in groups), default=0)
        for group in groups:
            looks = [_COLOURS.get(group.fate, "cyan"), *["bold"] * group.loses]
            line = f"  {len(group.changes):>{digits}} {style.paint(group.fate.ljust(width), *looks)}  {group.subject}"
            line += f" ({group.cause})" if group.cause else ""
            yield group, line + (f"  {style.paint(group.warning.upper(), 'bold', 'red')}" if group.loses else "")


def _pattern(addresses: list[InstanceAddress]) -> str:
    """For instances of one block. A key that they all share is named."""
    names = [*(f"module.{name}" for name, _ in addresses[0].module), str(addresses[0].resource)]
    keys = zip(*[(*(key for _, key in address.module), address.key) for address in addresses], strict=True)
    steps = [
        name + (format_key(each[0]) if len(set(each)) == 1 else "[*]") for name, each in zip(names, keys, strict=True)
    ]
    return one_line(".".join(steps))


def _cause(change: Change, body: Node) -> str:
    if change.replaces:
        return _CAUSES.get(change.reason) or ", ".join(sorted({str(path[0]) for path in change.replace_paths if path}))
    if change.action != "update" or not isinstance(body, Body):
        return ""
    members = [*body.attributes.items(), *((name, node) for name, each in body.blocks.items() for _, node in each)]
    changed = [(name, node) for name, node in members if node.edit != "no-op"]
    # What merely becomes unknown mostly follows from the rest.
    names = {name for name, node in changed if not isinstance(node, Pending)} or {name for name, _ in changed}
    return ", ".join(sorted(names))
