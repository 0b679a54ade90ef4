"""Earlier versions of a state: each run that replaces one keeps it, and the oldest make room."""

import zlib
from contextlib import suppress

import msgspec
from msgspec import Struct, structs

from berm.diagnostics import BermError, failure
from berm.state import holder
from berm.state.cipher import Cipher
from berm.state.model import State
from berm.state.storage import Denied, Shelf

FORMAT = 1
MOST_VERSIONS = 20
MOST_BYTES = 64 << 20  # as stored; the newest version is kept whatever its size
_INDEX = "history.json"
_GZIP = 31


class Version(Struct, kw_only=True):
    serial: int
    lineage: str
    objects: int
    # The run that replaced it, where that is known.
    replaced: str = ""
    by: str = ""
    operation: str = ""
    key: str = ""
    size: int = 0
    encrypted: bool = False

    @classmethod
    def of(cls, state: State) -> "Version":
        return cls(serial=state.serial, lineage=state.lineage, objects=len(state.objects))


class _Index(Struct):
    berm_history: int
    last: int = 0  # numbers the documents
    versions: list[Version] = []  # the newest first


class History:
    def __init__(self, shelf: Shelf, cipher: Cipher) -> None:
        self._shelf = shelf
        self._cipher = cipher

    def versions(self) -> list[Version]:
        return self._index().versions

    def document(self, version: Version) -> bytes:
        try:
            return zlib.decompress(self._shelf.get(version.key) or b"", _GZIP)
        except zlib.error:
            detail = f"{version.key}, which holds serial {version.serial}, is missing or damaged."
            raise failure("Failed to read the state's history", detail) from None

    def _index(self) -> _Index:
        text = None
        with suppress(Denied):  # S3 also says this of a missing key, to a user who may not list
            text = self._shelf.get(_INDEX)
        try:
            index = msgspec.json.decode(text, type=_Index) if text else _Index(FORMAT)
            if index.berm_history != FORMAT:
                raise ValueError(f"its format is {index.berm_history}, which needs a newer berm")
            if not all(each.key.removeprefix("history.").removesuffix(".gz").isdecimal() for each in index.versions):
                raise ValueError("it names a document that is not a version")
        except ValueError as problem:
            raise failure("Failed to read the state's history", f"{_INDEX} cannot be read: {problem}.") from None
        return index

    def add(self, state: State, document: bytes, operation: str, *, rekey: bool) -> None:
        """With `rekey`, the encryption has changed, and older versions follow."""
        index = self._index()
        before = {version.key for version in index.versions}
        older = [each for each in index.versions if (each.serial, each.lineage) != (state.serial, state.lineage)]
        newest = structs.replace(Version.of(state), replaced=holder.now(), by=holder.who(), operation=operation)
        index.versions = [self._put(index, newest, document)]
        room = MOST_BYTES - index.versions[0].size
        for version in older[: MOST_VERSIONS - 1]:
            if (room := room - version.size) < 0:
                break
            if rekey or (self._cipher.encrypts and not version.encrypted):
                try:
                    text = self._cipher.unseal(self.document(version)).text
                except (ValueError, BermError):
                    if not version.encrypted:
                        continue  # it may not stay in the clear, and nothing vouches for it
                else:
                    version = self._put(index, version, self._cipher.seal_state(text, version.serial, version.lineage))
            index.versions.append(version)
        self._shelf.put(_INDEX, msgspec.json.encode(index))
        self._shelf.remove_all(sorted(before - {version.key for version in index.versions}))

    def _put(self, index: _Index, version: Version, document: bytes) -> Version:
        index.last += 1
        key, packed = f"history.{index.last}.gz", zlib.compress(document, 1, _GZIP)
        self._shelf.put(key, packed)
        return structs.replace(version, key=key, size=len(packed), encrypted=self._cipher.encrypts)

    def clear(self) -> None:
        if versions := self.versions():
            self._shelf.remove_all([*(version.key for version in versions), _INDEX])
