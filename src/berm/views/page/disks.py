"""The volumes of a server's `block_device` blocks, which are no resources of their own."""

from collections.abc import Iterator
from typing import NamedTuple

from berm.engine.plan import Change
from berm.provider.fields import Data
from berm.values import Keyed, Marked, Unknown, Value, to_plain, unmark_deep
from berm.views.digest import Fate, fate_of


class Disk(NamedTuple):
    """One that is made for the server."""

    label: str
    fate: Fate = "keep"
    link: Fate = "keep"
    loses: bool = False


def named_volumes(change: Change) -> Iterator[tuple[str, bool]]:
    """The ID of each existing volume that a block names, and whether it is deleted along with the server."""
    going = change.replaces or change.action == "delete"
    for side, deletes in (change.before, going), (change.after, False):
        for device in _devices(side):
            if device.get("source_type") == "volume" and isinstance(id := device.get("uuid"), str) and id:
                yield id, deletes and device.get("delete_on_termination") is True


def made_disks(change: Change) -> Iterator[Disk]:
    after = change.before if _is_hidden(change.after) else change.after
    old, new = ([each for each in _devices(side) if _is_made(each)] for side in (change.before, after))
    fate = fate_of(change)
    if old == new and not change.replaces:
        yield from (Disk(_label(device)) for device in new)
        return
    origins = _origins(old, new)
    for index, device in enumerate(new):
        before = old[origins[index]] if index in origins else None
        if before and not change.replaces:
            yield Disk(_label(device), "keep" if before == device else "update")
        elif before and _goes_along(before):
            yield Disk(_label(device), fate, loses=True)
        else:
            origins.pop(index, None)
            yield Disk(_label(device), "create", "create")
    for index, device in enumerate(old):
        if index not in origins.values():
            lost = fate != "update" and _goes_along(device)
            yield Disk(_label(device), "destroy" if lost else "keep", "destroy", lost)


def _devices(server: Value) -> list[Keyed]:
    """Blocks that are sensitive or unknown as a whole are left out."""
    blocks = server.get("block_device") if isinstance(server, Keyed) else None
    return [block for block in blocks if isinstance(block, Keyed)] if isinstance(blocks, tuple) else []


def _is_hidden(server: Value) -> bool:
    """Then it cannot be told which disks leave, so none is drawn as leaving."""
    return isinstance(server, Keyed) and isinstance(server.get("block_device"), (Unknown, Marked))


def _is_made(device: Keyed) -> bool:
    return device.get("destination_type") == "volume" and device.get("source_type") != "volume"


def _goes_along(device: Keyed) -> bool:
    return _plain(device).get("delete_on_termination") is True


def _plain(device: Keyed) -> Data:
    plain: Data = to_plain(unmark_deep(device)[0])
    return plain


def _origins(old: list[Keyed], new: list[Keyed]) -> dict[int, int]:
    if not old or not new:
        return {}
    from berm.providers.openstack.compute.server_disk_plans import pair_disks

    return pair_disks(list(map(_plain, old)), list(map(_plain, new))).origins


def _label(device: Keyed) -> str:
    size, place = device.get("volume_size"), device.get("boot_index")
    is_data = isinstance(place, Marked) or (isinstance(place, int) and place != 0)
    return ("disk" if is_data else "root") + (f" {size} GB" if isinstance(size, int) and size else "")
