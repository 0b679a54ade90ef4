"""Security groups and their rules."""

import re
from collections import defaultdict
from typing import Any, Self

from berm.provider import checks
from berm.provider.batching import Batcher
from berm.provider.fields import (
    DEFAULTED,
    KEPT,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    Data,
    Field,
    boolean,
    integer,
    string,
)
from berm.provider.proofs import Marker, UniqueKey
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection
from berm.providers.openstack.kinds import SECURITY_GROUP_RULES, SECURITY_GROUPS
from berm.providers.openstack.network.base import BY_ID, NAMED, OWNED, SEARCHABLE, NeutronResource
from berm.providers.openstack.network.bulk import BulkMaker
from berm.providers.openstack.preflight.security import GROUP_RULES, RULE_RULES
from berm.providers.openstack.rest import address_form
from berm.providers.openstack.search import Search

_PROTOCOLS = (
    *("", "ah", "dccp", "egp", "esp", "gre", "icmp", "igmp", "ipip", "ipv6-encap", "ipv6-frag", "ipv6-icmp"),
    *("ipv6-nonxt", "ipv6-opts", "ipv6-route", "ospf", "pgm", "rsvp", "sctp", "tcp", "udp", "udplite", "vrrp"),
)
_REMOTES = ("remote_group_id", "remote_ip_prefix", "remote_address_group_id")
# Rules cannot be edited, and Neutron respells some: "icmp" for IPv6, or the range of all ports.
_FIXED = REPLACE | KEPT


def check_protocol(protocol: str) -> str | None:
    if protocol in _PROTOCOLS or (re.fullmatch("[0-9]{1,3}", protocol) and int(protocol) < 256):
        return None
    return f"must be a number from 0 to 255 or one of {', '.join(_PROTOCOLS[1:])}."


def _port(other_end: str) -> Field:
    return integer(OPTIONAL | _FIXED, required_with=("protocol", other_end), check=checks.between(0, 65535))


def _remote(name: str, **options: Any) -> Field:
    return string(DEFAULTED | _FIXED, conflicts_with=tuple(other for other in _REMOTES if other != name), **options)


def _essence(rule: Data) -> tuple[object, ...]:
    """The same for a rule as it is asked for, and as Neutron shows it."""
    protocol, prefix = str(rule.get("protocol") or ""), rule.get("remote_ip_prefix")
    if rule.get("ethertype") == "IPv6":
        protocol = {"icmp": "ipv6-icmp", "1": "58"}.get(protocol, protocol)
    ports = int(rule.get("port_range_min") or 0), int(rule.get("port_range_max") or 0)
    names = ("direction", "ethertype", "description", "remote_group_id", "remote_address_group_id")
    return (
        protocol,
        (0, 0) if ports == (1, 65535) else ports,
        address_form(prefix) if prefix else "",
        *(rule.get(name) or "" for name in names),
    )


class _RulesOfGroup:
    """What the changes to one group's rules share."""

    def __init__(self, rules: Collection, group: str) -> None:
        self._rules, self._group = rules, group
        # Each change to a rule also writes its group's row, so changes that overlap only make Neutron start over.
        self.turn = rules.service.locks[group]
        self.maker = BulkMaker(rules, self.turn)
        self.alike = Batcher(self._by_essence)

    @classmethod
    def of(cls, op: Op) -> Self:
        rules, group = op.api[SECURITY_GROUP_RULES], op["security_group_id"]
        kept, key = rules.service.collections, (SECURITY_GROUP_RULES, group)
        shared: Self = kept.get(key) or kept.setdefault(key, cls(rules, group))
        return shared

    async def _by_essence(self, _: list[tuple[object, ...]]) -> dict[tuple[object, ...], list[Data]]:
        found = defaultdict(list)
        for rule in await self._rules.having("security_group_id", self._group):
            found[_essence(rule)].append(rule)
        return found


class SecurityGroup(NeutronResource):
    noun = "security group"
    kind = SECURITY_GROUPS
    proof = Marker("description")
    timeouts = {"delete": 600}
    review = GROUP_RULES
    fields = {
        **NAMED,
        "name": string(REQUIRED),
        "description": string(DEFAULTED),
        "stateful": boolean(DEFAULTED),
        # It acts only on a new group, so it is no reason to replace an imported one.
        "delete_default_rules": boolean(OPTIONAL | REPLACE | LOCAL, implied=lambda _: True),
    }

    async def finish(self, op: Op, body: Data) -> Data:
        if op["delete_default_rules"]:
            for rule in body.get("security_group_rules") or ():
                await op.api[SECURITY_GROUP_RULES].delete(rule["id"])
        return body


class SecurityGroupRule(NeutronResource):
    noun = "security group rule"
    kind = SECURITY_GROUP_RULES
    proof = UniqueKey()
    timeouts = {"delete": 600}
    review = RULE_RULES
    fields = {
        **OWNED,
        "security_group_id": string(REQUIRED | REPLACE),
        "description": string(OPTIONAL | REPLACE),
        "direction": string(REQUIRED | REPLACE, check=checks.one_of("ingress", "egress")),
        "ethertype": string(REQUIRED | REPLACE, check=checks.one_of("IPv4", "IPv6")),
        "protocol": string(OPTIONAL | _FIXED, check=check_protocol),
        "port_range_min": _port("port_range_max"),
        "port_range_max": _port("port_range_min"),
        "remote_group_id": _remote("remote_group_id"),
        "remote_ip_prefix": _remote("remote_ip_prefix", stored=str.lower, canonical=address_form),
        "remote_address_group_id": _remote("remote_address_group_id"),
    }

    async def candidates(self, op: Op) -> list[Data]:
        return await _RulesOfGroup.of(op).alike.get(_essence(op.values)) or []

    async def post(self, op: Op) -> Data:
        return await _RulesOfGroup.of(op).maker.create(self.create_body(op))

    async def delete(self, op: Op) -> None:
        if op["security_group_id"] not in op.api[SECURITY_GROUPS].deleted:
            async with _RulesOfGroup.of(op).turn:
                await super().delete(op)


class SecurityGroupSearch(Search):
    noun = "security group"
    kind = SECURITY_GROUPS
    fields = {**SEARCHABLE, **OWNED, "secgroup_id": BY_ID, "stateful": boolean(DEFAULTED)}
