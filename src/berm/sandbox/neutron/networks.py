"""Networks and their provider segments."""

from ..api import Context, pick
from ..errors import ApiError, NotServed
from ..store import Json
from ..tables import NETWORKS, PORTS, SUBNETS
from . import fields as f
from .fields import Field, computed, invalid_input
from .kind import Kind
from .ports import GATEWAY
from .security import default_group
from .subnets import SUBNET, inherited

TYPE, PHYSICAL, NUMBER = SEGMENT = ("provider:network_type", "provider:physical_network", "provider:segmentation_id")
SEGMENT_CHECKS: dict[str, f.Check] = {TYPE: f.text, PHYSICAL: f.optional(f.text), NUMBER: f.optional(f.integer)}
MAX_MTU = {"flat": 1500, "vlan": 1500, "vxlan": 1450}
MAX_NUMBER = {"vlan": 4094, "vxlan": 2**24 - 1}
VLAN_NETWORK = "physnet1"


def _no_transparency(value: object) -> bool:
    if f.boolean(value):
        raise ApiError(400, "Backend does not support VLAN Transparency.", "VlanTransparencyDriverError")
    return False


FIELDS = {
    "name": f.NAME,
    "admin_state_up": f.ENABLED,
    "status": computed("ACTIVE"),
    "mtu": Field(f.natural),
    "shared": Field(f.boolean, False, admin=True),
    "router:external": Field(f.boolean, False, admin=True),
    "is_default": Field(f.boolean, False, admin=True),
    "port_security_enabled": f.ENABLED,
    "qos_policy_id": f.QOS_POLICY,
    "dns_domain": Field(f.dns_domain, ""),
    "vlan_transparent": Field(_no_transparency, False, update=False),
    "qinq": computed(False),
    "ipv4_address_scope": computed(None),
    "ipv6_address_scope": computed(None),
    "revision_number": computed(1),
    "segments": Field(f.list_of(f.shaped(**SEGMENT_CHECKS)), admin=True, secret=True),
    **{name: Field(check, admin=True, secret=True) for name, check in SEGMENT_CHECKS.items()},
    **f.ZONE_FIELDS,
}


def _key(segment: Json) -> str:
    return "/".join(str(segment[name]) for name in SEGMENT)


def _check_segment(segment: Json) -> None:
    type, physical, number = (segment[name] for name in SEGMENT)
    if not type:
        raise invalid_input("network_type required")
    if type not in MAX_MTU:
        raise invalid_input(f"network_type value '{type}' not supported")
    if type == "flat" and not physical:
        raise invalid_input("physical_network required for flat provider network")
    if type == "flat" and number:
        raise invalid_input("segmentation_id prohibited for flat provider network")
    if type == "vlan" and physical and physical != VLAN_NETWORK:
        raise invalid_input(f"physical_network '{physical}' unknown for VLAN provider network")
    if type == "vlan" and number and not physical:
        raise invalid_input("segmentation_id requires physical_network for VLAN provider network")
    if type == "vxlan" and physical:
        raise invalid_input("provider:physical_network specified for vxlan network")
    if number and not 1 <= number <= MAX_NUMBER[type]:
        raise invalid_input(f"segmentation_id out of range (1 through {MAX_NUMBER[type]})")


def _reserve(context: Context, asked: Json) -> Json:
    segment: Json = {name: asked.get(name) or None for name in SEGMENT}
    _check_segment(segment)
    type, physical, number = (segment[name] for name in SEGMENT)
    if type != "flat" and not number:
        for _ in range(MAX_NUMBER[type]):
            number = (context.store.next_number(type) - 1) % MAX_NUMBER[type] + 1
            segment |= {NUMBER: number, PHYSICAL: VLAN_NETWORK if type == "vlan" else None}
            if not context.store.first(NETWORKS, "_segment_keys", _key(segment)):
                return segment
        message = "Unable to create the network. No tenant network is available for allocation."
        raise ApiError(503, message, "NoNetworkAvailable")
    if context.store.first(NETWORKS, "_segment_keys", _key(segment)):
        kind, message = {
            "flat": ("FlatNetworkInUse", f"flat network. Physical network {physical}"),
            "vlan": ("VlanIdInUse", f"network. The VLAN {number} on physical network {physical}"),
            "vxlan": ("TunnelIdInUse", f"network. The tunnel ID {number}"),
        }[type]
        raise ApiError(409, f"Unable to create the {message} is in use.", kind)
    return segment


