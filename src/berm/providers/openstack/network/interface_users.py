"""Neutron removes no router interface while a route or a floating IP leads through it."""

from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from berm.diagnostics import warning
from berm.provider.fields import Data
from berm.provider.listings import in_sentence
from berm.provider.rules import examining
from berm.providers.openstack.blockers import describe_route
from berm.providers.openstack.kinds import FLOATING_IPS, ROUTERS, SUBNETS
from berm.providers.openstack.network.routes import by_meaning, route_body
from berm.providers.openstack.preflight.catalogs import PORT, SERVER, Planned
from berm.providers.openstack.preflight.limits import deletes_composites
from berm.values import Null

_ROUTES = ("openstack_networking_router_route_v2", "openstack_networking_router_routes_v2")
_FLOATING_IPS = ("openstack_networking_floatingip_v2", "openstack_networking_floatingip_associate_v2")

_Network = IPv4Network | IPv6Network


async def interface_is_let_go(item: Planned) -> None:
    if not (item.survey.checks and item.deletes and item.before["id"] and item.before["subnet_id"]):
        return
    router = item.before["router_id"]
    routes = [each for type in _ROUTES for each in item.survey.having(type, "router_id", router)]
    with examining(item):
        subnet = await (await item.api())[SUBNETS].get(item.before["subnet_id"])
        if not subnet:
            return
        network = ip_network(subnet["cidr"])
        if not item.before["force_destroy"]:
            await _refuse_routes_of_others(item, network, routes)
        users = [each for each in routes if _stays(each) and _keeps_hop(each, network)]
        if users and item.before["force_destroy"]:
            detail = f'"force_destroy" removes the routes of {_listing(users)}. Only the next apply puts them back.'
            item.subject.findings.append(warning("Routes go with the router interface", detail))
            users = []
        if users := users + await _floating_ips(item, network):
            advice = (
                "Remove those routes and associations too, or replace them with it: give each a -replace, or a "
                '"replace_triggered_by" that names the interface. A floating IP that is replaced loses its address.'
            )
            _report(item, _listing(users), advice)


def _report(item: Planned, users: str, advice: str, *, certain: bool = True) -> None:
    summary = "The router interface is still in use"
    detail = f"The cloud will not delete it while these lead through it: {users}. It is to go because {item.fate}."
    if certain and not item.subject.tentative:
        item.fail(summary, f"{detail}\n\n{advice}")
    else:
        item.subject.findings.append(warning(summary, f"{detail}\n\n{advice}"))


async def _refuse_routes_of_others(item: Planned, network: _Network, managers: list[Planned]) -> None:
    router = await (await item.api())[ROUTERS].get(item.before["router_id"]) or {}
    managed = by_meaning(route_body(route) for each in managers if each.before for route in _routes_in(each.before))
    through = by_meaning(each for each in router.get("routes") or () if ip_address(each["nexthop"]) in network)
    if others := sorted(describe_route(route) for meaning, route in through.items() if meaning not in managed):
        advice = 'This plan does not remove those routes. Remove them first, or apply "force_destroy = true" first.'
        # A cluster or a provisioner that has added routes may remove them as it goes.
        certain = not (item.subject.amid_foreign_deletes or deletes_composites(item))
        _report(item, in_sentence(others), advice, certain=certain)


def _stays(item: Planned) -> bool:
    return bool(item.before) and not item.deletes


def _listing(users: list[Planned]) -> str:
    return in_sentence(sorted(each.subject.address for each in users))


def _routes_in(values: Data) -> list[Data]:
    routes = values.get("routes", [values])
    return routes if isinstance(routes, list) else []


def _keeps_hop(item: Planned, network: _Network) -> bool:
    after = _routes_in(item.after)
    kept = [route for route in _routes_in(item.before) if route in after]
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
    """Only one that the plan keeps on its port is certain to be in the way: deleting a port takes any other off."""
    if not await item.survey.once("a floating IP stays", lambda: _any_floating_ip_stays(item)):
        return []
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
