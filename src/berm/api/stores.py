"""Where a workspace's state is: its backend, encryption, backups and locks."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from berm.api.backend import Choice, effective_choice
from berm.api.surroundings import surroundings
from berm.config import Module
from berm.diagnostics import BermError, failure
from berm.engine.events import WaitingForLock
from berm.state.backends import open_backend
from berm.state.backends.settings import checked, schema_of
from berm.state.encryption import Encryption
from berm.state.local import LocalBackend, StateFile
from berm.state.storage import Backend, Storage
from berm.state.store import Store
from berm.values import Value, from_plain

if TYPE_CHECKING:
    from berm.api.workspace import Workspace

StrPath = str | os.PathLike[str]


class StoreOptions(NamedTuple):
    state: StrPath | None
    state_out: StrPath | None
    backup: StrPath | None
    dated_backups: bool
    lock: bool
    lock_timeout: float


class Stores:
    def __init__(self, workspace: "Workspace", options: StoreOptions) -> None:
        self.options = options
        self._workspace = workspace
        self._directory = workspace.directory
        self._data_dir = workspace.directory / workspace.data_dir
        self._encryption: Encryption | None = None

    def use_encryption(self, module: Module, variables: Mapping[str, Value] | None = None) -> Encryption:
        self._encryption = Encryption(
            module.encryption, self._workspace.environment, self._workspace.early(module, variables)
        )
        return self._encryption

    @property
    def encryption(self) -> Encryption:
        """That of the configuration whose backend was last opened, or else of this folder's."""
        return self._encryption or self.use_encryption(self._workspace.root_module())

    def open_backend(self, choice: Choice) -> Backend:
        schema = schema_of(choice.type)
        settings = {name: checked(name, from_plain(value), schema) for name, value in choice.config.items()}
        return open_backend(choice.type, settings, surroundings(self._directory, self._workspace.environment))

    def backend(self, module: Module, variables: Mapping[str, Value] | None = None) -> Backend:
        """`variables` are a saved plan's."""
        self.use_encryption(module, variables)
        if self._workspace.sandbox:
            return LocalBackend(self._workspace.sandbox_dir)
        if self.options.state and module.backend is None:
            return LocalBackend(self._directory)
        choice = effective_choice(module, self._workspace.early(module, variables), self._directory, self._data_dir)
        if self.options.state and choice.type != "local":
            raise _only_local("-state")
        return self.open_backend(choice)

    def store(self, module: Module, variables: Mapping[str, Value] | None = None) -> Store:
        backend = self.backend(module, variables)
        if self.options.state:
            return self.store_at(self._directory / self.options.state)
        return self.store_in(backend.storage(self._workspace.name))

    def selected(self) -> Store:
        """For work that needs no configuration."""
        return self.store(self._workspace.root_module())

    def store_at(self, path: Path) -> Store:
        return self.store_in(StateFile(path))

    def store_in(self, storage: Storage) -> Store:
        return self._store(storage, self.options.backup)

    def _store(self, storage: Storage, backup: StrPath | None) -> Store:
        kept = self._backup_path(storage.path, backup)
        return Store(storage, self.encryption.state, self._data_dir, sandbox=self._workspace.sandbox, backup=kept)

    def _backup_path(self, path: Path | None, chosen: StrPath | None) -> Path | None:
        """A dated backup overwrites no other, and cannot be switched off."""
        if chosen and chosen != "-":
            return self._directory / chosen
        if path is None:
            return None
        if self.options.dated_backups:
            names = (path.with_name(f"{path.name}.{second}.backup") for second in count(int(time.time())))
            return next(name for name in names if not name.exists())
        return None if chosen else path.with_name(path.name + ".backup")

    def editing(self, operation: str) -> AbstractContextManager[Store]:
        return self.locked(self.selected(), operation)

    def state_out_store(self, store: Store, operation: str, backup: StrPath | None) -> AbstractContextManager[Store]:
        """What `-state-out` names, locked, or else the given store."""
        state_out = self.options.state_out
        if not state_out or (path := self._directory / state_out).resolve() == store.storage.path:
            return nullcontext(store)
        return self.locked(self._store(StateFile(path), backup), operation)

    @contextmanager
    def destination(self, store: Store, operation: str) -> Iterator[Store]:
        """With `-state-out`, work goes on in a copy of the state."""
        store.require_writable()
        if self.options.state_out and not store.storage.path:
            raise _only_local("-state-out")
        with self.state_out_store(store, operation, self.options.backup) as copy:
            if copy is not store:
                copy.state = store.state.copy()
                copy.save()
            yield copy

    @contextmanager
    def locked(self, store: Store, operation: str) -> Iterator[Store]:
        """Opens a store for writing, after recovering what an interrupted run left."""
        told, options = False, self.options

        def waiting() -> None:
            nonlocal told
            if not told:
                told = True
                self._workspace.tell(WaitingForLock())

        try:
            for note in store.open(operation, lock=options.lock, timeout=options.lock_timeout, waiting=waiting):
                self._workspace.tell(note)
            if self._workspace.sandbox:
                (self._workspace.sandbox_dir / ".gitignore").write_text("*\n")
            yield store
        finally:
            for note in store.close():
                self._workspace.tell(note)


def _only_local(option: str) -> BermError:
    return failure("Invalid option", f"{option} is for local state. With it, this run would bypass the backend.")
