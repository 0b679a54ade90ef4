"""Plugins' schemas, kept between runs. An entry that cannot be read or written only costs time."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from berm.providers.plugin.messages import MESSAGES
from berm.providers.plugin.schemas import Schemas
from berm.state.files import replace_file


class _Entry(msgspec.Struct):
    protocol: int
    # The plugin SDK calls a required argument optional if a variable supplies it, so a new variable may change that.
    variables: frozenset[str]
    crc: int
    reply: memoryview


class SchemaCache:
    def __init__(self, checksum: str, environment: Mapping[str, str], plugin_environment: Mapping[str, str]) -> None:
        home = environment.get("HOME")
        base = environment.get("XDG_CACHE_HOME") or (home and Path(home, ".cache"))
        self._path = Path(base, "berm", "schemas", quote(checksum, safe="")) if base else None
        self._variables = frozenset(
            name.encode(errors="replace").decode()
            for name, value in plugin_environment.items()
            if value and name != "OLDPWD" and not name.startswith(("TF_VAR_", "TF_CLI_"))
        )

    def load(self) -> Schemas | None:
        with suppress(OSError, msgspec.DecodeError):
            entry = msgspec.msgpack.decode(self._path.read_bytes() if self._path else b"", type=_Entry)
            if self._variables <= entry.variables and zlib.crc32(entry.reply) == entry.crc:
                return Schemas(entry.protocol, MESSAGES["Schemas"].FromString(entry.reply))
        return None

    def save(self, protocol: int, reply: bytes) -> None:
        if self._path:
            entry = _Entry(protocol, self._variables, zlib.crc32(reply), memoryview(reply))
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                replace_file(self._path, msgspec.msgpack.encode(entry))
