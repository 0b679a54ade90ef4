"""Networks."""

from msgspec import structs

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    SPARSE,
    UNREAD,
    UNSENT,
    WHOLE_BODY,
    Data,
    Field,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_set,
)
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import NETWORKS, SUBNETS
from berm.providers.openstack.network.base import BY_ID, NAMED, SEARCHABLE, NeutronResource
from berm.providers.openstack.preflight.networks import NETWORK_RULES
from berm.providers.openstack.rest import TEN_MINUTES, VALUE_SPECS
from berm.providers.openstack.search import Search

_SEGMENT = ("network_type", "physical_network", "segmentation_id")
DNS_DOMAIN = checks.matching(r"|.*\.", "a domain name that ends with a dot")


def _encode_segments(segments: list[Data]) -> Data:
    """Many back ends take only the form for a single segment."""
    segments = [segment for segment in segments if segment]
    return {"segments": segments} if len(segments) > 1 else next(iter(segments), {})


def _decode_segments(body: Data) -> list[Data]:
    if body.get("segments"):
        return list(body["segments"])
    return [body] if body["provider:network_type"] else []


def _segments(flags: int, **members: Field) -> Field:
    fields = {name: structs.replace(members[name], wire=f"provider:{name}") for name in _SEGMENT}
    return block_set(flags, fields=fields, wire=WHOLE_BODY, encode=_encode_segments, decode=_decode_segments)


class Network(NeutronResource):
    noun = "network"
    kind = NETWORKS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = NETWORK_RULES
    fields = {
        **NAMED,
        "admin_state_up": boolean(DEFAULTED),
        "shared": boolean(DEFAULTED),
        "external": boolean(DEFAULTED | SPARSE, wire="router:external"),
        "segments": _segments(
            DEFAULTED, network_type=string(), physical_network=string(), segmentation_id=integer(DEFAULTED)
        ),
        "availability_zone_hints": string_set(DEFAULTED | REPLACE),
        "transparent_vlan": boolean(DEFAULTED | REPLACE | SPARSE, wire="vlan_transparent"),
        "port_security_enabled": boolean(DEFAULTED),
        "mtu": integer(DEFAULTED),
        "dns_domain": string(DEFAULTED, check=DNS_DOMAIN, canonical=str.lower),
        "qos_policy_id": string(DEFAULTED | NULLABLE),
        "value_specs": VALUE_SPECS,
    }


class NetworkSearch(Search):
    noun = "network"
    kind = NETWORKS
    fields = {
        **SEARCHABLE,
        "network_id": BY_ID,
        "status": string(OPTIONAL | UNREAD),
        "external": boolean(wire="router:external"),
        "transparent_vlan": boolean(OPTIONAL | UNSENT, wire="vlan_transparent"),
        "mtu": integer(OPTIONAL | UNSENT),
        "matching_subnet_cidr": string(OPTIONAL | LOCAL),
        "admin_state_up": string(COMPUTED),
        "shared": string(COMPUTED),
        "dns_domain": string(COMPUTED),
        "availability_zone_hints": string_list(COMPUTED),
        "subnets": string_list(COMPUTED),
        "segments": _segments(
            COMPUTED,
            network_type=string(COMPUTED),
            physical_network=string(COMPUTED),
            segmentation_id=integer(COMPUTED),
        ),
    }

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        if not op["matching_subnet_cidr"]:
            return found
        subnets = await op.api[SUBNETS].having("cidr", op["matching_subnet_cidr"])
        networks = {subnet.get("network_id") for subnet in subnets}
        return [network for network in found if network["id"] in networks]
