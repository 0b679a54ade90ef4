"""The rules for security groups and their rules. Neutron refuses a rule that its group has already."""

from collections.abc import Callable
from functools import partial
from typing import Any

from berm.diagnostics import failure
from berm.provider.errors import Refusal
from berm.provider.fields import Data
from berm.provider.quotas import Amounts, Usage, frees, uses
from berm.provider.review import Tie
from berm.provider.rules import check
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.kinds import SECURITY_GROUPS
from berm.providers.openstack.preflight.catalogs import SECURITY_GROUP, Planned
from berm.providers.openstack.preflight.in_use import group_is_let_go
from berm.providers.openstack.preflight.limits import RULE_QUOTA, SECURITY_GROUP_QUOTA
from berm.providers.openstack.rest import address_form

_GROUP = "openstack_networking_secgroup_v2"
_TRAFFIC = (
    *("direction", "ethertype", "protocol", "port_range_min", "port_range_max"),
    *("remote_ip_prefix", "remote_group_id", "remote_address_group_id"),
)
_NUMBERS = {"icmp": "1", "tcp": "6", "udp": "17", "ipv6-icmp": "58", "icmpv6": "58", "vrrp": "112", "sctp": "132"}
_EGRESS = [{"direction": "egress", "ethertype": "IPv4"}, {"direction": "egress", "ethertype": "IPv6"}]


def _signature(rule: Data, key: Callable[[Any], str | None] = str) -> str | None:
    """The same for rules that Neutron holds to be the same. None if that depends on what is not known."""
    parts = {name: "" if rule.get(name) in (None, "") else key(rule[name]) for name in _TRAFFIC}
    if None in parts.values():
        return None
    for name in ("port_range_min", "port_range_max"):
        parts[name] = str(parts[name]).removesuffix(".0")  # some clouds send integers as floats
    parts["protocol"] = _NUMBERS.get(str(parts["protocol"]), parts["protocol"])
    if (parts["ethertype"], parts["protocol"]) == ("IPv6", "1"):
        parts["protocol"] = "58"
    if (parts["port_range_min"], parts["port_range_max"]) == ("1", "65535"):
        parts["port_range_min"] = parts["port_range_max"] = ""
    prefix = str(address_form(str(parts["remote_ip_prefix"])))
    parts["remote_ip_prefix"] = "" if prefix in ("0.0.0.0/0", "::/0") else prefix
    return " ".join(map(str, parts.values()))


def _planned_signature(item: Planned, values: Data) -> str | None:
    """A port of 0 is not sent."""
    return _signature({name: values[name] or None for name in _TRAFFIC}, item.survey.key)


def _hands_over(item: Planned) -> None:
    """A rule that only moves to another resource must be deleted first."""
    for values, ties in (item.before, item.subject.provides), (item.wanted, item.subject.needs):
        if values and (signature := _planned_signature(item, values)):
            ties.append(Tie("rule", f"{item.survey.key(values['security_group_id'])} {signature}", handover=True))


def _takes_its_rules_along(item: Planned) -> None:
    """Neutron refuses to delete a project's default group."""
    if item.subject.action == "delete" and item.before["name"] != "default":
        item.subject.provides.append(_cascade(item.before["id"]))


def _goes_with_its_group(item: Planned) -> None:
    if item.subject.action == "delete":
        item.subject.needs.append(_cascade(item.before["security_group_id"]))


def _cascade(group: str | None) -> Tie:
    return Tie("security group", group or "", cascade=True)


async def _default_rules(item: Planned) -> list[Data]:
    async def ask(cloud: Cloud) -> list[Data]:
        try:
            reply = await cloud.service("network").call("GET", ("default-security-group-rules",))
        except Refusal as refusal:
            if refusal.status not in (404, 501):
                raise
            return _EGRESS  # a cloud without this API always adds these
        return [each for each in reply.get("default_security_group_rules", ()) if each.get("used_in_non_default_sg")]

    cloud = await item.api()
    return await item.survey.once((cloud.service("network"), "default rules"), partial(ask, cloud))


async def _is_no_duplicate(item: Planned) -> None:
    group = item.wanted["security_group_id"]
    key, signature = item.survey.key(group), _planned_signature(item, item.wanted)
    if not (item.creates and key and signature):
        return
    if (first := item.survey.first_to_claim((key, signature), item)) is not item:
        raise _duplicate(f"{first.subject.address} allows the same traffic in the same group. Remove one of them.")
    makers = SECURITY_GROUP.managed(item, "id", key)
    if item.subject.behind_foreign_change or any(each.writes and each.subject.type != _GROUP for each in makers):
        return
    if isinstance(group, str):
        await _is_not_in_group(item, group, signature)
    elif (
        makers
        and makers[0].creates
        and not makers[0].wanted["delete_default_rules"]
        and signature in map(_signature, await _default_rules(item))
    ):
        raise _duplicate(
            f"The cloud puts this rule in every new group. Remove it, "
            f'or set "delete_default_rules" to true in {makers[0].subject.address}.'
        )


async def _is_not_in_group(item: Planned, group: str, signature: str) -> None:
    async def present() -> dict[str | None, str]:
        body = await (await item.api())[SECURITY_GROUPS].get(group) or {}
        return {_signature(rule): rule.get("id") for rule in body.get("security_group_rules") or ()}

    if not (id := (await item.survey.once(("rules", group), present)).get(signature)):
        return
    owners = item.survey.having(item.subject.type, "id", id)
    if not owners:
        raise _duplicate(f"The group already has this rule, as {id}. Import that rule, or delete it.")
    if owners[0] is item and item.subject.action == "create-delete":
        raise _duplicate("With create_before_destroy, the old rule is still there when the new one is made.")
    if not owners[0].deletes:
        raise _duplicate(f"{owners[0].subject.address} allows the same traffic in the same group. Remove one of them.")


_duplicate = partial(failure, "Duplicate security group rule")


async def _group_usage(item: Planned, values: Data) -> Amounts:
    if values is item.before or not item.creates or values.get("delete_default_rules", True):
        return {}
    return {RULE_QUOTA: len(await _default_rules(item))}


GROUP_RULES = (
    SECURITY_GROUP.made,
    group_is_let_go,
    uses(SECURITY_GROUP_QUOTA),
    Usage(_group_usage),
    frees(RULE_QUOTA),
    _takes_its_rules_along,
)
RULE_RULES = (
    SECURITY_GROUP.id_in("security_group_id"),
    SECURITY_GROUP.id_in("remote_group_id"),
    check(_is_no_duplicate),
    _hands_over,
    _goes_with_its_group,
    uses(RULE_QUOTA),
)
