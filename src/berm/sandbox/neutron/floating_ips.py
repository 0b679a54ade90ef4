"""Floating IPs."""

from ..api import Context, pick
from ..errors import ApiError
from ..store import Json
from ..tables import FLOATING_IPS, NETWORKS, PORTS
from . import addresses
from . import fields as f
from .fields import Field, computed
from .kind import Kind, fetch
from .ports import FLOATING, GATEWAY, PORT, UNASSOCIATED, managed_ports

PORT_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")
FIELDS = {
    "floating_network_id": f.PARENT,
    "floating_ip_address": Field(f.optional(f.ip_address), None, update=False, admin=True),
    "subnet_id": Field(f.optional(f.uuid), None, update=False),
    "port_id": Field(f.optional(f.uuid), None),
    "fixed_ip_address": Field(f.optional(f.ip_address), None),
    "router_id": computed(None),
    "status": computed(),
    "qos_policy_id": f.QOS_POLICY,
    "dns_name": Field(f.dns_name, "", update=False),
    "dns_domain": Field(f.dns_domain, "", update=False),
    "port_forwardings": computed([]),
}


def _bad(reason: str) -> ApiError:
    return f.bad_request("floatingip", reason)


def _ipv4(port: Json) -> list[Json]:
    return [ip for ip in port["fixed_ips"] if ":" not in ip["ip_address"]]


def _target(port: Json, address: str | None) -> Json:
    candidates = [ip for ip in _ipv4(port) if address in (None, ip["ip_address"])]
    if address and not candidates:
        raise _bad(f"Port {port['id']} does not have fixed ip {address}")
    if not candidates:
        raise _bad(f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses")
    if len(candidates) > 1:
        raise _bad(
            f"Port {port['id']} has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address when "
            "assigning a floating IP"
        )
    return candidates[0]


def _router_between(context: Context, network_id: str, subnet_id: str, port_id: str) -> str:
    for interface in context.store.find(PORTS, "routed_subnet_id", subnet_id):
        if any(port["network_id"] == network_id for port in managed_ports(context, interface["device_id"], GATEWAY)):
            return str(interface["device_id"])
    raise ApiError(
        404,
        f"External network {network_id} is not reachable from subnet {subnet_id}.  Therefore, cannot associate Port "
        f"{port_id} with a Floating IP.",
        "ExternalGatewayForFloatingIPNotFound",
    )


def _associate(context: Context, floating_ip: Json, port_id: str | None, address: str | None) -> None:
    if not port_id:
        if address:
            raise _bad("fixed_ip_address cannot be specified without a port_id")
        floating_ip.update(UNASSOCIATED)
        return
    network_id = floating_ip["floating_network_id"]
    target = _target(fetch(context, PORTS, port_id), address)
    router_id = _router_between(context, network_id, target["subnet_id"], port_id)
    for other in context.store.find(FLOATING_IPS, "port_id", port_id):
        same_target = (other["fixed_ip_address"], other["floating_network_id"]) == (target["ip_address"], network_id)
        if same_target and other["id"] != floating_ip["id"]:
            raise ApiError(
                409,
                f"Cannot associate floating IP {floating_ip['floating_ip_address']} ({floating_ip['id']}) with port "
                f"{port_id} using fixed IP {target['ip_address']}, as that fixed IP already has a floating IP on "
                f"external network {network_id}.",
                "FloatingIPPortAlreadyAssociated",
            )
    floating_ip |= {"port_id": port_id, "fixed_ip_address": target["ip_address"], "_subnet_id": target["subnet_id"]}
    floating_ip |= {"router_id": router_id, "status": "ACTIVE"}


class FloatingIps(Kind):
    table = FLOATING_IPS
    not_filters = ("subnet_id", "qos_policy_id", "dns_name", "dns_domain", "port_forwardings")
    indexed_filters = ("floating_ip_address", "port_id", "router_id")

    def complete(self, context: Context, document: Json, given: Json) -> None:
        network = fetch(context, NETWORKS, document["floating_network_id"])
        if not network["router:external"]:
            raise _bad(f"Network {network['id']} is not a valid external network")
        if not any(subnet["ip_version"] == 4 for subnet in addresses.subnets_of(context, network["id"])):
            raise _bad(f"Network {network['id']} does not contain any IPv4 subnet")
        asked = {"subnet_id": document.pop("subnet_id"), "ip_address": document["floating_ip_address"]}
        body: Json = {"network_id": network["id"], "project_id": ""}
        if any(asked.values()):
            body["fixed_ips"] = [{name: value for name, value in asked.items() if value}]
        if not (assigned := _ipv4(PORT.create_managed(context, FLOATING, document["id"], body))):
            raise _bad("Floating IPs must be IPv4 addresses")
        document["floating_ip_address"] = assigned[0]["ip_address"]
        _associate(context, document, document["port_id"], document["fixed_ip_address"])

    def change(self, context: Context, document: Json, changes: Json) -> None:
        if not changes or changes.keys() & {"port_id", "fixed_ip_address"}:  # an empty update disassociates
            _associate(context, document, changes.pop("port_id", None), changes.pop("fixed_ip_address", None))
        elif document["port_id"]:  # Neutron chooses the port's address anew
            _target(context.store.load(PORTS, document["port_id"]), None)
        document.update(changes)

    def release(self, context: Context, document: Json) -> None:
        for port in managed_ports(context, document["id"], FLOATING):
            PORT.delete_managed(context, port)

    def derived(self, context: Context, document: Json) -> Json:
        port = document["port_id"] and context.store.load(PORTS, document["port_id"])
        return {"port_details": pick(port, PORT_DETAILS) if port else None}


FLOATING_IP = FloatingIps(FIELDS)
