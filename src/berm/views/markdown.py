"""A plan as a comment on a pull request. Users' text stands only in code, where nothing is a link or a mention."""

import re
from collections.abc import Iterable

from berm.engine.plan import Plan
from berm.views.change_text import ChangeWriter
from berm.views.digest import Digest
from berm.views.plan_parts import DRIFT, caveats, headline, losses, output_changes, planned_bodies, relevant_drift
from berm.views.style import CODE, Style, one_line

# GitHub takes 65,536 characters. This counts bytes, and leaves room for the headings and for what a CI job adds.
_ROOM = 60_000
_LONGEST_ENTRY = 8_000
_COLOURED = Style(color=True)
# Only the writer's own symbols are coloured, which tells them from a line of YAML that starts with a dash.
_SYMBOL = re.compile(r"^( +)\x1b\[\d+m([-+~])\x1b\[0m", re.MULTILINE)
_SIGNS = {"create": "+", "update": "!", "may replace": "-", "replace": "-", "destroy": "-"}


class _Comment:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self._room = _ROOM

    def add(self, text: str) -> None:
        self.parts.append(text)
        self._room -= len(text.encode()) + 2

    def add_some(self, pieces: list[str], share: float, fenced: bool = True) -> None:
        """As many of the first as fit into a share of the room that is left."""
        kept, room, fence = [], self._room * share, "```"
        for piece in pieces:
            needed = max(fence, _fence(piece), key=len)
            if (size := len(piece.encode()) + 1) + 2 * len(needed) > room:
                break
            kept.append(piece)
            room, fence = room - size, needed
        if kept:
            self.add("\n".join([f"{fence}diff", *kept, fence] if fenced else kept))
        if left_out := len(pieces) - len(kept):
            self.add(f"**{left_out} more did not fit.** `berm show` and `berm show -html` have them all.")

    def add_folded(self, title: str, entries: Iterable[str], share: float) -> None:
        if pieces := [_as_diff(entry) for entry in entries if entry]:
            self.add(f"<details><summary>{title}</summary>")
            self.add_some(pieces, share)
            self.add("</details>")


def plan_markdown(plan: Plan) -> str:
    """Harm comes first, since a comment is read from the top and cut at the bottom."""
    comment, digest, writer = _Comment(), Digest(), ChangeWriter(plan, _COLOURED, show_sensitive=False)
    entries = {}
    for change, body in planned_bodies(plan):
        digest.add(change, body)
        entries[change.slot] = writer.write(change, body)
    comment.add(f"### {headline(plan)}")
    if plan.workspace != "default":
        comment.add(f"Workspace: {_code(plan.workspace)}")
    for caveat in caveats(plan):
        comment.add(caveat)
    for title, found in losses(plan.changes):
        comment.add(f"#### ⚠️ {title}")
        comment.add_some([f"- {_code(str(change.slot))}: {_code(loss)}" for change, loss in found], 0.25, fenced=False)
    lines = list(digest.lines(Style(color=False), worst_first=True))
    comment.add_some([_SIGNS.get(group.fate, " ") + line[1:] for group, line in lines], 0.5)
    drift = (writer.write(change, body, is_drift=True) for change, body in relevant_drift(plan))
    comment.add_folded(DRIFT, drift, 0.25)
    comment.add_folded("Changes to outputs", [output_changes(plan.outputs, _COLOURED, False)], 0.5)
    # One of each group comes before the second of any, so that a cut leaves every kind of change in sight.
    turns = [(turn, change.slot) for group, _ in lines for turn, change in enumerate(group.changes)]
    comment.add_folded("Each change", (entries[slot] for _, slot in sorted(turns, key=lambda pair: pair[0])), 1)
    return "\n\n".join(comment.parts) + "\n"


def _fence(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _code(text: str) -> str:
    return f"{_fence(text)} {one_line(text)} {_fence(text)}"


def _as_diff(entry: str) -> str:
    """GitHub colours a line by its first character."""
    text = CODE.sub("", _SYMBOL.sub(lambda match: match[2].replace("~", "!") + match[1], entry)).strip("\n")
    return (text if len(text) <= _LONGEST_ENTRY else f"{text[:_LONGEST_ENTRY]}\n  # (the rest is left out)") + "\n"
