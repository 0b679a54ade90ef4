"""The states that tests make. They are on disk and journalled, so that a run that is killed forgets nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from berm.api.workspace import Workspace
from berm.diagnostics import BermError, Diagnostic, failure
from berm.state.cipher import Cipher
from berm.state.document import format_state, parse_state
from berm.state.files import replace_file, reporting
from berm.state.local import StateFile
from berm.state.model import Slot, State
from berm.state.store import Store

FOLDER = ".berm-test"
_FAILED = "Failed to keep the test's state"


class Origin(msgspec.Struct):
    """What a later process needs in order to destroy a state: the run that last changed it."""

    file: str
    run: str
    real: set[str]  # the resource blocks that were not mocked
    earlier: dict[str, str]  # the outputs of the runs before, each as a state document
    time: int = msgspec.field(default_factory=time.time_ns)

    def earlier_states(self) -> dict[str, State]:
        return {name: parse_state(text.encode(), name) for name, text in self.earlier.items()}


def outputs_document(state: State) -> str:
    return format_state(State(outputs=state.outputs)).decode()


def _home(workspace: Workspace) -> Path:
    return workspace.sandbox_dir if workspace.sandbox else workspace.directory


class Ledger:
    """One state and its origin. Its lock tells other processes that its owner is alive."""

    origin: Origin

    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace = workspace
        self._origin_path = path.with_suffix(".json")
        self.path = path
        file, cipher = StateFile(path, history=False), workspace.stores.encryption.state
        self.store = Store(file, cipher, path.parent, sandbox=workspace.sandbox)
        try:
            self.notes: list[Diagnostic] = self.store.open(
                "OperationTypeApply", lock=True, timeout=0, waiting=lambda: None
            )
        except BermError:
            self.store.close()
            raise

    @classmethod
    def new(cls, workspace: Workspace) -> "Ledger":
        folder = _home(workspace) / FOLDER
        ledger = cls(workspace, folder / f"{os.urandom(8).hex()}.tfstate")
        with reporting(_FAILED):
            (folder.parent if workspace.sandbox else folder).joinpath(".gitignore").write_text("*\n")
        return ledger

    @classmethod
    def abandoned(cls, workspace: Workspace) -> Iterator["Ledger"]:
        """Those whose process has died, the last changed first."""
        found = []
        for path in (_home(workspace) / FOLDER).glob("*.json"):
            with suppress(FileNotFoundError):  # its owner has just finished
                found.append((_read_origin(path, workspace.stores.encryption.state), path))
        for origin, path in sorted(found, key=lambda each: -each[0].time):
            try:
                ledger = cls(workspace, path.with_suffix(".tfstate"))
            except BermError as problem:
                if "lock" not in problem.diagnostics[0].summary:
                    raise
                continue
            ledger.origin = origin
            yield ledger

    def record(self, origin: Origin) -> None:
        with reporting(_FAILED):
            replace_file(self._origin_path, self.store.cipher.seal(msgspec.json.encode(origin)))
        self.origin = origin

    def objects(self) -> list[Slot]:
        return [slot for slot in self.store.state.slots() if slot.address.resource.mode == "managed"]

    def real_objects(self) -> list[Slot]:
        return [slot for slot in self.objects() if slot.address.block in self.origin.real]

    def hand_over(self) -> str:
        """Gives the state to the user, in a file that did not exist, and returns its name."""
        names = (f"errored_test{f'.{number}' * (number > 1)}.tfstate" for number in count(1))
        with reporting(_FAILED):
            self.store.save()
            for path in map(_home(self._workspace).joinpath, names):
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
                    break
            replace_file(path, self.store.document())
        return str(path.relative_to(self._workspace.directory))

    def discard(self) -> None:
        with reporting(_FAILED):
            self._origin_path.unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)
        self.store.close()


def _read_origin(path: Path, cipher: Cipher) -> Origin:
    try:
        return msgspec.json.decode(cipher.unseal(path.read_bytes()).text, type=Origin)
    except ValueError:
        detail = f"{path} is unreadable. Destroy what {path.stem}.tfstate beside it holds, then delete both."
        raise failure("Unreadable record of an earlier test", detail) from None


def remove_empty_folder(workspace: Workspace) -> None:
    folder = _home(workspace) / FOLDER
    with suppress(OSError):
        if set(os.listdir(folder)) <= {".gitignore"}:
            (folder / ".gitignore").unlink(missing_ok=True)
            folder.rmdir()
