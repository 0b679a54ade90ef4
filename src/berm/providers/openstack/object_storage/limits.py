"""The limits that Swift publishes, as checks on a plan."""

from contextlib import suppress

from berm.diagnostics import failure, warning
from berm.provider.comparison import is_known
from berm.provider.rules import check
from berm.provider.streams import readable_size
from berm.provider.survey import Rule
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.object_storage.swift import SWIFT, metadata_form
from berm.providers.openstack.preflight.catalogs import Planned, amount

_USUAL_FILE_SIZE = 5 * 2**30 + 2
_SPLIT = 'Split the file, store each part as an object, and join them with "object_manifest".'


async def limit(cloud: Cloud, name: str) -> int:
    """Zero if the cloud does not tell."""
    return amount((await cloud.service(SWIFT.service).capabilities()).get("swift") or {}, name)


async def require_room(cloud: Cloud, size: int) -> None:
    """Swift would refuse the upload only by breaking it off."""
    if 0 < (most := await limit(cloud, "max_file_size")) < size:
        detail = f"It has {size:,} bytes, and the cloud takes at most {most:,} in one object. {_SPLIT}"
        raise failure("The file is too large", detail, path=("source",))


def file_fits(*content: str) -> Rule:
    """A change to any of these arguments uploads the file."""

    async def examine(item: Planned) -> None:
        if not (isinstance(source := item.wanted["source"], str) and source and item.changes(*content)):
            return
        cloud, size = await item.api(), 0
        with suppress(OSError):  # another check names that
            size = readable_size(cloud.local_path(source))
        await require_room(cloud, size)
        if size > _USUAL_FILE_SIZE and not await limit(cloud, "max_file_size"):
            detail = f"The cloud does not publish its limit for one object, which is usually 5 GiB. {_SPLIT}"
            item.subject.findings.append(warning("The file may be too large", detail, path=("source",)))

    return check(examine)


def name_fits(noun: str) -> Rule:
    async def examine(item: Planned) -> None:
        if item.creates and is_known(name := item.wanted["name"]):
            await _compare(item, "name", "may have at most {} bytes", f"max_{noun}_name_length", len(name.encode()))

    return check(examine)


@check
async def metadata_fits(item: Planned) -> None:
    if not (item.wanted["metadata"] and is_known(item.wanted["metadata"]) and item.changes("metadata")):
        return
    metadata = metadata_form(item.wanted["metadata"])
    keys, values = ([len(text.encode()) for text in texts] for texts in (metadata, metadata.values()))
    for rule, name, actual in (
        ("may have at most {} entries", "max_meta_count", len(keys)),
        ("may have at most {} bytes in a key", "max_meta_name_length", max(keys, default=0)),
        ("may have at most {} bytes in a value", "max_meta_value_length", max(values, default=0)),
        ("may have at most {} bytes in all", "max_meta_overall_size", sum(keys) + sum(values)),
    ):
        await _compare(item, "metadata", rule, name, actual)


async def _compare(item: Planned, argument: str, rule: str, name: str, actual: int) -> None:
    if 0 < (most := await limit(await item.api(), name)) < actual:
        item.fail("Over the cloud's limit", f'"{argument}" {rule.format(most)}, and has {actual}.', (argument,))
