"""What Nova would refuse in a request for a server. A replacement would fail only once the old server is gone."""

import re

from berm.provider.rules import check
from berm.provider.survey import values_at
from berm.providers.openstack.compute.server_boot import versions_to_create
from berm.providers.openstack.compute.server_changes import CHANGE_TAGS
from berm.providers.openstack.compute.server_disks import is_local_image, is_root
from berm.providers.openstack.compute.server_nics import ADDRESSES, ONE_ADDRESS
from berm.providers.openstack.compute.user_data import encode_user_data
from berm.providers.openstack.kinds import SERVERS
from berm.providers.openstack.preflight.catalogs import Planned

_METADATA_KEY = re.compile(r"[a-zA-Z0-9_:. -]{1,255}")
_LONGEST_VALUE = 255
_LONGEST_USER_DATA = 65535
_TAG = re.compile(r"[^,/]{1,60}")
_MOST_TAGS = 50
_PERSONALITY_DROPPED = (2, 57)


async def _cloud_is_recent_enough(item: Planned) -> None:
    needs = versions_to_create(item.wanted) if item.creates else {CHANGE_TAGS: "tags"} if item.changes("tags") else {}
    if needs and (shortfall := await (await item.api())[SERVERS].service.shortfall(max(needs))):
        argument = needs[max(needs)]
        item.fail(f'The cloud is too old for "{argument}"', shortfall, (argument.partition(".")[0],))


def _personality_is_possible(item: Planned) -> None:
    if item.creates and isinstance(files := item.wanted["personality"], list) and files:
        for version, argument in versions_to_create(item.wanted).items():
            if version >= _PERSONALITY_DROPPED:
                detail = f'No version of Nova\'s API has both it and "{argument}". Write the files with "user_data".'
                item.fail('Nova would refuse "personality"', detail, ("personality",))


def _one_root(item: Planned) -> None:
    devices = item.after["block_device"]
    if isinstance(devices, list) and item.creates:
        for index in [index for index, device in enumerate(devices) if is_root(device)][1:]:
            detail = 'An unset "boot_index" is 0, which only the root disk can have. Give a data disk -1.'
            item.fail("More than one root disk", detail, ("block_device", index))


def _boot_order(item: Planned) -> None:
    indexes = [index for _, index in values_at(item.wanted, "block_device.boot_index")] if item.creates else []
    if all(isinstance(index, int) for index in indexes):
        later = sorted(index for index in indexes if index > 0)
        if later != list(range(1, len(later) + 1)):
            detail = 'Nova wants "boot_index" to count from 0 with no gap or repeat. Give a data disk -1.'
            item.fail("Invalid boot order", detail, ("block_device",))


def _disks_are_acceptable(item: Planned) -> None:
    def refuse(index: int, name: str, detail: str) -> None:
        item.fail("Invalid block device", detail, ("block_device", index, name))

    devices = item.after["block_device"]
    for index, device in enumerate(devices if item.creates and isinstance(devices, list) else ()):
        given = {name for name in ("uuid", "volume_type") if isinstance(device[name], str) and device[name]}
        if "uuid" in given and device["source_type"] == "blank":
            refuse(index, "uuid", 'Nova takes no "uuid" for a blank disk.')
        if "volume_type" in given and (device["source_type"] == "volume" or device["destination_type"] == "local"):
            refuse(index, "volume_type", 'Nova takes a "volume_type" only for a volume that it makes.')
        if is_local_image(device) and isinstance(device["boot_index"], int) and not is_root(device):
            refuse(index, "boot_index", 'Only the root disk, with "boot_index" 0, can be a local copy of an image.')


def _one_address_each(item: Planned) -> None:
    nics = item.wanted["network"]
    for index, nic in enumerate(nics if item.creates and isinstance(nics, list) else ()):
        if isinstance(nic, dict) and not nic["port"] and all(isinstance(nic[n], str) and nic[n] for n in ADDRESSES):
            item.fail("Invalid network block", ONE_ADDRESS, ("network", index, "fixed_ip_v6"))


def _metadata_is_acceptable(item: Planned) -> None:
    metadata = item.after["metadata"]
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if not _METADATA_KEY.fullmatch(key):
            detail = f'Nova refuses the key "{key}". It takes 1 to 255 ASCII letters, digits, spaces and "-_:.".'
            item.fail("Invalid metadata key", detail, ("metadata",))
        elif isinstance(value, str) and len(value) > _LONGEST_VALUE:
            detail = f'The value of "{key}" has {len(value)} characters, and Nova takes {_LONGEST_VALUE}.'
            item.fail("Invalid metadata value", detail, ("metadata",))


def _tags_are_acceptable(item: Planned) -> None:
    tags = item.wanted["tags"]
    known = [tag for tag in tags if isinstance(tag, str)] if item.writes and isinstance(tags, list) else []
    if len(known) > _MOST_TAGS:
        item.fail("Too many tags", f"The server has {len(known)}, and Nova takes {_MOST_TAGS}.", ("tags",))
    for tag in known:
        if not _TAG.fullmatch(tag):
            item.fail(
                "Invalid tag", f'Nova refuses "{tag}". It takes 1 to 60 characters, without "," or "/".', ("tags",)
            )


def _texts_fit(item: Planned) -> None:
    name, text = item.wanted["name"], item.wanted["user_data"]
    if item.writes and isinstance(name, str) and not 0 < len(name) <= _LONGEST_VALUE:
        item.fail(
            "Invalid server name", f"It has {len(name)} characters, and Nova takes 1 to {_LONGEST_VALUE}.", ("name",)
        )
    if item.creates and isinstance(text, str) and (size := len(encode_user_data(text))) > _LONGEST_USER_DATA:
        detail = (
            f"In Base64 it has {size} bytes, and Nova takes {_LONGEST_USER_DATA}. cloud-init also reads base64gzip()."
        )
        item.fail("The user data is too long", detail, ("user_data",))


LIMIT_RULES = (
    *map(check, (_cloud_is_recent_enough, _personality_is_possible, _one_root, _boot_order, _disks_are_acceptable)),
    *map(check, (_one_address_each, _metadata_is_acceptable, _tags_are_acceptable, _texts_fit)),
)
