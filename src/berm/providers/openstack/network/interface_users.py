"""Neutron removes no router interface while a route or a floating IP leads through it."""

from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from berm.diagnostics import warning
from berm.provider.listings import in_sentence
from berm.provider.rules import examining
from berm.providers.openstack.kinds import FLOATING_IPS, SUBNETS
from berm.providers.openstack.preflight.catalogs import PORT, SERVER, Planned
from berm.values import Null

_ROUTES = ("openstack_networking_router_route_v2", "openstack_networking_router_routes_v2")
_FLOATING_IPS = ("openstack_networking_floatingip_v2", "openstack_networking_floatingip_associate_v2")

_Network = IPv4Network | IPv6Network


async def interface_is_let_go(item: Planned) -> None:
    """Only what the plan itself keeps there is certain to be in the way."""
    if not (item.survey.checks and item.deletes and item.before["id"] and item.before["subnet_id"]):
        return
    router = item.before["router_id"]
    routes = [each for type in _ROUTES for each in item.survey.having(type, "router_id", router) if _stays(each)]
    if not routes and not await item.survey.once("a floating IP stays", lambda: _any_floating_ip_stays(item)):
        return
    with examining(item):
        subnet = await (await item.api())[SUBNETS].get(item.before["subnet_id"])
        if not subnet:
            return
        network = ip_network(subnet["cidr"])
        users = [each for each in routes if _keeps_hop(each, network)]
        if users and item.before["force_destroy"]:
            detail = f'"force_destroy" removes the routes of {_listing(users)}. Only the next apply puts them back.'
            item.subject.findings.append(warning("Routes go with the router interface", detail))
            users = []
        if users := users + await _floating_ips(item, network):
            summary = "The router interface is still in use"
            detail = (
                f"The cloud will not delete it while these lead through it: {_listing(users)}. "
                f"It is to go because {item.fate}.\n\n"
                "Remove those routes and associations too, or replace them with it: give each a -replace, or a "
                '"replace_triggered_by" that names the interface. A floating IP that is replaced loses its address.'
            )
            if item.subject.tentative:
                item.subject.findings.append(warning(summary, detail))
            else:
                item.fail(summary, detail)


def _stays(item: Planned) -> bool:
    return bool(item.before) and not item.deletes


def _listing(users: list[Planned]) -> str:
    return in_sentence(sorted(each.subject.address for each in users))


def _keeps_hop(item: Planned, network: _Network) -> bool:
    before, after = (values.get("routes", [values]) for values in (item.before, item.after))
    kept = [route for route in before or () if isinstance(after, list) and route in after]
    return any(ip_address(route["next_hop"]) in network for route in kept)


async def _any_floating_ip_stays(item: Planned) -> bool:
    return any(_holds_port(each) for type in _FLOATING_IPS for each in item.survey.by_type.get(type, ()))


def _holds_port(item: Planned) -> bool:
    """Whether the configuration keeps it on a port that no change to a server can take away."""
    if not (_stays(item) and item.subject.config and isinstance(port := item.after["port_id"], str)):
        return False
    if isinstance(item.subject.config["port_id"], Null) or port != item.before["port_id"]:
        return False
    if ports := PORT.managed(item, "id", port):
        return all(map(_stays, ports))
    return not (item.survey.writes(*SERVER.made_by) or item.survey.deletes(*SERVER.made_by))


async def _floating_ips(item: Planned, network: _Network) -> list[Planned]:
    found = await (await item.api())[FLOATING_IPS].having("router_id", item.before["router_id"])
    through = [
        body for body in found if body.get("fixed_ip_address") and ip_address(body["fixed_ip_address"]) in network
    ]
    users = []
    for body in through:
        managers = [each for type in _FLOATING_IPS for each in item.survey.having(type, "id", body["id"])]
        if all(map(_stays, managers)):
            users += [
                each for each in managers if _holds_port(each) and each.after["fixed_ip"] == body["fixed_ip_address"]
            ]
    return users
