"""Subnets."""

import ipaddress
from collections.abc import Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    UNREAD,
    UNSENT,
    WHOLE_BODY,
    Data,
    block_list,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_set,
)
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import SUBNETS
from berm.providers.openstack.network.base import NAMED, ROUTES, SEARCHABLE, NeutronResource
from berm.providers.openstack.preflight.networks import SUBNET_RULES
from berm.providers.openstack.rest import TEN_MINUTES, VALUE_SPECS, address_form
from berm.providers.openstack.search import Search

_IPV6_MODE = string(DEFAULTED | REPLACE, check=checks.one_of("slaac", "dhcpv6-stateful", "dhcpv6-stateless"))
_ADDRESS = string(REQUIRED, canonical=address_form)
_POOL = {"start": _ADDRESS, "end": _ADDRESS}


def _check_cidr(cidr: str) -> str | None:
    try:
        interface = ipaddress.ip_interface(cidr) if cidr else None
    except ValueError:
        return 'must be a network in CIDR notation, such as "192.168.0.0/24".'
    if interface and interface.ip != interface.network.network_address:
        return "must start at the first address of its network: its host bits are set."
    return None


def _check_unique(items: list[str]) -> str | None:
    return None if len(set(items)) == len(items) else "must not name a server twice."


class Subnet(NeutronResource):
    noun = "subnet"
    kind = SUBNETS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = SUBNET_RULES
    fields = {
        **NAMED,
        "network_id": string(REQUIRED | REPLACE),
        "cidr": string(
            DEFAULTED | REPLACE, conflicts_with=("prefix_length",), check=_check_cidr, canonical=address_form
        ),
        "prefix_length": integer(
            OPTIONAL | REPLACE | UNREAD,
            wire="prefixlen",
            conflicts_with=("cidr",),
            implied=lambda body: int(str(body.get("cidr")).partition("/")[2] or 0),
        ),
        "subnetpool_id": string(OPTIONAL | REPLACE),
        "ip_version": integer(OPTIONAL | REPLACE, default=4, check=checks.one_of(4, 6)),
        "ipv6_address_mode": _IPV6_MODE,
        "ipv6_ra_mode": _IPV6_MODE,
        "allocation_pool": block_set(DEFAULTED, wire="allocation_pools", formerly="allocation_pools", fields=_POOL),
        "allocation_pools": block_list(DEFAULTED | LOCAL, fields=_POOL, retired='Use "allocation_pool" instead.'),
        # Not read back: routes that a subnet route resource adds are no drift.
        "host_routes": block_list(
            OPTIONAL | UNREAD,
            fields={
                "destination_cidr": string(REQUIRED, wire="destination"),
                "next_hop": string(REQUIRED, wire="nexthop"),
            },
            retired="Use an openstack_networking_subnet_route_v2 for each route instead.",
        ),
        "gateway_ip": string(
            DEFAULTED, conflicts_with=("no_gateway",), follows=("no_gateway",), canonical=address_form
        ),
        "no_gateway": boolean(
            OPTIONAL | UNSENT,
            default=False,
            conflicts_with=("gateway_ip",),
            wire=WHOLE_BODY,
            decode=lambda body: not body["gateway_ip"],
        ),
        "enable_dhcp": boolean(default=True),
        "dns_nameservers": string_list(check=_check_unique),
        "dns_publish_fixed_ip": boolean(OPTIONAL | SPARSE),
        "segment_id": string(OPTIONAL | NULLABLE),
        "service_types": string_list(DEFAULTED),
        "value_specs": VALUE_SPECS,
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        if config["prefix_length"] and not config["subnetpool_id"]:
            yield checks.invalid(("prefix_length",), 'is valid only with "subnetpool_id".')

    def create_body(self, op: Op) -> Data:
        return op.create_body() | ({"gateway_ip": None} if op["no_gateway"] else {})

    def update_body(self, op: Op) -> Data:
        body = op.update_body()
        if op.changes("no_gateway") and not op["gateway_ip"]:
            # The first address is where Neutron puts the gateway of a new subnet.
            network = ipaddress.ip_network(op["cidr"])
            body["gateway_ip"] = None if op["no_gateway"] else str(network.network_address + 1)
        return body


class SubnetSearch(Search):
    noun = "subnet"
    kind = SUBNETS
    fields = {
        **SEARCHABLE,
        **dict.fromkeys(
            ("name", "description", "tenant_id", "network_id", "segment_id", "subnetpool_id"), string(DEFAULTED)
        ),
        "subnet_id": string(DEFAULTED, wire="id"),
        "cidr": string(DEFAULTED, canonical=address_form),
        "gateway_ip": string(DEFAULTED, canonical=address_form),
        "ip_version": integer(DEFAULTED, check=checks.one_of(4, 6)),
        "ipv6_address_mode": _IPV6_MODE,
        "ipv6_ra_mode": _IPV6_MODE,
        "dhcp_disabled": boolean(
            OPTIONAL | LOCAL, conflicts_with=("dhcp_enabled",), retired='Use "dhcp_enabled" instead.'
        ),
        "dhcp_enabled": boolean(OPTIONAL | UNREAD, wire="enable_dhcp"),
        "dns_publish_fixed_ip": boolean(OPTIONAL | UNSENT),
        "enable_dhcp": boolean(COMPUTED),
        "dns_nameservers": string_set(COMPUTED),
        "service_types": string_set(COMPUTED),
        "allocation_pools": block_list(COMPUTED, fields={"start": string(COMPUTED), "end": string(COMPUTED)}),
        "host_routes": ROUTES,
    }

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        return [each for each in found if not (op["dhcp_disabled"] and each.get("enable_dhcp"))]
