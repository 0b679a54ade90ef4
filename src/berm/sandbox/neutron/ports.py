"""Ports."""

import secrets
from typing import Any

from ..api import Context
from ..errors import ApiError
from ..store import Json
from ..tables import FLOATING_IPS, NETWORKS, PORTS, SECURITY_GROUPS
from . import addresses
from . import fields as f
from .fields import Field, computed
from .kind import Kind, fetch, touch
from .security import default_group

INTERFACE = "network:router_interface"
GATEWAY = "network:router_gateway"
FLOATING = "network:floatingip"
DNS_DOMAIN = "sandbox.test."
MAX_ADDRESS_PAIRS = 10
VNIC_TYPES = (
    "normal",
    "direct",
    "macvtap",
    "baremetal",
    "direct-physical",
    "virtio-forwarder",
    "smart-nic",
    "vdpa",
    "remote-managed",
)
UNASSOCIATED = {"port_id": None, "fixed_ip_address": None, "router_id": None, "_subnet_id": None, "status": "DOWN"}


def _address_pairs(value: Any) -> list[Json]:
    def address(value: Any) -> Any:
        (f.cidr if "/" in str(value) else f.ip_address)(value)
        return value

    pairs: list[Json] = f.list_of(f.shaped(ip_address=address, mac_address=f.mac_address), "")(value)
    if len(pairs) > MAX_ADDRESS_PAIRS:
        message = f"The number of allowed address pair exceeds the maximum {MAX_ADDRESS_PAIRS}."
        raise ApiError(400, message, "AllowedAddressPairExhausted")
    for position, pair in enumerate(pairs):
        if "ip_address" not in pair:
            raise ApiError(400, "AllowedAddressPair must contain ip_address", "AllowedAddressPairsMissingIP")
        if pair in pairs[:position]:
            twice = f"mac_address {pair.get('mac_address')} ip_address {pair['ip_address']}"
            raise ApiError(400, f"Request contains duplicate address pair: {twice}.", "DuplicateAddressPairInRequest")
    return pairs


_DHCP_OPTION = f.shaped("opt_name", "opt_value", opt_name=f.text, opt_value=f.optional(f.text), ip_version=f.ip_version)
FIELDS = {
    "name": f.NAME,
    "network_id": f.PARENT,
    "admin_state_up": f.ENABLED,
    "status": computed(),
    "mac_address": Field(f.mac_address),
    "fixed_ips": Field(f.FIXED_IPS),
    "device_id": f.NAME,
    "device_owner": f.NAME,
    "port_security_enabled": Field(f.boolean),
    "security_groups": Field(f.list_of(f.uuid)),
    "allowed_address_pairs": Field(_address_pairs, []),
    "extra_dhcp_opts": Field(f.list_of(_DHCP_OPTION, ""), []),
    "qos_policy_id": f.QOS_POLICY,
    "tags": Field(f.list_of(f.text), [], update=False),
    "dns_name": Field(f.dns_name, ""),
    "dns_domain": Field(f.dns_domain, ""),
    "binding:vnic_type": Field(f.one_of(*VNIC_TYPES), "normal"),
    "binding:host_id": Field(lambda value: f.text(value or ""), admin=True, secret=True),
    "binding:profile": Field(lambda value: f.dictionary(value or {}), admin=True, secret=True),
    "binding:vif_type": computed(secret=True),
    "binding:vif_details": computed(secret=True),
    "revision_number": computed(1),
}


def _merged_options(held: list[Json], given: list[Json]) -> list[Json]:
    """An option is only removed by a null value."""
    options = {(option["opt_name"], option.get("ip_version", 4)): option["opt_value"] for option in held + given}
    return [
        {"opt_name": name, "opt_value": value, "ip_version": version}
        for (name, version), value in options.items()
        if value is not None
    ]


def _authorize(context: Context, verb: str, network: Json, given: Json) -> None:
    """On a network that is only shared with it, a project chooses no address and turns off no protection."""
    if context.caller.owns(network):
        return
    if verb == "create" and not network["shared"]:
        raise f.forbidden("create_port")
    restricted: list[str] = [name for name in ("mac_address", "port_security_enabled") if name in given]
    if given.get("allowed_address_pairs"):
        restricted.append("allowed_address_pairs")
    if any("ip_address" in ip for ip in given.get("fixed_ips", ())):
        restricted.append("fixed_ips")
    if given.get("device_owner", "").startswith("network:"):
        restricted.append("device_owner")
    if restricted:
        raise f.forbidden(f"{verb}_port", *restricted)


def _mac_is_taken(context: Context, port: Json, mac: str) -> bool:
    others = context.store.find(PORTS, "mac_address", mac)
    return any(other["network_id"] == port["network_id"] and other["id"] != port["id"] for other in others)


def _check_security(context: Context, port: Json, given: Json) -> None:
    if port["allowed_address_pairs"] and not port["port_security_enabled"]:
        message = "Port Security must be enabled in order to have allowed address pairs on a port."
        raise ApiError(409, message, "AddressPairAndPortSecurityRequired")
    if port["security_groups"] and not port["port_security_enabled"]:
        if "security_groups" in given:
            message = "Port security must be enabled and port must have an IP address in order to use security groups."
            raise ApiError(400, message, "PortSecurityAndIPRequiredForSecurityGroups")
        raise ApiError(
            409,
            "Port has security group associated. Cannot disable port security or IP address until security group is "
            "removed.",
            "PortSecurityPortHasSecurityGroup",
        )
    if len({fetch(context, SECURITY_GROUPS, id)["stateful"] for id in given.get("security_groups", ())}) > 1:
        raise ApiError(
            409,
            "Error Cannot apply both stateful and stateless security groups on the same port at the same time while "
            "attempting the operation.",
            "SecurityGroupConflict",
        )


