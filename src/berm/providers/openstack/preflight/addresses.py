"""Fixed addresses must lie in a subnet of their network, and be free."""

import asyncio
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from msgspec import Struct

from berm.diagnostics import failure
from berm.provider.batching import Batcher
from berm.provider.fields import Data
from berm.provider.rules import check, examining
from berm.provider.survey import Rule, UntoldError, values_at
from berm.providers.openstack.blockers import describe_port
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.kinds import NETWORKS, PORTS, SUBNETS
from berm.providers.openstack.preflight.catalogs import NETWORK, PORT, SERVER, SUBNET, Planned
from berm.providers.openstack.preflight.limits import deletes_composites
from berm.providers.openstack.rest import address_form
from berm.values import Path

_ADDRESSES_PER_URL = 50


class Claim(Struct):
    """An address that an object asks for. The others may be unknown."""

    path: Path
    address: str
    network: Any
    network_name: Any = None
    subnet: Any = None


def fixed_addresses(claims_of: Callable[[Planned], list[Claim]]) -> Rule:
    async def examine(item: Planned, claim: Claim) -> None:
        with examining(item, claim.path):
            try:
                address = ip_address(claim.address)
            except ValueError:
                raise failure("Invalid fixed address", f'"{claim.address}" is not an IP address.') from None
            if not item.subject.behind_foreign_change:
                network, exists = await _network(item, claim)
                first = item.survey.first_to_claim((network, item.wanted["region"], address), item)
                if first is not item:
                    raise failure("The address is taken", f"{first.subject.address} asks for {address} too.")
                await _require_inside(item, claim, address, network, exists)
                if exists:
                    await _require_free(item, str(address), network)

    async def examine_all(item: Planned) -> None:
        await asyncio.gather(*(examine(item, claim) for claim in claims_of(item)))

    return check(examine_all)


async def _network(item: Planned, claim: Claim) -> tuple[str, bool]:
    """Its key, and whether that is the ID of one that exists."""
    network = claim.network
    if not network and isinstance(claim.network_name, str):
        found = await NETWORK.if_any(item, None, claim.network_name)
        new = [each for each in NETWORK.managed(item, "name", claim.network_name) if each.creates]
        network = found["id"] if found else new[0].after["id"] if len(new) == 1 else None
    if not network or not (key := item.survey.key(network)):
        raise UntoldError
    return key, isinstance(network, str)


async def _require_inside(
    item: Planned, claim: Claim, address: IPv4Address | IPv6Address, network: str, exists: bool
) -> None:
    subnets = await item.survey.once(("subnets", network), partial(_subnets, item, network, exists))
    chosen = subnets.get(item.survey.key(claim.subnet)) if claim.subnet else None
    cidrs = [chosen] if chosen else list(subnets.values())
    if not cidrs or not all(isinstance(cidr, str) for cidr in cidrs):
        return
    if not any(address in ip_network(cidr, strict=False) for cidr in cidrs):
        place = "its subnet" if chosen else "every subnet of its network"
        secret = any("cidr" in each.subject.sensitive for each in SUBNET.managed(item, "network_id", network))
        listing = "" if secret else f": {', '.join(sorted(cidrs))}"
        raise failure("The address is outside its subnet", f"{address} lies outside {place}{listing}.")


async def _subnets(item: Planned, network: str, exists: bool) -> dict[str | None, Any]:
    """The CIDR of each subnet that the network will have, by the key of its ID."""
    if any(each.writes for each in SUBNET.managed(item, "network_id", None)):
        raise UntoldError
    cidrs: dict[str | None, Any] = {}
    if exists:
        cloud = await item.api()
        ids = (await cloud[NETWORKS].get(network) or {}).get("subnets") or ()
        shown = await asyncio.gather(*map(cloud[SUBNETS].get, ids))
        cidrs = {id: subnet and subnet.get("cidr") for id, subnet in zip(ids, shown, strict=True)}
    for subnet in SUBNET.managed(item, "network_id", network):
        if subnet.deletes and not subnet.subject.tentative:
            cidrs.pop(subnet.before["id"], None)
        if subnet.writes:
            cidrs[item.survey.key(subnet.after["id"])] = subnet.after["cidr"]
    return cidrs


async def _require_free(item: Planned, address: str, network: str) -> None:
    if deletes_composites(item) or any(each.deletes for each in SUBNET.managed(item, "network_id", network)):
        return
    cloud = await item.api()

    async def batcher() -> Batcher[str, Data]:
        return Batcher(partial(_holders, cloud, network))

    port = await (await item.survey.once(("holders", network), batcher)).get(address)
    if port is None:
        return
    owners = [
        *PORT.managed(item, "id", port["id"]),
        *SERVER.managed(item, "id", port.get("device_id") or ""),
        *item.survey.having("openstack_networking_router_interface_v2", "id", port["id"]),
        *item.survey.having("openstack_compute_interface_attach_v2", "port_id", port["id"]),
    ]
    if item in owners and item.creates and item.subject.action == "create-delete":
        detail = f"With create_before_destroy, the old object still has {address} when the new one is made."
        raise failure("The address is taken", detail)
    if any(each.deletes for each in owners):
        return  # that delete frees the address
    for owner in owners[:1]:  # a separate port has the address, not its server
        if owner is not item and owner.subject.action == "update" and _waits_for(owner, item):
            detail = f"{owner.subject.address} gives up {address} only after this change. Free it in an earlier apply."
            raise failure("The address is taken", detail)
    if all(each.subject.action == "no-op" for each in owners):
        holder = owners[0].subject.address if owners else describe_port(port)
        raise failure("The address is taken", f"{address} belongs to {holder}.")


def _waits_for(holder: Planned, item: Planned) -> bool:
    """Whether it is to get this very port, or an address that this port still has."""
    if item.subject.type not in PORT.made_by:
        return False
    if item.creates:
        return item.survey.key(item.after["id"]) in holder.keys("network.port") - {None}
    wanted = {address for _, address in values_at(holder.wanted, "fixed_ip.ip_address") if isinstance(address, str)}
    return not wanted.isdisjoint(item.before["all_fixed_ips"] or ())


async def _holders(cloud: Cloud, network: str, addresses: list[str]) -> dict[str, Data]:
    async def some(start: int) -> list[Data]:
        filters = [("fixed_ips", f"ip_address={each}") for each in addresses[start : start + _ADDRESSES_PER_URL]]
        return await cloud[PORTS].search([("network_id", network), *filters])

    parts = await asyncio.gather(*map(some, range(0, len(addresses), _ADDRESSES_PER_URL)))
    by_form = {
        address_form(each.get("ip_address")): port
        for part in parts
        for port in part
        for each in port.get("fixed_ips") or ()
    }
    return {address: by_form[address_form(address)] for address in addresses if address_form(address) in by_form}
