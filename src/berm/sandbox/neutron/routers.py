"""Routers: their gateway, interfaces and routes."""

from ipaddress import ip_network

from ..api import Call, Context, Routes
from ..errors import ApiError
from ..store import Json
from ..tables import FLOATING_IPS, NETWORKS, PORTS, ROUTERS, SUBNETS
from . import addresses
from . import fields as f
from .fields import Field, computed
from .kind import Kind, check_qos_policy, fetch, touch
from .ports import GATEWAY, INTERFACE, PORT, managed_ports
from .rest import request_body, unwrapped

routes = Routes("/v2.0/routers/{id}")

_GATEWAY_INFO = f.shaped(
    "network_id",
    network_id=f.uuid,
    enable_snat=f.boolean,
    external_fixed_ips=f.FIXED_IPS,
    qos_policy_id=f.optional(f.uuid),
)
FIELDS = {
    "name": f.NAME,
    "admin_state_up": f.ENABLED,
    "status": computed("ACTIVE"),
    "external_gateway_info": Field(lambda value: _GATEWAY_INFO(value) if value else {}),
    "routes": Field(f.ROUTES, [], create=False),
    "distributed": Field(f.boolean, admin=True, secret=True),
    "ha": Field(f.boolean, admin=True, secret=True),
    "flavor_id": computed(None),
    "revision_number": computed(1),
    **f.ZONE_FIELDS,
}


def _bad(reason: str) -> ApiError:
    return f.bad_request("router", reason)


def _subnets(context: Context, ports: list[Json]) -> list[Json]:
    return [context.store.load(SUBNETS, ip["subnet_id"]) for port in ports for ip in port["fixed_ips"]]


def _check_no_overlap(context: Context, router: Json, joining: list[Json]) -> None:
    for present in _subnets(context, managed_ports(context, router["id"], GATEWAY, INTERFACE)):
        for subnet in joining:
            if subnet["id"] == present["id"]:
                raise _bad(f"Router already has a port on subnet {subnet['id']}")
            if ip_network(subnet["cidr"]).overlaps(ip_network(present["cidr"])):
                raise _bad(
                    f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {present['cidr']} of subnet "
                    f"{present['id']}"
                )


def _set_gateway(context: Context, router: Json, info: Json, action: str) -> None:
    restricted = [f"external_gateway_info:{name}" for name in ("enable_snat", "external_fixed_ips") if name in info]
    if restricted and not context.caller.admin:
        raise f.forbidden(action, *restricted)
    network_id, asked = info.get("network_id"), info.get("external_fixed_ips")
    if network_id and not fetch(context, NETWORKS, network_id)["router:external"]:
        raise _bad(f"Network {network_id} is not an external network")
    check_qos_policy(context, info)

    port = next(iter(managed_ports(context, router["id"], GATEWAY)), None)
    if port and port["network_id"] != network_id:
        if context.store.first(FLOATING_IPS, "router_id", router["id"]):
            raise ApiError(
                409,
                f"Gateway cannot be updated for router {router['id']}, since a gateway to external network "
                f"{port['network_id']} is required by one or more floating IPs.",
                "RouterExternalGatewayInUseByFloatingIp",
            )
        PORT.delete_managed(context, port)
        port = None
    fixed_ips = {"fixed_ips": asked} if asked else {}
    if port and asked:
        PORT.update(context.as_admin(), port["id"], fixed_ips)
    elif network_id and not port:
        _check_no_overlap(context, router, addresses.subnets_of(context, network_id))
        PORT.create_managed(context, GATEWAY, router["id"], {"network_id": network_id, "project_id": "", **fixed_ips})
    kept_policy = router.get("_gateway_qos_policy_id") if network_id else None
    router["_gateway_qos_policy_id"] = info.get("qos_policy_id", kept_policy)
    router["_enable_snat"] = info.get("enable_snat", True)


