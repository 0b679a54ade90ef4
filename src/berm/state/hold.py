"""One run's hold on a state's lock, whatever the backend."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from berm.diagnostics import BermError, Diagnostic, failure, warning
from berm.state import holder
from berm.state.storage import LockInfo, Storage, lock_lost

HEARTBEAT = 30.0
LAST_SEEN = "Last seen"
_SIGN_OF_LIFE = "alive"


class Hold:
    def __init__(self, storage: Storage, operation: str, lost: Callable[[BermError], None]) -> None:
        """`lost` is called, from another thread, if the lock turns out to be gone."""
        self.id = holder.new_id()
        self.operation = operation
        self.locked = False
        self._storage = storage
        self._lost = lost
        self._released = threading.Event()
        self._beating = threading.Lock()
        self._has_beaten = False

    def acquire(self, timeout: float, waiting: Callable[[], None]) -> list[Diagnostic]:
        """`waiting` is called between attempts, and may raise to give up."""
        storage, notes = self._storage, []
        deadline, pause = time.monotonic() + timeout, 0.05
        while (other := storage.lock(holder.describe(self.id, self.operation, storage.name))) is not None:
            if other.get("ID") == self.id:  # an attempt whose reply was lost
                break
            if not storage.self_releasing and self._evict(other.get("ID", "")):
                detail = f"The run that locked {storage.name} was on this machine, and has ended.\n{_listing(other)}"
                notes.append(warning("Took over a dead run's lock", detail.rstrip()))
                continue
            if time.monotonic() >= deadline:
                raise self.refusal(other)
            waiting()
            time.sleep(pause * random.uniform(0.5, 1))
            pause = pause if storage.path else min(pause * 1.5, 2.0)
        self.locked = True
        if not storage.path:
            threading.Thread(target=self._show_life, daemon=True).start()
        return notes

    def _evict(self, id: str) -> bool:
        if not holder.is_dead(id):
            return False
        import socket

        # Not every backend can delete on a condition, so of two that have the proof, one might delete the other's new
        # lock. Both are on this machine, where a name in the abstract socket namespace lets them take turns.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as turn:
            try:
                turn.bind(f"\0berm-{id}")
            except OSError:
                return False
            return self._storage.unlock(id)

    def refusal(self, other: LockInfo) -> BermError:
        storage, id = self._storage, other.get("ID")
        advice = "Wait for it, or pass -lock-timeout=5m to wait here."
        if storage.self_releasing:
            advice = f"The lock ends with that process. {advice}"
        else:
            other = other | {LAST_SEEN: self._last_seen(other)}
        if id and not storage.path:
            advice += f' A paused run looks dead from afar. Only if it has ended, run "berm force-unlock {id}".'
        detail = f"Another run holds the lock on {storage.name}.\n{_listing(other)}\n{advice}"
        return failure("Error acquiring the state lock", detail)

    def _last_seen(self, other: LockInfo) -> str:
        with suppress(BermError):
            sign = holder.parse_info((self._storage.shelf and self._storage.shelf.get(_SIGN_OF_LIFE)) or b"")
            if "Created" in sign and sign.get("ID") == other.get("ID"):
                return sign["Created"]
        return "when it took the lock"

    def verify(self) -> None:
        if self.locked and not self._storage.holds(self.id):
            raise lock_lost(self._storage.name)

    def _show_life(self) -> None:
        storage = self._storage
        while not self._released.wait(HEARTBEAT):
            with self._beating, suppress(BermError):  # a backend that is away matters only once there is a write
                if self._released.is_set():
                    return
                if not storage.holds(self.id):
                    self._lost(lock_lost(storage.name))
                    return
                if storage.shelf and not storage.self_releasing:
                    storage.shelf.put(_SIGN_OF_LIFE, holder.format_info({"ID": self.id, "Created": holder.now()}))
                    self._has_beaten = True

    def release(self) -> list[Diagnostic]:
        storage = self._storage
        with self._beating:
            self._released.set()
        try:
            if self._has_beaten and storage.shelf:
                with suppress(BermError):
                    storage.shelf.remove(_SIGN_OF_LIFE)
            if self.locked:
                storage.unlock(self.id)
        except BermError as problem:
            advice = f'The next run on this machine takes it over. Elsewhere, run "berm force-unlock {self.id}".'
            return [warning("The state lock was not released", f"{problem.diagnostics[0].detail}\n\n{advice}")]
        finally:
            self.locked = False
            holder.retire(self.id)
        return []


def _listing(info: LockInfo) -> str:
    lines = "".join(f"  {name + ':':<11}{value}\n" for name, value in info.items())
    return f"\nLock Info:\n{lines}" if lines else ""
