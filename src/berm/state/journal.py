"""The write-ahead journal: what an apply has done since the state was last saved, one JSON line a step."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from berm.config import parse_instance_address
from berm.diagnostics import BermError, failure
from berm.state.cipher import Cipher
from berm.state.document import ResourceRecord, read_objects, write_objects
from berm.state.files import PRIVATE, reporting, sync_folder, write_all
from berm.state.model import Edits, Slot
from berm.values import dump_json, load_json

if TYPE_CHECKING:
    from asyncio import Future

FORMAT = 2
_FAILED = "Failed to write the journal"


class Header(Struct):
    berm_journal: int
    base: str  # digest of the state that the entries apply to
    lineage: str
    run: str = ""  # the ID of its writer's lock


class Entry(Struct, omit_defaults=True):
    begin: tuple[str, str] | None = None  # an action and the object it is about to be tried on
    put: list[ResourceRecord] = []
    remove: list[tuple[str, str]] = []  # address and deposed key
    end: str = ""  # the object whose action is over, well or badly
    saved: str = ""  # from format 1: digest of a state that holds all entries before this one
    snapshot: str = ""  # digest of a state that is the base and some of the entries
    shipped: int = 0  # the backend has all entries up to this line


def edit_entry(edits: Edits, end: Slot | None) -> Entry:
    put = write_objects((slot, stored) for slot, stored in edits.items() if stored is not None)
    remove = [(str(slot.address), slot.deposed) for slot, stored in edits.items() if stored is None]
    return Entry(put=put, remove=remove, end=str(end or ""))


class Replay(Struct):
    """All that a journal says."""

    header: Header
    text: bytes
    steps: int = 0
    edits: Edits = {}
    lines: dict[Slot, int] = {}  # where each was last edited
    unfinished: dict[str, str] = {}  # the action, by object
    ended: int = 0  # how many actions are over, well or badly
    saved: set[str] = set()
    snapshots: set[str] = set()
    shipped: int = 0

    def fits(self, digest: str) -> bool:
        return digest == self.header.base or digest in self.snapshots


class Journal:
    """Entries are written at once, so they outlive the process. `sync` makes them outlive the machine."""

    def __init__(self, path: Path, header: Header, cipher: Cipher) -> None:
        self._cipher = cipher
        self._written = self._synced = 0
        self._writing = threading.Lock()
        self._syncing: Future[None] | None = None
        self._broken: BermError | None = None
        with reporting(_FAILED):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, PRIVATE)
            self.first_line = dump_json(header) + b"\n"
            self._write(self.first_line)
            sync_folder(path.parent)

    def append(self, entry: Entry) -> tuple[int, bytes]:
        """Returns the line's number and its text."""
        line = self._cipher.seal(dump_json(entry)) + b"\n"
        return self._write(line), line

    def _write(self, line: bytes) -> int:
        with self._writing:
            if self._broken:  # a line after a torn one would make the rest unreadable
                raise self._broken
            try:
                with reporting(_FAILED):
                    write_all(self._descriptor, line)
            except BermError as problem:
                self._broken = problem
                raise
            self._written += 1
            return self._written

    async def sync(self) -> None:
        """Callers that arrive together share one `fsync`."""
        import asyncio

        wanted = self._written
        while self._synced < wanted:
            if self._syncing is None:
                self._syncing = asyncio.ensure_future(self._sync_group())
            await self._syncing

    async def _sync_group(self) -> None:
        # This runs on the event loop: a thread would cost more than a fast disk, and replies wait in their sockets.
        self._syncing = None
        self.flush()

    def flush(self) -> None:
        written = self._written
        with reporting(_FAILED):
            os.fsync(self._descriptor)
        self._synced = max(self._synced, written)

    def close(self) -> None:
        os.close(self._descriptor)


def parse_journal(text: bytes, name: str, cipher: Cipher) -> Replay | None:
    """None if its writer died before the first line."""
    lines = text.split(b"\n")[:-1]  # a last line without its end was never synced
    if not lines:
        return None
    number = 1
    try:
        header = load_json(lines[0])
        if header["berm_journal"] not in (1, FORMAT):
            raise ValueError(f"its format is {header['berm_journal']}, which needs a newer berm")
        replay = Replay(msgspec.convert(header, Header), text)
        for line in lines[1:]:
            number += 1
            _replay(msgspec.convert(load_json(cipher.unseal(line).text), Entry), number, replay)
    except (ValueError, KeyError, TypeError, BermError) as problem:
        raise failure(
            "Failed to read the journal",
            f"{name} records work that the state lacks, but line {number} cannot be read: {problem}. "
            "Nothing has been changed. Mend that, then run berm again.",
        ) from None
    return replay


def _replay(entry: Entry, number: int, replay: Replay) -> None:
    if entry.saved:
        replay.saved.add(entry.saved)
    elif entry.snapshot:
        replay.snapshots.add(entry.snapshot)
    elif entry.shipped:
        replay.shipped = entry.shipped
    else:
        replay.steps += 1
    if entry.begin:
        replay.unfinished[entry.begin[1]] = entry.begin[0]
    edits: Edits = dict(read_objects(entry.put))
    edits.update({Slot(parse_instance_address(address), deposed): None for address, deposed in entry.remove})
    replay.edits.update(edits)
    replay.lines.update(dict.fromkeys(edits, number))
    if replay.unfinished.pop(entry.end, None):
        replay.ended += 1
