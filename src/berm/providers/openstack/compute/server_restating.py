"""Before a server is planned, its state takes on the configuration's words for what the server already has."""

from berm.diagnostics import warning
from berm.provider import wire
from berm.provider.comparison import is_known
from berm.provider.errors import Refusal
from berm.provider.fields import Data
from berm.provider.notes import UNCOMPARED
from berm.providers.openstack.block_storage.volume_actions import type_name
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_disk_plans import pair_disks
from berm.providers.openstack.compute.server_disks import (
    BLOCK_DEVICE,
    VOLUME_IDS,
    attached_volumes,
    is_local_image,
    is_made_from,
    is_root,
    is_volume,
    locate,
    root_volume,
    size_of,
)
from berm.providers.openstack.compute.server_nic_changes import ADOPTED_PORTS, paired
from berm.providers.openstack.compute.server_nics import access_address, with_ports
from berm.providers.openstack.compute.server_security import restate_groups
from berm.providers.openstack.compute.server_sources import IMAGE_GONE
from berm.providers.openstack.compute.user_data import encode_user_data
from berm.providers.openstack.kinds import PORTS, SERVERS

_FLAVOR_NAME_SHOWN = (2, 47)
_UNSHOWN = ("user_data", "scheduler_hints", "personality", "admin_pass")
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"  # for administrators


async def restate(op: Op) -> None:
    config, imported = op.config, op.notes.get(UNCOMPARED)
    known = {name for name, value in config.items() if value and is_known(value)}
    if "network" in known and (imported or op.changes("network")):
        await _restate_nics(op, config["network"])
    server = await op.api[SERVERS].get(op["id"])
    if "block_device" in known and op.changes("block_device") and server:
        await (_restate_imported_disks if imported else _restate_disks)(op, server, config["block_device"])
    if "security_groups" in known and op.changes("security_groups"):
        await restate_groups(op, config["security_groups"])
    if "flavor_name" in known and not op["flavor_name"]:
        op["flavor_name"] = await _retired_flavor_name(op) or _take_name(op, "flavor")
    if "image_name" in known and op["image_name"] == IMAGE_GONE:
        op["image_name"] = _take_name(op, "image")
    if imported and server:
        _restate_unshown(op, server)
    if is_known([config[name] for name in ("network", "block_device", *_UNSHOWN)]):
        op.notes.pop(UNCOMPARED, None)


def _restate_unshown(op: Op, server: Data) -> None:
    """Nothing shows that an imported server differs in these, and a change would replace or rebuild it."""
    config, shown = op.config, server.get(_USER_DATA)
    differs = (
        _USER_DATA in server and isinstance(config["user_data"], str) and shown != encode_user_data(config["user_data"])
    )
    op.take_on_trust(*(name for name in _UNSHOWN if name != "user_data" or not differs))
    op.take_configured("stop_before_destroy", "force_delete", "vendor_options")
    if is_known(config["metadata"]):
        op["metadata"] = {
            key: value for key, value in (op["metadata"] or {}).items() if key in (config["metadata"] or ())
        }


async def _retired_flavor_name(op: Op) -> str | None:
    try:
        reply = await op.api.service("compute").call("GET", (SERVERS.path, op["id"]), version=_FLAVOR_NAME_SHOWN)
    except Refusal:
        return None
    return ((reply.get("server") or {}).get("flavor") or {}).get("original_name")


def _take_name(op: Op, what: str) -> str:
    detail = (
        f"The cloud no longer tells what the server's {what} was called, so berm takes this for its name, and changes "
        f'nothing. To move the server to another {what} now, give "{what}_id".'
    )
    op.warnings.append(warning(f"The server's {what} has been retired", detail, path=(f"{what}_name",)))
    return str(op.config[f"{what}_name"])


