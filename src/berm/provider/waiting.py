"""Polling, and trying again after a conflict that passes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from berm.provider.errors import CallError, Refusal

T = TypeVar("T")

# About a tenth of the time waited so far, so that the end of a wait is noticed soon.
_GAPS = (0.25, 0.25, *[0.5] * 7, *[1] * 12, *[2] * 15, 4)

# Takes a sentence on what the change in this task is waiting for, and shows it to the user.
announcer: ContextVar[Callable[[str], None]] = ContextVar("announcer", default=lambda situation: None)


class Company:
    """The changes of one apply. What one of them waits for, another may yet bring about."""

    def __init__(self) -> None:
        self._working = 0
        self._last_worked = monotonic()

    @contextmanager
    def counting(self, step: int) -> Iterator[None]:
        """A change counts 1 while it is in flight, and -1 while it can only wait for the others."""
        self._working += step
        self._last_worked = monotonic()
        try:
            yield
        finally:
            self._working -= step
            self._last_worked = monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._working > 0 else monotonic() - self._last_worked


company: ContextVar[Company] = ContextVar("company")


class Deadline:
    def __init__(self, seconds: float, advice: str = "") -> None:
        self.seconds = seconds
        self.advice = advice
        self.end = monotonic() + seconds

    def within(self, seconds: float) -> "Deadline":
        return self if self.end <= monotonic() + seconds else Deadline(seconds)

    async def attempts(self) -> AsyncIterator[None]:
        """Yields at once, then ever less often until time is up."""
        yield
        count = 0
        while (now := monotonic()) < self.end:
            gap = _GAPS[min(count, len(_GAPS) - 1)]
            count += 1
            # Everyone wakes on the same ticks of the clock, so that polls fall into one batch.
            await asyncio.sleep(min(gap - now % gap, self.end - now))
            yield

    def missed(self, situation: str) -> str:
        return f"{situation}\n\nGave up after {self.seconds:g} seconds. {self.advice}".rstrip()

    async def until(self, look: Callable[[], Awaitable[T]], pending: Callable[[T], str | None]) -> T:
        """Polls for as long as `pending` has a sentence that says what is still going on."""
        situation = None
        async for _ in self.attempts():
            seen = await look()
            situation = pending(seen)
            if not situation:
                return seen
        raise CallError(self.missed(str(situation)))

    async def retrying(self, call: Callable[[], Awaitable[T]], passes: Callable[[Refusal], bool]) -> T:
        """A refused call changed nothing, so it is safe to repeat while the refusal is of a kind that passes."""
        detail = ""
        async for _ in self.attempts():
            try:
                return await call()
            except Refusal as refusal:
                if not passes(refusal):
                    raise
                detail = refusal.detail
        raise CallError(self.missed(detail))
