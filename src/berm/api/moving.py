"""Gives objects in the state another address, or hands them to another state."""

from msgspec import structs

from berm.addresses import InstanceAddress, ModuleInstance, Target, format_module, module_order
from berm.api.stores import StrPath
from berm.api.surgery import required
from berm.api.workspace import Workspace
from berm.diagnostics import BermError, failure
from berm.state.model import Slot, State

Move = tuple[Target, Target]
Renames = dict[Slot, InstanceAddress]


def move(
    workspace: Workspace,
    source: Target,
    destination: Target,
    *,
    dry_run: bool = False,
    backup_out: StrPath | None = None,
) -> list[Move]:
    """Moves into the workspace's `state_out`, if it has one. Each module instance counts as one move."""
    with (
        workspace.stores.editing("state-mv") as origin,
        workspace.stores.state_out_store(origin, "state-mv", backup_out) as receiver,
    ):
        planner = _module_moves if source.resource is None else _resource_moves
        moves, renames = planner(required(origin.state), receiver.state, source, destination)
        if not dry_run:
            _carry_over(origin.state, receiver.state, renames)
            _drop_dependencies(receiver.state, source)
            receiver.save()  # first, so that a crash leaves the objects in both states and not in neither
            if origin is not receiver:
                origin.save()
    return moves


def _refusal(source: Target, destination: Target, reason: str, summary: str = "Invalid target address") -> BermError:
    return failure(summary, f"Cannot move {source} to {destination}: {reason}.")


def _unmatched(source: Target) -> BermError:
    return failure("Invalid source address", f"Cannot move {source}: it matches nothing in the state.")


def _module_moves(origin: State, receiver: State, source: Target, destination: Target) -> tuple[list[Move], Renames]:
    depth = len(source.module)

    def renamed(module: ModuleInstance) -> ModuleInstance:
        return destination.module + module[depth:]

    slots = [slot for slot in origin.objects if slot.address.module[:depth] == source.module]
    if not slots:
        raise _unmatched(source)
    if destination.resource:
        raise _refusal(source, destination, "a module can only become a module")
    modules = sorted({slot.address.module for slot in slots}, key=module_order)
    taken = {slot.address.module for slot in receiver.objects}
    for module in map(renamed, modules):
        if module in taken:
            raise _refusal(source, destination, f"the state already has {format_module(module)}")
    renames = {slot: structs.replace(slot.address, module=renamed(slot.address.module)) for slot in slots}
    return [(Target(module), Target(renamed(module))) for module in modules], renames


def _resource_moves(origin: State, receiver: State, source: Target, destination: Target) -> tuple[list[Move], Renames]:
    slots = [slot for slot in origin.objects if source.contains(slot.address)]
    if not slots:
        raise _unmatched(source)
    old, new = source.resource, destination.resource
    if old is None or new is None:
        raise _refusal(source, destination, "the target must name a resource too")
    if (old.mode, old.type) != (new.mode, new.type):
        reason = "resource types don't match" if old.mode == new.mode else "resource modes don't match"
        raise _refusal(source, destination, reason, "Invalid state move request")
    present = {slot.address.key for slot in receiver.objects if destination.contains(slot.address)}
    if single := [slot for slot in slots if slot.address.key == source.key]:
        renames = dict.fromkeys(single, InstanceAddress(destination.module, new, destination.key))
        occupied = destination.key in present
    elif destination.key is not None:
        raise _refusal(source, destination, "the source has several instances, so the target can have no key")
    else:
        renames = {slot: InstanceAddress(destination.module, new, slot.address.key) for slot in slots}
        occupied = bool(present)
    if occupied:
        raise _refusal(source, destination, "the state already has something at that address")
    return [(source, destination)], renames


def _carry_over(origin: State, receiver: State, renames: Renames) -> None:
    moved = {Slot(address, slot.deposed): origin.objects.pop(slot) for slot, address in renames.items()}
    # A resource has one provider block, so an instance that joins one takes that on.
    providers = {
        (slot.address.module, slot.address.resource): stored.provider for slot, stored in receiver.objects.items()
    }
    for slot, stored in moved.items():
        if provider := providers.get((slot.address.module, slot.address.resource)):
            stored = structs.replace(stored, provider=structs.replace(provider, key=stored.provider.key))
        receiver.objects[slot] = stored


def _drop_dependencies(state: State, source: Target) -> None:
    """Those that name the old address no longer hold. The next apply stores them afresh."""
    prefix = f"{InstanceAddress(source.module, source.resource).block if source.resource else source}."
    for slot, stored in state.objects.items():
        if not slot.deposed and any(f"{name}.".startswith(prefix) for name in stored.dependencies):
            state.objects[slot] = structs.replace(stored, dependencies=())
