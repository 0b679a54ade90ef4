"""State in a local file, with its lock, backup and journal."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

from msgspec import structs

from berm.diagnostics import BermError, Diagnostic, error, failure, warning
from berm.state.document import format_state, parse_state
from berm.state.files import replace_file, reporting
from berm.state.journal import Journal, Replay, read_journal
from berm.state.lock import FileLock, NoLock
from berm.state.model import Edits, Slot, State

# The lineage is the one mark that survives a rewrite by any tool.
SANDBOX_LINEAGE = "sandbox-"


def _digest(document: bytes) -> str:
    return sha256(document).hexdigest()


def check_world(state: State, name: str, sandbox: bool) -> None:
    """Sandbox objects would look deleted to a real cloud, and real ones to the sandbox."""
    if sandbox and (state.lineage or state.objects) and not state.lineage.startswith(SANDBOX_LINEAGE):
        raise failure(
            "State belongs to a real cloud", f"{name} was not made in the sandbox, so -sandbox cannot use it."
        )
    if not sandbox and state.lineage.startswith(SANDBOX_LINEAGE):
        raise failure("State belongs to the sandbox", f"{name} was made in the sandbox, so only -sandbox can use it.")


class LocalState:
    """`read` needs no lock. Everything else belongs between `open` and `close`."""

    def __init__(self, path: Path, *, sandbox: bool = False, backup: Path | None = None) -> None:
        self.path = path.resolve()
        self.sandbox = sandbox
        self.state = State()
        self.digest = ""  # of the file, as last read or saved
        self._backup = backup
        self._journal_path = self.path.with_name(self.path.name + ".journal")
        self._file: FileLock | NoLock = NoLock(self.path)
        self._document = b""
        self._on_disk = State()
        self._journal: Journal | None = None
        self._lineage = SANDBOX_LINEAGE * sandbox + str(uuid.uuid4())

    def read(self) -> State:
        """The state, with whatever a running or interrupted apply has journalled."""
        with reporting("Failed to load state"):
            replay = read_journal(self._journal_path)
            self._load()
        if replay and replay.header.base == self.digest:
            self.state.edit(replay.edits)
        return self.state

    def _load(self) -> None:
        self._document = self._file.read()
        self.digest = _digest(self._document)
        self.state = parse_state(self._document, str(self.path))
        self._on_disk = self.state.copy()
        check_world(self.state, str(self.path), self.sandbox)

    def open(self, operation: str, *, lock: bool, timeout: float, waiting: Callable[[], None]) -> list[Diagnostic]:
        """Takes the lock, loads the state and recovers an interrupted apply. Returns what the user should be told."""
        with reporting("Error acquiring the state lock"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Only the lock shows whether a journal's writer is dead, so replaying one takes it in any case.
            if lock or self._journal_path.exists():
                self._file = FileLock(self.path, operation, timeout, waiting)
        with reporting("Failed to load state"):
            self._load()
            return self._recover() if isinstance(self._file, FileLock) else []

    def force_unlock(self, id: str) -> NoReturn:
        raise failure(
            "Local state cannot be unlocked by another process",
            f'The lock on {self.path} ends with the run that holds it. If "{id}" is still held, that run is alive.',
        )

    def _recover(self) -> list[Diagnostic]:
        replay = read_journal(self._journal_path)
        notes = []
        if replay and self.digest not in replay.saved:
            notes = _unfinished(replay)
            if replay.edits and self.digest != replay.header.base:
                raise BermError(self._set_aside(replay), *notes)
            if replay.edits:
                self._lineage = replay.header.lineage
                self._journal = Journal.resume(self._journal_path, replay)
                self.state.edit(replay.edits)
                self.save()
                detail = "The last run ended before it could save. Its journal is now in the state:\n" + _listing(
                    replay
                )
                notes.insert(0, warning("Recovered an interrupted apply", detail))
        self._journal_path.unlink(missing_ok=True)
        return notes

    def _set_aside(self, replay: Replay) -> Diagnostic:
        kept = self._journal_path.with_suffix(f".journal.{datetime.now(UTC):%Y%m%dT%H%M%S%f}")
        self._journal_path.rename(kept)
        return error(
            "State changed after an interrupted apply",
            f"A run ended before it could save, and something else has changed {self.path} since, so its journal "
            f"cannot be replayed. The journal is kept as {kept.name}. It records:\n{_listing(replay)}\n\n"
            "Import those that the state lacks, or delete them from the cloud, before you apply again.",
        )

    def _writer(self) -> Journal:
        if self._journal is None:
            with reporting("Failed to write the journal"):
                self._journal = Journal.start(self._journal_path, self.digest, self._current_lineage())
        return self._journal

    def _current_lineage(self) -> str:
        return self.state.lineage or self._lineage

    async def begin(self, action: str, slot: Slot) -> None:
        """Returns once the intent, and everything before it, is on disk."""
        self._writer().begin(action, slot)
        await self.sync()

    def edit(self, edits: Edits, *, end: Slot | None = None) -> None:
        self.state.edit(edits)  # first, so that a save still has it if the journal fails
        self._writer().edit(edits, end)

    async def sync(self) -> None:
        await self._writer().sync()

    def save(self) -> None:
        """Replaces the file if the state differs from it, and ends the journal."""
        state = self.state
        with reporting("Failed to save state"):
            if self._differs():
                saved = structs.replace(state, lineage=self._current_lineage(), serial=state.serial + 1)
                self._write(format_state(saved))
                state.lineage, state.serial = saved.lineage, saved.serial
                self._on_disk = state.copy()
            if self._journal:
                self._journal_path.unlink(missing_ok=True)
                self._close_journal()

    def _differs(self) -> bool:
        old, new = self._on_disk, self.state
        if not self._document.strip() or old.objects != new.objects or old.checks != new.checks:
            return True
        # Python takes 1 for true, and a list for a set, so what looks equal is compared as text.
        return format_state(old) != format_state(new)

    def _write(self, document: bytes) -> None:
        if self._backup and self._document.strip():
            replace_file(self._backup, self._document)
            self._backup = None  # it holds the state as this run found it
        if self._journal:
            with suppress(BermError):  # a journal that has failed is all the more reason to save
                self._journal.seal(_digest(document))
        self._file.replace(document)
        self._document, self.digest = document, _digest(document)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None

    def close(self) -> None:
        self._close_journal()
        self._file.release()
        self._file = NoLock(self.path)


def _listing(replay: Replay) -> str:
    lines = []
    for slot, stored in replay.edits.items():
        if stored is None:
            lines.append(f"  - {slot}: removed")
        else:
            lines.append(f"  - {slot}" + f" [id={stored.id}]" * bool(stored.id) + ", tainted" * stored.tainted)
    return "\n".join(lines)


def _unfinished(replay: Replay) -> list[Diagnostic]:
    recorded = {str(slot) for slot, stored in replay.edits.items() if stored and stored.tainted}
    lost = [name for name, action in replay.unfinished.items() if action == "create" and name not in recorded]
    if not lost:
        return []
    return [
        warning(
            "A create may have been cut short",
            "The last run ended after it asked for these, and before it learnt their IDs:\n"
            + "".join(f"  - {name}\n" for name in lost)
            + "\nIf the cloud made them, import or delete them; otherwise the next apply makes them again.",
        )
    ]
