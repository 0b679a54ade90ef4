"""What S3 and Swift have in common."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from berm.state.storage import Denied, Shelf


class ObjectShelf(Shelf):
    def __init__(
        self,
        prefix: str,
        get: Callable[[str], bytes | None],
        put: Callable[[str, bytes], object],
        delete: Callable[[str], object],
    ) -> None:
        self._prefix = prefix
        self._get, self._put, self._delete = get, put, delete

    def get(self, key: str) -> bytes | None:
        return self._get(self._prefix + key)

    def put(self, key: str, data: bytes) -> None:
        self._put(self._prefix + key, data)

    def remove(self, key: str) -> None:
        try:
            self._delete(self._prefix + key)
        except Denied:  # the peers never delete, so many policies do not allow it. An empty document counts as none
            self.put(key, b"")

    def remove_all(self, keys: Sequence[str]) -> None:
        # Not every server has a bulk delete, or agrees on its checksum.
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.remove, keys))
