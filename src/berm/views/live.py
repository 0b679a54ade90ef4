"""Progress in a terminal: the usual lines, and below them a panel that is redrawn while work goes on."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from time import monotonic, thread_time
from typing import TYPE_CHECKING, Any

from berm.diagnostics import Diagnostic
from berm.engine.events import Event, Progress, Provisioning
from berm.views.reporter import TextReporter

if TYPE_CHECKING:
    from berm.engine.agenda import Agenda
    from berm.state.model import Slot

# The cursor rests above the panel, so this removes it whatever has been typed or printed since.
ERASE = "\r\x1b[J"
PATIENCE = 1.0  # seconds of work before there is a panel
_PAUSE = 0.25


class Work:
    """What the events of a plan or an apply have told so far."""

    def __init__(self, agenda: Agenda | None = None) -> None:
        self.agenda = agenda
        self.start = monotonic()
        self.running: dict[Slot, tuple[Progress, float]] = {}  # each with its start
        self.failed: set[Slot] = set()
        self.finished = 0

    def note(self, event: Progress) -> None:
        if event.stage in ("started", "running"):
            self.running[event.slot] = event, monotonic() - event.seconds
            return
        self.running.pop(event.slot, None)
        self.finished += 1
        if event.stage == "failed":
            self.failed.add(event.slot)


class LiveReporter(TextReporter):
    """The run's own event loop draws the panel, so it cannot appear at a prompt, when that loop stands still."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._work = Work()
        self._timer: asyncio.TimerHandle | None = None
        self._panel = ""
        self._commands: set[Slot] = set()  # local ones, which may ask for a password on this terminal

    def follow(self, agenda: Agenda) -> None:
        self.rest()
        self._work = Work(agenda)

    def rest(self) -> None:
        """Takes the panel away until there is more work."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._show("")

    def event(self, event: Event) -> None:
        if isinstance(event, Progress):
            last = self._work.running.get(event.slot)
            self._work.note(event)
            # A new situation still gets its line, since the panel may have to cut it short.
            if self._panel and event.stage == "running" and last and last[0].situation == event.situation:
                return
            self._timer = self._timer or asyncio.get_running_loop().call_later(PATIENCE, self._tick)
        elif isinstance(event, Provisioning) and event.provisioner == "local-exec":
            if event.stage == "started":
                self._commands.add(event.slot)
                self._show("")
            elif event.stage != "output":
                self._commands.discard(event.slot)
        super().event(event)

    def message(self, text: str) -> None:
        super()._print(f"{ERASE}{text}\n{self._panel}" if self._panel else f"{text}\n")

    def diagnostics(self, diagnostics: list[Diagnostic]) -> None:
        self._show("")
        super().diagnostics(diagnostics)

    def _print(self, text: str) -> None:
        self.rest()
        super()._print(text)

    def _tick(self) -> None:
        from berm.views.live_panel import draw

        start = thread_time()
        lines = [] if self._commands else draw(self._work, self._style.color)
        self._show("".join(f"\n{line}" for line in lines) + f"\r\x1b[{len(lines)}A" if lines else "")
        # However large the stack, drawing takes no more than a twentieth of the time.
        self._timer = asyncio.get_running_loop().call_later(max(_PAUSE, 20 * (thread_time() - start)), self._tick)

    def _show(self, panel: str) -> None:
        if panel or self._panel:
            self._panel = panel
            with suppress(OSError):  # a closed terminal is no reason to abandon an apply
                super()._print(ERASE + panel)
