"""Carries an apply's progress to the backend, in groups and on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic

from berm.diagnostics import BermError, explain
from berm.state.journal import Entry, Journal
from berm.state.model import Edits
from berm.state.storage import Denied

WINDOW = 1.0  # seconds that a snapshot waits for more results
_REST = 4  # times as long as the last upload took, if that is longer
_LINGER = 0.01  # lines that nobody waits for go with the next intent, which mostly follows at once
_TRUSTED = 0.5  # after a look at the lock. Lines sent later than that need another


class Courier:
    """Sends journal lines. Where the backend has no place for them, it sends snapshots of the state instead."""

    def __init__(
        self,
        journal: Journal,
        verify_lock: Callable[[], None],
        send_lines: Callable[[bytes], None] | None,
        send_snapshot: Callable[[Edits], None],
        failed: Callable[[BermError], None],
    ) -> None:
        self._journal = journal
        self._verify_lock = verify_lock
        self._send_lines = send_lines
        self._send_snapshot = send_snapshot
        self._failed = failed
        self._changed = threading.Condition()
        self._lines = [journal.first_line]
        self._edits: Edits = {}
        self._last = self._taken = self._sent = self._confirmed = 1  # line numbers
        self._verified = float("-inf")
        self._window = WINDOW
        self._next: Future[None] = _uncancellable()
        self._current: Future[None] | None = None
        self._awaited = self._ended = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, number: int, line: bytes, edits: Edits) -> None:
        with self._changed:
            if not self._has_work():
                self._changed.notify()
            self._lines.append(line)
            self._edits.update(edits)
            self._last = number

    async def sync(self) -> None:
        """Until all lines so far have arrived or failed to. Of snapshots, only one that is under way is waited for."""
        with self._changed:
            waited = self._current
            if self._send_lines and self._has_work():
                waited, self._awaited = self._next, True
                self._changed.notify()
        if waited and not waited.done():
            await asyncio.wrap_future(waited)

    def finish(self) -> None:
        """Lines that are left are still sent. A snapshot is not, since the whole state comes next."""
        with self._changed:
            self._ended = True
            self._changed.notify()
        self._thread.join()

    def _has_work(self) -> bool:
        return self._last > self._taken if self._send_lines else bool(self._edits) and not self._ended

    def _work(self) -> None:
        try:
            while not self._ended or self._has_work():
                if group := self._take():
                    assert self._current
                    self._send(*group)
                    self._current.set_result(None)
                elif not self._ended:
                    self._confirm()
        except Exception as problem:
            self._failed(BermError(*explain(problem)))
        finally:
            for future in (self._current, self._next):
                if future and not future.done():
                    future.set_result(None)

    def _take(self) -> tuple[bytes, Edits] | None:
        """None at the end, and when there is time to confirm what was sent."""
        with self._changed:
            patience = _TRUSTED if self._sent > self._confirmed else None
            if self._changed.wait_for(lambda: self._ended or self._has_work(), patience):
                pause = _LINGER if self._send_lines else self._window
                self._changed.wait_for(lambda: self._ended or self._awaited, pause)
            if not self._has_work():
                return None
            group = b"".join(self._lines), self._edits
            self._lines, self._edits, self._taken, self._awaited = [], {}, self._last, False
            self._current, self._next = self._next, _uncancellable()
            return group

    def _confirm(self) -> None:
        """Lines count as shipped once the lock has outlasted them: only then is the next holder sure to find them."""
        self._verified = monotonic()
        self._verify_lock()
        if self._sent > self._confirmed:
            self._mark_shipped()

    def _mark_shipped(self) -> None:
        self._confirmed = self._sent
        self._journal.append(Entry(shipped=self._sent))

    def _send(self, lines: bytes, edits: Edits) -> None:
        if self._send_lines:
            if monotonic() - self._verified > _TRUSTED:
                self._confirm()
            try:
                self._send_lines(lines)
                self._sent = self._taken
                return
            except Denied:
                if self._sent > 1:
                    raise
            with self._changed:
                self._send_lines, self._awaited = None, False
                self._next.set_result(None)
                self._next = _uncancellable()
        if edits:
            started = monotonic()
            self._send_snapshot(edits)
            self._window = max(WINDOW, _REST * (monotonic() - started))
            self._sent = self._taken
            self._mark_shipped()


def _uncancellable() -> "Future[None]":
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future
