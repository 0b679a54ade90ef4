"""What the `workspace` commands manage: several named states for one configuration."""

from msgspec import structs

from berm.api.workspace import Workspace
from berm.diagnostics import did_you_mean, failure
from berm.state.files import replace_file, reporting
from berm.state.history import History
from berm.state.local import LocalBackend
from berm.state.model import Slot, State
from berm.state.storage import Backend


class NamedStates:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._backend = workspace.stores.backend(workspace.root_module())
        self.override = workspace.environment.get("TF_WORKSPACE", "")

    def names(self) -> list[str]:
        return self._backend.workspaces()

    def create(self, name: str, state: State | None = None) -> None:
        """Also selects it. `state` is copied, and starts a lineage of its own."""
        if self.override != name:
            self._refuse_override()
        if name in self.names():
            raise failure(f'Workspace "{name}" already exists', f'Switch to it with "berm workspace select {name}".')
        create_state(self._workspace, self._backend, name, state)
        remember_selection(self._workspace, name)

    def select(self, name: str) -> None:
        self._refuse_override()
        self._require(name)
        remember_selection(self._workspace, name)

    def delete(self, name: str, *, force: bool = False) -> list[Slot]:
        """Returns the objects that nothing manages any more."""
        self._require(name)
        if name == "default":
            raise failure("Cannot delete the default workspace", "Every configuration has it.")
        if name == self._workspace.name:
            raise failure(f'Workspace "{name}" is your active workspace', "Select another one, and then delete it.")
        stores = self._workspace.stores
        with stores.locked(stores.store_in(self._backend.storage(name)), "workspace-delete") as store:
            store.require_writable()
            managed = [slot for slot in store.state.slots() if slot.address.resource.mode == "managed"]
            if managed and not force:
                listing = "".join(f"  - {slot}\n" for slot in managed)
                advice = "Destroy them first, or pass -force to leave them in the cloud with nothing to manage them."
                raise failure("Workspace is not empty", f'"{name}" still manages these:\n{listing}\n{advice}')
            if store.storage.shelf and not store.storage.path:
                History(store.storage.shelf, store.cipher).clear()
            self._backend.delete(name)
        return managed

    def _require(self, name: str) -> None:
        if name not in (names := self.names()):
            hint = did_you_mean(name, names) or ' "berm workspace new" makes one.'
            raise failure(f'Workspace "{name}" doesn\'t exist', f'"berm workspace list" shows those that do.{hint}')

    def _refuse_override(self) -> None:
        if self.override:
            detail = f'TF_WORKSPACE selects "{self.override}". Change that variable, or unset it and try again.'
            raise failure("The workspace is set by the environment", detail)


def create_state(workspace: Workspace, backend: Backend, name: str, state: State | None = None) -> None:
    """A local workspace is a folder. Any other exists once it has a state, if only an empty one."""
    storage = backend.storage(name)
    if isinstance(backend, LocalBackend) and not state:
        backend.create(name)
        return
    with workspace.stores.locked(workspace.stores.store_in(storage), "workspace-new") as store:
        if store.state.lineage:
            raise failure(f'Workspace "{name}" already exists', "Another run has just made it.")
        store.state = structs.replace((state or State()).copy(), lineage="", serial=0)
        store.save()


def remember_selection(workspace: Workspace, name: str) -> None:
    path = workspace.selection_file
    with reporting("Failed to select the workspace"):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, name.encode())
