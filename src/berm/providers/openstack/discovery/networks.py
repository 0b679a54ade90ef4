"""Networks, subnets, routers and their routes."""

import asyncio
import ipaddress

from berm.provider.fields import Data
from berm.providers.openstack.discovery.project import Project, named
from berm.providers.openstack.kinds import NETWORKS, ROUTERS, SUBNETS
from berm.providers.openstack.network.routes import RouterRoute, SubnetRoute
from berm.providers.openstack.network.subnet_pools import ADDRESS_SCOPES, SUBNET_POOLS

# What Neutron works out for plain, GRE, VXLAN and Geneve networks, on ordinary and on jumbo frames.
_USUAL_MTUS = {frame - overhead for frame in (1500, 9000) for overhead in (0, 42, 50, 58)}


async def find_networks(project: Project) -> None:
    kinds = (ADDRESS_SCOPES, SUBNET_POOLS, NETWORKS, SUBNETS, ROUTERS)
    scopes, pools, networks, subnets, routers = await asyncio.gather(*map(project.own, kinds))
    for scope in scopes.values():
        project.add("networking_addressscope_v2", scope)
    for pool in pools.values():
        project.add("networking_subnetpool_v2", pool)
    for network in networks.values():
        project.add("networking_network_v2", network, shape=_shape_network)
    for id, subnet in subnets.items():
        parent = networks.get(subnet["network_id"])
        label = named(subnet) or named(parent, "subnet")
        project.add("networking_subnet_v2", subnet, label, within=[parent], shape=_shape_subnet)
        inline = (project.stored("networking_subnet_v2", id) or {}).get("host_routes")
        for route in () if inline else subnet.get("host_routes") or ():
            _add_route(project, SubnetRoute, route, subnet, parent)
    for router in routers.values():
        project.add("networking_router_v2", router)
        for route in router.get("routes") or ():
            _add_route(project, RouterRoute, route, router)


def _add_route(
    project: Project, type: type[RouterRoute | SubnetRoute], route: Data, parent: Data, *above: Data | None
) -> None:
    noun = type.kind.key
    arguments = {f"{noun}_id": parent["id"], "destination_cidr": route["destination"], "next_hop": route["nexthop"]}
    project.add(
        f"networking_{noun}_route_v2",
        route,
        named(parent, "to", route["destination"]),
        within=[parent, *above],
        id=type.id_form.format_map(arguments),
        covered_by=[("networking_router_routes_v2", parent["id"])],
        arguments=arguments,
    )


def _shape_network(values: Data) -> None:
    if values["mtu"] in _USUAL_MTUS:
        values["mtu"] = None
    if not any(segment["physical_network"] for segment in values["segments"] or ()):
        values["segments"] = None


def _shape_subnet(values: Data) -> None:
    network = ipaddress.ip_network(values["cidr"], strict=False)
    first, last = int(network.network_address) + 1, int(network.broadcast_address) - (network.version == 4)
    gateway = _number(values["gateway_ip"]) if values["gateway_ip"] else 0
    around = [(first, gateway - 1), (gateway + 1, last)] if first <= gateway <= last else [(first, last)]
    pools = sorted((_number(pool["start"]), _number(pool["end"])) for pool in values["allocation_pool"] or ())
    if pools == [(start, end) for start, end in around if start <= end]:
        values["allocation_pool"] = None
    if gateway == first or (network.version == 6 and gateway == first - 1):
        values["gateway_ip"] = None


def _number(address: str) -> int:
    return int(ipaddress.ip_address(address))
