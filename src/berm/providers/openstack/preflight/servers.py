"""The rules for servers. What one loses is said beside the server."""

import asyncio
from functools import partial

from berm.diagnostics import failure
from berm.provider.comparison import is_known
from berm.provider.fields import Data
from berm.provider.listings import as_lines
from berm.provider.quotas import Amounts, Quota, Usage
from berm.provider.review import Tie
from berm.provider.rules import check, holds, names
from berm.provider.survey import Rule, values_at
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.compute.server_disks import boots_from_volume, is_local_image
from berm.providers.openstack.kinds import NETWORKS
from berm.providers.openstack.preflight.addresses import Claim, fixed_addresses
from berm.providers.openstack.preflight.catalogs import (
    FLAVOR,
    IMAGE,
    NETWORK,
    PORT,
    SECURITY_GROUP,
    VOLUME,
    VOLUME_TYPE,
    Catalog,
    Planned,
    amount,
)
from berm.providers.openstack.preflight.key_pairs import KEY_PAIR
from berm.providers.openstack.preflight.limits import GIGABYTE_QUOTA, PORT_QUOTA, VOLUME_QUOTA, ComputeQuota
from berm.providers.openstack.preflight.networks import ANY_ROUTING, NETWORK_GONE, networks_named
from berm.providers.openstack.preflight.storage import disk_needed, require_data, require_room
from berm.providers.openstack.preflight.zones import zone_in
from berm.values import Path

_SERVERS = ComputeQuota("servers", "instances")
_CORES = ComputeQuota("cores", "cores")
_MEMORY = ComputeQuota("RAM (MB)", "ram")
_ADDRESSES = ("network.fixed_ip_v4", "network.fixed_ip_v6")
_SOURCES = ("flavor_id", "flavor_name", "image_id", "image_name", "block_device")


def _blocks(values: Data, name: str) -> list[Data]:
    """Those whose number is known."""
    return [each for each in values[name] if isinstance(each, dict)] if isinstance(values[name], list) else []


def _uses_image(item: Planned) -> bool:
    """False where that is not known."""
    deciding = ("source_type", "destination_type", "boot_index")
    known = all(is_known(value) for name in deciding for _, value in values_at(item.wanted, f"block_device.{name}"))
    return known and not boots_from_volume(item.wanted["block_device"])


def _source(catalog: Catalog) -> tuple[Rule, Rule]:
    """A name counts only where no ID is given."""
    id, name = f"{catalog.noun}_id", f"{catalog.noun}_name"

    async def by_id(item: Planned, value: str, path: Path) -> None:
        if catalog is FLAVOR or _uses_image(item):
            await catalog.by_id(item, value, path)

    async def by_name(item: Planned, value: str, path: Path) -> None:
        if not item.wanted[id] and (catalog is FLAVOR or _uses_image(item)):
            await catalog.by_name(item, value, path)

    return names(id, by_id), catalog.after_its_maker(name, by_name)


async def _has_its_sources(item: Planned) -> None:
    if not item.creates:
        return
    needs_image = _uses_image(item) and not any(map(is_local_image, _blocks(item.wanted, "block_device")))
    for what in ("flavor", "image") if needs_image else ("flavor",):
        arguments = f"{what}_id", f"{what}_name"
        if not any(map(item.wanted.get, arguments)):
            variables = (await item.api()).variables
            if not any(variables.get(f"OS_{name.upper()}") for name in arguments):
                other = ", or boot from a block_device" * (what == "image")
                item.fail(f"No {what} is given", f'Set "{what}_id" or "{what}_name"{other}.')


async def _network_by_name(item: Planned, name: str, path: Path) -> None:
    nic = item.wanted["network"][path[1]]
    if not nic["uuid"] and not nic["port"]:
        await NETWORK.by_name(item, name, path)


async def _network_by_id(item: Planned, id: str, path: Path) -> None:
    if not item.wanted["network"][path[1]]["port"]:
        await NETWORK.by_id(item, id, path)


async def _security_group(item: Planned, name: str, path: Path) -> None:
    if name != "default":  # Neutron makes it when it is first needed
        await SECURITY_GROUP.by_name_or_id(item, name, path)


async def _disk_source(item: Planned, id: str, path: Path) -> None:
    device = item.wanted["block_device"][path[1]]
    if catalog := {"image": IMAGE, "volume": VOLUME}.get(device["source_type"]):
        await catalog.by_id(item, id, path)
    if catalog is IMAGE and device["destination_type"] == "volume":
        await require_data(item, id, path, 'source_type = "snapshot" and uuid')


async def _fits_its_image(item: Planned) -> None:
    values, image = item.wanted, None
    for index, device in enumerate(_blocks(values, "block_device") if item.creates else ()):
        if (device["source_type"], device["destination_type"]) == ("image", "volume"):
            await require_room(item, device["uuid"], device["volume_size"], ("block_device", index, "volume_size"))
            if not device["boot_index"]:
                image = await IMAGE.if_any(item, device["uuid"])
    if local := _uses_image(item) and item.changes("image_id", "image_name"):
        image = await IMAGE.if_any(item, values["image_id"], values["image_name"])
    flavor = image and await FLAVOR.if_any(item, values["flavor_id"], values["flavor_name"])
    if not image or not flavor:
        return
    needs = [("MB of RAM", amount(image, "min_ram"), amount(flavor, "ram"))]
    if local:
        needs.append(("GB of disk", disk_needed(image, "size"), amount(flavor, "disk")))
    for unit, needed, offered in needs:
        if 0 < offered < needed:
            detail = f'The image "{image.get("name")}" needs {needed} {unit}, and "{flavor.get("name")}" has {offered}.'
            path = ("flavor_id" if values["flavor_id"] else "flavor_name",)
            item.fail("The flavor is too small for the image", detail, path, quotes=_SOURCES)


