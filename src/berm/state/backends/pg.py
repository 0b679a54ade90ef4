"""The pg backend: a row for each workspace, and an advisory lock on the row's ID.

All goes over one connection, which is never made again. The lock ends with it, so a former holder cannot write.
"""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg import errors, sql

from berm.diagnostics import BermError, failure
from berm.state.backends import Surroundings
from berm.state.backends.settings import Settings, from_environment, invalid
from berm.state.hold import LAST_SEEN
from berm.state.storage import FAILED, Backend, Denied, LockInfo, Shelf, Storage

_DEFAULTS = {"schema_name": "terraform_remote_state", "table_name": "states", "index_name": "states_by_name"}
# The peers' driver insists on TLS unless told otherwise. The rest notices a server that has gone silent.
_CONNECTION = {"sslmode": "require", "connect_timeout": "15", "keepalives_idle": "30", "tcp_user_timeout": "90000"}
_LONGEST_NAME = 63
_MADE_MEANWHILE = errors.UniqueViolation, errors.DuplicateSchema, errors.DuplicateTable, errors.DuplicateObject

_HOLDER = """
    SELECT l.pid, a.application_name, a.usename, host(a.client_addr), a.backend_start, a.state_change
    FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND l.pid <> pg_backend_pid()
      AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (l.classid::bigint << 32 | l.objid::bigint) = ANY($1::bigint[])"""


def connect(given: Settings, surroundings: Surroundings) -> Backend:
    environment = surroundings.environment
    settings = _DEFAULTS | from_environment("pg", environment, "PG_") | given
    variables = {
        option.keyword.decode(): environment[option.envvar.decode()]
        for option in psycopg.pq.Conninfo.get_defaults()
        if option.envvar and option.envvar.decode() in environment
    }
    try:
        options = variables | psycopg.conninfo.conninfo_to_dict(settings.get("conn_str", ""))
    except psycopg.Error:  # its message quotes the string, password and all
        raise invalid('"conn_str" must be a postgres:// URL, or pairs of name=value that libpq knows.') from None
    defaults = {name: value for name, value in _CONNECTION.items() if "service" not in options or name != "sslmode"}
    return _Database(settings, defaults | options)


class _Database(Backend):
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        schema, table = settings["schema_name"], settings["table_name"]
        server = options.get("host") or options.get("hostaddr") or options.get("service", "")
        host = f"{server}:{options.get('port', 5432)}"
        self.name = f"postgres://{host}/{options.get('dbname', options.get('user', ''))}/{schema}.{table}"
        self.settings = settings
        self.creation_lock = -_fnv32(f"{schema}\0{table}".encode())
        self._options = options
        self._connection: psycopg.Connection[Any] | None = None
        self._names_in_sql = {
            "schema": sql.Identifier(schema),
            "states": sql.Identifier(schema, table),
            "index": sql.Identifier(settings["index_name"]),
            "shelf": sql.Identifier(schema, table.encode()[: _LONGEST_NAME - 5].decode(errors="ignore") + "_berm"),
        }

    def run(self, query: str, *arguments: object, tolerating: tuple[type[Exception], ...] = ()) -> list[Any]:
        try:
            if self._connection is None:
                # No prepared statements, and $1 for arguments, so that a name may hold any character.
                self._connection = psycopg.connect(
                    **self._options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
                )
                weakref.finalize(self, self._connection.close)
                self._set_up()
            cursor = self._connection.execute(sql.SQL(query).format(**self._names_in_sql), arguments or None)
            return cursor.fetchall() if cursor.description else []
        except tolerating:
            return []
        except psycopg.Error as problem:
            # Only the first line: the others may quote the row.
            detail = f"{self.name}: {str(problem).strip().partition(chr(10))[0]}"
            if isinstance(problem, (errors.InsufficientPrivilege, errors.UndefinedTable)):
                raise Denied(detail) from None
            raise failure(FAILED, detail) from None

    def _set_up(self) -> None:
        """Makes only what is missing, since even IF NOT EXISTS needs the right to create."""
        settings = self.settings
        ((has_schema, found, *_),) = self.run(
            """SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name),
                 ARRAY(SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                       WHERE nspname = $1::name AND relname IN ($2::name, $3::name)),
                 set_config('tcp_keepalives_idle', '60', false), set_config('tcp_keepalives_interval', '10', false),
                 set_config('client_encoding', 'UTF8', false)""",
            *(settings[name] for name in _DEFAULTS),
        )
        statements = []
        if not has_schema and not settings.get("skip_schema_creation"):
            statements.append("CREATE SCHEMA IF NOT EXISTS {schema}")
        if settings["table_name"] not in found and not settings.get("skip_table_creation"):
            statements += [
                "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint",
                """CREATE TABLE IF NOT EXISTS {states} (
                     id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY,
                     name text UNIQUE, data text)""",
            ]
        if settings["index_name"] not in found and not settings.get("skip_index_creation"):
            statements.append("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {states} (name)")
        for statement in statements:
            self.run(statement, tolerating=_MADE_MEANWHILE)

    def _storage(self, workspace: str) -> Storage:
        return _Row(self, workspace)

    def _names(self) -> list[str]:
        return [name for (name,) in self.run("SELECT name FROM {states} WHERE name IS NOT NULL")]

    def delete(self, workspace: str) -> None:
        self.run("DELETE FROM {states} WHERE name = $1", workspace)


