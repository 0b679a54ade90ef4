"""Nova's security groups: a Neutron group with its ingress rules inside."""

import ipaddress
from collections.abc import Iterator
from typing import NamedTuple

from berm.diagnostics import Diagnostic, error
from berm.provider import checks, wire
from berm.provider.comparison import is_known
from berm.provider.errors import CallError
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REQUIRED, Data, Fields, block_set, boolean, integer, string
from berm.provider.proofs import Marker
from berm.provider.quotas import Amounts, Usage
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import SECURITY_GROUP_RULES, SECURITY_GROUPS
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.network.security_groups import check_protocol
from berm.providers.openstack.preflight.catalogs import SECURITY_GROUP, Planned
from berm.providers.openstack.preflight.limits import RULE_QUOTA
from berm.providers.openstack.preflight.security import GROUP_RULES
from berm.providers.openstack.rest import REGION, address_form, current

_RULES = "security_group_rules"
_RESENDS = 2
_UNSET = -1
_WITH_PORTS = ("tcp", "udp")
_ALL_PORTS = (1, 65535)
_PROTOCOL_NAMES = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmp", "ipv6-icmp": "icmp", "icmpv6": "icmp"}


def _check_cidr(cidr: str) -> str | None:
    try:
        ipaddress.ip_interface(cidr or "0.0.0.0/0")
    except ValueError:
        return 'must be a network in CIDR notation, such as "192.168.0.0/24".'
    return None


_RULE: Fields = {
    "id": string(COMPUTED),
    "ip_protocol": string(REQUIRED, check=lambda name: check_protocol(name.lower()), canonical=str.lower),
    "from_port": integer(REQUIRED, check=checks.between(_UNSET, 65535)),
    "to_port": integer(REQUIRED, check=checks.between(_UNSET, 65535)),
    "cidr": string(check=_check_cidr, stored=str.lower, canonical=address_form),
    "from_group_id": string(),
    "self": boolean(default=False),
}


class _Traffic(NamedTuple):
    """What a rule lets in, the same for all of its spellings."""

    protocol: str
    ports: tuple[int, int]
    cidr: str
    group: str

    @classmethod
    def of(cls, block: Data, own_id: str) -> "_Traffic":
        protocol = (block["ip_protocol"] or "").lower()
        protocol = _PROTOCOL_NAMES.get(protocol, protocol)
        ports = (block["from_port"] or 0, block["to_port"] or 0)
        if not protocol or (protocol in _WITH_PORTS and ports == _ALL_PORTS):
            ports = (_UNSET, _UNSET)
        group = own_id if block["self"] else block["from_group_id"] or ""
        return cls(protocol, ports, "" if group else str(address_form(block["cidr"] or "0.0.0.0/0")), group)


def _request(block: Data, own_id: str) -> Data:
    traffic = _Traffic.of(block, own_id)
    ends = zip(("port_range_min", "port_range_max"), traffic.ports, strict=True)
    return {
        "security_group_id": own_id,
        "direction": "ingress",
        "ethertype": "IPv6" if ":" in traffic.cidr else "IPv4",
        "protocol": traffic.protocol or None,
        **{name: port for name, port in ends if port != _UNSET},
        **({"remote_group_id": traffic.group} if traffic.group else {"remote_ip_prefix": traffic.cidr}),
    }


def _block(rule: Data, own_id: str) -> Data:
    """As Nova would show the rule."""
    protocol, group = rule["protocol"] or "", rule["remote_group_id"] or ""
    ends = (rule["port_range_min"], rule["port_range_max"])
    ports = tuple(_UNSET if end in (None, "") else wire.coerce(_RULE["to_port"], end) for end in ends)
    if ports == (_UNSET, _UNSET) and protocol in _WITH_PORTS:
        ports = _ALL_PORTS
    anywhere = "::/0" if rule.get("ethertype") == "IPv6" else "0.0.0.0/0"
    return {
        "id": rule["id"],
        "ip_protocol": protocol,
        "from_port": ports[0],
        "to_port": ports[1],
        "cidr": "" if group else rule["remote_ip_prefix"] or anywhere,
        "from_group_id": "" if group == own_id else group,
        "self": group == own_id,
    }


def _ingress(group: Data) -> list[Data]:
    return [_block(rule, group["id"]) for rule in group[_RULES] if rule["direction"] == "ingress"]


