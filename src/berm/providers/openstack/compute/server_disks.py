"""A server's block devices."""

import asyncio
from collections.abc import Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks, wire
from berm.provider.fields import OPTIONAL, REPLACE, REQUIRED, UNSENT, Data, Fields, boolean, integer, string
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import VOLUMES

VOLUMES_ATTACHED = "os-extended-volumes:volumes_attached"

_FIXED = OPTIONAL | REPLACE
BLOCK_DEVICE: Fields = {
    "source_type": string(REQUIRED | REPLACE, check=checks.one_of("blank", "image", "snapshot", "volume")),
    "destination_type": string(_FIXED, check=checks.one_of("local", "volume")),
    "uuid": string(_FIXED),
    "volume_size": integer(_FIXED),
    "volume_type": string(_FIXED),
    "boot_index": integer(_FIXED),
    "delete_on_termination": boolean(_FIXED, default=False),
    "guest_format": string(_FIXED),
    "device_type": string(_FIXED),
    "disk_bus": string(_FIXED),
    "multiattach": boolean(_FIXED | UNSENT, default=False),
}


def check_device(device: Data, index: int) -> Iterator[Diagnostic]:
    source, destination = device["source_type"], device["destination_type"]
    if source in ("image", "snapshot", "volume") and not device["uuid"]:
        yield checks.invalid(("block_device", index, "uuid"), f"is required for a block device made from a {source}.")
    if (source, destination) in (("image", "volume"), ("blank", "local")) and not device["volume_size"]:
        yield checks.invalid(("block_device", index, "volume_size"), "is required for this kind of block device.")
    if destination is None:
        yield checks.invalid(("block_device", index, "destination_type"), 'must be "local" or "volume".')


def boots_from_volume(devices: list[Data]) -> bool:
    """An unset boot index is 0."""
    if any((device["source_type"], device["destination_type"]) == ("image", "local") for device in devices):
        return False
    return any(device["destination_type"] == "volume" and not device["boot_index"] for device in devices)


async def root_volume(op: Op, server: Data) -> tuple[Data, Data] | None:
    """The volume that a server boots from, and what Nova says of its attachment."""
    attachments = server.get(VOLUMES_ATTACHED) or ()
    volumes = await asyncio.gather(*(op.api[VOLUMES].get(each["id"]) for each in attachments))
    pairs = zip(volumes, attachments, strict=True)
    bootable = [(volume, attachment) for volume, attachment in pairs if volume and volume.get("bootable") == "true"]

    def device(pair: tuple[Data, Data]) -> str:
        return min((str(each.get("device")) for each in pair[0].get("attachments") or ()), default="")

    return min(bootable, key=device, default=None)


async def imported_devices(op: Op, server: Data) -> list[Data]:
    """Only the root volume: others are imported as attachments."""
    root = None if server.get("image") else await root_volume(op, server)
    if root is None:
        return []
    volume, attachment = root
    device = {name: wire.zero(field) for name, field in BLOCK_DEVICE.items()}
    device |= {"destination_type": "volume", "delete_on_termination": attachment.get("delete_on_termination", True)}
    image = (volume.get("volume_image_metadata") or {}).get("image_id")
    # Nova leaves the volumes that it makes unnamed.
    if image and not volume.get("name"):
        return [device | {"source_type": "image", "uuid": image, "volume_size": volume.get("size")}]
    return [device | {"source_type": "volume", "uuid": volume["id"]}]
