"""A journal in a backend, where nothing can be appended to: each group of lines is a document of its own.

They are found by counting, since a listing may lag. All but the first carry their run's ID, so runs never mix.
"""

from contextlib import suppress
from itertools import count

from berm.state.storage import Denied, Shelf
from berm.values import load_json

_HEAD = "journal"


class Segments:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.keys: list[str] = []

    def read(self) -> bytes:
        parts = []
        with suppress(Denied):  # S3 also says this of a missing key, to a user who may not list
            if head := self._shelf.get(_HEAD):
                parts.append(head)
        self.keys = [_HEAD] * len(parts)
        if parts:
            with suppress(ValueError, KeyError, TypeError, Denied):  # a damaged header is reported when it is parsed
                run = load_json(parts[0].partition(b"\n")[0])["run"]
                for key in (f"{_HEAD}.{run}.{number}" for number in count(1)):
                    if not (part := self._shelf.get(key)):
                        break
                    parts.append(part)
                    self.keys.append(key)
        return b"".join(parts)

    def add(self, run: str, lines: bytes) -> None:
        key = f"{_HEAD}.{run}.{len(self.keys)}" if self.keys else _HEAD
        self._shelf.put(key, lines)
        self.keys.append(key)

    def keep(self, suffix: str, text: bytes) -> None:
        self._shelf.put(f"{_HEAD}.{suffix}", text)

    def clear(self) -> None:
        if self.keys:
            self._shelf.remove(_HEAD)  # first, so that no crash leaves the start of a journal without its end
            self._shelf.remove_all(self.keys[1:])
            self.keys = []