def _settle(context: Context, port: Json, given: Json) -> None:
    """Check and normalise what creates and updates have in common."""
    mac = port["mac_address"]
    if "mac_address" in given and _mac_is_taken(context, port, mac):
        message = f"Unable to complete operation for network {port['network_id']}. The mac address {mac} is in use."
        raise ApiError(409, message, "MacAddressInUse")
    _check_security(context, port, given)
    port["allowed_address_pairs"] = [{"mac_address": mac, **pair} for pair in port["allowed_address_pairs"]]
    port["security_groups"].sort()
    bound = bool(port["binding:host_id"])
    port["binding:vif_type"] = "ovs" if bound else "unbound"
    port["binding:vif_details"] = {"port_filter": True, "bound_drivers": {"0": "sandbox"}} if bound else {}
    port["status"] = "N/A" if port["device_owner"] == FLOATING else "ACTIVE" if bound else "DOWN"


class Ports(Kind):
    table = PORTS
    not_filters = (
        "port_security_enabled",
        "allowed_address_pairs",
        "extra_dhcp_opts",
        "qos_policy_id",
        "dns_name",
        "dns_domain",
        "binding:vnic_type",
        "binding:profile",
        "binding:vif_type",
        "binding:vif_details",
    )
    indexed_filters = ("device_id", "mac_address", "subnet_id", "network_id", "security_groups")

    def complete(self, context: Context, document: Json, given: Json) -> None:
        network = fetch(context, NETWORKS, document["network_id"])
        _authorize(context, "create", network, given)
        while "mac_address" not in document:
            if not _mac_is_taken(context, document, mac := "fa:16:3e:" + secrets.token_bytes(3).hex(":")):
                document["mac_address"] = mac
        trusted = document["device_owner"].startswith("network:")
        document.setdefault("port_security_enabled", network["port_security_enabled"] and not trusted)
        if "security_groups" not in given:
            protected = document["port_security_enabled"] and not trusted
            document["security_groups"] = [default_group(context, document["project_id"])["id"]] if protected else []
        document["tags"] = []  # Neutron takes a new port's tags, and drops them
        document.setdefault("binding:host_id", "")
        document.setdefault("binding:profile", {})
        document["extra_dhcp_opts"] = _merged_options([], document["extra_dhcp_opts"])
        document["_also_seen_by"] = [network["project_id"]]
        _settle(context, document, given)
        document["fixed_ips"] = addresses.assign(context, document, given.get("fixed_ips"), [])

    def change(self, context: Context, document: Json, changes: Json) -> None:
        _authorize(context, "update", context.store.load(NETWORKS, document["network_id"]), changes)
        if "mac_address" in changes and not context.caller.admin:
            raise f.forbidden("update_port", "mac_address")
        held, options = document["fixed_ips"], document["extra_dhcp_opts"]
        document.update(changes)
        document["extra_dhcp_opts"] = _merged_options(options, changes.get("extra_dhcp_opts", []))
        _settle(context, document, changes)
        if "fixed_ips" in changes:
            document["fixed_ips"] = addresses.assign(context, document, changes["fixed_ips"], held)

    def release(self, context: Context, document: Json) -> None:
        if document.get("_managed"):
            raise ApiError(
                409,
                f"Port {document['id']} cannot be deleted directly via the port API: has device owner "
                f"{document['device_owner']}.",
                "ServicePortInUse",
            )
        for floating_ip in context.store.find(FLOATING_IPS, "port_id", document["id"]):
            touch(context, FLOATING_IPS, floating_ip | UNASSOCIATED)
        addresses.release(context, document["fixed_ips"])

    def derived(self, context: Context, document: Json) -> Json:
        def assignment(address: str) -> Json:
            name = document["dns_name"] or "host-" + address.replace(".", "-").replace(":", "-")
            fqdn = name if name.endswith(".") else f"{name}.{DNS_DOMAIN}"
            return {"ip_address": address, "hostname": name.split(".")[0], "fqdn": fqdn}

        return {
            "dns_assignment": [assignment(ip["ip_address"]) for ip in document["fixed_ips"]],
            "qos_network_policy_id": context.store.load(NETWORKS, document["network_id"])["qos_policy_id"],
        }

    def create_managed(self, context: Context, device_owner: str, device_id: str, body: Json) -> Json:
        """A port that belongs to a router or floating IP, and goes only with it."""
        port = self.create(context.as_admin(), {"device_owner": device_owner, "device_id": device_id, **body})
        return context.store.put(PORTS, port | {"_managed": True})

    def delete_managed(self, context: Context, port: Json) -> None:
        context.store.put(PORTS, port | {"_managed": False})
        self.delete(context.as_admin(), port["id"])


def managed_ports(context: Context, device_id: str, *owners: str) -> list[Json]:
    ports = context.store.find(PORTS, "device_id", device_id)
    return [port for port in ports if port.get("_managed") and port["device_owner"] in owners]


PORT = Ports(FIELDS)
