"""How many requests a client has in flight: fewer while the server refuses them or is slow."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from msgspec import Struct

MOST_IN_FLIGHT = 16
_FEWEST_IN_FLIGHT = 2  # so that one long upload does not stop everything else
_SLOW_SECONDS = 10


class Turn(Struct):
    refused: bool = False  # because the server has too much to do


class Pacer:
    """A request that is slow or refused halves the limit, and any other raises it by one."""

    def __init__(self) -> None:
        self._limit = MOST_IN_FLIGHT
        self._slots = asyncio.Semaphore(MOST_IN_FLIGHT)
        self._withheld = 0  # slots that were taken out of use
        self._cuts = 0
        self._resume_at = 0.0

    def hold(self, seconds: float) -> None:
        """No request starts for this long."""
        self._resume_at = max(self._resume_at, monotonic() + seconds)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Turn]:
        """Surrounds one request."""
        await self._slots.acquire()
        while MOST_IN_FLIGHT - self._withheld > self._limit:
            self._withheld += 1
            await self._slots.acquire()
        try:
            while (pause := self._resume_at - monotonic()) > 0:
                await asyncio.sleep(pause)
            turn, cuts, started = Turn(), self._cuts, monotonic()
            try:
                yield turn
            finally:
                if cuts == self._cuts:  # one that was sent before the last cut says nothing of the present limit
                    self._adjust(turn.refused or monotonic() - started > _SLOW_SECONDS)
        finally:
            self._slots.release()

    def _adjust(self, strained: bool) -> None:
        if strained:
            self._limit = max(self._limit // 2, _FEWEST_IN_FLIGHT)
            self._cuts += 1
        elif self._limit < MOST_IN_FLIGHT:
            self._limit += 1
            if MOST_IN_FLIGHT - self._withheld < self._limit:
                self._withheld -= 1
                self._slots.release()
