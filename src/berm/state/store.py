"""One state with its lock, journal, backup and history. The logic is the same for every backend."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from berm.diagnostics import BermError, Diagnostic, failure, warning
from berm.state import cut_off, holder, recovery
from berm.state.cipher import Cipher
from berm.state.document import format_state, open_state
from berm.state.files import replace_file, reporting
from berm.state.hold import Hold
from berm.state.journal import FORMAT, Entry, Header, Journal, Replay, edit_entry, parse_journal
from berm.state.model import Edits, Slot, State
from berm.state.segments import Segments
from berm.state.storage import Denied, Storage, overtaken

if TYPE_CHECKING:
    from berm.state.courier import Courier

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


class Store:
    """`read` needs no lock. Everything else belongs between `open` and `close`."""

    def __init__(
        self, storage: Storage, cipher: Cipher, data_dir: Path, *, sandbox: bool = False, backup: Path | None = None
    ) -> None:
        """The journal of a state that is not a local file goes into `data_dir` too."""
        self.storage = storage
        self.cipher = cipher
        self.sandbox = sandbox
        self.state = State()
        self.digest = ""  # of the document, as last read or saved
        self.problem: BermError | None = None  # why progress no longer reaches the backend
        path = storage.path or data_dir / "berm" / f"{_digest(storage.name.encode())[:16]}.tfstate"
        self._journal_path = path.with_name(path.name + ".journal")
        self._segments = Segments(storage.shelf) if storage.shelf and not storage.path else None
        self._backup = backup
        self._hold: Hold
        self._barred: BermError | None = None
        self._notes: list[Diagnostic] = []
        self._document = b""
        self._stored = State()
        self._outdated = self._kept = False
        self._journal: Journal | None = None
        self._courier: Courier | None = None
        self._lineage = SANDBOX_LINEAGE * sandbox + str(uuid.uuid4())

    def read(self) -> State:
        """The state, with whatever a running or interrupted apply has journalled."""
        return self._overlay(self._journals())

    def _overlay(self, replays: list[Replay]) -> State:
        self.load()
        for replay in replays:
            if replay.fits(self.digest):
                self.state.edit(replay.edits)
        return self.state

    def load(self) -> State:
        """The state as it was saved."""
        self._document = self.storage.read()
        self.digest = _digest(self._document)
        self.state, self._outdated = open_state(self._document, self.storage.name, self.cipher)
        self._stored = self.state.copy()
        check_world(self.state, self.storage.name, self.sandbox)
        return self.state

    @property
    def plan_base(self) -> str:
        """What a plan is bound to. Empty states look alike, so a backend's counts by its name."""
        return self.digest if self._document.strip() or self.storage.path else _digest(self.storage.name.encode())

    def _journals(self) -> list[Replay]:
        """The backend's and this folder's. Of two copies of one journal, the longer."""
        here = None
        with reporting("Failed to read the journal"), suppress(FileNotFoundError):
            here = parse_journal(self._journal_path.read_bytes(), str(self._journal_path), self.cipher)
        name = f"The journal of {self.storage.name}"
        there = self._segments and parse_journal(self._segments.read(), name, self.cipher)
        if here and there and here.header == there.header:
            here.shipped = 0  # what was shipped has not reached the state either
            return [here if here.steps >= there.steps else there]
        return [replay for replay in (there, here) if replay]

    def open(self, operation: str, *, lock: bool, timeout: float, waiting: Callable[[], None]) -> list[Diagnostic]:
        """Takes the lock, loads the state and recovers an interrupted apply. Returns what the user should be told."""
        hold = self._hold = Hold(self.storage, operation, self._fail)
        notes = hold.acquire(timeout, waiting) if lock and self.storage.lockable else []
        replays = self._journals()
        if replays and not hold.locked:
            # A journal may be replayed only once its writer is known to be dead. Until then, this run can only read.
            try:
                if self.storage.lockable:
                    notes += hold.acquire(timeout, waiting)
                    replays = self._journals()
                elif alive := [each.header.run for each in replays if not holder.is_dead(each.header.run)]:
                    raise hold.refusal({"ID": alive[0], "Info": "an apply that has not saved yet"})
            except BermError as problem:
                self._barred = problem
                self._overlay(replays)
                return notes
        if replays or hold.locked:
            return notes + self._recover(replays)
        self.load()
        return notes

    def force_unlock(self, id: str) -> list[Diagnostic]:
        """Where there is no lock, a journal bars other writers in its place, and this takes it up."""
        if self.storage.lockable:
            if self.storage.break_lock(id):
                return []
        elif id in [replay.header.run for replay in self._journals()]:
            self._hold = Hold(self.storage, "force-unlock", self._fail)
            return self._recover(self._journals()) + self.close()
        raise failure("Failed to unlock state", f'{self.storage.name} has no lock with the ID "{id}".')

    def _recover(self, replays: list[Replay]) -> list[Diagnostic]:
        self.load()
        notes = []
        for replay in (replay for replay in replays if self.digest not in replay.saved):
            if replay.fits(self.digest) and (edits := replay.edits | cut_off.marks(self.state, replay)):
                self._lineage = replay.header.lineage
                self.state.edit(edits)
                self._save_changes()
                notes.append(recovery.recovered(replay))
            elif lacking := recovery.lacking(self.state, replay, replay.shipped):
                notes.append(recovery.set_aside(self.storage.name, self._keep(replay), lacking))
            notes += recovery.unfinished(replay)
        self._remove_journal()
        if any(note.severity == "error" for note in notes):
            raise BermError(*notes)
        return notes

    def _keep(self, replay: Replay) -> str:
        date = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
        kept = self._journal_path.with_suffix(f".journal.{date}")
        if self._segments and self._segments.keys:  # this disk may not last
            self._segments.keep(date, replay.text)
        with reporting("Failed to write the journal"):
            kept.parent.mkdir(parents=True, exist_ok=True)
            replace_file(kept, replay.text)
        return str(kept)

    def require_writable(self) -> None:
        if problem := self._barred or self.problem:
            raise problem

    def _fail(self, problem: BermError) -> None:
        self.problem = self.problem or problem

    def _append(self, entry: Entry, edits: Edits) -> None:
        if self._journal is None:
            if self._barred:
                raise self._barred
            header = Header(FORMAT, self.digest, self._current_lineage(), self._hold.id)
            self._journal = Journal(self._journal_path, header, self.cipher)
            if not self.storage.path:
                from berm.state.courier import Courier

                send = self._send if self._segments else None
                self._courier = Courier(self._journal, self._hold.verify, send, self._snapshot, self._fail)
        number, line = self._journal.append(entry)
        if self._courier:
            self._courier.add(number, line, edits)

    def _send(self, lines: bytes) -> None:
        assert self._segments
        try:
            self._segments.add(self._hold.id, lines)
        except Denied as problem:
            if not self._segments.keys:
                detail = f"{problem.diagnostics[0].detail}\n\nberm uploaded snapshots instead, about a second apart."
                self._notes.append(warning("The backend refused the journal", detail))
            raise

    def _snapshot(self, edits: Edits) -> None:
        state = self._stored.copy()
        state.edit(edits)
        self._write(state, snapshot=True)

    def _current_lineage(self) -> str:
        return self.state.lineage or self._lineage

    async def begin(self, action: str, slot: Slot) -> None:
        """Returns once the intent, and everything before it, is safe. Raises if nothing new may start."""
        self.require_writable()
        entry = Entry(begin=(action, str(slot)))
        self._append(entry, {})
        if slot.address.resource.type != "terraform_data":  # which exists nowhere else, so no crash can orphan it
            await self.sync()
        if self.problem:
            self._append(Entry(end=str(slot)), {})
            raise self.problem

    def edit(self, edits: Edits, *, end: Slot | None = None) -> None:
        self.state.edit(edits)  # first, so that a save still has it if the journal fails
        self._append(edit_entry(edits, end), edits)

    async def sync(self) -> None:
        """A backend that is away is no error here: what is in flight goes on, into the local journal."""
        if self._journal:
            await self._journal.sync()
        if self._courier:
            await self._courier.sync()

    def save(self) -> None:
        """Replaces the document if the state differs from it, and ends the journal."""
        if self._barred:
            raise self._barred
        self._stop_courier()
        self._save_changes()
        if self._journal:
            self._close_journal()
            self._remove_journal()

    def document(self, state: State | None = None) -> bytes:
        """The state as it would be stored, encryption included."""
        state = state or self.state
        return self.cipher.seal_state(format_state(state), state.serial, state.lineage)

    def _save_changes(self) -> None:
        old, new = self._stored, self.state
        new.serial = max(new.serial, old.serial)  # GitLab files versions by serial, and so does the history
        same = self._document.strip() and not self._outdated and (old.objects, old.checks) == (new.objects, new.checks)
        new.lineage = new.lineage or old.lineage
        # Python takes 1 for true, and a list for a set, so what looks equal is compared as text.
        if not same or format_state(old) != format_state(new):
            self._write(new)

    def _write(self, state: State, snapshot: bool = False) -> None:
        saved = structs.replace(state.copy(), lineage=self._current_lineage(), serial=state.serial + 1)
        document = self.document(saved)
        self._hold.verify()
        if not self._hold.locked and _digest(self.storage.read()) != self.digest:
            raise overtaken(self.storage.name)
        if not self._kept and self._document.strip():
            self._keep_previous()
            self._hold.verify()
        self._kept = True
        if snapshot and self._journal:
            self._journal.append(Entry(snapshot=_digest(document)))
            self._journal.flush()
        self.storage.write(document)
        state.lineage, state.serial = saved.lineage, saved.serial
        self._document, self.digest, self._stored, self._outdated = document, _digest(document), saved, False

    def _keep_previous(self) -> None:
        """The state as this run found it, under today's encryption."""
        from berm.state.history import History

        old, document = self._stored, self._document
        if self._outdated:
            document = self.cipher.seal_state(self.cipher.unseal(document).text, old.serial, old.lineage)
        if self._backup:
            with reporting("Failed to save state"):
                replace_file(self._backup, document)
        try:
            if self.storage.shelf:
                History(self.storage.shelf, self.cipher).add(old, document, self._hold.operation, rekey=self._outdated)
        except BermError as problem:  # the state matters more than its history
            if not (isinstance(problem, Denied) and self._notes):
                self._notes.append(warning("The earlier state was not kept", problem.diagnostics[0].detail))

    def _remove_journal(self) -> None:
        if self._segments and self._segments.keys:
            self._hold.verify()
            self._segments.clear()
        with reporting("Failed to save state"):
            self._journal_path.unlink(missing_ok=True)

    def _stop_courier(self) -> None:
        if self._courier:
            self._courier.finish()
            self._courier = None

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None

    def close(self) -> list[Diagnostic]:
        """Returns warnings."""
        self._stop_courier()
        self._close_journal()
        notes, self._notes = self._notes, []
        return notes + self._hold.release()
