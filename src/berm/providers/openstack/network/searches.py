"""The data sources that find ports, floating IPs and lists of subnets."""

import ipaddress

from msgspec import structs

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    UNSENT,
    Data,
    Field,
    Fields,
    boolean,
    string,
    string_set,
)
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import FLOATING_IPS, PORTS, SUBNETS
from berm.providers.openstack.network.base import network_id
from berm.providers.openstack.network.common import SEARCHED_TAGS, check_address
from berm.providers.openstack.network.ports import Port, without_own_mac
from berm.providers.openstack.network.subnets import SubnetSearch
from berm.providers.openstack.rest import (
    REGION,
    address_form,
    looks_like_id,
)
from berm.providers.openstack.search import IDS, IdSearch, Search

_ANYWHERE = string(OPTIONAL | LOCAL)
_SORTING: Fields = {
    "sort_key": string(OPTIONAL | REPLACE),
    "sort_direction": string(
        OPTIONAL | REPLACE, wire="sort_dir", encode=str.lower, check=checks.one_of("asc", "desc", ignore_case=True)
    ),
}
_PORT_FILTERS: Fields = {
    **dict.fromkeys(
        ("name", "description", "tenant_id", "project_id", "network_id", "device_id", "device_owner"), string()
    ),
    "region": _ANYWHERE,
    "tags": SEARCHED_TAGS["tags"],
    "status": string(OPTIONAL | REPLACE),
    "admin_state_up": boolean(),
    "mac_address": string(canonical=str.lower),
    "dns_name": string(OPTIONAL | UNSENT),
    "fixed_ip": string(OPTIONAL | LOCAL, check=check_address),
    "security_group_ids": string_set(OPTIONAL | LOCAL),
}


def _computed(field: Field) -> Field:
    """A resource's argument as a data source's result."""
    inner = {name: _computed(each) for name, each in field.fields.items()}
    return Field(field.kind, COMPUTED, field.element, inner, wire=field.wire, decode=field.decode)


class _Sorted(IdSearch):
    def query(self, op: Op) -> Data:
        """Neutron takes a key only with a direction, and a direction only with a key."""
        query = super().query(op)
        return {"sort_key": "id", "sort_dir": "asc"} | query if op["sort_key"] or op["sort_direction"] else query


class _PortFilter(Search):
    noun = "port"
    kind = PORTS

    def query(self, op: Op) -> Data:
        query = super().query(op)
        if op["fixed_ip"]:
            query["fixed_ips"] = f"ip_address={ipaddress.ip_address(op['fixed_ip'])}"
        return query

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        def fits(port: Data) -> bool:
            addresses = [address_form(each["ip_address"]) for each in port.get("fixed_ips") or ()]
            groups = set(op["security_group_ids"] or ())
            return (not op["fixed_ip"] or address_form(op["fixed_ip"]) in addresses) and not (
                groups and groups.isdisjoint(port.get("security_groups") or ())
            )

        return list(filter(fits, found))


class PortSearch(_PortFilter):
    """Finds a port."""

    fields = {
        **_PORT_FILTERS,
        **{
            name: _computed(Port.fields[name])
            for name in (
                *("all_tags", "all_fixed_ips", "all_security_group_ids"),
                *("allowed_address_pairs", "binding", "dns_assignment"),
            )
        },
        "port_id": string(wire="id"),
        "extra_dhcp_option": structs.replace(_computed(Port.fields["extra_dhcp_option"]), kind="list"),
    }

    async def listing(self, op: Op) -> list[Data]:
        """Stacks have one such search for each server, so they share a list. `matches` applies the other filters."""
        if op["device_id"] and self.query(op).keys() <= {"device_id", "network_id", "mac_address"}:
            return await op.api[PORTS].having("device_id", op["device_id"])
        return await super().listing(op)

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, without_own_mac(body, []))


class PortIdSearch(_PortFilter, _Sorted):
    """Lists the IDs of ports."""

    separator = ""
    fields = {
        **{name: structs.replace(field, flags=field.flags | REPLACE) for name, field in _PORT_FILTERS.items()},
        **_SORTING,
        "ids": IDS,
    }


class SubnetIdSearch(_Sorted):
    """Lists the IDs of subnets."""

    noun = "subnet"
    kind = SUBNETS
    fields = {
        **{
            name: structs.replace(SubnetSearch.fields[name], flags=OPTIONAL | REPLACE)
            for name in (
                "description",
                "tenant_id",
                "network_id",
                "cidr",
                "gateway_ip",
                "ip_version",
                "ipv6_address_mode",
            )
        },
        **{
            name: SubnetSearch.fields[name] for name in ("tags", "ipv6_ra_mode", "dhcp_enabled", "dns_publish_fixed_ip")
        },
        **_SORTING,
        "region": REGION,
        "name": string(OPTIONAL | REPLACE, conflicts_with=("name_regex",)),
        "name_regex": string(OPTIONAL | REPLACE | LOCAL, conflicts_with=("name",), check=checks.regex),
        "segment_id": string(),
        "subnetpool_id": string(),
        "ids": IDS,
    }


class FloatingIpSearch(Search):
    """Finds a floating IP."""

    noun = "floating IP"
    kind = FLOATING_IPS
    fields = {
        **SEARCHED_TAGS,
        **dict.fromkeys(("description", "tenant_id", "port_id", "status"), string()),
        "region": _ANYWHERE,
        "address": string(wire="floating_ip_address"),
        "fixed_ip": string(wire="fixed_ip_address"),
        "pool": string(OPTIONAL | LOCAL),
        "dns_name": string(COMPUTED),
        "dns_domain": string(COMPUTED),
    }

    async def listing(self, op: Op) -> list[Data]:
        query = self.query(op)
        if pool := op["pool"]:
            query["floating_network_id"] = pool if looks_like_id(pool) else await network_id(op.api, pool, ("pool",))
        return await op.api[FLOATING_IPS].search(list(query.items()))

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        op["pool"] = op["pool"] or body.get("floating_network_id")
