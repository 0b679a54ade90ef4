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


class Courier:
    """Sends journal lines. Where the backend has no place for them, it sends snapshots of the state instead."""

    def __init__(
        self,
        journal: Journal,
        send_lines: Callable[[bytes], None] | None,
        send_snapshot: Callable[[Edits], None],
        failed: Callable[[BermError], None],
    ) -> None:
        self._journal = journal
        self._send_lines = send_lines
        self._send_snapshot = send_snapshot
        self._failed = failed
        self._changed = threading.Condition()
        self._lines = [journal.first_line]
        self._edits: Edits = {}
        self._last = self._taken = 1  # line numbers
        self._next: Future[None] = _uncancellable()
        self._current: Future[None] | None = None
        self._ended = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, number: int, line: bytes, edits: Edits) -> None:
        with self._changed:
            self._lines.append(line)
            self._edits.update(edits)
            self._last = number
            self._changed.notify()

    async def sync(self) -> None:
        """Until all lines so far have arrived or failed to. Of snapshots, only one that is under way is waited for."""
        with self._changed:
            waited = self._next if self._send_lines and self._last > self._taken else self._current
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
        window = WINDOW
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._ended or self._has_work())
                    if not self._send_lines:
                        self._changed.wait_for(lambda: self._ended, window)
                    if not self._has_work():
                        return
                    lines, edits, self._taken = self._lines, self._edits, self._last
                    self._lines, self._edits = [], {}
                    self._current, self._next = self._next, _uncancellable()
                started = monotonic()
                self._send(b"".join(lines), edits)
                window = max(WINDOW, _REST * (monotonic() - started))
                self._journal.append(Entry(shipped=self._taken))
                self._current.set_result(None)
        except Exception as problem:
            self._failed(BermError(*explain(problem)))
        finally:
            for future in (self._current, self._next):
                if future and not future.done():
                    future.set_result(None)

    def _send(self, lines: bytes, edits: Edits) -> None:
        if self._send_lines:
            try:
                return self._send_lines(lines)
            except Denied:
                if lines.startswith(self._journal.first_line):
                    with self._changed:
                        self._send_lines = None
                        self._next.set_result(None)
                        self._next = _uncancellable()
                else:
                    raise
        return self._send_snapshot(edits) if edits else None


def _uncancellable() -> "Future[None]":
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future
