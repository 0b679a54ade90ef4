"""Load balancers, each with a Neutron port for its address."""

from ..api import Context
from ..errors import ApiError
from ..neutron.kind import visible
from ..neutron.ports import PORT
from ..store import Json, Table
from ..tables import NETWORKS, PORTS, QOS_POLICIES, SUBNETS
from . import fields as f
from .part import Part, forbidden, ids
from .tables import BALANCERS, LISTENERS, POOLS

PROVIDERS = ("amphora", "octavia", "ovn")
FIELDS = {
    "name": f.TEXT,
    "description": f.TEXT,
    "vip_address": f.Field(f.address, fixed=True),
    "vip_port_id": f.PLACE,
    "vip_subnet_id": f.PLACE,
    "vip_network_id": f.PLACE,
    "vip_qos_policy_id": f.Field(f.uuid),
    "provider": f.Field(f.text(64), PROVIDERS[0], fixed=True),
    "flavor_id": f.PLACE,
    "availability_zone": f.Field(f.text(), fixed=True),
    "additional_vips": f.unserved("a load balancer's additional addresses"),
    "vip_sg_ids": f.unserved("a load balancer's vip_sg_ids"),
    "listeners": f.NESTED,
    "pools": f.NESTED,
}


def from_neutron(context: Context, table: Table, title: str, id: str) -> Json:
    if not (document := visible(context, table, id)):
        raise ApiError(400, f"{title} {id} not found.")
    return document


def _subnet(context: Context, balancer: Json) -> Json:
    if balancer["vip_subnet_id"]:
        return from_neutron(context, SUBNETS, "Subnet", balancer["vip_subnet_id"])
    if not balancer["vip_network_id"]:
        raise f.failed("VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
    network = from_neutron(context, NETWORKS, "Network", balancer["vip_network_id"])
    if not (subnets := context.store.find(SUBNETS, "network_id", network["id"])):
        raise f.failed("Supplied network does not contain a subnet.")
    return min(subnets, key=lambda subnet: subnet["ip_version"])


def _new_port(context: Context, balancer: Json) -> Json:
    subnet = _subnet(context, balancer)
    address = {"ip_address": balancer["vip_address"]} if balancer["vip_address"] else {}
    body = {
        "name": f"octavia-lb-{balancer['id']}",
        "project_id": balancer["project_id"],
        "network_id": subnet["network_id"],
        "fixed_ips": [{"subnet_id": subnet["id"], **address}],
        "admin_state_up": False,
        "device_owner": "Octavia",
        "device_id": f"lb-{balancer['id']}",
    }
    return PORT.create(context.as_admin(), body)


def _take_address(context: Context, balancer: Json) -> None:
    given = balancer["vip_port_id"]
    port = from_neutron(context, PORTS, "Port", given) if given else _new_port(context, balancer)
    fitting = [
        each
        for each in port["fixed_ips"]
        if balancer["vip_subnet_id"] in (None, each["subnet_id"])
        and (not given or balancer["vip_address"] in (None, each["ip_address"]))
    ]
    if not fitting:
        raise f.failed("Specified VIP address not found on the specified VIP port.")
    balancer |= {"vip_port_id": port["id"], "vip_network_id": port["network_id"], "_owns_port": not given}
    balancer |= {"vip_subnet_id": fitting[0]["subnet_id"], "vip_address": fitting[0]["ip_address"]}


class Balancers(Part):
    table = BALANCERS
    title = "Load Balancer"
    argument = "load_balancer"

    def place(self, context: Context, document: Json) -> None:
        document["_balancer_id"] = document["id"]
        document["project_id"] = document["project_id"] or document["tenant_id"] or context.caller.project_id
        if not context.caller.owns(document):
            raise forbidden()

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        if changes.get("vip_qos_policy_id"):
            from_neutron(context, QOS_POLICIES, "qos_policy", changes["vip_qos_policy_id"])
        if old:
            return
        if document["provider"] not in PROVIDERS:
            raise ApiError(400, f"Provider '{document['provider']}' is not enabled.")
        if document["flavor_id"]:
            raise f.failed("Invalid flavor_id.")
        if document["availability_zone"]:
            raise f.failed("Invalid availability zone.")
        _take_address(context, document)

    def lock(self, context: Context, document: Json) -> None:
        if document["provisioning_status"] != "ACTIVE":
            state = document["provisioning_status"]
            raise ApiError(409, f"Invalid state {state} of loadbalancer resource {document['id']}")

    def hold(self, context: Context, document: Json) -> None:
        if document["provisioning_status"] != "ACTIVE":
            raise ApiError(409, f"Load Balancer {document['id']} is immutable and cannot be updated.")
        super().hold(context, document)

    def check_deletion(self, context: Context, document: Json, cascade: bool) -> None:
        if not cascade and any(
            context.store.first(table, "_balancer_id", document["id"]) for table in (LISTENERS, POOLS)
        ):
            raise f.failed(f"Cannot delete Load Balancer {document['id']} - it has children")

    def release(self, context: Context, document: Json) -> None:
        if document["_owns_port"] and context.store.get(PORTS, document["vip_port_id"]):
            PORT.delete(context.as_admin(), document["vip_port_id"])

    def derived(self, context: Context, document: Json) -> Json:
        listeners, pools = (
            ids(context.store.find(each, "_balancer_id", document["id"])) for each in (LISTENERS, POOLS)
        )
        return {
            "listeners": listeners,
            "pools": pools,
            "additional_vips": [],
            "vip_sg_ids": [],
            "vip_vnic_type": "normal",
        }


BALANCER = Balancers(FIELDS)
