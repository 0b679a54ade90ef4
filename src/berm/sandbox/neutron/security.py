"""Security groups, their rules, and the address groups that rules may name."""

import ipaddress
from typing import Any

from ..api import Context, is_count, shown
from ..errors import ApiError
from ..store import Json
from ..tables import ADDRESS_GROUPS, PORTS, RULES, SECURITY_GROUPS
from . import fields as f
from .fields import Field, computed
from .kind import Kind, check_quota, fetch, touch

PROTOCOLS = (
    {"ah": 51, "dccp": 33, "egp": 8, "esp": 50, "gre": 47, "hopopt": 0, "icmp": 1, "igmp": 2, "ip": 0, "ipip": 4}
    | {"ipv6-encap": 41, "ipv6-frag": 44, "ipv6-icmp": 58, "icmpv6": 58, "ipv6-nonxt": 59, "ipv6-opts": 60}
    | {"ipv6-route": 43, "ospf": 89, "pgm": 113, "rsvp": 46, "sctp": 132, "tcp": 6, "udp": 17, "udplite": 136}
    | {"vrrp": 112}
)
WITH_PORTS = [PROTOCOLS[name] for name in ("dccp", "sctp", "tcp", "udp", "udplite")]
ICMP = [PROTOCOLS["icmp"], PROTOCOLS["ipv6-icmp"]]
IPV6_ONLY = [number for name, number in PROTOCOLS.items() if "v6" in name]
REMOTES = ("remote_ip_prefix", "remote_group_id", "remote_address_group_id")
ETHERTYPES = ["IPv4", "IPv6"]


def _refusal(kind: str, message: str, status: int = 400) -> ApiError:
    return ApiError(status, message, f"SecurityGroup{kind}")


def _protocol(value: Any) -> str | None:
    name = str(value).lower()
    if value is None or name == "any":
        return None
    if name not in PROTOCOLS and not (is_count(name) and int(name) <= 255):
        raise _refusal(
            "RuleInvalidProtocol",
            f"Security group rule protocol {value} not supported. Only protocol values {(None, 'any', *PROTOCOLS)} and "
            "integer representations [0 to 255] are supported.",
        )
    return name


def _ethertype(value: Any) -> str:
    for ethertype in ETHERTYPES:
        if ethertype.lower() == str(value).lower():
            return ethertype
    message = f"Security group rule for ethertype '{value}' not supported. Allowed values are {ETHERTYPES}."
    raise _refusal("RuleInvalidEtherType", message)


def _port(value: Any) -> int:
    if not (is_count(str(value)) and int(value) <= 65535):
        raise _refusal("InvalidPortValue", f"Invalid value for port {value}")
    return int(value)


def _prefix(value: Any) -> str | None:
    """Host bits are kept."""
    if not value:
        return None
    try:
        f.parse_cidr(value)
    except f.Invalid:
        raise ApiError(400, f"Invalid CIDR {value} given as IP prefix.", "InvalidCIDR") from None
    return str(ipaddress.ip_interface(str(value)))


RULE_FIELDS = {
    "security_group_id": f.PARENT,
    "direction": Field(f.one_of("ingress", "egress"), f.REQUIRED, update=False),
    "ethertype": Field(_ethertype, "IPv4", update=False),
    "protocol": Field(_protocol, None, update=False),
    "port_range_min": Field(f.optional(_port), None, update=False),
    "port_range_max": Field(f.optional(_port), None, update=False),
    "remote_ip_prefix": Field(_prefix, None, update=False),
    "remote_group_id": Field(f.optional(f.text), None, update=False),
    "remote_address_group_id": Field(f.optional(f.text), None, update=False),
    "description": Field(f.text, "", update=False),
    "normalized_cidr": computed(None),
    "belongs_to_default_sg": computed(False),
}
GROUP_FIELDS = {
    "name": f.NAME,
    "stateful": f.ENABLED,
    "shared": Field(f.boolean, False, create=False, update=False),
    "revision_number": computed(1),
}


