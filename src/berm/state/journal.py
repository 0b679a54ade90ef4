"""The write-ahead journal: what an apply has done since the state file was last saved, one JSON line a step."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from berm.config import parse_instance_address
from berm.diagnostics import BermError, failure
from berm.state.document import ResourceRecord, read_objects, write_objects
from berm.state.files import PRIVATE, reporting, sync_folder, write_all
from berm.state.model import Edits, Slot
from berm.values import dump_json, load_json

if TYPE_CHECKING:
    from asyncio import Future

FORMAT = 1


class Header(Struct):
    berm_journal: int
    base: str  # digest of the state file that the entries apply to
    lineage: str


class Entry(Struct, omit_defaults=True):
    begin: tuple[str, str] | None = None  # an action and the object it is about to be tried on
    put: list[ResourceRecord] = []
    remove: list[tuple[str, str]] = []  # address and deposed key
    end: str = ""  # the object whose action is over, well or badly
    saved: str = ""  # digest of a state file that holds all entries before this one


class Replay(Struct):
    """All that a journal says."""

    header: Header
    size: int  # of its whole lines
    edits: Edits = {}
    unfinished: dict[str, str] = {}  # the action, by object
    saved: set[str] = set()


class Journal:
    """Entries are written at once, so they outlive the process. `sync` makes them outlive the machine."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._written = self._synced = 0
        self._syncing: Future[None] | None = None
        self._broken: BermError | None = None

    @classmethod
    def start(cls, path: Path, base: str, lineage: str) -> "Journal":
        journal = cls(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, PRIVATE))
        journal._append(Header(FORMAT, base, lineage))
        sync_folder(path.parent)
        return journal

    @classmethod
    def resume(cls, path: Path, replay: Replay) -> "Journal":
        os.truncate(path, replay.size)
        return cls(os.open(path, os.O_WRONLY | os.O_APPEND))

    def begin(self, action: str, slot: Slot) -> None:
        self._append(Entry(begin=(action, str(slot))))

    def edit(self, edits: Edits, end: Slot | None) -> None:
        put = write_objects((slot, stored) for slot, stored in edits.items() if stored is not None)
        remove = [(str(slot.address), slot.deposed) for slot, stored in edits.items() if stored is None]
        self._append(Entry(put=put, remove=remove, end=str(end or "")))

    def seal(self, saved: str) -> None:
        self._append(Entry(saved=saved))
        self._flush()

    def _append(self, entry: Header | Entry) -> None:
        if self._broken:  # a line after a torn one would make the rest unreadable
            raise self._broken
        try:
            with reporting("Failed to write the journal"):
                write_all(self._descriptor, dump_json(entry) + b"\n")
        except BermError as problem:
            self._broken = problem
            raise
        self._written += 1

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
        self._flush()

    def _flush(self) -> None:
        with reporting("Failed to write the journal"):
            os.fsync(self._descriptor)
        self._synced = self._written

    def close(self) -> None:
        os.close(self._descriptor)


def read_journal(path: Path) -> Replay | None:
    """None if there is no journal, or if its writer died before the first line."""
    try:
        lines = path.read_bytes().split(b"\n")[:-1]  # a last line without its end was never synced
    except FileNotFoundError:
        return None
    if not lines:
        return None
    number = 1
    try:
        header = load_json(lines[0])
        if header["berm_journal"] != FORMAT:
            raise ValueError(f"its format is {header['berm_journal']}, which needs a newer berm")
        replay = Replay(msgspec.convert(header, Header), sum(map(len, lines)) + len(lines))
        for line in lines[1:]:
            number += 1
            _replay(msgspec.convert(load_json(line), Entry), replay)
    except (ValueError, KeyError, TypeError, BermError) as problem:
        raise failure(
            "Failed to read the journal",
            f"{path} records work that the state file lacks, but line {number} cannot be read: {problem}. "
            "Nothing has been changed. Mend or remove that line, then run berm again.",
        ) from None
    return replay


def _replay(entry: Entry, replay: Replay) -> None:
    if entry.begin:
        replay.unfinished[entry.begin[1]] = entry.begin[0]
    replay.edits.update(read_objects(entry.put))
    replay.edits.update({Slot(parse_instance_address(address), deposed): None for address, deposed in entry.remove})
    replay.unfinished.pop(entry.end, None)
    if entry.saved:
        replay.saved.add(entry.saved)
