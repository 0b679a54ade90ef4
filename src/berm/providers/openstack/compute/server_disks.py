"""A server's block devices, and the volumes behind them."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks, wire
from berm.provider.fields import OPTIONAL, REQUIRED, UNSENT, Data, Fields, boolean, integer, string
from berm.providers.openstack.block_storage.volume_actions import VOLUMES_ATTACHED
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import VOLUMES

# The note that lists each block's volume ID, or null where that is not known. The schema has no place for it.
VOLUME_IDS = "volumes"

BLOCK_DEVICE: Fields = {
    "source_type": string(REQUIRED, check=checks.one_of("blank", "image", "snapshot", "volume")),
    "destination_type": string(check=checks.one_of("local", "volume")),
    "uuid": string(),
    "volume_size": integer(),
    "volume_type": string(),
    "boot_index": integer(),
    "delete_on_termination": boolean(default=False),
    "guest_format": string(),
    "device_type": string(),
    "disk_bus": string(),
    "multiattach": boolean(OPTIONAL | UNSENT, default=False),
}
ADJUSTABLE = ("volume_size", "volume_type", "delete_on_termination")
BOOT_ONLY = ("guest_format", "device_type", "disk_bus")


def check_device(device: Data, index: int) -> Iterator[Diagnostic]:
    source, destination = device["source_type"], device["destination_type"]
    if source in ("image", "snapshot", "volume") and not device["uuid"]:
        yield checks.invalid(("block_device", index, "uuid"), f"is required for a block device made from a {source}.")
    sized = (("image", "volume"), ("blank", "volume"), ("blank", "local"))
    if (source, destination) in sized and not device["volume_size"]:
        yield checks.invalid(("block_device", index, "volume_size"), "is required for this kind of block device.")
    if destination is None:
        yield checks.invalid(("block_device", index, "destination_type"), 'must be "local" or "volume".')


def is_root(device: Data) -> bool:
    """An unset boot index is 0."""
    return not device["boot_index"]


def is_volume(device: Data) -> bool:
    return bool(device["destination_type"] == "volume")


def is_local_image(device: Data) -> bool:
    return (device["source_type"], device["destination_type"]) == ("image", "local")


def origin(device: Data) -> Hashable:
    """What a disk is made from, and for. Blocks that differ in this never stand for the same disk."""
    source = device["source_type"]
    return is_root(device), source, device["destination_type"], None if source == "blank" else device["uuid"]


def boots_from_volume(devices: list[Data]) -> bool:
    return not any(map(is_local_image, devices)) and any(is_volume(each) and is_root(each) for each in devices)


def size_of(volume: Data) -> int:
    return int(wire.coerce(BLOCK_DEVICE["volume_size"], volume.get("size")))


def spell_volume(volume: Data) -> str:
    name = f'"{volume["name"]}", ' if volume.get("name") else ""
    return f"{volume['id']} ({name}{size_of(volume)} GB)"


async def attached_volumes(cloud: Cloud, server: Data) -> list[Data]:
    """In the order of their devices, each with Nova's "delete_on_termination" if the cloud tells it."""
    attachments = server.get(VOLUMES_ATTACHED) or ()
    volumes = await asyncio.gather(*(cloud[VOLUMES].get(each["id"]) for each in attachments))

    def place(volume: Data) -> tuple[int, str]:
        devices = {each.get("server_id"): each.get("device") for each in volume.get("attachments") or ()}
        device = str(devices.get(server["id"]))
        return len(device), device

    return sorted((volume | each for volume, each in zip(volumes, attachments, strict=True) if volume), key=place)


def image_of(volume: Data) -> str | None:
    return (volume.get("volume_image_metadata") or {}).get("image_id")


def is_made_from(volume: Data, device: Data) -> bool:
    if device["source_type"] in ("volume", "snapshot"):
        return bool(volume.get("id" if device["source_type"] == "volume" else "snapshot_id") == device["uuid"])
    image = device["uuid"] if device["source_type"] == "image" else None
    return not volume.get("snapshot_id") and not volume.get("source_volid") and image_of(volume) == image


def root_volume(server: Data, volumes: list[Data]) -> Data | None:
    """Only an administrator is told the root device. Other disks can have earlier names only on another bus."""
    bootable = [] if server.get("image") else [each for each in volumes if str(each.get("bootable")).lower() == "true"]
    return next(iter(bootable), None)


def locate(server: Data, devices: list[Data], volumes: list[Data], notes: Data) -> list[str | None]:
    """Each block's volume ID: empty if it has none, and None if several volumes could be it."""
    noted = notes.get(VOLUME_IDS) or ()
    ids: list[str | None] = list(noted) if len(noted) == len(devices) else [None] * len(devices)
    for index, device in enumerate(devices):
        if not is_volume(device):
            ids[index] = ""
        elif device["source_type"] == "volume":
            ids[index] = device["uuid"]
    for index, device in enumerate(devices):
        if ids[index] is None and is_root(device):
            likely = sorted(
                (each for each in volumes if each["id"] not in ids), key=lambda each: not is_made_from(each, device)
            )
            ids[index] = (root_volume(server, likely) or {}).get("id")
    alike = defaultdict(list)
    for index, device in enumerate(devices):
        if ids[index] is None and not is_root(device):
            alike[origin(device)].append(index)
    for indexes in alike.values():
        device = devices[indexes[0]]
        free = [each for each in volumes if each["id"] not in ids and is_made_from(each, device)]
        # Nova names a blank volume after its server, and leaves the others unnamed.
        named = [each for each in free if str(each.get("name")).startswith(server["id"])]
        unnamed = [] if device["source_type"] == "blank" else [each for each in free if not each.get("name")]
        found = _assign([devices[index] for index in indexes], [each for each in free if each in named + unnamed])
        for index, id in zip(indexes, found, strict=True):
            ids[index] = id if free else ""
    return ids


def _assign(devices: list[Data], volumes: list[Data]) -> list[str | None]:
    """Nova gives out devices in the order of the blocks. A volume may have been grown since."""
    sizes = [device["volume_size"] or 0 for device in devices]
    if len(volumes) == len(sizes) and all(size_of(each) >= size for each, size in zip(volumes, sizes, strict=True)):
        return [each["id"] for each in volumes]
    by_size = defaultdict(list)
    for each in volumes:
        by_size[size_of(each)].append(each["id"])
    complete = {size for size in sizes if len(by_size[size]) == sizes.count(size)}
    return [by_size[size].pop(0) if size in complete else None for size in sizes]


async def note_volumes(op: Op, server: Data) -> None:
    """For a new server, before anything else is attached that could be taken for one of its own volumes."""
    if any(is_volume(device) and device["source_type"] != "volume" for device in op["block_device"]):
        op.notes[VOLUME_IDS] = locate(server, op["block_device"], await attached_volumes(op.api, server), {})


async def imported_devices(op: Op, server: Data) -> list[Data]:
    """Only the root volume. The first plan adds those that the configuration has blocks for."""
    volume = None if server.get("image") else root_volume(server, await attached_volumes(op.api, server))
    if volume is None:
        return []
    device = {name: wire.zero(field) for name, field in BLOCK_DEVICE.items()}
    device |= {"destination_type": "volume", "delete_on_termination": volume.get("delete_on_termination", True)}
    if image_of(volume) and not volume.get("name"):
        return [device | {"source_type": "image", "uuid": image_of(volume), "volume_size": size_of(volume)}]
    return [device | {"source_type": "volume", "uuid": volume["id"]}]
