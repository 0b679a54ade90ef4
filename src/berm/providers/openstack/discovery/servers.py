"""Servers, their disks, key pairs and groups."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from berm.diagnostics import warning
from berm.provider.fields import Data
from berm.providers.openstack.compute.server_actions import POWER_STATES
from berm.providers.openstack.compute.server_disks import attached_volumes, image_of, is_root, is_volume, root_volume
from berm.providers.openstack.compute.server_sources import IMAGE_GONE, NO_IMAGE
from berm.providers.openstack.discovery.arguments import without_secrets
from berm.providers.openstack.discovery.ports import is_separate
from berm.providers.openstack.discovery.project import Project, Ref, named
from berm.providers.openstack.discovery.security import is_default
from berm.providers.openstack.kinds import KEY_PAIRS, PORTS, SECURITY_GROUPS, SERVER_GROUPS, SERVERS, VOLUMES

_OCTAVIAS = re.compile(r"(amphora|octavia-lb)-[0-9a-f-]{36}")
_CINDERS_KEYS = ("attached_mode", "readonly")


async def find_servers(project: Project) -> None:
    kinds = (SERVERS, VOLUMES, KEY_PAIRS, SERVER_GROUPS, PORTS, SECURITY_GROUPS)
    servers, volumes, keys, server_groups, ports, groups = await asyncio.gather(*map(project.own, kinds))
    for name, key in keys.items():
        project.add("compute_keypair_v2", key, id=name)
    placed: dict[str, str] = {}
    for id, group in server_groups.items():
        if not _OCTAVIAS.fullmatch(group.get("name") or ""):
            project.add("compute_servergroup_v2", group)
            placed |= dict.fromkeys(group.get("members") or (), id)
    nics = defaultdict(list)
    for port in ports.values():
        nics[port.get("device_id")].append(port)
    spellings = _spellings(groups)
    made: set[str] = set()
    holders: dict[str, Data] = {}
    all_disks = await asyncio.gather(*(attached_volumes(project.cloud, each) for each in servers.values()))
    for (id, server), disks in zip(servers.items(), all_disks, strict=True):
        if _OCTAVIAS.fullmatch(server.get("name") or ""):
            made.update(disk["id"] for disk in disks)
            continue
        if server.get("status") in ("BUILD", "UNKNOWN") and project.stored("compute_instance_v2", id) is None:
            detail = f"{named(server) or id} is in status {server['status']}, in which the cloud shows only part of it."
            project.warnings.append(warning("A server was left out", detail))
            made.update(disk["id"] for disk in disks)
            continue
        its_own = _add_disks(project, server, disks)
        made |= its_own
        holders |= {disk["id"]: server for disk in disks}
        steps = (
            _shape_source,
            partial(_shape_nics, project, server, nics[id], spellings),
            partial(_shape_root, root_volume(server, disks), its_own),
            partial(_shape_rest, project, server, placed.get(id)),
        )
        # A plan would wake such a server.
        ignored = ("power_state",) if server.get("status") in ("SUSPENDED", "SHELVED", "RESCUE") else ()
        project.add("compute_instance_v2", server, shape=partial(_in_turn, steps), ignored=ignored)
    for id, volume in volumes.items():
        if id not in made:
            project.add(
                "blockstorage_volume_v3",
                volume,
                _given_name(volume, holders.get(id)) or named(holders.get(id), "volume"),
                within=[holders.get(id)],
                covered_by=_as_volume(id),
                shape=partial(_shape_volume, project, volume),
            )


def _in_turn(steps: Iterable[Callable[[Data], None]], values: Data) -> None:
    for step in steps:
        step(values)


def _given_name(volume: Data, server: Data | None) -> str:
    """Nova names a blank volume after its server's ID."""
    name = volume.get("name") or ""
    return "" if server and name.startswith(server["id"]) else name


def _as_volume(id: str) -> list[tuple[str, str]]:
    return [(f"blockstorage_volume_v{version}", id) for version in (3, 2, 1)]


