"""The rules for Neutron's objects: what comes before what, and what is lost."""

from berm.diagnostics import failure
from berm.provider.quotas import frees, uses
from berm.provider.review import Tie
from berm.provider.rules import check, examining, holds, loses, names, needs, provides
from berm.provider.survey import Rule, values_at
from berm.providers.openstack.kinds import FLOATING_IPS, NETWORKS
from berm.providers.openstack.preflight.addresses import Claim, fixed_addresses
from berm.providers.openstack.preflight.catalogs import (
    NETWORK,
    PORT,
    ROUTER,
    SECURITY_GROUP,
    SERVER,
    SUBNET,
    Catalog,
    Planned,
)
from berm.providers.openstack.preflight.in_use import subnet_is_let_go
from berm.providers.openstack.preflight.limits import FLOATING_IP_QUOTA, PORT_QUOTA, NetworkQuota
from berm.values import Path

# Without a network of its own, a server takes the only one there is, so those that are to go must be gone.
NETWORK_GONE = Tie("network", handover=True)
# A router's way from outside to a network, by the network's ID.
ANY_ROUTING = Tie("routing")


def networks_named(item: Planned, name: str | None) -> set[str | None]:
    """The keys of the plan's networks that have this name."""
    return {key for network in NETWORK.managed(item, "name", name) for key in network.keys("id")}


def _networks_of(item: Planned, catalog: Catalog, pattern: str) -> set[str | None]:
    """Those that the ports or subnets at a pattern are on."""
    found: set[str | None] = set()
    for key in item.keys(pattern):
        members = catalog.managed(item, "id", key) if key else []
        found |= {network for each in members for network in each.keys("network_id")} or {None}
    return found


def _routes_subnet(item: Planned) -> None:
    networks = _networks_of(item, SUBNET, "subnet_id") or _networks_of(item, PORT, "port_id")
    item.subject.provides += [Tie("routing", network) for network in networks]


def _holds_range(item: Planned) -> None:
    """A router has one interface to a range of addresses, whichever subnet that is."""
    for values, ties in (item.before, item.subject.provides), (item.wanted, item.subject.needs):
        if values and values["subnet_id"] and (subnet := item.survey.key(values["subnet_id"])):
            managed = SUBNET.managed(item, "id", subnet)
            cidr = (managed[0].before if values is item.before else managed[0].after).get("cidr") if managed else None
            key = f"{item.survey.key(values['router_id'])} {cidr if isinstance(cidr, str) else subnet}"
            ties.append(Tie("routed range", key, handover=True))


def needs_routing(port: str) -> Rule:
    """`port` is the argument that names the port to be reached from outside."""
    return lambda item: item.subject.needs.extend(Tie("routing", each) for each in _networks_of(item, PORT, port))


def _displaces(item: Planned) -> None:
    """Where floating IPs trade ports, the first to move has to take the other off its new one."""
    for _, port in item.given("port_id") if item.subject.action == "update" else ():
        for type in "openstack_networking_floatingip_v2", "openstack_networking_floatingip_associate_v2":
            for other in item.survey.having(type, "port_id", port):
                moves = other.own and other.subject.action == "update" and other.changes("port_id")
                if moves and other.before["port_id"] == port:
                    item.entrust({"floating_ip": other.before["id"], "port": port})


def _needs_pool(item: Planned) -> None:
    item.subject.needs += [Tie("subnet", key) for name in item.keys("pool") for key in networks_named(item, name)]


def _gateway(item: Planned) -> None:
    moves = item.subject.action == "update" and item.after["external_network_id"] != item.before["external_network_id"]
    if moves:
        item.subject.provides.append(ANY_ROUTING)
    held = {address for _, address in values_at(item.before, "external_fixed_ip.ip_address")}
    if item.deletes:
        cause = item.fate
    elif item.changes("external_network_id", "external_fixed_ip"):
        cause = "the gateway changes"
        held -= {address for _, address in values_at(item.after, "external_fixed_ip.ip_address")}
    else:
        return
    for address in sorted(held):
        item.lose(f"The gateway's address {item.show('external_fixed_ip', address)} is released, because {cause}.")


