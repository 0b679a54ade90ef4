"""Edits to the state that involve no provider: taint, forget, replace a provider, push."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from berm.addresses import InstanceAddress, ProviderSource, Target
from berm.api.workspace import Workspace
from berm.config.provider_sources import LEGACY_NAMESPACE, implied_source
from berm.diagnostics import BermError, Diagnostic, error, failure
from berm.engine.objects import is_pending
from berm.provider.notes import abandoned
from berm.state.document import format_state, open_state
from berm.state.model import Slot, State
from berm.state.store import check_world


def exists(state: State) -> bool:
    return bool(state.lineage or state.objects or state.outputs)


def required(state: State) -> State:
    if not exists(state):
        raise failure("No state file was found!", "Nothing has been applied here yet.")
    return state


def slots_under(state: State, targets: Iterable[Target]) -> dict[Target, list[Slot]]:
    """In one pass over the state, however many targets there are."""
    found: dict[Target, list[Slot]] = {target: [] for target in targets}
    for slot in state.objects:
        for target in slot.address.targets():
            if target in found:
                found[target].append(slot)
    return {target: sorted(slots, key=Slot.order) for target, slots in found.items()}


def list_instances(state: State, targets: Sequence[Target] = (), id: str | None = None) -> list[InstanceAddress]:
    slots = [] if targets else state.slots()
    for target, found in slots_under(state, targets).items() if targets else ():
        if not found:
            kind = "module" if target.resource is None else "resource" if target.key is None else "resource instance"
            raise failure(f"Unknown {kind}", f"The state has no {target}.")
        slots += found
    chosen = (slot.address for slot in slots if not id or state.objects[slot].attributes.get("id") == id)
    return list(dict.fromkeys(chosen))


def no_instance(state: State, address: InstanceAddress) -> Diagnostic:
    hint = ' "berm state list" shows those that it has.'
    resource = Target(address.module, address.resource)
    if sibling := next((slot for slot in state.objects if resource.contains(slot.address)), None):
        hint = f" It has {sibling}."
    return error("No such resource instance", f"The state has no instance {address}.{hint}")


def set_tainted(workspace: Workspace, address: InstanceAddress, tainted: bool, *, allow_missing: bool = False) -> bool:
    """False if the instance is missing and that is allowed."""
    if address.resource.mode != "managed":
        raise failure("Invalid resource address", f"{address} is not a managed resource, so it is never tainted.")
    operation = "taint" if tainted else "untaint"
    with workspace.stores.editing(operation) as store:
        stored = store.state.objects.get(Slot(address))
        if stored is None:
            if any(slot.address == address for slot in store.state.objects):
                detail = f'{address} has only deposed objects. Run "berm apply" to finish replacing it.'
                raise failure("No such resource instance", detail)
            if allow_missing:
                return False
            raise BermError(no_instance(store.state, address))
        if not tainted and not stored.tainted:
            raise failure("Resource instance is not tainted", f"{address} has no taint to remove.")
        if tainted and not is_pending(stored):  # or the next plan would lift the taint, and finish its create
            stored = structs.replace(stored, private=abandoned(stored.private))
        with workspace.stores.destination(store, operation) as destination:
            destination.state.edit({Slot(address): structs.replace(stored, tainted=tainted)})
            destination.save()
    return True


def forget(workspace: Workspace, targets: Sequence[Target], *, dry_run: bool = False) -> list[InstanceAddress]:
    """Takes instances out of the state, and leaves their objects in the cloud."""
    with workspace.stores.editing("state-rm") as store:
        slots = [slot for found in slots_under(required(store.state), targets).values() for slot in found]
        if not dry_run:
            if not slots:
                raise failure("Invalid target address", 'No matching objects found. "berm state list" shows them all.')
            store.state.edit(dict.fromkeys(slots))
            store.save()
    return list(dict.fromkeys(slot.address for slot in slots))


def replace_provider(
    workspace: Workspace, old: ProviderSource, new: ProviderSource, approve: Callable[[list[Target]], bool]
) -> list[Target] | None:
    """Returns the resources that changed, or None if `approve`, which is shown them first, said no."""
    if new.namespace == LEGACY_NAMESPACE:
        raise failure("Invalid provider namespace", f"{new} needs a real namespace in place of the dash.")
    if old.namespace == LEGACY_NAMESPACE:
        old = implied_source(old.type)  # as it became when the state was read
    with workspace.stores.editing("state-replace-provider") as store:
        objects = required(store.state).objects
        slots = [slot for slot in store.state.slots() if objects[slot].provider.source == old]
        resources = list(dict.fromkeys(Target(slot.address.module, slot.address.resource) for slot in slots))
        if not resources:
            return []
        if not approve(resources):
            return None
        for slot in slots:
            objects[slot] = structs.replace(objects[slot], provider=structs.replace(objects[slot].provider, source=new))
        store.save()
    return resources


def read_offered(workspace: Workspace, document: bytes, name: str) -> State:
    """A state from outside, which is about to become this workspace's."""
    if not document.strip():
        raise failure("Failed to load state", f"{name} is empty.")
    state = open_state(document, name, workspace.stores.encryption.state.or_plain())[0]
    check_world(state, name, workspace.sandbox)
    return state


def push(workspace: Workspace, state: State, *, force: bool = False) -> None:
    with workspace.stores.editing("state-push") as store:
        current = store.state
        if not force and (current.objects or current.outputs) and current.lineage and state.lineage:
            _check_successor(state, current)
        store.state = structs.replace(state.copy(), lineage=state.lineage or current.lineage)
        store.save()


def _check_successor(new: State, old: State) -> None:
    if new.lineage != old.lineage:
        cause = f'Its lineage is "{new.lineage}", so it is unrelated to the current state\'s "{old.lineage}".'
    elif new.serial < old.serial:
        cause = f"Its serial is {new.serial}, so it is older than the current state's {old.serial}."
    elif new.serial == old.serial and format_state(new) != format_state(old):
        cause = f"It differs from the current state, but has the same serial, {new.serial}."
    else:
        return
    raise failure("The pushed state is not a successor", f"{cause} To overwrite the current state anyway, pass -force.")
