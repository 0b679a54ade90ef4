"""What `state history` and `state restore` do."""

from contextlib import suppress

from msgspec import structs

from berm.api.workspace import Workspace
from berm.diagnostics import BermError, failure
from berm.state.document import open_state
from berm.state.history import MOST_VERSIONS, History, Version
from berm.state.model import State
from berm.state.store import Store, check_world


def list_versions(workspace: Workspace) -> list[Version]:
    """The newest first, starting with the current one. Takes no lock."""
    store = workspace.stores.selected()
    state = store.load()
    current = [Version.of(state)] if state.lineage else []
    if shelf := store.storage.shelf:
        return current + History(shelf, store.cipher).versions()
    for serial in reversed(range(max(state.serial - MOST_VERSIONS, 0), state.serial)):
        document = store.storage.earlier(serial)
        with suppress(BermError):  # such as one under a key that is no longer configured
            current += [Version.of(found)] if (found := _opened(store, document, serial)) else []
    return current


def _earlier(store: Store, serial: int) -> State | None:
    storage = store.storage
    if storage.shelf:
        history = History(storage.shelf, store.cipher)
        document = next((history.document(each) for each in history.versions() if each.serial == serial), b"")
    else:
        document = storage.earlier(serial)
    return _opened(store, document, serial)


def _opened(store: Store, document: bytes, serial: int) -> State | None:
    state = open_state(document, f"Serial {serial} of {store.storage.name}", store.cipher)[0]
    return state if document and state.serial == serial else None


class Restoration:
    """Holds the lock, so that what the user approves is what happens."""

    def __init__(self, store: Store, serial: int) -> None:
        found = store.state if store.state.lineage and serial == store.state.serial else _earlier(store, serial)
        if found is None:
            raise failure("No such version", f'No state with serial {serial} is kept. "berm state history" lists all.')
        check_world(found, f"Serial {serial}", store.sandbox)
        self._store, self._earlier = store, found
        now, then = store.state.objects, found.objects
        self.forgotten = [slot for slot in store.state.slots() if slot not in then]
        self.returning = [slot for slot in found.slots() if slot not in now]
        self.changed = [slot for slot in found.slots() if slot in now and now[slot] != then[slot]]

    def carry_out(self) -> int:
        """Returns the new serial. The state that it replaces joins the history."""
        self._store.state = structs.replace(self._earlier.copy(), serial=self._store.state.serial)
        self._store.save()
        return self._store.state.serial
