"""The local backend: each workspace's state is a file."""

from contextlib import suppress
from pathlib import Path

from berm.diagnostics import failure
from berm.state.files import replace_file, reporting
from berm.state.holder import format_info, parse_info
from berm.state.lock import FileLock
from berm.state.storage import Backend, LockInfo, Shelf, Storage


class Folder(Shelf):
    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, key: str) -> bytes | None:
        with reporting("Failed to read the state's history"), suppress(FileNotFoundError):
            return (self._path / key).read_bytes()
        return None

    def put(self, key: str, data: bytes) -> None:
        with reporting("Failed to write the state's history"):
            with suppress(FileExistsError):
                self._path.mkdir(0o700)
                (self._path / ".gitignore").write_text("*\n")
            replace_file(self._path / key, data)

    def remove(self, key: str) -> None:
        with reporting("Failed to write the state's history"):
            (self._path / key).unlink(missing_ok=True)


class StateFile(Storage):
    path: Path
    self_releasing = True

    def __init__(self, path: Path, *, history: bool = True) -> None:
        self.path = path.resolve()
        self.name = str(self.path)
        self.shelf = Folder(self.path.with_name(f"{self.path.name}.history")) if history else None
        self._info_path = self.path.with_name(f".{self.path.name}.lock.info")
        self._lock: FileLock | None = None

    def read(self) -> bytes:
        with reporting("Failed to load state"), suppress(FileNotFoundError):
            return self._lock.read() if self._lock else self.path.read_bytes()
        return b""

    def write(self, document: bytes) -> None:
        with reporting("Failed to save state"):
            if self._lock:
                self._lock.replace(document)
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                replace_file(self.path, document)

    def lock(self, info: LockInfo) -> LockInfo | None:
        with reporting("Error acquiring the state lock"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not (lock := FileLock(self.path)).acquire():
                with suppress(OSError):
                    return parse_info(self._info_path.read_bytes())
                return {}
        self._lock = lock
        # The note only helps whoever is kept out, so a full disk must not stop a run that could free it.
        with suppress(OSError):
            self._info_path.write_bytes(format_info(info))
        return None

    def unlock(self, id: str) -> bool:
        assert self._lock
        with suppress(OSError):
            self._info_path.unlink()
        self._lock.release()
        self._lock = None
        return True

    def holds(self, id: str) -> bool:
        with reporting("Failed to save state"):
            return not (self._lock and self._lock.is_superseded())

    def break_lock(self, id: str) -> bool:
        raise failure(
            "Local state cannot be unlocked by another process",
            f'The lock on {self.path} ends with the run that holds it. If "{id}" is still held, that run is alive.',
        )


class LocalBackend(Backend):
    def __init__(self, directory: Path, path: str = "", workspace_dir: str = "") -> None:
        self.default = directory / (path or "terraform.tfstate")
        self._others = directory / (workspace_dir or "terraform.tfstate.d")

    def _storage(self, workspace: str) -> StateFile:
        return StateFile(self.default if workspace == "default" else self._others / workspace / "terraform.tfstate")

    def _names(self) -> list[str]:
        return [folder.name for folder in self._others.glob("*/")]

    def create(self, workspace: str) -> None:
        with reporting("Failed to create the workspace"):
            self._storage(workspace).path.parent.mkdir(parents=True, exist_ok=True)

    def delete(self, workspace: str) -> None:
        from shutil import rmtree

        with reporting("Failed to delete the workspace"):
            rmtree(self._others / workspace)
