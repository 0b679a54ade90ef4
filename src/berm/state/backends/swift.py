"""The swift backend, with the settings and layout that it had in Terraform 1.2."""

import time
from collections.abc import Mapping
from hashlib import md5
from urllib.parse import quote, urlencode

import msgspec

from berm.diagnostics import failure
from berm.state.backends import Reply, Surroundings
from berm.state.backends.objects import ObjectShelf
from berm.state.backends.settings import Settings, invalid, one_of, seconds
from berm.state.holder import format_info, parse_info
from berm.state.storage import FAILED, Backend, Denied, LockInfo, Storage, overtaken

_OWN = ("container", "path", "archive_container", "archive_path", "expire_after", "state_name", "lock")
_NEWEST = {"X-Newest": "true"}
_MOST_COPIES = 100  # of one lock, in an archive
_CONTESTED_PAUSE = 0.5  # seconds, at least, before a run that had to wait believes that the lock is its own


def connect(settings: Settings, surroundings: Surroundings) -> Backend:
    return _Account(settings, surroundings)


def _md5(data: bytes) -> str:
    return md5(data, usedforsecurity=False).hexdigest()


class _Listed(msgspec.Struct):
    name: str


class _Account(Backend):
    def __init__(self, settings: Settings, surroundings: Surroundings) -> None:
        self.container: str = one_of(settings, "container", "path")
        self.locking: bool = settings.get("lock", True)
        self._archive = one_of(settings, "archive_container", "archive_path")
        self._state_name: str = settings.get("state_name", "tfstate.tf")
        if not self.container or "/" in self.container + (self._archive or ""):
            raise invalid('The swift backend needs "container", and the name of one has no slash.')
        self.expiry = {}
        if after := settings.get("expire_after"):
            days = after.endswith("d") and after[:-1].isdecimal()
            self.expiry["X-Delete-After"] = str(seconds("expire_after", f"{int(after[:-1]) * 24}h" if days else after))
        login = {name.replace("region_name", "region"): value for name, value in settings.items() if name not in _OWN}
        self.store = surroundings.object_store(login)
        self._archiving = False

    def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] = {},
        body: bytes | None = None,
        also: tuple[int, ...] = (404,),
        query: str = "",
    ) -> Reply:
        reply = self.store.send(method, quote(path) + query, headers, body)
        # A proxy's own 404 must not pass for "there is no state".
        if reply.status // 100 == 2 or (reply.status in also and "X-Trans-Id" in reply.headers):
            return reply
        detail = f"{method} {self.store.url}/{path} answered {reply.status}."
        raise Denied(detail) if reply.status == 403 else failure(FAILED, detail)

    def get(self, path: str) -> bytes | None:
        reply = self.send("GET", path, _NEWEST)
        return None if reply.status == 404 else reply.body

    def put(self, path: str, data: bytes, headers: Mapping[str, str] = {}) -> bool:
        """False if a condition among the headers does not hold. Makes the container when it is missing."""
        container = path.partition("/")[0]
        if self._archive and container == self.container and not self._archiving:
            self.send("PUT", self._archive, also=())
            self.send("PUT", container, {"X-Versions-Location": quote(self._archive)}, also=())
            self._archiving = True
        kind = "application/gzip" if path.endswith(".gz") else "application/json"
        headers = {"Content-Type": kind, "ETag": _md5(data), **headers}
        reply = self.send("PUT", path, headers, data, also=(404, 412))
        if reply.status == 404:
            self.send("PUT", container, also=())
            reply = self.send("PUT", path, headers, data, also=(412,))
        return reply.status != 412

    def remove(self, path: str) -> None:
        self.send("DELETE", path)

    def _object_name(self, workspace: str) -> str:
        return self._state_name if workspace == "default" else f"env-{workspace}/{self._state_name}"

    def _storage(self, workspace: str) -> Storage:
        return _Object(self, self._object_name(workspace))

    def _names(self) -> list[str]:
        names: list[str] = []
        marker = ""
        while True:
            query = "?" + urlencode({"format": "json", "prefix": "env-", "marker": marker})
            reply = self.send("GET", self.container, _NEWEST, query=query)
            page = msgspec.json.decode(reply.body, type=list[_Listed]) if reply.status == 200 else []
            if not page:
                return names
            for item in page:
                workspace = item.name.removeprefix("env-").partition("/")[0]
                # A listing may still have what was deleted.
                if item.name == self._object_name(workspace) and self.tag(f"{self.container}/{item.name}") != _md5(b""):
                    names.append(workspace)
            marker = page[-1].name

    def tag(self, path: str) -> str:
        """The MD5 of an object. One that is missing counts as empty."""
        reply = self.send("HEAD", path, _NEWEST)
        return _md5(b"") if reply.status == 404 else reply.headers.get("Etag", "").strip('"')

    def delete(self, workspace: str) -> None:
        path = f"{self.container}/{self._object_name(workspace)}"
        self.remove(path)
        if self.get(path):  # with an archive, a delete brings back the version before
            self.put(path, b"")


class _Object(Storage):
    def __init__(self, account: _Account, name: str) -> None:
        self._account = account
        self._path = f"{account.container}/{name}"
        self._lock_path = f"{self._path}.lock"
        self._lock_name = f"{name}.lock"
        self._known = b""
        self._least_pause = 0.0
        self.name = f"{account.store.url}/{self._path}"
        self.lockable = account.locking
        # In a container of its own, where no archive keeps what is deleted.
        self.shelf = ObjectShelf(f"{account.container}_berm/{name}/", account.get, self._put_aside, account.remove)

    def _put_aside(self, path: str, data: bytes) -> None:
        self._account.put(path, data, self._account.expiry)

    def read(self) -> bytes:
        self._known = self._account.get(self._path) or b""
        return self._known

    def write(self, document: bytes) -> None:
        account = self._account
        # Swift has no conditional overwrite. The ETag is no MD5 for every object, so a mismatch is only a hint.
        if account.tag(self._path) != _md5(self._known) and (account.get(self._path) or b"") != self._known:
            raise overtaken(self.name)
        account.put(self._path, document, account.expiry)
        self._known = document

    def _holder(self) -> LockInfo | None:
        text = self._account.get(self._lock_path)
        return None if text is None else parse_info(text)

    def lock(self, info: LockInfo) -> LockInfo | None:
        if (other := self._holder()) is not None:  # even a refused PUT would copy the lock into an archive
            self._least_pause = _CONTESTED_PAUSE  # others may be waiting too, and will see it free at the same moment
            return other
        started = time.monotonic()
        if self._account.put(self._lock_path, format_info(info | {"Path": self._lock_name}), {"If-None-Match": "*"}):
            # Swift tests the condition before it takes the body, so of two PUTs at once both may pass. The later wins.
            time.sleep(max(self._least_pause, min(2 * (time.monotonic() - started), 2)))
        other = self._holder() or {}
        return None if other.get("ID") == info["ID"] else other

    def holds(self, id: str) -> bool:
        return (self._holder() or {}).get("ID") == id

    def unlock(self, id: str) -> bool:
        for copies in range(_MOST_COPIES):  # with an archive, a delete brings back the version before
            if not self.holds(id):
                return bool(copies)
            self._account.remove(self._lock_path)
        raise failure(FAILED, f"The lock on {self.name} comes back each time it is deleted.")