def _fnv32(data: bytes) -> int:
    hash = 0x811C9DC5
    for byte in data:
        hash = (hash * 0x01000193 & 0xFFFFFFFF) ^ byte
    return hash


class _Row(Storage):
    self_releasing = True

    def __init__(self, database: _Database, workspace: str) -> None:
        self.name = f"{database.name}/{workspace}"
        self.shelf = _SideTable(database, workspace)
        self._run = database.run
        self._creation = database.creation_lock
        self._workspace = workspace
        self._key = 0

    def read(self) -> bytes:
        rows = self._run("SELECT data FROM {states} WHERE name = $1", self._workspace)
        return (rows[0][0] or "").encode() if rows else b""

    def write(self, document: bytes) -> None:
        query = "INSERT INTO {states} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2"
        self._run(query, self._workspace, document.decode())

    def _own_key(self) -> int:
        """A workspace that has no row yet shares one lock with all others that are being made."""
        rows = self._run("SELECT id FROM {states} WHERE name = $1", self._workspace)
        return int(rows[0][0]) if rows else self._creation

    def lock(self, info: LockInfo) -> LockInfo | None:
        label = f"{info['Who']}, {info['Info']}"
        while True:
            key = self._own_key()
            query = "SELECT pg_try_advisory_lock($1::bigint), set_config('application_name', $2, false)"
            if not self._run(query, key, label)[0][0]:
                return self._holder([key]) or {}
            # Whoever has the shared lock may have just made this row, and still be at work on it.
            other = self._holder([self._creation])
            self._key = key
            if other is None and self._own_key() == key:
                return None
            self.unlock("")
            if other is not None:
                return other

    def _holder(self, keys: list[int]) -> LockInfo | None:
        rows = self._run(_HOLDER, keys)
        if not rows:
            return None
        pid, label, role, address, *times = rows[0]
        since, seen = (f"{time.astimezone(UTC):%FT%TZ}" if isinstance(time, datetime) else "" for time in times)
        login = f"the role {role}" + f", from {address}" * bool(address)
        info = {"ID": str(pid), "Who": label, "Info": login, "Created": since, LAST_SEEN: seen}
        return {name: value for name, value in info.items() if value}

    def unlock(self, id: str) -> bool:
        with suppress(BermError):  # then the connection is gone, and the lock with it
            self._run("SELECT pg_advisory_unlock($1::bigint)", self._key)
        return True

    def holds(self, id: str) -> bool:
        try:
            self._run("SELECT 1")  # also a sign of life, which the server notes
        except BermError:
            return False
        return True

    def break_lock(self, id: str) -> bool:
        if id not in [str(row[0]) for row in self._run(_HOLDER, [self._own_key(), self._creation])]:
            return False
        return bool(self._run("SELECT pg_terminate_backend($1::int)", int(id))[0][0])


class _SideTable(Shelf):
    def __init__(self, database: _Database, workspace: str) -> None:
        self._run = database.run
        self._workspace = workspace
        self._may_create = not database.settings.get("skip_table_creation")

    def get(self, key: str) -> bytes | None:
        query = "SELECT data FROM {shelf} WHERE name = $1 AND key = $2"
        rows = self._run(query, self._workspace, key, tolerating=(errors.UndefinedTable,))
        return bytes(rows[0][0]) if rows else None

    def put(self, key: str, data: bytes) -> None:
        query = "INSERT INTO {shelf} VALUES ($1, $2, $3) ON CONFLICT (name, key) DO UPDATE SET data = $3 RETURNING 1"
        if not self._run(query, self._workspace, key, data, tolerating=(errors.UndefinedTable,) * self._may_create):
            table = "CREATE TABLE IF NOT EXISTS {shelf} (name text, key text, data bytea, PRIMARY KEY (name, key))"
            self._run(table, tolerating=_MADE_MEANWHILE)
            self._run(query, self._workspace, key, data)

    def remove(self, key: str) -> None:
        self.remove_all([key])

    def remove_all(self, keys: Sequence[str]) -> None:
        if keys:
            self._run("DELETE FROM {shelf} WHERE name = $1 AND key = ANY($2)", self._workspace, list(keys))
