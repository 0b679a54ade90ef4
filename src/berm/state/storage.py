"""What a backend must provide. Calls block, may come from any thread, and fail with `BermError`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from berm.diagnostics import BermError, error, failure

LockInfo = dict[str, str]  # with the peers' keys: ID, Operation, Info, Who, Version, Created and Path

FAILED = "The state backend failed"


class Denied(BermError):
    """The backend works, but does not let this user do that."""

    def __init__(self, detail: str) -> None:
        super().__init__(error(FAILED, detail))


def lock_lost(name: str) -> BermError:
    return failure("The state lock was lost", f"This run no longer holds the lock on {name}, so it may not write.")


def overtaken(name: str) -> BermError:
    return failure("The state changed during this run", f"Another run has written {name}, so this one may not.")


class Shelf(ABC):
    """berm's own documents beside a state, which the peers never look at."""

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def put(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def remove(self, key: str) -> None:
        """It need not exist."""

    def remove_all(self, keys: Sequence[str]) -> None:
        for key in keys:
            self.remove(key)


class Storage(ABC):
    """One workspace's state document and its lock."""

    name: str  # tells it from all other states, and holds no secret
    path: Path | None = None  # if it is a local file
    shelf: Shelf | None = None
    lockable = True
    self_releasing = False  # the lock ends with its holder's process or connection

    @abstractmethod
    def read(self) -> bytes:
        """Empty if there is no state."""

    @abstractmethod
    def write(self, document: bytes) -> None: ...

    @abstractmethod
    def lock(self, info: LockInfo) -> LockInfo | None:
        """One attempt. Returns None on success, or else what is known of the holder."""

    @abstractmethod
    def unlock(self, id: str) -> bool:
        """False, with nothing released, if the lock does not have that ID."""

    def holds(self, id: str) -> bool:
        """Where the server itself refuses a former holder's writes, there is nothing to ask."""
        return True

    def break_lock(self, id: str) -> bool:
        """Like `unlock`, for another process's lock."""
        return self.unlock(id)

    def earlier(self, serial: int) -> bytes:
        """An earlier version, from a server that keeps them itself. Empty if it has none."""
        return b""


class Backend(ABC):
    """The states of all workspaces."""

    has_workspaces = True

    def storage(self, workspace: str) -> Storage:
        if not re.fullmatch(r"[\w.~$&+:=@-]+", workspace, re.ASCII) or workspace in (".", ".."):
            detail = f'"{workspace}" cannot name a workspace. Use characters that are safe in a URL path, and no slash.'
            raise failure("Invalid workspace name", detail)
        return self._storage(workspace)

    def workspaces(self) -> list[str]:
        return ["default", *sorted(set(self._names()) - {"default"})]

    @abstractmethod
    def _storage(self, workspace: str) -> Storage: ...

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def delete(self, workspace: str) -> None:
        """Called with its lock held, and never for the default one."""