def _leaves_network_to_nova(item: Planned) -> bool:
    mode = item.wanted.get("network_mode") or "auto"
    return item.creates and not item.wanted["network"] and isinstance(mode, str) and mode.lower() == "auto"


async def _networks_on_offer(cloud: Cloud) -> list[Data]:
    own = cloud[NETWORKS].sample(("tenant_id", cloud.identity.project), ("shared", False))
    return [each for part in await asyncio.gather(own, cloud[NETWORKS].sample(("shared", True))) for each in part]


async def _has_one_network(item: Planned) -> None:
    if not _leaves_network_to_nova(item) or item.subject.behind_foreign_change:
        return
    cloud = await item.api()

    async def candidates() -> list[str]:
        lines = [
            f"{each.get('name') or '(no name)'} ({each['id']})"
            for each in await _networks_on_offer(cloud)
            if not any(managed.deletes for managed in NETWORK.managed(item, "id", each["id"]))
        ]
        for each in item.survey.by_type.get(NETWORK.made_by[0], ()):
            here = each.wanted.get("region") == item.wanted["region"] and not each.wanted.get("tenant_id")
            if each.own and each.creates and here:
                lines.append(f"{each.subject.address}, which this plan creates")
        return lines

    if len(found := await item.survey.once((cloud[NETWORKS], "on offer"), candidates)) > 1:
        lines = as_lines(found)
        advice = 'Add a network block with its "name" or "uuid".'
        detail = "\n".join(["The server names no network, and Nova will not choose among these:", *lines, "", advice])
        raise failure("More than one network is possible", detail)


def _ties(item: Planned) -> None:
    networks = item.keys("network.uuid")
    for nic in _blocks(item.wanted, "network") if item.writes else ():
        if nic["name"] and not nic["uuid"] and not nic["port"]:
            networks |= networks_named(item, item.survey.key(nic["name"])) or {None}
    if _leaves_network_to_nova(item):
        networks.add(None)
        item.subject.needs.append(NETWORK_GONE)
    item.subject.needs += [Tie("subnet", network) for network in networks]
    if item.writes and not item.creates and item.after["network"] != item.before["network"]:
        # A floating IP that leads to a leaving NIC holds the router's interface.
        item.subject.needs += [Tie("routing", network) for _, network in values_at(item.before, "network.uuid")]
    if item.keys("floating_ip") or item.keys("network.floating_ip"):
        item.subject.needs.append(ANY_ROUTING)


def _holds_ports(item: Planned) -> None:
    """Updates go together, so that servers can trade ports: each lets go first, and then waits for its new one."""
    if item.deletes:
        holds("port", "network.port")(item)
    else:
        item.subject.needs += [Tie("port", id, handover=True) for _, id in item.given("network.port")]


def _claims(item: Planned) -> list[Claim]:
    return [
        Claim(path, address, nic["uuid"], nic["name"])
        for pattern in _ADDRESSES
        for path, address in item.given(pattern)
        if not (nic := item.wanted["network"][path[1]])["port"]
    ]


async def _usage(item: Planned, values: Data) -> Amounts:
    amounts: dict[Quota, int | None] = {_SERVERS: 1}
    if item.deletes or item.changes("flavor_id", "flavor_name"):
        flavor = await FLAVOR.if_any(item, values["flavor_id"], values["flavor_name"])
        amounts |= {quota: amount(flavor or {}, key) or None for quota, key in ((_CORES, "vcpus"), (_MEMORY, "ram"))}
    old = values is item.before
    # An imported server names the ports that Nova made for it.
    amounts[PORT_QUOTA] = sum(
        not nic["port"] or (old and not PORT.managed(item, "id", nic["port"])) for nic in _blocks(values, "network")
    )
    going = old and (item.creates or not item.writes)
    sizes = [
        device["volume_size"]
        for device in _blocks(values, "block_device")
        if device["destination_type"] == "volume"
        and (device["delete_on_termination"] if going else device["source_type"] in ("blank", "image", "snapshot"))
    ]
    known = [size for size in sizes if size and isinstance(size, int)]
    return amounts | {VOLUME_QUOTA: len(sizes), GIGABYTE_QUOTA: None if old and known != sizes else sum(known)}


_zone_in = partial(zone_in, service_type="compute")

SERVER_RULES = (
    *_source(FLAVOR),
    *_source(IMAGE),
    check(_has_its_sources),
    KEY_PAIR.name_in("key_pair"),
    SECURITY_GROUP.after_its_maker("security_groups", _security_group),
    NETWORK.after_its_maker("network.name", _network_by_name),
    names("network.uuid", _network_by_id),
    PORT.id_in("network.port"),
    names("block_device.uuid", _disk_source),
    VOLUME_TYPE.name_or_id_in("block_device.volume_type"),
    _zone_in("availability_zone"),
    _zone_in("availability_zone_hints"),
    check(_fits_its_image),
    check(_has_one_network),
    fixed_addresses(_claims),
    holds("address", *_ADDRESSES),
    _holds_ports,
    _ties,
    Usage(_usage),
)
