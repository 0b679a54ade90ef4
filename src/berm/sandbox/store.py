"""JSON documents in SQLite, with indexes and usage counters, so that no request scans what it does not return."""

import fcntl
import heapq
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from .errors import SandboxError

Json = dict[str, Any]

FORMAT_VERSION = 1
APPLICATION_ID = 0x6265726D  # "berm"
FILE_NAME = "cloud.sqlite"

LAYOUT = (
    "CREATE TABLE objects (kind TEXT, id TEXT, document BLOB, PRIMARY KEY (kind, id))",
    "CREATE TABLE keys (kind TEXT, name TEXT, value TEXT, rank TEXT, id TEXT, PRIMARY KEY (kind, name, value, rank))"
    " WITHOUT ROWID",
    "CREATE TABLE counters (owner TEXT, name TEXT, value INTEGER, PRIMARY KEY (owner, name)) WITHOUT ROWID",
    "CREATE TABLE steps (due REAL, document BLOB)",
    "CREATE INDEX steps_by_due ON steps (due)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
EVERY = ("", "")  # the key that all documents have


class Table(msgspec.Struct, frozen=True):
    """A kind of document. Each has an `id`, and gains a `_rank` that orders it: its age, or its ID if `by_id`."""

    name: str
    fields: tuple[str, ...] = ()  # indexed as they are; a list is indexed by each item
    derived: Mapping[str, Callable[[Json], Iterable[str]]] = {}
    usage: Callable[[Json], Mapping[str, int]] | None = None
    owner: str = "project_id"  # the field that names whose quota is used
    by_id: bool = False

    def keys(self, document: Json) -> set[tuple[str, str]]:
        keys = {EVERY}
        for name in self.fields:
            value = document[name]
            keys.update((name, item) for item in (value if isinstance(value, list) else [value]) if item is not None)
        keys.update((name, value) for name, values in self.derived.items() for value in values(document))
        return keys


def _unreadable(path: Path, reason: str) -> SandboxError:
    return SandboxError(
        f"Cannot read the sandbox's data in {path}: {reason}. Restore the file, or move it away to start afresh."
    )


class Store:
    """One folder's data, locked against other processes until closed. For one thread at a time."""

    def __init__(self, directory: Path) -> None:
        path = directory / FILE_NAME
        with ExitStack() as opened:
            try:
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = os.open(directory / "lock", os.O_CREAT | os.O_RDWR, 0o600)
                opened.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite gives its log the same mode
                self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
                opened.callback(self._db.close)
                self._prepare(path)
            except BlockingIOError:
                raise SandboxError(
                    f"Another sandbox is running on {directory}. Stop it, or use another folder."
                ) from None
            except OSError as error:
                raise SandboxError(f"Cannot keep the sandbox's data in {directory}: {error.strerror}.") from None
            except sqlite3.Error as error:
                raise _unreadable(path, str(error)) from None
            self.close = opened.pop_all().close

    def _prepare(self, path: Path) -> None:
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if path.stat().st_size == 1:  # which SQLite would take for an empty database, and overwrite
            raise _unreadable(path, "file is not a database")
        empty = not self._scalar("SELECT count(*) FROM sqlite_master")
        if not empty and self._scalar("PRAGMA application_id") != APPLICATION_ID:
            raise SandboxError(f"{path} does not hold a sandbox's data. Use another folder.")
        if (version := self._scalar("PRAGMA user_version")) > FORMAT_VERSION:
            raise SandboxError(
                f"{path} was written by a newer berm (format {version}; this one reads up to {FORMAT_VERSION}). "
                "Upgrade berm, or use another folder."
            )
        if not empty and (damage := self._damage()):
            raise _unreadable(path, damage)
        # A commit reaches the operating system before the reply is sent, which is enough to outlive the process.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if empty:
            with self.transaction():
                for statement in LAYOUT:
                    self._db.execute(statement)

    def _damage(self) -> str:
        """Found at the start, because a write to damaged data could make it worse."""
        if self._scalar("PRAGMA quick_check(1)") != "ok":
            return "its pages are damaged"
        present = {statement for (statement,) in self._db.execute("SELECT sql FROM sqlite_master")}
        if not present.issuperset(statement for statement in LAYOUT if statement.startswith("CREATE")):
            return "a table is missing"
        for table in ("objects", "steps"):
            if self._scalar(f"SELECT 1 FROM {table} WHERE NOT json_valid(CAST(document AS TEXT))"):
                return "a document is damaged"
        return ""

    def _scalar(self, query: str, *parameters: object) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes, or none if it raises. May be nested."""
        self._db.execute("SAVEPOINT work")
        try:
            yield
        except BaseException:
            if self._db.in_transaction:  # SQLite rolls back by itself when the disk is full
                self._db.execute("ROLLBACK TO work")
            raise
        finally:
            if self._db.in_transaction:
                self._db.execute("RELEASE work")

    def get(self, table: Table, id: str) -> Json | None:
        text = self._scalar("SELECT document FROM objects WHERE kind = ? AND id = ?", table.name, id)
        return None if text is None else msgspec.json.decode(text)

    def load(self, table: Table, id: str) -> Json:
        """A document that another one refers to, and that therefore exists."""
        document = self.get(table, id)
        if document is None:
            raise LookupError(f"{table.name} {id} is missing from the store")
        return document

    def put(self, table: Table, document: Json) -> Json:
        old = self.get(table, document["id"])
        if old:
            document["_rank"] = old["_rank"]
        else:
            document["_rank"] = document["id"] if table.by_id else f"{self.next_number(table.name):012}"
        row = (table.name, document["id"], msgspec.json.encode(document))
        self._db.execute("INSERT OR REPLACE INTO objects VALUES (?, ?, ?)", row)
        self._account(table, old, document)
        return document

    def delete(self, table: Table, id: str) -> None:
        self._account(table, self.get(table, id), None)
        self._db.execute("DELETE FROM objects WHERE kind = ? AND id = ?", (table.name, id))

    def _account(self, table: Table, old: Json | None, new: Json | None) -> None:
        def rows(document: Json | None) -> set[tuple[str, ...]]:
            if document is None:
                return set()
            return {(table.name, *key, document["_rank"], document["id"]) for key in table.keys(document)}

        before, after = rows(old), rows(new)
        remove = "DELETE FROM keys WHERE kind = ? AND name = ? AND value = ? AND rank = ? AND id = ?"
        self._db.executemany(remove, before - after)
        self._db.executemany("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", after - before)

        change: Counter[tuple[str, str]] = Counter()
        for document, sign in ((old, -1), (new, 1)):
            if document and table.usage:
                for name, amount in table.usage(document).items():
                    change[document[table.owner], name] += sign * amount
        for (owner, name), amount in change.items():
            if amount:
                self._add(owner, name, amount)

    def walk(
        self, table: Table, name: str, values: Iterable[str], *, after: str | None = None, descending: bool = False
    ) -> Iterator[Json]:
        """Lazily, by rank, the documents whose key `name` has any of the values. Do not write while walking."""
        bound = "" if after is None else f"AND rank {'<' if descending else '>'} ?"
        query = (
            "SELECT rank, document FROM keys CROSS JOIN objects USING (kind, id) "
            f"WHERE kind = ? AND name = ? AND value = ? {bound} ORDER BY rank {'DESC' if descending else ''}"
        )
        rest = () if after is None else (after,)
        cursors = [self._db.execute(query, (table.name, name, value, *rest)) for value in values]
        for (_, text), _ in groupby(heapq.merge(*cursors, reverse=descending)):
            yield msgspec.json.decode(text)

    def find(self, table: Table, name: str, *values: str) -> list[Json]:
        return list(self.walk(table, name, values))

    def first(self, table: Table, name: str, *values: str) -> Json | None:
        return next(self.walk(table, name, values), None)

    def every(self, table: Table) -> list[Json]:
        return self.find(table, *EVERY)

    def used(self, owner: str, name: str) -> int:
        return self._scalar("SELECT value FROM counters WHERE owner = ? AND name = ?", owner, name) or 0

    def next_number(self, sequence: str) -> int:
        self._add("sequence", sequence, 1)
        return self.used("sequence", sequence)

    def _add(self, owner: str, name: str, amount: int) -> None:
        self._db.execute(
            "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT (owner, name) DO UPDATE SET value = value + ?",
            (owner, name, amount, amount),
        )

    def schedule(self, due: float, step: Json) -> None:
        self._db.execute("INSERT INTO steps VALUES (?, ?)", (due, msgspec.json.encode(step)))

    def take_step(self, now: float) -> tuple[float, Json] | None:
        """Remove and return the earliest step that is due."""
        query = "SELECT rowid, due, document FROM steps WHERE due <= ? ORDER BY due, rowid LIMIT 1"
        if row := self._db.execute(query, (now,)).fetchone():
            self._db.execute("DELETE FROM steps WHERE rowid = ?", row[:1])
            return row[1], msgspec.json.decode(row[2])
        return None