def _spellings(groups: dict[str, Data]) -> dict[str, Ref | str]:
    """By ID, how a server names each group."""
    names = Counter(group["name"] for group in groups.values())
    return {
        id: "default"
        if is_default(group)
        else Ref(group["name"], id, "name")
        if names[group["name"]] == 1 and group["name"]
        else Ref(id, id)
        for id, group in groups.items()
    }


def _add_disks(project: Project, server: Data, disks: list[Data]) -> set[str]:
    """Adds the attachments. Gives the volumes that the server's own block stands for."""
    root, made = root_volume(server, disks), set()
    stored = (project.stored("compute_instance_v2", server["id"]) or {}).get("block_device") or ()
    given = {device["uuid"] for device in stored}
    makes_more = any(is_volume(each) and not is_root(each) and each["source_type"] != "volume" for each in stored)
    for disk in disks:
        id, name = disk["id"], _given_name(disk, server)
        apart = id in given or any(project.stored(*key) is not None for key in _as_volume(id))
        if disk is root:
            if not apart and (stored or (image_of(disk) and not disk.get("name"))):
                made.add(id)
        elif makes_more and not apart and not name:
            made.add(id)
        elif id not in given:
            arguments = {"instance_id": server["id"], "volume_id": id}
            if disk.get("multiattach"):
                arguments["multiattach"] = True
            label = named(server, name or "volume")
            project.add(
                "compute_volume_attach_v2",
                {},
                label,
                within=[server],
                id=f"{server['id']}/{id}",
                arguments=arguments,
            )
    return made


def _shape_source(values: Data) -> None:
    """Names, unless the cloud no longer tells them."""
    if values["image_id"] == NO_IMAGE:
        values["image_id"] = values["image_name"] = None
    for what in ("image", "flavor"):
        values[f"{what}_name" if values[f"{what}_name"] in ("", None, IMAGE_GONE) else f"{what}_id"] = None


def _shape_nics(project: Project, server: Data, ports: list[Data], groups: dict[str, Ref | str], values: Data) -> None:
    by_mac = {port.get("mac_address"): port for port in ports}
    on_network = Counter(nic["uuid"] for nic in values["network"] or ())
    blocks = []
    group_ids: set[str] = set()
    for nic in values["network"] or ():
        port = by_mac.get(nic["mac"], {})
        if nic["port"] or (port and is_separate(project, port, server)):
            blocks.append({"port": nic["port"] or port["id"]})
            continue
        group_ids.update(port.get("security_groups") or ())
        address = "fixed_ip_v4" if nic["fixed_ip_v4"] else "fixed_ip_v6"
        # Only its address tells a NIC from another on the same network.
        blocks.append({"uuid": nic["uuid"], address: nic[address] if on_network[nic["uuid"]] > 1 else None})
    spelt = sorted(
        (groups.get(id, id) for id in group_ids), key=lambda each: each.value if isinstance(each, Ref) else each
    )
    values["network"], values["security_groups"] = blocks, None if spelt == ["default"] else spelt
    if not blocks and server.get("status") not in ("BUILD", "ERROR"):
        values["network_mode"] = "none"


def _shape_root(root: Data | None, made: set[str], values: Data) -> None:
    for device in values["block_device"] or ():
        if root and root["id"] not in made:
            device.update(source_type="volume", uuid=root["id"], volume_size=None)


def _shape_rest(project: Project, server: Data, group: str | None, values: Data) -> None:
    values["metadata"] = without_secrets(project, server, values["metadata"] or {})
    values["key_pair"] = values["key_pair"] and Ref(values["key_pair"], values["key_pair"], "name")
    values["scheduler_hints"] = [{"group": group}]
    if values["power_state"] not in POWER_STATES:
        values["power_state"] = None


def _shape_volume(project: Project, volume: Data, values: Data) -> None:
    """Metadata is managed as a whole, or not at all."""
    metadata = {key: text for key, text in (values["metadata"] or {}).items() if key not in _CINDERS_KEYS}
    values["metadata"] = metadata if without_secrets(project, volume, metadata) == metadata else None
