"""Subnets: ranges, gateways and allocation pools."""

from ipaddress import ip_address, ip_network
from itertools import pairwise
from typing import Any

from ..api import Context
from ..errors import ApiError
from ..store import Json
from ..tables import NETWORKS, PORTS, SUBNET_POOLS, SUBNETS
from . import addresses
from . import fields as f
from .fields import Field, Invalid, Network, invalid_input
from .kind import Kind, fetch, touch
from .ports import INTERFACE
from .subnet_pools import carve

IPV6_MODES = ("ipv6_ra_mode", "ipv6_address_mode")
MAX_NAMESERVERS = 5


def _cidr(value: Any) -> str:
    try:
        return f.cidr(value)
    except Invalid:
        raise invalid_input(f"{value} is not in a CIDR format") from None


def _nameserver(value: Any) -> str:
    try:
        return f.ip_address(value)
    except Invalid as reason:
        raise Invalid(f"'{value}' is not a valid nameserver. {reason}") from None


def _service_type(value: Any) -> str:
    if not f.text(value).startswith(("network:", "compute:")):
        message = f"Subnet service type {value} does not correspond to a valid device owner."
        raise ApiError(400, message, "InvalidSubnetServiceType")
    return str(value)


FIELDS = {
    "name": f.NAME,
    "network_id": f.PARENT,
    "ip_version": Field(f.ip_version, f.REQUIRED, update=False),
    "cidr": Field(f.optional(_cidr), None, update=False),
    "subnetpool_id": Field(f.optional(f.uuid), None, update=False),
    "prefixlen": Field(f.natural, update=False),
    "gateway_ip": Field(f.optional(f.ip_address)),
    "allocation_pools": Field(f.list_of(f.shaped("start", "end", start=f.ip_address, end=f.ip_address), "")),
    "enable_dhcp": f.ENABLED,
    "dns_nameservers": Field(f.list_of(_nameserver, "Duplicate nameserver '{}'"), []),
    "host_routes": Field(f.ROUTES, []),
    "service_types": Field(f.list_of(_service_type), []),
    "dns_publish_fixed_ip": Field(f.boolean, False),
    "shared": Field(f.boolean, create=False, update=False),  # only a filter
    "router:external": Field(f.boolean, create=False, update=False),
    **dict.fromkeys(IPV6_MODES, Field(f.one_of("slaac", "dhcpv6-stateful", "dhcpv6-stateless"), None, update=False)),
}


def inherited(network: Json) -> Json:
    return {"_shared": network["shared"], "router:external": network["router:external"]}


def _usable(network: Network) -> tuple[int, int]:
    first, last = int(network.network_address), int(network.broadcast_address)
    if last - first < 2:
        return first, last
    return first + 1, last - 1 if network.version == 4 else last


def _default_pools(network: Network, gateway: str | None) -> list[Json]:
    first, last = _usable(network)
    hole = int(ip_address(gateway)) if gateway else -1
    spans = [(first, hole - 1), (hole + 1, last)] if first <= hole <= last else [(first, last)]
    address = type(network.network_address)
    return [{"start": str(address(start)), "end": str(address(end))} for start, end in spans if start <= end]


def _check_version(subnet: Json, name: str, value: str) -> None:
    if ip_network(value).version != subnet["ip_version"]:
        raise invalid_input(f"{name} '{value}' does not match the ip_version '{subnet['ip_version']}'")


def _check_pools(subnet: Json, network: Network) -> None:
    def label(pool: Json) -> str:
        return f"{pool['start']}-{pool['end']}"

    first, last = _usable(network)
    for pool in subnet["allocation_pools"]:
        start, end = addresses.span(pool)
        if start > end or any(ip_address(address).version != network.version for address in pool.values()):
            raise ApiError(400, f"The allocation pool {pool} is not valid.", "InvalidAllocationPool")
        if start < first or end > last:
            message = f"The allocation pool {label(pool)} spans beyond the subnet cidr {network}."
            raise ApiError(400, message, "OutOfBoundsAllocationPool")
    for one, other in pairwise(sorted(subnet["allocation_pools"], key=addresses.span)):
        if addresses.span(one)[1] >= addresses.span(other)[0]:
            message = f"Found overlapping allocation pools: {label(one)} {label(other)} for subnet {network}."
            raise ApiError(409, message, "OverlappingAllocationPools")
    if subnet["gateway_ip"] and (pool := addresses.pool_of(subnet, subnet["gateway_ip"])):
        message = f"Gateway ip {subnet['gateway_ip']} conflicts with allocation pool {label(pool)}."
        raise ApiError(409, message, "GatewayConflictWithAllocationPools")


def _check_ipv6_modes(subnet: Json, network: Network) -> None:
    advertised, addressed = (subnet[name] for name in IPV6_MODES)
    for name in IPV6_MODES:
        if subnet[name] and network.version == 4:
            raise invalid_input(f"{name} is not valid when ip_version is 4")
    if (advertised or addressed) and not subnet["enable_dhcp"]:
        raise invalid_input("ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False")
    if advertised and addressed and advertised != addressed:
        raise invalid_input(
            f"ipv6_ra_mode set to '{advertised}' with ipv6_address_mode set to '{addressed}' is not valid. "
            "If both attributes are set, they must be the same value"
        )
    if addresses.is_automatic(subnet) and network.prefixlen != 64:
        raise invalid_input(
            f"Invalid CIDR {network} for IPv6 address mode. OpenStack uses the EUI-64 address format, which requires "
            "the prefix to be /64"
        )


