"""A server's network blocks."""

import asyncio
from collections.abc import Callable
from typing import Any

from berm.diagnostics import failure
from berm.provider.comparison import equal
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, OPTIONAL, Data, Fields, boolean, string
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import NETWORKS, PORTS
from berm.providers.openstack.network.base import network_id
from berm.providers.openstack.rest import address_form

FLOATING_IP = string(OPTIONAL | LOCAL, retired="Use openstack_networking_floatingip_associate_v2 instead.")
NETWORK: Fields = {
    "uuid": string(DEFAULTED),
    "name": string(DEFAULTED),
    "port": string(DEFAULTED),
    "fixed_ip_v4": string(DEFAULTED),
    "fixed_ip_v6": string(DEFAULTED, canonical=address_form),
    "floating_ip": FLOATING_IP,
    "mac": string(COMPUTED),
    "access_network": boolean(default=False),
}
MAC = "OS-EXT-IPS-MAC:mac_addr"
ADDRESSES = {"fixed_ip_v4": False, "fixed_ip_v6": True}  # whether each holds colons
ONE_ADDRESS = "Nova takes one fixed address for each network. For two, make a port that has both."


async def requested_nics(op: Op) -> list[Data]:
    return await asyncio.gather(*(request_for(op, nic, index) for index, nic in enumerate(op["network"] or ())))


async def request_for(op: Op, nic: Data, index: int) -> Data:
    if nic["port"]:
        return {"port": nic["port"]}
    if not nic["uuid"] and not nic["name"]:
        raise failure("Invalid network block", 'It needs "uuid", "name" or "port".', path=("network", index))
    nic["uuid"] = nic["uuid"] or await network_id(op.api, nic["name"], ("network", index, "name"))
    if nic["fixed_ip_v4"] and nic["fixed_ip_v6"]:
        raise failure("Invalid network block", ONE_ADDRESS, path=("network", index, "fixed_ip_v6"))
    address = nic["fixed_ip_v4"] or nic["fixed_ip_v6"]
    return {"uuid": nic["uuid"]} | ({"fixed_ip": address} if address else {})


def fixed_addresses(server: Data) -> list[Data]:
    networks = (server.get("addresses") or {}).values()
    return [each for entries in networks for each in entries if each.get("OS-EXT-IPS:type") != "floating"]


async def observe_nics(op: Op, server: Data) -> None:
    shown = server.get("addresses")
    # A server that is being built or is broken may lack NICs that it will have.
    if isinstance(shown, dict) and server.get("status") not in ("BUILD", "ERROR", "UNKNOWN"):
        addresses = fixed_addresses(server)
        if not (op["network"] and all(_confirmed(nic, addresses) for nic in op["network"])):
            op["network"] = await _from_ports(op, [each.get(MAC, "") for each in addresses])
    for version in ("v4", "v6"):
        op[f"access_ip_{version}"] = access_address(op["network"] or [], version) or server.get(f"accessIP{version}")


def access_address(nics: list[Data], version: str) -> Any:
    reachable = [nic for nic in nics if nic[f"fixed_ip_{version}"]]
    chosen = [nic for nic in reachable if nic["access_network"]][-1:] or reachable
    return chosen[0][f"fixed_ip_{version}"] if chosen else None


def _confirmed(nic: Data, addresses: list[Data]) -> bool:
    """Whether Nova shows just what state holds, which saves asking Neutron."""
    present = [str(each.get("addr")) for each in addresses if nic["mac"] and each.get(MAC) == nic["mac"]]
    return bool(present and nic["uuid"]) and all(
        _address(nic, name, present) == (nic[name] or "") for name in ADDRESSES
    )


def _address(nic: Data, name: str, present: list[str]) -> str:
    family = [address for address in present if (":" in address) == ADDRESSES[name]]
    if any(equal(NETWORK[name], nic.get(name), address) for address in family):
        return str(nic[name])
    return family[-1] if family else ""


async def _from_ports(op: Op, mac_order: list[str]) -> list[Data]:
    """Nova names only a NIC's network, and names need not be unique. Neutron knows which NIC is which."""
    ports = await op.api[PORTS].having("device_id", op["id"])
    position = {mac: index for index, mac in reversed(list(enumerate(mac_order)))}
    ports = sorted(ports, key=lambda port: position.get(port.get("mac_address", ""), len(mac_order)))
    if op["network"]:
        pairs = with_ports(op["network"], ports)
    else:
        unset = {"access_network": False, "floating_ip": ""}
        # Nova leaves the ports that it makes unnamed. The first plan after an import learns of other separate ones.
        pairs = [(unset | {"port": port["id"] if op.importing and port.get("name") else ""}, port) for port in ports]
    return await asyncio.gather(*(describe(op, nic, port) for nic, port in pairs))


def with_ports(nics: list[Data], ports: list[Data]) -> list[tuple[Data, Data]]:
    """Each block with its port, by the surest sign first. A block without one is left out."""

    def has_address(nic: Data, port: Data) -> bool:
        given = {address_form(nic[name]) for name in ADDRESSES if nic[name]}
        return on_network(nic, port) and not given.isdisjoint(map(address_form, addresses_of(port)))

    def on_network(nic: Data, port: Data) -> bool:
        return not nic["port"] and nic["uuid"] == port.get("network_id")

    signs: list[Callable[[Data, Data], bool]] = [
        lambda nic, port: nic["port"] == port["id"],
        lambda nic, port: not nic["port"] and nic["mac"] == port.get("mac_address"),
        has_address,
        on_network,
    ]
    unclaimed, found = list(ports), {}
    for sign in signs:
        for index, nic in enumerate(nics):
            if index not in found and (port := next((each for each in unclaimed if sign(nic, each)), None)):
                unclaimed.remove(port)
                found[index] = port
    return [(nics[index], found[index]) for index in sorted(found)]


def addresses_of(port: Data) -> list[str]:
    return [each["ip_address"] for each in port.get("fixed_ips") or ()]


async def describe(op: Op, nic: Data, port: Data) -> Data:
    name = nic.get("name") or (await op.api[NETWORKS].get(port["network_id"]) or {}).get("name", "")
    addresses = {key: _address(nic, key, addresses_of(port)) for key in ADDRESSES}
    return nic | addresses | {"uuid": port["network_id"], "name": name, "mac": port.get("mac_address", "")}
