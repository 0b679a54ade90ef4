"""Subnet pools, and the address scopes that group them."""

import ipaddress
from collections.abc import Iterator
from typing import Any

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
    UNSENT,
    Data,
    Fields,
    boolean,
    integer,
    string,
    string_list,
    string_set,
)
from berm.provider.proofs import Marker
from berm.provider.rules import fixed
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.network.common import HISTORY, IN_PROJECT, SEARCHED_TAGS, check_prefixes
from berm.providers.openstack.preflight.catalogs import Catalog
from berm.providers.openstack.rest import (
    TAGS,
    TEN_MINUTES,
    VALUE_SPECS,
    current,
)
from berm.providers.openstack.search import Search

ADDRESS_SCOPES = Kind("network", "address-scopes", "address_scope")
SUBNET_POOLS = Kind("network", "subnetpools", "subnetpool")

_ADDRESS_SCOPE = Catalog(
    ADDRESS_SCOPES, "address scope", ("networking_addressscope_v2",), ("networking_rbac_policy_v2",)
)
_LENGTHS: Fields = dict.fromkeys(("default_prefixlen", "min_prefixlen", "max_prefixlen"), integer(DEFAULTED))
_IP_VERSION = checks.one_of(4, 6)


def _merged(prefixes: list[str]) -> list[Any]:
    """As Neutron stores them."""
    networks: list[Any] = [ipaddress.ip_network(prefix, strict=False) for prefix in prefixes]
    return [each for v in (4, 6) for each in ipaddress.collapse_addresses(n for n in networks if n.version == v)]


def _outside(network: Any, kept: list[Any]) -> list[str]:
    """The parts of a network that none of `kept` covers."""
    kept = [each for each in kept if each.version == network.version and each.overlaps(network)]
    if not kept:
        return [str(network)]
    if any(network.subnet_of(each) for each in kept):
        return []
    return [part for half in network.subnets() for part in _outside(half, kept)]


class AddressScope(NeutronResource):
    """A space within which subnet pools may not overlap."""

    noun = "address scope"
    kind = ADDRESS_SCOPES
    proof = Marker("name")
    timeouts = TEN_MINUTES
    fields = {
        **IN_PROJECT,
        "name": string(REQUIRED),
        "ip_version": integer(OPTIONAL | REPLACE, default=4, check=_IP_VERSION),
        "shared": boolean(DEFAULTED | SPARSE),
    }


class AddressScopeSearch(Search):
    """Finds an address scope."""

    noun = "address scope"
    kind = ADDRESS_SCOPES
    fields = {
        "region": string(OPTIONAL | LOCAL),
        "name": string(),
        "project_id": string(),
        "ip_version": integer(),
        "shared": boolean(),
    }


class SubnetPool(NeutronResource):
    """Prefixes from which subnets get their addresses."""

    noun = "subnet pool"
    kind = SUBNET_POOLS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = (_ADDRESS_SCOPE.id_in("address_scope_id"), fixed("shared"), fixed("ip_version"))
    fields = {
        **IN_PROJECT,
        **TAGS,
        **HISTORY,
        **_LENGTHS,
        "name": string(REQUIRED),
        "description": string(),
        "prefixes": string_list(REQUIRED, check=check_prefixes, canonical=_merged),
        "address_scope_id": string(OPTIONAL | NULLABLE),
        "default_quota": integer(),
        "ip_version": integer(DEFAULTED | UNSENT, check=_IP_VERSION),
        "is_default": boolean(OPTIONAL | SPARSE),
        "shared": boolean(OPTIONAL | SPARSE),
        "value_specs": VALUE_SPECS,
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        prefixes = config["prefixes"] if isinstance(config["prefixes"], list) else []
        versions = {6 if ":" in prefix else 4 for prefix in prefixes if isinstance(prefix, str)}
        if len(versions | {config["ip_version"]} & {4, 6}) > 1:
            yield checks.invalid(("prefixes",), 'must all be of one IP version, that of "ip_version" if it is set.')

    async def put(self, op: Op, changes: Data) -> Data:
        """An update can only add prefixes. Removing is a call of its own, which Neutron refuses for one in use."""
        if "prefixes" in changes:
            wanted = _merged(op["prefixes"])
            present = _merged((await current(op, self.kind, op["id"]))["prefixes"])
            if surplus := [part for network in present for part in _outside(network, wanted)]:
                await super().put(op, {"prefixes": [str(network) for network in _merged([*present, *wanted])]})
                await self.objects(op).write("PUT", op["id"], "remove_prefixes", body={"prefixes": surplus})
        return await super().put(op, changes)


class SubnetPoolSearch(Search):
    """Finds a subnet pool."""

    noun = "subnet pool"
    kind = SUBNET_POOLS
    fields = {
        **IN_PROJECT,
        **SEARCHED_TAGS,
        **HISTORY,
        **_LENGTHS,
        **dict.fromkeys(("name", "description", "address_scope_id"), string(DEFAULTED)),
        "default_quota": integer(DEFAULTED),
        "ip_version": integer(DEFAULTED, check=_IP_VERSION),
        "is_default": boolean(DEFAULTED),
        "shared": boolean(DEFAULTED),
        "prefixes": string_set(COMPUTED),
    }
