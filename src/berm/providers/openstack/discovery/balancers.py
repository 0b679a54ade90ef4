"""Load balancers and their parts."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

from berm.provider.fields import Data
from berm.providers.openstack.discovery.ports import is_octavias
from berm.providers.openstack.discovery.project import Project, named
from berm.providers.openstack.discovery.security import is_default
from berm.providers.openstack.discovery.security import is_octavias as is_octavias_group
from berm.providers.openstack.kinds import PORTS, SECURITY_GROUPS
from berm.providers.openstack.load_balancing.kinds import (
    BALANCERS,
    LISTENERS,
    MONITORS,
    POLICIES,
    POOLS,
    RULES,
    members_of,
)
from berm.providers.openstack.load_balancing.parts import TLS, related


async def find_balancers(project: Project) -> None:
    balancers = await project.own(BALANCERS)
    if not balancers:
        return
    kinds = (LISTENERS, POOLS, MONITORS, POLICIES, PORTS, SECURITY_GROUPS)
    listeners, pools, monitors, policies, ports, groups = await asyncio.gather(*map(project.own, kinds))
    chosen = {id for id, group in groups.items() if not (is_default(group) or is_octavias_group(group))}
    lineages: dict[str, list[Data]] = {id: [body] for id, body in balancers.items()}
    labels = {id: named(body) or "lb" for id, body in balancers.items()}

    def add(type: str, body: Data, parents: list[str], *words: str | int | None, **options: Any) -> None:
        parent = next(iter(parents), "")
        lineages[body["id"]] = [body, *lineages.get(parent, ())]
        labels[body["id"]] = named(body) or named(labels.get(parent), *words)
        project.add(type, body, labels[body["id"]], within=lineages.get(parent, ()), **options)

    for id, body in balancers.items():
        port = ports.get(body.get("vip_port_id") or "")
        project.add("lb_loadbalancer_v2", body, labels[id], shape=partial(_shape_balancer, port, chosen))
    # A pool names its listener, or the listener names the pool: never both, which would be a cycle.
    defaults = defaultdict(list)
    for id, body in listeners.items():
        defaults[body.get("default_pool_id")].append(id)
    owners = {id: each[0] for id, each in defaults.items() if id in pools and related(pools[id], "listeners") == each}
    owners = {id: listener for id, listener in owners.items() if len(defaults[id]) == 1}
    for body in listeners.values():
        words = body["protocol"], body["protocol_port"]
        add("lb_listener_v2", body, related(body, "loadbalancers"), *words, shape=partial(_shape_listener, owners))
    for id, body in pools.items():
        parents = [owners[id]] if id in owners else related(body, "loadbalancers")
        add("lb_pool_v2", body, parents, "pool", shape=partial(_shape_pool, body, owners.get(id)))
    for body in monitors.values():
        add("lb_monitor_v2", body, related(body, "pools"))
    for body in policies.values():
        add("lb_l7policy_v2", body, [body["listener_id"]], "policy", body.get("position"))

    async def add_members(pool: str) -> None:
        for id, body in (await project.own(members_of(pool))).items():
            words = body["address"], body["protocol_port"]
            add("lb_member_v2", body, [pool], *words, import_id=f"{pool}/{id}", covered_by=[("lb_members_v2", pool)])

    async def add_rules(policy: str) -> None:
        for id, body in (await project.own(RULES.under("lbaas", POLICIES.path, policy))).items():
            add("lb_l7rule_v2", body, [policy], body["type"], import_id=f"{policy}/{id}")

    await asyncio.gather(
        *(add_members(id) for id, body in pools.items() if body.get("members") and project.wants("lb_member_v2")),
        *(add_rules(id) for id, body in policies.items() if body.get("rules") and project.wants("lb_l7rule_v2")),
    )


def _shape_balancer(port: Data | None, chosen_groups: set[str], values: Data) -> None:
    given = port is not None and not is_octavias(port)
    values["vip_subnet_id" if given else "vip_port_id"] = None
    if given or not chosen_groups.issuperset(values["security_group_ids"] or ()):
        values["security_group_ids"] = None


def _shape_listener(owners: dict[str, str], values: Data) -> None:
    if values["default_pool_id"] in owners:
        values["default_pool_id"] = None
    if values["protocol"] != "TERMINATED_HTTPS":
        values |= dict.fromkeys(TLS)


def _shape_pool(body: Data, listener: str | None, values: Data) -> None:
    values["listener_id"] = listener
    values["loadbalancer_id"] = None if listener else related(body, "loadbalancers")[0]
    if not values["tls_enabled"]:
        values |= dict.fromkeys(TLS)
