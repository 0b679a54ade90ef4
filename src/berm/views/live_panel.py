"""The panel of live progress: how much is done, what runs, and what waits for what."""

from collections import defaultdict
from collections.abc import Iterator
from shutil import get_terminal_size
from time import monotonic

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from berm.engine.scheduler import Operation
from berm.state.model import Slot
from berm.views.live import Work
from berm.views.progress import EPHEMERAL_WORDINGS, WORDINGS, duration
from berm.views.style import one_line

_VERBS = {activity: verb for activity, (verb, _) in (WORDINGS | EPHEMERAL_WORDINGS).items()}
_COLOURS = {"create": "green", "update": "yellow", "delete": "red"}
_Row = tuple[Text, Text, Text]


def draw(work: Work, color: bool) -> list[str]:
    """At most half the terminal's lines, none of which wraps."""
    columns, height = get_terminal_size()
    room = max(1, min(14, height // 2 - 1))
    left = work.agenda.unfinished() if work.agenda else {}
    waiting = [] if work.agenda and work.agenda.stopping() else _fitted(list(_waiting(work, left)), room // 3)
    rows = _fitted(list(_running(work)), room - len(waiting)) + waiting
    table = Table.grid(padding=(0, 1))
    for label, time, text in rows:
        text.truncate(max(1, columns - 20), overflow="ellipsis")
        label.align("left", 10)
        time.align("right", 7)
        table.add_row(label, time, text)
    console = Console(width=max(1, columns - 1), force_terminal=True, color_system="standard" if color else None)
    with console.capture() as captured:
        console.print(_summary(work, len(left)), table, no_wrap=True)
    return captured.get().splitlines()[: room + 1]


def _summary(work: Work, left: int) -> Table:
    line = Table.grid(padding=(0, 1))
    rest = f", {len(work.running)} running" + f", {len(work.failed)} failed" * bool(work.failed)
    rest += f" [{duration(monotonic() - work.start)}]"
    if work.agenda:
        total = len(work.agenda.steps)
        bar = ProgressBar(total, total - left, width=18, complete_style="green", finished_style="green")
        line.add_row(bar, Text(f"{total - left} of {total} steps done{rest}", "bold", no_wrap=True))
    else:
        line.add_row(Text(f"Planning: {work.finished} read{rest}", "bold", no_wrap=True))
    return line


def _fitted(rows: list[_Row], room: int) -> list[_Row]:
    if len(rows) <= room or room < 2:
        return rows[:room]
    return [*rows[: room - 1], (Text(), Text(), Text(f"and {len(rows) - room + 1} more", "dim"))]


def _running(work: Work) -> Iterator[_Row]:
    """Those that say what they wait for come first, and then the oldest."""
    for event, start in sorted(work.running.values(), key=lambda pair: not pair[0].situation):
        verb = Text(_VERBS.get(event.activity, "Reading"), _COLOURS.get(event.activity, "cyan"))
        text = Text.assemble(one_line(str(event.slot)), (f" {one_line(event.situation)}", "dim"))
        yield verb, Text(duration(monotonic() - start)), text


def _waiting(work: Work, left: dict[Operation, Operation | None]) -> Iterator[_Row]:
    """What comes next: the steps behind one that runs or has failed. The instances of a block share a row."""
    queues: dict[tuple[str, str, bool], list[tuple[Slot, Slot]]] = defaultdict(list)
    for step, blocker in left.items():
        if step.change and blocker and blocker.change and left[blocker] is None:
            own, other = step.change.slot, blocker.change.slot
            if own != other and (other in work.running or other in work.failed):
                queues[own.address.block, other.address.block, other in work.failed].append((own, other))
    for (*_, failed), pairs in queues.items():
        own, other = pairs[0]
        text = Text.assemble(_brief(own), (" after failed " if failed else " for ", "dim"), _brief(other))
        yield Text("Skipping" if failed else "Waiting", "dim"), Text(f"{len(pairs)}x", "dim"), text


def _brief(slot: Slot) -> str:
    """Two must fit on a line, so the module, the key and "openstack_" are left out."""
    return str(slot.address.resource).removeprefix("openstack_")
