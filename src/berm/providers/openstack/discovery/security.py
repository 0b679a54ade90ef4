"""Security groups and their rules."""

import asyncio
import re
from collections import defaultdict
from functools import partial

from berm.provider.fields import Data
from berm.providers.openstack.discovery.project import Project, named
from berm.providers.openstack.kinds import SECURITY_GROUP_RULES, SECURITY_GROUPS
from berm.providers.openstack.network.address_groups import AddressGroup


def is_default(group: Data) -> bool:
    return group.get("name") == "default"


def is_octavias(group: Data) -> bool:
    return bool(re.fullmatch(r"lb-[0-9a-f-]{36}", group.get("name") or ""))


async def find_groups(project: Project) -> None:
    kinds = (AddressGroup.kind, SECURITY_GROUPS, SECURITY_GROUP_RULES)
    address_groups, groups, rules = await asyncio.gather(*map(project.own, kinds))
    for addresses in address_groups.values():
        project.add("networking_address_group_v2", addresses)
    by_group = defaultdict(list)
    for rule in rules.values():
        by_group[rule["security_group_id"]].append(rule)
    for id, group in groups.items():
        if is_octavias(group):
            continue
        given = {rule["id"] for rule in by_group[id] if _comes_with(group, rule)}
        # Where one of Neutron's two rules was taken away, the group starts empty, and the other is written out.
        emptied = not is_default(group) and len(given) < 2
        retired = [("compute_secgroup_v2", id)]  # it holds its rules itself
        if not is_default(group):
            project.add("networking_secgroup_v2", group, covered_by=retired, shape=partial(_shape_group, emptied))
        for rule in by_group[id]:
            if emptied or rule["id"] not in given:
                label = _label(group, rule, groups.get(rule.get("remote_group_id") or ""))
                project.add("networking_secgroup_rule_v2", rule, label, within=[group], covered_by=retired)


def _comes_with(group: Data, rule: Data) -> bool:
    if any(rule.get(name) for name in ("protocol", "remote_ip_prefix", "remote_address_group_id")):
        return False
    if rule["direction"] == "egress":
        return not rule.get("remote_group_id")
    return is_default(group) and rule.get("remote_group_id") == group["id"]


def _label(group: Data, rule: Data, remote: Data | None) -> str:
    outward = rule["direction"] == "egress"
    ports = dict.fromkeys(int(rule.get(name) or 0) for name in ("port_range_min", "port_range_max"))
    prefix = rule.get("remote_ip_prefix") or "/0"
    peer = named(remote) or ("" if prefix.endswith("/0") else prefix)
    return named(
        group,
        "egress" * outward,
        rule.get("protocol") or "any",
        *ports,
        "v6" * (rule.get("ethertype") == "IPv6"),
        peer and f"{'to' if outward else 'from'} {peer}",
    )


def _shape_group(emptied: bool, values: Data) -> None:
    values["delete_default_rules"] = emptied
    if values["description"] == values["name"]:  # as the `openstack` command fills it in
        values["description"] = None