def _settle_mtu(network: Json) -> None:
    largest = min(MAX_MTU[segment[TYPE]] for segment in network.get("segments", [network]))
    network["mtu"] = network.get("mtu") or largest
    if network["mtu"] > largest:
        raise invalid_input(f"Requested MTU is too big, maximum is {largest}")


def _check_withdrawal(context: Context, network: Json, changes: Json) -> None:
    """A network cannot be taken away from those who use it."""
    ports = context.store.walk(PORTS, "network_id", [network["id"]])
    withdrawn = {name for name in ("router:external", "shared") if network[name] and changes.get(name) is False}
    for port in ports if withdrawn else ():
        if "router:external" in withdrawn and port["device_owner"] == GATEWAY:
            raise ApiError(
                409,
                f"External network {network['id']} cannot be updated to be made non-external, since it has existing "
                "gateway ports.",
                "ExternalNetworkInUse",
            )
        if "shared" in withdrawn and port["project_id"] not in ("", network["project_id"]):
            raise ApiError(
                409,
                f"Unable to reconfigure sharing settings for network {network['name']}. Multiple tenants are using it.",
                "InvalidSharedSetting",
            )


class Networks(Kind):
    table = NETWORKS
    not_filters = (
        "port_security_enabled",
        "qos_policy_id",
        "dns_domain",
        "ipv4_address_scope",
        "ipv6_address_scope",
        "segments",
        "availability_zone_hints",
        "availability_zones",
    )

    def complete(self, context: Context, document: Json, given: Json) -> None:
        single, several = pick(given, SEGMENT), document.pop("segments", [])
        if single and several:
            message = "Segments and provider values cannot both be set."
            raise ApiError(400, message, "SegmentsSetInConjunctionWithProviders")
        segments = [_reserve(context, asked) for asked in several or [single or {TYPE: "vxlan"}]]
        document |= segments[0] if len(segments) == 1 else {"segments": segments}
        document["_segment_keys"] = [_key(segment) for segment in segments]
        _settle_mtu(document)
        default_group(context, document["project_id"])

    def change(self, context: Context, document: Json, changes: Json) -> None:
        moved = [name for name in (*SEGMENT, "segments") if name in changes and changes[name] != document.get(name)]
        if moved == [NUMBER] and TYPE in document:
            changes |= _reserve(context, pick(document | changes, SEGMENT))
            document["_segment_keys"] = [_key(changes)]
        elif moved:
            raise NotServed("changes to a network's segments, other than to the number of its only one")
        _check_withdrawal(context, document, changes)
        document.update(changes)
        _settle_mtu(document)
        if changes.keys() & {"shared", "router:external"}:
            for subnet in context.store.find(SUBNETS, "network_id", document["id"]):
                context.store.put(SUBNETS, subnet | inherited(document))

    def release(self, context: Context, document: Json) -> None:
        if ports := context.store.find(PORTS, "network_id", document["id"]):
            raise ApiError(
                409,
                f"Unable to complete operation on network {document['id']}. There are one or more ports still in use "
                f"on the network, id for these ports is: {','.join(port['id'] for port in ports)}.",
                "NetworkInUse",
            )
        for subnet in context.store.find(SUBNETS, "network_id", document["id"]):
            SUBNET.delete(context.as_admin(), subnet["id"])

    def derived(self, context: Context, document: Json) -> Json:
        return {"subnets": [subnet["id"] for subnet in context.store.find(SUBNETS, "network_id", document["id"])]}


NETWORK = Networks(FIELDS)