async def _port_losses(item: Planned) -> None:
    if not item.deletes or not item.before["all_fixed_ips"]:
        return
    addresses = item.show("fixed_ip", ", ".join(item.before["all_fixed_ips"]))
    servers = item.survey.having("openstack_compute_instance_v2", "id", item.before["device_id"])
    if (item.before["device_owner"] or "").startswith("compute:") and not any(each.deletes for each in servers):
        server = servers[0].subject.address if servers else f"The server {item.show('device_id')}"
        item.lose(f"{server} loses its interface with {addresses}, because {item.fate}.")
        return
    with examining(item):
        if (await (await item.api())[NETWORKS].get(item.before["network_id"]) or {}).get("router:external"):
            item.lose(f"The external address {addresses} is released, because {item.fate}.")


def _port_claims(item: Planned) -> list[Claim]:
    return [
        Claim(path, address, item.wanted["network_id"], subnet=item.wanted["fixed_ip"][path[1]]["subnet_id"])
        for path, address in item.given("fixed_ip.ip_address")
    ]


async def _pool_is_external(item: Planned) -> None:
    for path, name in () if item.subject.behind_foreign_change else item.given("pool"):
        network = await NETWORK.by_name_or_id(item, name, path)
        if network.get("router:external") is False and not NETWORK.may_change(item, network["id"]):
            item.fail("Not a pool of floating IPs", f'The network "{name}" is not an external one.', path)


async def _floating_ip_exists(item: Planned, address: str, path: Path) -> None:
    planned = item.survey.having("openstack_networking_floatingip_v2", "address", address)
    if not planned and not await (await item.api())[FLOATING_IPS].having("floating_ip_address", address):
        raise failure("No such floating IP", f'This project has no floating IP with the address "{address}".')


NETWORK_RULES = (
    NETWORK.made,
    lambda item: item.subject.provides.append(NETWORK_GONE),
    uses(NetworkQuota("networks", "network")),
    frees(PORT_QUOTA),
)
SUBNET_RULES = (
    NETWORK.id_in("network_id"),
    provides("subnet", "network_id"),
    subnet_is_let_go,
    uses(NetworkQuota("subnets", "subnet")),
    frees(PORT_QUOTA),
)
PORT_RULES = (
    NETWORK.id_in("network_id"),
    SUBNET.id_in("fixed_ip.subnet_id"),
    SECURITY_GROUP.id_in("security_group_ids"),
    needs("subnet", "network_id"),
    holds("address", "all_fixed_ips", "fixed_ip.ip_address"),
    fixed_addresses(_port_claims),
    uses(PORT_QUOTA),
    _port_losses,
)
ROUTER_RULES = (
    NETWORK.id_in("external_network_id"),
    needs("subnet", "external_network_id"),
    uses(NetworkQuota("routers", "router")),
    _gateway,
)
ROUTER_INTERFACE_RULES = (
    ROUTER.id_in("router_id"),
    SUBNET.id_in("subnet_id"),
    PORT.id_in("port_id"),
    provides("route", "router_id"),
    _routes_subnet,
    _holds_range,
    frees(PORT_QUOTA),
)
POOL_RULES = (
    check(_pool_is_external),
    _needs_pool,
    uses(FLOATING_IP_QUOTA),
    loses("The address {address} is released"),
)
_LEADS_TO_PORT = (PORT.id_in("port_id"), needs_routing("port_id"), holds("floating IP's port", "port_id"), _displaces)
FLOATING_IP_RULES = (*POOL_RULES, *_LEADS_TO_PORT, holds("address", "address"))
_ASSOCIATES = (names("floating_ip", _floating_ip_exists), holds("association", "floating_ip"))
ASSOCIATION_RULES = (*_ASSOCIATES, *_LEADS_TO_PORT)
SERVER_ASSOCIATION_RULES = (
    *_ASSOCIATES,
    SERVER.id_in("instance_id"),
    lambda item: item.subject.needs.append(ANY_ROUTING),
)
