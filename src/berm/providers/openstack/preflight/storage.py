"""The rules for volumes and their attachments."""

from math import ceil
from typing import Any

import msgspec

from berm.provider.fields import Data
from berm.provider.quotas import uses
from berm.provider.review import Tie
from berm.provider.rules import check, holds, names
from berm.providers.openstack.preflight.catalogs import IMAGE, SERVER, VOLUME, VOLUME_TYPE, Planned, amount
from berm.providers.openstack.preflight.limits import GIGABYTE_QUOTA, VOLUME_QUOTA
from berm.providers.openstack.preflight.zones import zone_in
from berm.values import Path

_GIGABYTE = 2**30


def disk_needed(image: Data, *sizes: str) -> int:
    """In GB. `sizes` names the image's attributes, in bytes, that the service goes by."""
    return max(amount(image, "min_disk"), *(ceil(amount(image, name) / _GIGABYTE) for name in sizes))


async def _source_image(item: Planned, given: Any) -> Data | None:
    """Cinder takes an image's name too."""
    return await IMAGE.if_any(item, given) or await IMAGE.if_any(item, None, given)


async def require_room(item: Planned, given: Any, size: Any, path: Path) -> None:
    """For a volume that is made from an image."""
    image = await _source_image(item, given)
    if image and isinstance(size, int) and 0 < size < (needed := disk_needed(image, "size", "virtual_size")):
        detail = f'The image "{image.get("name")}" needs {needed} GB, and the volume has {size} GB.'
        item.fail("The volume is too small for the image", detail, path, quotes=["image_id"])


async def _holds_its_image(item: Planned) -> None:
    if item.creates:
        await require_room(item, item.wanted["image_id"], item.wanted["size"], ("size",))


async def require_data(item: Planned, given: str, path: Path, argument: str = "snapshot_id") -> None:
    """Cinder 3.46 would use the snapshot, but then shows it as `snapshot_id`, which the Go provider takes for drift."""
    image = await _source_image(item, given)
    if not image or image.get("size") != 0:
        return
    for disk in msgspec.json.decode(image.get("block_device_mapping") or "[]"):
        if disk.get("boot_index") == 0 and disk.get("snapshot_id"):
            detail = (
                f'The image "{image.get("name")}" was taken of a server that boots from a volume. It only points '
                f'to a snapshot, so the volume would be empty. Use {argument} = "{disk["snapshot_id"]}" instead.'
            )
            item.fail("The image holds no data", detail, path)


def _in_turn(item: Planned) -> None:
    """A guest names its disks in the order of their arrival, so a server's come in the order of their addresses."""
    if item.writes:
        server = item.survey.key(item.wanted["instance_id"])
        turn = item.survey.turn(("attachment", server))
        item.subject.provides.append(Tie("attachment", f"{server} {turn}"))
        item.subject.needs.append(Tie("attachment", f"{server} {turn - 1}"))


VOLUME_RULES = (
    IMAGE.name_or_id_in("image_id"),
    VOLUME.id_in("source_vol_id"),
    VOLUME_TYPE.name_or_id_in("volume_type"),
    zone_in("availability_zone", "block-storage"),
    check(_holds_its_image),
    names("image_id", require_data),
    uses(VOLUME_QUOTA),
    uses(GIGABYTE_QUOTA, "size"),
)
ATTACHMENT_RULES = (SERVER.id_in("instance_id"), VOLUME.id_in("volume_id"), holds("volume", "volume_id"), _in_turn)