def _check_routes(context: Context, router: Json, wanted: list[Json]) -> None:
    ports = managed_ports(context, router["id"], GATEWAY, INTERFACE)
    subnets, own = _subnets(context, ports), [ip["ip_address"] for port in ports for ip in port["fixed_ips"]]
    for route in wanted:
        if not any(addresses.contains(subnet, route["nexthop"]) for subnet in subnets):
            reason = "the nexthop is not connected with router"
        elif route["nexthop"] in own:
            reason = "the nexthop is used by router"
        else:
            continue
        raise ApiError(400, f"Invalid format for routes: {wanted}, {reason}", "InvalidRoutes")


class Routers(Kind):
    table = ROUTERS
    not_filters = (
        "status",
        "external_gateway_info",
        "routes",
        "distributed",
        "ha",
        "flavor_id",
        "availability_zone_hints",
        "availability_zones",
    )

    def complete(self, context: Context, document: Json, given: Json) -> None:
        document.setdefault("distributed", False)
        document.setdefault("ha", False)
        _set_gateway(context, document, document.pop("external_gateway_info", {}), "create_router")

    def change(self, context: Context, document: Json, changes: Json) -> None:
        if "external_gateway_info" in changes:
            _set_gateway(context, document, changes.pop("external_gateway_info"), "update_router")
        _check_routes(context, document, changes.get("routes", []))
        document.update(changes)

    def release(self, context: Context, document: Json) -> None:
        if interfaces := managed_ports(context, document["id"], INTERFACE):
            attached = ", ".join(port["id"] for port in interfaces)
            raise ApiError(409, f"Router {document['id']} has ports still attached: {attached}", "RouterInUse")
        _set_gateway(context, document, {}, "delete_router")

    def derived(self, context: Context, document: Json) -> Json:
        info = None
        for port in managed_ports(context, document["id"], GATEWAY):
            info = {
                "network_id": port["network_id"],
                "external_fixed_ips": port["fixed_ips"],
                "enable_snat": document["_enable_snat"],
            }
            if document["_gateway_qos_policy_id"]:
                info["qos_policy_id"] = document["_gateway_qos_policy_id"]
        return {"external_gateway_info": info}


ROUTER = Routers(FIELDS)


def _interface_ids(call: Call) -> tuple[str, str]:
    body = request_body(call)
    try:
        ids = {name: f.uuid(body[name]) for name in ("subnet_id", "port_id") if name in body}
    except f.Invalid as reason:
        raise _bad(str(reason)) from None
    if not ids:
        raise _bad("Either subnet_id or port_id must be specified")
    return ids.get("subnet_id", ""), ids.get("port_id", "")


def _interface_info(call: Call, router: Json, port: Json) -> Json:
    touch(call, ROUTERS, router)
    subnet_ids = [ip["subnet_id"] for ip in port["fixed_ips"]]
    return {
        "id": router["id"],
        "project_id": router["project_id"],
        "port_id": port["id"],
        "network_id": port["network_id"],
        "subnet_id": next(iter(subnet_ids), None),
        "subnet_ids": subnet_ids,
    }


def _adopt_port(call: Call, router: Json, port_id: str) -> Json:
    port = PORT.writable(call, port_id, "update")
    if port["device_id"]:
        raise ApiError(
            409,
            f"Unable to complete operation on port {port_id} for network {port['network_id']}. Port already has an "
            f"attached device {port['device_id']}.",
            "PortInUse",
        )
    if not port["fixed_ips"]:
        raise _bad("Router port must have at least one fixed IP")
    subnets = _subnets(call, [port])
    if sum(subnet["ip_version"] == 4 for subnet in subnets) > 1:
        raise _bad("Cannot have multiple IPv4 subnets on router port")
    _check_no_overlap(call, router, subnets)
    return touch(call, PORTS, port | {"device_id": router["id"], "device_owner": INTERFACE, "_managed": True})


