"""Finds the state that a `terraform_remote_state` names."""

from typing import TYPE_CHECKING

from berm.api.backend import Choice
from berm.state.backends.settings import Settings
from berm.state.layout import SANDBOX_FOLDER
from berm.state.local import LocalBackend
from berm.state.store import Store
from berm.values import Value

if TYPE_CHECKING:
    from berm.api.workspace import Workspace


def read_outputs(
    workspace: "Workspace", address: str, type: str, settings: Settings, name: str
) -> tuple[dict[str, Value] | None, str]:
    """The outputs, or None if there is no such state, and where it was looked for."""
    backend = workspace.stores.open_backend(Choice(type, settings))
    if workspace.sandbox:  # the other configuration's own sandbox state, beside its real one
        assert isinstance(backend, LocalBackend)
        backend = LocalBackend(backend.default.parent / SANDBOX_FOLDER)
    storage = backend.storage(name)
    cipher = workspace.stores.encryption.remote(address)
    state = Store(storage, cipher, workspace.directory / workspace.data_dir, sandbox=workspace.sandbox).load()
    exists = storage.path.exists() if storage.path else bool(state.lineage or state.outputs)
    return {name: output.value for name, output in state.outputs.items()} if exists else None, storage.name
