"""What a plan says of a server: what it loses, and the changes in place that cannot be made."""

from berm.diagnostics import warning
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.notes import notes_of
from berm.provider.rules import check, examining
from berm.provider.survey import values_at
from berm.providers.openstack.compute.server_disk_edits import DiskEdits
from berm.providers.openstack.compute.server_disks import (
    BOOT_ONLY,
    attached_volumes,
    is_local_image,
    is_volume,
    root_volume,
    spell_volume,
)
from berm.providers.openstack.compute.server_nic_changes import DOOMED_PORTS, ambiguity, paired
from berm.providers.openstack.compute.server_nic_plans import is_decided, wanted_nics
from berm.providers.openstack.compute.server_nics import ADDRESSES, MAC
from berm.providers.openstack.compute.server_sources import NO_IMAGE
from berm.providers.openstack.kinds import IMAGES, SERVERS
from berm.providers.openstack.preflight.catalogs import IMAGE, NETWORK, SUBNET, Planned
from berm.providers.openstack.rest import exact_image_name
from berm.values import Path, to_plain


def _updates(item: Planned, name: str) -> bool:
    """Whether the argument changes on a server that stays, or may stay."""
    return item.writes and not item.creates and item.after[name] != item.before[name]


async def _server(item: Planned) -> Data:
    """As the refresh saw it. Empty if it is gone, or its create never finished."""
    return (item.before["id"] and await (await item.api())[SERVERS].get(item.before["id"])) or {}


async def _deletion(item: Planned) -> None:
    if not item.deletes:
        return
    devices = item.before["block_device"] or []
    local = item.before["image_id"] != NO_IMAGE or not all(map(is_volume, devices))
    item.lose(f'The server "{item.show("name")}" is deleted{" with its local disks" * local}, because {item.fate}.')
    doomed = [
        f"of block_device[{i}]" for i, each in enumerate(devices) if is_volume(each) and each["delete_on_termination"]
    ]
    with examining(item):  # if the cloud does not answer, the state has to do
        server = await _server(item)
        volumes = await attached_volumes(await item.api(), server)
        if all("delete_on_termination" in volume for volume in volumes):
            root = root_volume(server, volumes)
            going = [volume for volume in volumes if volume["delete_on_termination"]]
            doomed = [spell_volume(volume) + ", its root disk," * (volume is root) for volume in going]
    for volume in doomed:
        item.lose(f"The volume {volume} is deleted with the server, because delete_on_termination is set.")


async def _lock(item: Planned) -> None:
    """No error, since only the cloud's policy knows who may override a lock."""
    if item.survey.checks and item.before and (item.deletes or item.writes):
        with examining(item):
            if (server := await _server(item)).get("locked"):
                detail = (
                    "Nova lets only administrators delete it, or make most changes to it. "
                    f'To unlock it, run "openstack server unlock {server["id"]}".'
                )
                item.subject.findings.append(warning("The server is locked", detail))


async def _rebuild(item: Planned) -> None:
    if not item.writes or item.creates or item.before["image_id"] == NO_IMAGE:
        return
    by = "image_id" if item.wanted["image_id"] else "image_name"
    causes = [name for name in (by, "personality") if _updates(item, name) and (name != by or item.wanted[by])]
    if "image_name" in causes and is_known(name := item.wanted["image_name"]):
        with examining(item):
            named = await (await item.api())[IMAGES].listed(("name", exact_image_name(name)))
            remade = any(each.creates for each in IMAGE.managed(item, "name", name))
            if [each["id"] for each in named] == [item.before["image_id"]] and not remade:
                causes.remove("image_name")  # the same image, renamed
    if causes:
        certain = [name for name in causes if is_known(item.after[name])]
        why = f'is rebuilt, which wipes its root disk, because "{certain[0]}" changes' if certain else ""
        why = why or f'is rebuilt, which wipes its root disk, if "{causes[0]}" turns out to change'
        item.lose(f'The server "{item.show("name")}" {why}.', wipes=True)


def _despite_renaming(item: Planned, block: Data) -> Data:
    """A block that names a network by the name that this plan gives it gets that network's ID."""
    if isinstance(name := block["name"], str) and not (block["uuid"] or block["port"]):
        named = [each for each in NETWORK.managed(item, "name", name) if each.after.get("name") == name]
        if len(named) == 1 and named[0].subject.action == "update":
            return block | {"uuid": named[0].before["id"]}
    return block