def _check_rule(rule: Data) -> Iterator[Diagnostic]:
    if sum(bool(rule[name]) for name in ("cidr", "from_group_id", "self") if is_known(rule[name])) > 1:
        yield error("Invalid rule", 'A rule takes only one of "cidr", "from_group_id" and "self".', path=("rule",))
    protocol, first, last = given = [rule[name] for name in ("ip_protocol", "from_port", "to_port")]
    if is_known(given) and protocol.lower() in _WITH_PORTS and not (0 < first <= last or first == last == _UNSET):
        detail = 'For TCP and UDP, "from_port" must be at least 1, and no more than "to_port".'
        yield error("Invalid rule", detail, path=("rule",))


async def _rule_usage(item: Planned, values: Data) -> Amounts:
    """Blocks that are not known yet may turn out to be one rule, and are left out."""
    blocks = values["rule"] if isinstance(values["rule"], list) else []
    known = [each for each in blocks if isinstance(each, dict) and is_known(each | {"id": ""})]
    return {RULE_QUOTA: len({_Traffic.of(each, "self") for each in known})}


class ComputeSecurityGroup(NeutronResource):
    noun = "security group"
    kind = SECURITY_GROUPS
    successor = "openstack_networking_secgroup_v2, with an openstack_networking_secgroup_rule_v2 for each rule"
    proof = Marker("description")
    timeouts = {"delete": 600}
    review = (*GROUP_RULES, SECURITY_GROUP.id_in("rule.from_group_id"), Usage(_rule_usage))
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "description": string(REQUIRED),
        "rule": block_set(DEFAULTED | LOCAL, fields=_RULE),
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        for rule in config["rule"] if isinstance(config["rule"], list) else ():
            if isinstance(rule, dict):
                yield from _check_rule(rule)

    async def finish(self, op: Op, body: Data) -> Data:
        return await _set_rules(op, body)

    async def update(self, op: Op) -> None:
        changes = op.update_body()
        group = await self.put(op, changes) if changes else await current(op, SECURITY_GROUPS, op["id"])
        await self.observe(op, await _set_rules(op, group) if op.changes("rule") else group)

    async def observe(self, op: Op, body: Data) -> None:
        """A rule keeps the spelling that it has in the configuration."""
        op.absorb(body)
        actual = {_Traffic.of(block, op["id"]): block for block in _ingress(body)}
        known = [(_Traffic.of(block, op["id"]), block) for block in op["rule"] or ()]
        kept = [block | {"id": actual[traffic]["id"]} for traffic, block in known if traffic in actual]
        listed = {traffic for traffic, _ in known}
        # What the cloud or others added shows as drift on the next read, and not as an apply that missed its plan.
        others = [block for traffic, block in actual.items() if traffic not in listed]
        op.values["rule"] = kept if known and op.action != "read" else kept + others


async def _set_rules(op: Op, group: Data) -> Data:
    """Adds before it removes, so that traffic that both the old and the new rules allow is never cut off."""
    rules, id = op.api[SECURITY_GROUP_RULES], op["id"]
    wanted = {_Traffic.of(block, id): block for block in op["rule"] or ()}
    dropped = {_Traffic.of(block, id) for block in op.prior.get("rule") or ()} - wanted.keys()
    async with rules.service.locks[id]:
        group = await _add_rules(op, group, wanted)
        surplus = [block["id"] for block in _ingress(group) if _Traffic.of(block, id) in dropped]
        for rule in surplus:
            await rules.delete(rule)
    return group | {_RULES: [rule for rule in group[_RULES] if rule["id"] not in surplus]}


async def _add_rules(op: Op, group: Data, wanted: dict[_Traffic, Data], resends: int = _RESENDS) -> Data:
    """Neutron refuses a duplicate, so after a lost reply it is safe to send whatever is still missing."""
    present = {_Traffic.of(block, op["id"]) for block in _ingress(group)}
    missing = [_request(block, op["id"]) for traffic, block in wanted.items() if traffic not in present]
    if not missing:
        return group
    try:
        reply = await op.api[SECURITY_GROUP_RULES].write("POST", body={_RULES: missing})
    except CallError as problem:
        if not problem.uncertain or not resends:
            raise
        return await _add_rules(op, await current(op, SECURITY_GROUPS, op["id"]), wanted, resends - 1)
    return group | {_RULES: group[_RULES] + reply[_RULES]}
