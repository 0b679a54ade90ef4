"""Gives ports their IP addresses, at a cost that does not depend on how many are taken."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ..api import Context
from ..errors import ApiError
from ..store import Json
from ..tables import ADDRESS_CURSORS, PORTS, RELEASED_ADDRESSES, SUBNETS
from .fields import invalid_input
from .kind import fetch


def span(pool: Json) -> tuple[int, int]:
    return int(ip_address(pool["start"])), int(ip_address(pool["end"]))


def pool_of(subnet: Json, address: str) -> Json | None:
    number = int(ip_address(address))
    return next((pool for pool in subnet["allocation_pools"] if span(pool)[0] <= number <= span(pool)[1]), None)


def contains(subnet: Json, address: str) -> bool:
    network, parsed = ip_network(subnet["cidr"]), ip_address(address)
    edges = (network.network_address, network.broadcast_address) if network.version == 4 else ()
    return parsed in network and (parsed not in edges or network.num_addresses <= 2)


def holder(context: Context, network_id: str, address: str) -> Json | None:
    return context.store.first(PORTS, "address", f"{network_id}/{address}")


def subnets_of(context: Context, network_id: str) -> list[Json]:
    return sorted(context.store.find(SUBNETS, "network_id", network_id), key=lambda subnet: subnet["_age"])


def is_automatic(subnet: Json) -> bool:
    return not {"slaac", "dhcpv6-stateless"}.isdisjoint((subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]))


def automatic(subnet: Json, port: Json) -> Json:
    """The EUI-64 address that a port makes from its MAC address."""
    mac = bytes.fromhex(port["mac_address"].replace(":", ""))
    host = int.from_bytes(bytes([mac[0] ^ 2, *mac[1:3], 0xFF, 0xFE, *mac[3:]]))
    return {"subnet_id": subnet["id"], "ip_address": str(ip_network(subnet["cidr"]).network_address + host)}


def release(context: Context, fixed_ips: list[Json]) -> None:
    for ip in fixed_ips:
        context.store.put(RELEASED_ADDRESSES, {"id": f"{ip['subnet_id']}/{ip['ip_address']}", **ip})


def forget(context: Context, subnet: Json) -> None:
    """Drop the record of where allocation has got to."""
    context.store.delete(ADDRESS_CURSORS, subnet["id"])
    for released in context.store.find(RELEASED_ADDRESSES, "subnet_id", subnet["id"]):
        context.store.delete(RELEASED_ADDRESSES, released["id"])


def _nth(subnet: Json, spans: list[tuple[int, int]], position: int) -> str:
    for start, end in spans:
        if position <= end - start:
            break
        position -= end - start + 1
    return str((IPv4Address if subnet["ip_version"] == 4 else IPv6Address)(start + position))


def _free_address(context: Context, subnet: Json, claimed: set[str]) -> str | None:
    """Goes once round the pools, then reuses what was released, so that no address is tried twice."""

    def is_free(address: str) -> bool:
        return address not in claimed and not holder(context, subnet["network_id"], address)

    spans = [span(pool) for pool in subnet["allocation_pools"]]
    size = sum(end - start + 1 for start, end in spans)
    cursor = context.store.get(ADDRESS_CURSORS, subnet["id"]) or {"id": subnet["id"], "tried": 0}
    # Neutron picks at random. Starting past the middle is repeatable, and misses the addresses that people pin.
    first = min(size, 2**16) * 5 // 9
    while cursor["tried"] < size:
        address = _nth(subnet, spans, (first + cursor["tried"]) % size)
        cursor["tried"] += 1
        if is_free(address):
            context.store.put(ADDRESS_CURSORS, cursor)
            return address
    context.store.put(ADDRESS_CURSORS, cursor)
    while released := context.store.first(RELEASED_ADDRESSES, "subnet_id", subnet["id"]):
        context.store.delete(RELEASED_ADDRESSES, released["id"])
        address = str(released["ip_address"])
        if pool_of(subnet, address) and is_free(address):
            return address
    return None


def _from_any(context: Context, port: Json, subnets: list[Json], claimed: set[str]) -> Json:
    for subnet in subnets:
        if address := _free_address(context, subnet, claimed):
            claimed.add(address)
            return {"subnet_id": subnet["id"], "ip_address": address}
    message = f"No more IP addresses available on network {port['network_id']}."
    raise ApiError(409, message, "IpAddressGenerationFailure")


def _subnet_for(context: Context, port: Json, subnets: list[Json], asked: Json) -> Json:
    address = asked.get("ip_address")
    if "subnet_id" in asked:
        subnet = fetch(context, SUBNETS, asked["subnet_id"])
        if subnet["network_id"] != port["network_id"]:
            raise invalid_input(
                f"Failed to create port on network {port['network_id']}, because fixed_ips included invalid subnet "
                f"{subnet['id']}"
            )
        if address and not contains(subnet, address):
            message = f"IP address {address} is not a valid IP for the specified subnet."
            raise ApiError(400, message, "InvalidIpForSubnet")
        return subnet
    if not address:
        raise invalid_input("IP allocation requires subnet_id or ip_address")
    for subnet in subnets:
        if contains(subnet, address):
            return subnet
    message = f"IP address {address} is not a valid IP for any of the subnets on the specified network."
    raise ApiError(400, message, "InvalidIpForNetwork")


def _claim(context: Context, port: Json, subnet: Json, address: str, claimed: set[str]) -> Json:
    is_router = port["device_owner"].startswith("network:router")
    if is_automatic(subnet) and not is_router and address != automatic(subnet, port)["ip_address"]:
        raise ApiError(
            400,
            f"IPv6 address {address} cannot be directly assigned to a port on subnet {subnet['id']} as the subnet is "
            "configured for automatic addresses",
            "AllocationOnAutoAddressSubnet",
        )
    if address in claimed or (holder(context, port["network_id"], address) or port)["id"] != port["id"]:
        message = f"IP address {address} already allocated in subnet {subnet['id']}"
        raise ApiError(409, message, "IpAddressAlreadyAllocated")
    claimed.add(address)
    return {"subnet_id": subnet["id"], "ip_address": address}


def _default(context: Context, port: Json, subnets: list[Json]) -> list[Json]:
    """One address of each IP version, and one from every automatic subnet."""
    reserved = [subnet for subnet in subnets if port["device_owner"] in subnet["service_types"]]
    usable = reserved + [subnet for subnet in subnets if not subnet["service_types"]]
    if subnets and not usable:
        raise ApiError(
            400,
            f"No valid service subnet for the given device owner, network {port['network_id']}, service type "
            f"{port['device_owner']}.",
            "NoValidServiceSubnet",
        )
    managed = [[s for s in usable if s["ip_version"] == version and not is_automatic(s)] for version in (4, 6)]
    assigned = [_from_any(context, port, candidates, set()) for candidates in managed if candidates]
    return assigned + [automatic(subnet, port) for subnet in usable if is_automatic(subnet)]


def assign(context: Context, port: Json, asked: list[Json] | None, held: list[Json]) -> list[Json]:
    """A port's new `fixed_ips`. Of those that it `held`, it keeps what it can and releases the rest."""
    subnets = subnets_of(context, port["network_id"])
    if asked is None:
        return _default(context, port, subnets)

    requests = [(_subnet_for(context, port, subnets, one), one.get("ip_address")) for one in asked]
    claimed: set[str] = set()
    assigned = [_claim(context, port, subnet, address, claimed) for subnet, address in requests if address]
    for subnet in (subnet for subnet, address in requests if not address):
        kept = next((ip for ip in held if ip["subnet_id"] == subnet["id"] and ip["ip_address"] not in claimed), None)
        if kept or is_automatic(subnet):
            assigned.append(ip := kept or automatic(subnet, port))
            claimed.add(ip["ip_address"])
        else:
            assigned.append(_from_any(context, port, [subnet], claimed))
    if asked and not held and not port["device_owner"].startswith("network:"):
        covered = {ip["subnet_id"] for ip in assigned}
        assigned += [automatic(s, port) for s in subnets if is_automatic(s) and s["id"] not in covered]
    release(context, [ip for ip in held if ip not in assigned])
    # Neutron sorts them as text, whatever order they were asked in.
    return sorted(assigned, key=lambda ip: ip["ip_address"])