async def _restate_nics(op: Op, blocks: list[Data]) -> None:
    nics, imported = [dict(nic) for nic in op["network"] or ()], op.notes.get(UNCOMPARED)
    named = {block["port"] for block in blocks if block["port"]}
    if imported or named - {nic["port"] for nic in nics}:
        for nic, port in with_ports(nics, await op.api[PORTS].having("device_id", op["id"])):
            if port["id"] in named and (imported or not nic["port"]):
                op.notes[ADOPTED_PORTS] = sorted({*op.notes.get(ADOPTED_PORTS, ()), port["id"]})
            if port["id"] in named or imported:
                nic["port"] = port["id"] if port["id"] in named else ""
    pairing = await paired(op.api, nics, blocks)
    for index, before in pairing.origins.items():
        nics[before]["name"] = blocks[index]["name"] or nics[before]["name"]
        if imported:
            nics[before]["access_network"] = bool(blocks[index]["access_network"])
    if imported and not pairing.arriving and not pairing.ambiguous:
        if others := ", ".join(nics[index]["mac"] for index in pairing.leaving):
            detail = f"berm leaves these NICs attached, and does not manage them with the server: {others}."
            op.warnings.append(warning("The server has NICs that no network block names", detail, path=("network",)))
        nics = [nics[pairing.origins[index]] for index in range(len(blocks))]
    op.values["network"] = nics
    if imported:
        for version in ("v4", "v6"):
            op[f"access_ip_{version}"] = access_address(nics, version) or op[f"access_ip_{version}"]


def _stored(device: Data) -> Data:
    return {name: device[name] or wire.zero(field) for name, field in BLOCK_DEVICE.items()}


async def _restate_disks(op: Op, server: Data, blocks: list[Data]) -> None:
    """A block may come to name the very volume that Nova made for it."""
    devices = list(op["block_device"] or ())
    pairing = pair_disks(devices, blocks)
    named = {
        blocks[index]["uuid"]: blocks[index] for index in pairing.arriving if blocks[index]["source_type"] == "volume"
    }
    if not named or not (pairing.leaving or pairing.ambiguous):
        return
    ids = locate(server, devices, await attached_volumes(op.api, server), op.notes)
    for index, id in enumerate(ids):
        if id in named:
            sized = {name: named[id][name] and devices[index][name] for name in ("volume_size", "volume_type")}
            devices[index] = _stored(devices[index] | sized | {"source_type": "volume", "uuid": id})
            op.values["block_device"], op.notes[VOLUME_IDS] = devices, ids


async def _restate_imported_disks(op: Op, server: Data, blocks: list[Data]) -> None:
    """Each block that describes a disk of the server goes into state, with the size and settings that it really has."""
    volumes = await attached_volumes(op.api, server)
    by_id = {volume["id"]: volume for volume in volumes}
    devices, ids = [], []
    for block, id in zip(blocks, locate(server, blocks, volumes, {}), strict=True):
        volume = by_id.get(id)
        if volume and is_made_from(volume, block) and is_root(block) == (volume is root_volume(server, volumes)):
            devices.append(_stored(block | await _actual(op, block, volume)))
        elif not is_volume(block) and (not is_local_image(block) or block["uuid"] == op["image_id"]):
            devices.append(_stored(block))  # no API shows local disks
        else:
            continue
        ids.append(id)
    if not any(map(is_root, devices)):
        imported = op["block_device"] or []
        devices, ids = [*imported, *devices], [*(None for _ in imported), *ids]
    op.values["block_device"], op.notes[VOLUME_IDS] = devices, ids


async def _actual(op: Op, block: Data, volume: Data) -> Data:
    actual = {"delete_on_termination": volume.get("delete_on_termination", block["delete_on_termination"])}
    if block["volume_size"] and block["source_type"] != "volume":
        actual["volume_size"] = size_of(volume)
    if block["volume_type"] and await type_name(op, block["volume_type"]) != volume.get("volume_type"):
        actual["volume_type"] = volume.get("volume_type")
    return actual