def _port_on_subnet(call: Call, router: Json, subnet_id: str) -> Json:
    subnet = fetch(call, SUBNETS, subnet_id)
    if not call.caller.owns(subnet):
        raise _bad(
            f"Cannot add interface to router because subnet {subnet_id} is not owned by project making the request"
        )
    if not subnet["gateway_ip"]:
        raise _bad("Subnet for router interface must have a gateway IP")
    if subnet["ipv6_address_mode"] and not subnet["ipv6_ra_mode"]:
        raise _bad(
            f"IPv6 subnet {subnet_id} configured to receive RAs from an external router cannot be added to Neutron "
            "Router"
        )
    _check_no_overlap(call, router, [subnet])
    fixed_ips = [{"subnet_id": subnet_id, "ip_address": subnet["gateway_ip"]}]
    body = {"network_id": subnet["network_id"], "project_id": router["project_id"], "fixed_ips": fixed_ips}
    return PORT.create_managed(call, INTERFACE, router["id"], body)


@routes("PUT", "/add_router_interface")
def add_interface(call: Call, id: str) -> Json:
    router = ROUTER.writable(call, id, "update")
    subnet_id, port_id = _interface_ids(call)
    if subnet_id and port_id:
        raise _bad("Cannot specify both subnet-id and port-id")
    port = _adopt_port(call, router, port_id) if port_id else _port_on_subnet(call, router, subnet_id)
    return _interface_info(call, router, port)


def _interface(call: Call, router_id: str, subnet_id: str, port_id: str) -> Json:
    for port in managed_ports(call, router_id, INTERFACE):
        on_subnet = any(ip["subnet_id"] == subnet_id for ip in port["fixed_ips"])
        if port["id"] == port_id and subnet_id and not on_subnet:
            message = f"Subnet on port {port_id} does not match the requested subnet {subnet_id}."
            raise ApiError(400, message, "SubnetMismatchForPort")
        if port["id"] == port_id or (on_subnet and not port_id):
            return port
    if port_id:
        message = f"Router {router_id} does not have an interface with id {port_id}"
        raise ApiError(404, message, "RouterInterfaceNotFound")
    fetch(call, SUBNETS, subnet_id)
    message = f"Router {router_id} has no interface on subnet {subnet_id}"
    raise ApiError(404, message, "RouterInterfaceNotFoundForSubnet")


@routes("PUT", "/remove_router_interface")
def remove_interface(call: Call, id: str) -> Json:
    router = ROUTER.writable(call, id, "update")
    port = _interface(call, id, *_interface_ids(call))
    for subnet in _subnets(call, [port]):
        needed = f"Router interface for subnet {subnet['id']} on router {id} cannot be deleted, as it is required by"
        if any(ip["router_id"] == id for ip in call.store.walk(FLOATING_IPS, "_subnet_id", [subnet["id"]])):
            raise ApiError(409, f"{needed} one or more floating IPs.", "RouterInterfaceInUseByFloatingIP")
        if any(addresses.contains(subnet, route["nexthop"]) for route in router["routes"]):
            raise ApiError(409, f"{needed} one or more routes.", "RouterInterfaceInUseByRoute")
    PORT.delete_managed(call, port)
    return _interface_info(call, router, port)


def _change_routes(call: Call, id: str, *, add: bool) -> Json:
    held = ROUTER.writable(call, id, "update")["routes"]
    try:
        given = f.ROUTES(unwrapped(request_body(call), "router").get("routes"))
    except f.Invalid as reason:
        raise f.invalid_input(str(reason)) from None
    wanted = [route for route in held if route not in given] + (given if add else [])
    return {"router": ROUTER.view(call, ROUTER.update(call, id, {"routes": wanted}))}


@routes("PUT", "/add_extraroutes")
def add_routes(call: Call, id: str) -> Json:
    return _change_routes(call, id, add=True)


@routes("PUT", "/remove_extraroutes")
def remove_routes(call: Call, id: str) -> Json:
    return _change_routes(call, id, add=False)