def _check_ports(number: int | None, low: int | None, high: int | None) -> None:
    if low is None and high is None:
        return
    if number is None:
        raise _refusal("ProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
    if number in WITH_PORTS:
        if 0 in (low, high):
            raise _refusal("InvalidPortValue", "Invalid value for port 0")
        if low is None or high is None or low > high:
            raise _refusal("InvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max")
    elif number in ICMP:
        for label, value in (("type (port_range_min)", low), ("code (port_range_max)", high)):
            if value and value > 255:
                raise _refusal("InvalidIcmpValue", f"Invalid value for ICMP {label} {value}. It must be 0 to 255.")
        if low is None:
            message = f"ICMP code (port-range-max) {high} is provided but ICMP type (port-range-min) is missing."
            raise _refusal("MissingIcmpType", message)
    else:
        raise _refusal(
            "InvalidProtocolForPort",
            f"Ports cannot be specified for protocol {number}. Ports are only supported for DCCP, SCTP, TCP, UDP, "
            "UDPLITE.",
        )


def _normalise(rule: Json) -> None:
    protocol, ethertype, prefix = rule["protocol"], rule["ethertype"], rule["remote_ip_prefix"]
    number = None if protocol is None else PROTOCOLS[protocol] if protocol in PROTOCOLS else int(protocol)
    _check_ports(number, rule["port_range_min"], rule["port_range_max"])
    if (rule["port_range_min"], rule["port_range_max"]) == (1, 65535):
        rule["port_range_min"] = rule["port_range_max"] = None
    if sum(bool(rule[name]) for name in REMOTES) > 1:
        raise _refusal("MultipleRemoteEntites", f"Only one of {' or '.join(REMOTES)} may be provided.")
    if prefix:
        rule["normalized_cidr"] = str(network := f.parse_cidr(prefix))
        if f"IPv{network.version}" != ethertype:
            raise _refusal("RuleParameterConflict", f"Conflicting value ethertype {ethertype} for CIDR {prefix}")
    if ethertype == "IPv4" and number in IPV6_ONLY:
        raise _refusal("EthertypeConflictWithProtocol", f"Invalid ethertype IPv4 for protocol {protocol}.")
    if ethertype == "IPv6" and number in ICMP:
        number = PROTOCOLS["ipv6-icmp"]
        rule["protocol"] = "ipv6-icmp" if protocol in PROTOCOLS else str(number)
    same = rule | {"protocol": number, "remote_ip_prefix": None if prefix in ("0.0.0.0/0", "::/0") else prefix}
    matched = ("security_group_id", "direction", "ethertype", "protocol", "port_range_min", "port_range_max", *REMOTES)
    rule["_signature"] = "|".join(str(same[name]) for name in matched)


class Rules(Kind):
    table = RULES
    tagged = False
    indexed_filters = ("security_group_id", "remote_group_id")

    def complete(self, context: Context, document: Json, given: Json) -> None:
        _normalise(document)
        group = fetch(context, SECURITY_GROUPS, document["security_group_id"])
        for table, name in ((SECURITY_GROUPS, "remote_group_id"), (ADDRESS_GROUPS, "remote_address_group_id")):
            if document[name]:
                fetch(context, table, document[name])
        if twin := context.store.first(RULES, "_signature", document["_signature"]):
            raise _refusal("RuleExists", f"Security group rule already exists. Rule id is {twin['id']}.", 409)
        document |= {"belongs_to_default_sg": group["name"] == "default", "_also_seen_by": [group["project_id"]]}
        touch(context, SECURITY_GROUPS, group)

    def create_all(self, context: Context, bodies: list[Json]) -> list[Json]:
        if len({str(body.get("security_group_id")) for body in bodies}) > 1:
            raise _refusal("NotSingleGroupRules", "Only allowed to update rules for one security profile at a time")
        if len({str(sorted(body.items())) for body in bodies}) < len(bodies):
            raise ApiError(409, "Duplicate Security Group Rule in POST.", "DuplicateSecurityGroupRuleInPost")
        return super().create_all(context, bodies)

    def release(self, context: Context, document: Json) -> None:
        touch(context, SECURITY_GROUPS, context.store.load(SECURITY_GROUPS, document["security_group_id"]))


def _add_first_rules(context: Context, group: Json) -> None:
    """Everything may leave. The default group also lets in what comes from its own members."""
    is_default = group["name"] == "default"
    kinds = [{"direction": "egress"}, {"direction": "ingress", "remote_group_id": group["id"]}]
    for kind in kinds if is_default else kinds[:1]:
        for ethertype in ETHERTYPES:
            rule = RULE.blank(context, group["project_id"]) | kind | {"belongs_to_default_sg": is_default}
            rule |= {"security_group_id": group["id"], "ethertype": ethertype, "description": None}
            _normalise(rule)
            context.store.put(RULES, rule)


def default_group(context: Context, project_id: str) -> Json:
    if group := context.store.first(SECURITY_GROUPS, "default_of", project_id):
        return group
    group = GROUP.blank(context, project_id) | {"name": "default", "description": "Default security group"}
    _add_first_rules(context, group)
    return context.store.put(SECURITY_GROUPS, group)


def _refuse_default_name(given: Json) -> None:
    if given.get("name", "").lower() == "default":
        raise _refusal("DefaultAlreadyExists", "Default security group already exists.", 409)


def _refuse_if_used(context: Context, group: Json) -> None:
    if context.store.first(PORTS, "security_groups", group["id"]):
        raise _refusal("InUse", f"Security Group {group['id']} in use.", 409)


class Groups(Kind):
    table = SECURITY_GROUPS

    def before_listing(self, context: Context) -> None:
        default_group(context, context.caller.project_id)

    def complete(self, context: Context, document: Json, given: Json) -> None:
        _refuse_default_name(given)
        default_group(context, document["project_id"])
        check_quota(context, document["project_id"], RULES, len(ETHERTYPES))
        _add_first_rules(context, document)

    def change(self, context: Context, document: Json, changes: Json) -> None:
        _refuse_default_name(changes)
        if document["name"] == "default" and "name" in changes:
            raise _refusal("CannotUpdateDefault", "Updating default security group not allowed.", 409)
        if changes.get("stateful", document["stateful"]) != document["stateful"]:
            _refuse_if_used(context, document)
        document.update(changes)

    def release(self, context: Context, document: Json) -> None:
        _refuse_if_used(context, document)
        if document["name"] == "default" and not context.caller.admin:
            raise _refusal("CannotRemoveDefault", "Insufficient rights for removing default security group.", 409)
        for key in ("security_group_id", "remote_group_id"):
            for rule in context.store.find(RULES, key, document["id"]):
                context.store.delete(RULES, rule["id"])

    def derived(self, context: Context, document: Json) -> Json:
        rules = context.store.find(RULES, "security_group_id", document["id"])
        return {"security_group_rules": [shown(rule) | {"tags": []} for rule in rules]}


class AddressGroups(Kind):
    table = ADDRESS_GROUPS
    not_filters = ("addresses",)

    def release(self, context: Context, document: Json) -> None:
        if context.store.first(RULES, "remote_address_group_id", document["id"]):
            message = f"Address group {document['id']} is in use on one or more security group rules."
            raise ApiError(409, message, "AddressGroupInUse")


RULE = Rules(RULE_FIELDS)
GROUP = Groups(GROUP_FIELDS)
ADDRESS_GROUP = AddressGroups({"name": f.NAME, "addresses": Field(f.list_of(f.cidr), [], update=False)})
