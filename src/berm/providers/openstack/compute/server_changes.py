"""The steps of changing a server that exists."""

from berm.diagnostics import raise_errors
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.compute.server_disk_changes import ADDING_DISK, change_disks
from berm.providers.openstack.compute.server_disk_edits import DiskEdits
from berm.providers.openstack.compute.server_disks import attached_volumes, image_of, root_volume
from berm.providers.openstack.compute.server_nic_changes import ADDING_NIC, ambiguity, change_nics, paired
from berm.providers.openstack.compute.server_nic_plans import wanted_nics
from berm.providers.openstack.compute.server_pairing import Pairing
from berm.providers.openstack.compute.server_security import change_groups
from berm.providers.openstack.compute.server_sources import chosen_flavor, chosen_image
from berm.providers.openstack.kinds import SERVERS
from berm.providers.openstack.rest import current, wanted_tags

CHANGE_TAGS = (2, 26)
_MACHINE = ("power_state", "admin_pass", "flavor_id", "flavor_name", "image_id", "image_name", "personality")


async def change_server(op: Op) -> None:
    """Whatever berm would refuse, it refuses before the first step."""
    disks, nics = await _disk_edits(op), await _nic_pairing(op)
    if op.prior["power_state"] in actions.MID_RESIZE and op.changes("power_state"):
        await actions.finish_resize(op)
    if op.prior["power_state"] == "rescue" and op.changes("power_state"):
        await actions.end_rescue(op)
    # Nova takes no metadata or tags for a shelved server.
    woken = op.prior["power_state"] in ("shelved", "shelved_offloaded") and op.changes("metadata", "tags")
    if woken:
        await actions.set_power(op, await actions.at_rest(op), "ACTIVE")
    await _change_labels(op)
    if op.changes("security_groups"):
        await change_groups(op, set(op.prior["security_groups"] or ()), set(op["security_groups"]))
    if woken or disks or nics or op.changes(*_MACHINE):
        await _change_machine(op, disks, nics)


async def _disk_edits(op: Op) -> DiskEdits | None:
    if not (op.changes("block_device") or ADDING_DISK in op.notes):
        return None
    server = await current(op, SERVERS, op["id"])
    edits = await DiskEdits.of(op.api, server, op.prior["block_device"] or [], op["block_device"], op.notes)
    raise_errors(await edits.obstacles(op.api))
    return edits


async def _nic_pairing(op: Op) -> Pairing | None:
    if not (op.changes("network") or ADDING_NIC in op.notes):
        return None
    old, blocks = op.prior["network"] or [], wanted_nics(op.prior, op.config)
    pairing = await paired(op.api, old, old if blocks is None else blocks)
    raise_errors([problem] if (problem := ambiguity(pairing)) else [])
    return pairing


async def _change_labels(op: Op) -> None:
    servers, id = op.api[SERVERS], op["id"]
    if op.changes("name"):
        await servers.update(id, {"name": op["name"]})
    if op.changes("metadata"):
        for key in (op.prior["metadata"] or {}).keys() - (op["metadata"] or {}).keys():
            await unless_missing(servers.write("DELETE", id, "metadata", key))
        if op["metadata"]:
            await _merge_metadata(op)
    if op.changes("tags"):
        tags = wanted_tags(op, (await current(op, SERVERS, id)).get("tags") or [])
        await servers.write("PUT", id, "tags", body={"tags": tags}, version=CHANGE_TAGS)
    # A read looks only at the keys and tags that state has, so later steps must not lose the new ones.
    op.prior |= {name: op[name] for name in ("metadata", "tags")}


async def _merge_metadata(op: Op) -> None:
    try:
        await op.api[SERVERS].write("POST", op["id"], "metadata", body={"metadata": op["metadata"]})
    except CallError as problem:
        shown = (await current(op, SERVERS, op["id"])).get("metadata") if problem.uncertain else None
        if not op["metadata"].items() <= (shown or {}).items():
            raise


async def _change_machine(op: Op, disks: DiskEdits | None, nics: Pairing | None) -> None:
    """The changes that need the server to be in a certain state."""
    flavor = await chosen_flavor(op) if op.changes("flavor_id", "flavor_name") else None
    image = await chosen_image(op) if op.changes("image_id", "image_name") else None
    broken = op.prior["power_state"] == "error"
    server = await (current(op, SERVERS, op["id"]) if broken else actions.at_rest(op))
    resizing = flavor not in (None, str(server["flavor"].get("id")))
    rebuilding = op.changes("personality") or image not in (None, (server.get("image") or {}).get("id"))
    plugging = (disks and disks.touches_volumes) or (nics and (nics.arriving or nics.leaving))
    new_password = op.changes("admin_pass") and op["admin_pass"]
    if new_password or (
        (resizing or rebuilding or plugging) and server["status"] not in (*actions.CHANGEABLE, "ERROR")
    ):
        server = await actions.set_power(op, server, "ACTIVE")
    if new_password:
        await actions.act(op, "changePassword", {"adminPass": op["admin_pass"]})
    if disks:
        await change_disks(op, disks)
    if nics:
        await change_nics(op, nics)
    if rebuilding:
        server = await _rebuild(op, server, image)
    if flavor and resizing:
        server = await actions.resize(op, flavor)
    if op["power_state"].lower() in actions.POWER_STATES:
        await actions.set_power(op, server, op["power_state"].upper())


async def _rebuild(op: Op, server: Data, image: str | None) -> Data:
    """It names no microversion, since from 2.93 a rebuild also reimages a boot volume."""
    if server.get("image"):
        image = image or server["image"]["id"]
    else:
        image = image_of(root_volume(server, await attached_volumes(op.api, server)) or {}) or ""
    arguments = {key: value for key, value in op.create_body().items() if key in ("personality", "adminPass")}
    await actions.act(op, "rebuild", arguments | {"imageRef": image})
    server = await actions.at_rest(op, *actions.CHANGEABLE)
    # No read shows personality, so a failure from here on would otherwise wipe the disk a second time.
    await op.record("personality", "image_id", "image_name")
    return server