async def _nic_changes(item: Planned) -> None:
    if not _updates(item, "network") or not isinstance(item.after["network"], list):
        return
    blocks = item.wanted["network"] or []
    config = item.wanted | {"network": [_despite_renaming(item, block) for block in blocks]}
    with examining(item):
        pairing = await paired(await item.api(), item.before["network"] or [], wanted_nics(item.before, config) or [])
        if item.survey.checks and (problem := ambiguity(pairing)):
            item.fail(problem.summary, problem.detail, problem.path)
        # A name that no network has yet may be a new one for the same network.
        certain = all(is_decided(each := pairing.new[i]) and (each["uuid"] or each["port"]) for i in pairing.arriving)
        fate = "is detached" if certain else "may be detached"
        for index in pairing.leaving:
            nic = pairing.old[index]
            if nic["port"]:
                continue
            for place in (*NETWORK.managed(item, "id", nic["uuid"]), *SUBNET.managed(item, "network_id", nic["uuid"])):
                if place.deletes and place.own:
                    place.entrust({"server": item.before["id"], "mac": nic["mac"]})
            for address in filter(None, map(nic.get, ADDRESSES)):
                shown = "of a NIC" if "network" in item.subject.sensitive else address
                item.lose(f"The address {shown} is released, because network[{index}] {fate}.")
            for address in _floating_addresses(await _server(item), nic["mac"]):
                item.lose(f"The floating IP {address} no longer leads to the server, because network[{index}] {fate}.")


def _floating_addresses(server: Data, mac: str) -> list[str]:
    shown = (each for network in (server.get("addresses") or {}).values() for each in network)
    return [each["addr"] for each in shown if each.get("OS-EXT-IPS:type") == "floating" and each.get(MAC) == mac]


async def _disk_changes(item: Planned) -> None:
    old, new = item.before.get("block_device") or [], item.after["block_device"]
    if not (_updates(item, "block_device") and isinstance(new, list) and (server := await _server(item))):
        return
    cloud = await item.api()
    edits = await DiskEdits.of(cloud, server, old, new, notes_of(item.subject.prior))
    for problem in await edits.obstacles(cloud):
        item.fail(problem.summary, problem.detail, problem.path)

    def warn(summary: str, detail: str, *path: str | int) -> None:
        item.subject.findings.append(warning(summary, detail, path=path))

    for index in edits.leaving if is_known(new) else ():
        if (volume := edits.volume(index)) and old[index]["source_type"] != "volume":
            detail = f"berm detaches the volume {spell_volume(volume)}, and no longer manages it. Import or delete it."
            warn("A detached volume is kept", detail, "block_device")
    for index in edits.arriving:
        for name in (name for name in BOOT_ONLY if new[index][name] and new[index][name] != "disk"):
            detail = f'Nova takes "{name}" only for a new server. It attaches this volume as an ordinary disk.'
            warn("A setting waits for the next server", detail, "block_device", index, name)
    assert item.subject.config
    if to_plain(item.subject.config)["image_id"] and not any(map(is_local_image, new)) and new:
        detail = (
            'It forgets the "image_id" of a server that has block devices, unless one of them is that image with '
            'destination_type "local". berm is not affected.'
        )
        warn("The Go provider would rebuild this server", detail, "image_id")


def _keeps_its_volumes(item: Planned) -> None:
    if not (item.replaces and item.creates and isinstance(item.after["block_device"], list)):
        return
    named = (each for each in item.before["block_device"] or () if each["source_type"] == "volume")
    doomed = [each["uuid"] for each in named if each["delete_on_termination"]]
    for index, device in enumerate(item.after["block_device"]):
        if device["uuid"] in doomed:
            detail = (
                "The old server would take it along, since its delete_on_termination is set. "
                "Turn that off and apply, before you replace the server."
            )
            item.fail("The new server's volume would be deleted", detail, ("block_device", index, "uuid"))


async def _shares_nothing_with_its_successor(item: Planned) -> None:
    if item.subject.action != "create-delete" or not item.creates:
        return

    def in_both(pattern: str) -> list[tuple[Path, str]]:
        old = [value for _, value in values_at(item.before, pattern)]
        return [(path, value) for path, value in values_at(item.wanted, pattern) if value in old]

    def refuse(what: str, path: Path) -> None:
        detail = f"With create_before_destroy, the old server still has this {what} when the new one is made."
        item.fail(f"The {what} is taken", detail, path)

    for path, _ in in_both("network.port"):
        refuse("port", path)
    for path, id in in_both("block_device.uuid"):
        volumes = await attached_volumes(await item.api(), await _server(item))
        if any(each["id"] == id and each.get("multiattach") is False for each in volumes):
            refuse("volume", path)


def _doomed_ports(item: Planned) -> None:
    """Its delete need not save the ports that are deleted next."""
    if item.deletes and (ports := [nic["port"] for nic in item.before["network"] or () if nic["port"]]):
        owners = (owner for port in ports for owner in item.survey.having("openstack_networking_port_v2", "id", port))
        item.entrust({DOOMED_PORTS: [owner.before["id"] for owner in owners if owner.subject.action == "delete"]})


CHANGE_RULES = (
    _deletion,
    _lock,
    _doomed_ports,
    _rebuild,
    _nic_changes,
    *map(check, (_disk_changes, _keeps_its_volumes, _shares_nothing_with_its_successor)),
)
