"""Tells the listener when a provider call starts, that it is still running, and how it ended."""

import asyncio
from time import monotonic
from typing import Literal

from berm.engine.events import Activity, Listener, Progress
from berm.provider.waiting import announcer
from berm.state.model import Slot
from berm.values.secrecy import shown_id

HEARTBEAT = 10.0


class Tracked:
    """A context manager. Set `id` inside it once that is known."""

    __slots__ = ("_activity", "_listener", "_outer", "_situation", "_slot", "_start", "_timer", "id")

    def __init__(self, listener: Listener, activity: Activity, slot: Slot, id: str = "") -> None:
        self._listener = listener
        self._activity = activity
        self._slot = slot
        self.id = id

    def __enter__(self) -> "Tracked":
        self._start = monotonic()
        self._situation = ""
        self._outer = announcer.set(self._announce)
        self._beat("started")
        return self

    def __exit__(self, problem: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        announcer.reset(self._outer)
        self._tell("failed" if problem else "done")

    def _announce(self, situation: str) -> None:
        changed, self._situation = situation != self._situation, situation
        if changed and situation:
            self._timer.cancel()
            self._beat("running")

    def _beat(self, stage: Literal["started", "running"]) -> None:
        self._tell(stage)
        self._timer = asyncio.get_running_loop().call_later(HEARTBEAT, self._beat, "running")

    def _tell(self, stage: Literal["started", "running", "done", "failed"]) -> None:
        id = shown_id(self.id)
        self._listener(Progress(self._activity, stage, self._slot, id, monotonic() - self._start, self._situation))