def _check(subnet: Json) -> None:
    network, gateway = ip_network(subnet["cidr"]), subnet["gateway_ip"]
    if subnet["enable_dhcp"] and network.num_addresses < 4:
        raise invalid_input("Subnet has a prefix length that is incompatible with DHCP service enabled")
    if gateway:
        _check_version(subnet, "gateway_ip", gateway)
        if ip_address(gateway) in network and not addresses.contains(subnet, gateway):
            raise invalid_input("Gateway is not valid on subnet")
    if len(subnet["dns_nameservers"]) > MAX_NAMESERVERS:
        raise ApiError(
            400,
            f"Unable to complete operation for {subnet['id']}. The number of DNS nameservers exceeds the limit "
            f"{MAX_NAMESERVERS}.",
            "DNSNameServersExhausted",
        )
    for nameserver in subnet["dns_nameservers"]:
        _check_version(subnet, "dns_nameserver", nameserver)
    for route in subnet["host_routes"]:
        for name, value in route.items():
            _check_version(subnet, name, value)
    _check_ipv6_modes(subnet, network)
    _check_pools(subnet, network)


def _range(context: Context, subnet: Json) -> Network:
    length = subnet.pop("prefixlen", None)
    if subnet["cidr"] and length:
        raise f.bad_request("subnets", "cidr and prefixlen must not be supplied together")
    if subnet["cidr"]:
        _check_version(subnet, "cidr", subnet["cidr"])
    if subnet["subnetpool_id"]:
        return carve(context, fetch(context, SUBNET_POOLS, subnet["subnetpool_id"]), subnet, length)
    if not subnet["cidr"]:
        raise f.bad_request("subnets", "a subnetpool must be specified in the absence of a cidr")
    return ip_network(subnet["cidr"])


class Subnets(Kind):
    table = SUBNETS
    not_filters = (
        "prefixlen",
        "allocation_pools",
        "dns_nameservers",
        "host_routes",
        "service_types",
        "dns_publish_fixed_ip",
    )
    indexed_filters = ("network_id",)

    def complete(self, context: Context, document: Json, given: Json) -> None:
        parent = fetch(context, NETWORKS, document["network_id"])
        if not context.caller.owns(parent):
            raise f.forbidden("create_subnet")
        network = _range(context, document)
        document |= {"cidr": str(network), "_age": context.store.next_number("subnet"), **inherited(parent)}
        document.setdefault("gateway_ip", str(network[1 if network.version == 4 and network.num_addresses > 1 else 0]))
        if not document.get("allocation_pools"):
            document["allocation_pools"] = _default_pools(network, document["gateway_ip"])
        _check(document)
        for other in context.store.find(SUBNETS, "network_id", parent["id"]):
            if other["ip_version"] != network.version:
                continue
            if other["subnetpool_id"] != document["subnetpool_id"]:
                message = "Subnets hosted on the same network must be allocated from the same subnet pool."
                raise ApiError(400, message, "NetworkSubnetPoolAffinityError")
            if network.overlaps(ip_network(other["cidr"])):
                raise invalid_input(
                    f"Requested subnet with cidr: {network} for network: {parent['id']} overlaps with another subnet"
                )
        touch(context, NETWORKS, parent)
        if addresses.is_automatic(document):
            for port in context.store.find(PORTS, "network_id", parent["id"]):
                if not port["device_owner"].startswith("network:"):
                    port["fixed_ips"].append(addresses.automatic(document, port))
                    touch(context, PORTS, port)

    def change(self, context: Context, document: Json, changes: Json) -> None:
        gateway = document["gateway_ip"]
        if gateway and changes.get("gateway_ip", gateway) != gateway:
            port = addresses.holder(context, document["network_id"], gateway)
            if port and port["device_owner"] == INTERFACE:
                message = f"Current gateway ip {gateway} already in use by port {port['id']}. Unable to update."
                raise ApiError(409, message, "GatewayIpInUse")
        if "allocation_pools" in changes:
            addresses.forget(context, document)
        document.update(changes)
        _check(document)

    def release(self, context: Context, document: Json) -> None:
        id = document["id"]
        for port in context.store.walk(PORTS, "subnet_id", [id]):
            if port["device_owner"] == INTERFACE or not addresses.is_automatic(document):
                reason = "One or more ports have an IP allocation from this subnet."
                raise ApiError(409, f"Unable to complete operation on subnet {id}: {reason}", "SubnetInUse")
        for port in context.store.find(PORTS, "subnet_id", id):
            touch(context, PORTS, port | {"fixed_ips": [ip for ip in port["fixed_ips"] if ip["subnet_id"] != id]})
        addresses.forget(context, document)
        touch(context, NETWORKS, context.store.load(NETWORKS, document["network_id"]))


SUBNET = Subnets(FIELDS)
