"""A server's security groups. The configuration gives each by name or by ID, and Nova shows names."""

import asyncio

from berm.diagnostics import warning
from berm.provider.errors import unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.kinds import PORTS, SECURITY_GROUPS
from berm.providers.openstack.rest import id_of, looks_like_id


async def observe_groups(op: Op, server: Data) -> None:
    """Nova shows names, once for each port, and leaves the list out when it is empty."""
    if "security_groups" not in server and "addresses" not in server:
        return
    names = {group.get("name") for group in server.get("security_groups") or ()}
    if not server.get("addresses") and not names:
        op["security_groups"] = op["security_groups"] or []  # groups are on ports, and it has none
        return
    for given in set(op["security_groups"] or ()) - names:
        group = await op.api[SECURITY_GROUPS].get(given) if looks_like_id(given) else None
        if group and group.get("name") in names:
            names = names - {group["name"]} | {given}
    op["security_groups"] = sorted(filter(None, names))


async def group_separate_ports(op: Op) -> bool:
    """Nova gives a new server's groups only to the ports that it makes. Gives whether this has made up for that.

    It leaves alone ports that are in any but the default group, since someone has chosen theirs.
    """
    wanted = set(op.config["security_groups"] or ())
    if not (wanted - {"default"} and op["network"] and all(nic["port"] for nic in op["network"])):
        return False
    ports = await op.api[PORTS].having("device_id", op["id"])
    present = await _spellings(op, ports)
    untouched = len(present) == 1 and "default" in present[0]
    if not (untouched and all(port.get("security_groups") and port.get("fixed_ips") for port in ports)):
        return False
    await change_groups(op, present[0] - {"default"}, wanted)
    return True


def warn_of_unapplied_groups(op: Op) -> None:
    """For a new server, once it is observed."""
    missing = set(op.config["security_groups"] or ()) - set(op["security_groups"] or ())
    if missing and op["network"] and all(nic["port"] for nic in op["network"]):
        detail = (
            "Its ports have groups of their own, or none, so the next plan will offer to change those. "
            'Set "security_group_ids" on the port instead.'
        )
        op.warnings.append(warning("The server is not in its security groups", detail, path=("security_groups",)))


async def _spellings(op: Op, ports: list[Data]) -> list[set[str]]:
    """The ID and the name of each group that these ports are in."""
    ids = sorted({id for port in ports for id in port.get("security_groups") or ()})
    groups = await asyncio.gather(*map(op.api[SECURITY_GROUPS].get, ids))
    return [{id, (group or {}).get("name") or id} for id, group in zip(ids, groups, strict=True)]


async def restate_groups(op: Op, wanted: list[str]) -> None:
    """Spells the groups as the configuration does, and leaves a separate port's own groups to that port."""
    ports = await op.api[PORTS].having("device_id", op["id"])
    separate = {nic["port"] for nic in op["network"] or ()}
    present, own = await asyncio.gather(
        _spellings(op, ports), _spellings(op, [port for port in ports if port["id"] not in separate])
    )
    groups = set(op["security_groups"] or ())
    for spellings in present:
        if spellings.intersection(wanted) or (own and spellings not in own):
            groups = groups - spellings | spellings.intersection(wanted)
    op["security_groups"] = sorted(groups)


async def change_groups(op: Op, old: set[str], new: set[str]) -> None:
    """Adds first, so that traffic that both the old groups and the new ones allow is never cut off."""
    present = await _spellings(op, await op.api[PORTS].having("device_id", op["id"]))
    staying = set().union(*(spellings for spellings in present if spellings & new))
    for group in sorted(new - old - staying):
        await actions.act(op, "addSecurityGroup", {"name": group})
    for group in sorted(old - new - staying):
        await unless_missing(actions.act(op, "removeSecurityGroup", {"name": group}))


async def group_ids(op: Op, given: list[str]) -> list[str]:
    async def id_for(group: str) -> str:
        if looks_like_id(group) and await op.api[SECURITY_GROUPS].get(group):
            return group
        named = await op.api[SECURITY_GROUPS].listed(("name", group), ("project_id", op.api.identity.project))
        return await id_of(op.api, SECURITY_GROUPS, "security group", group, named, ("security_groups",))

    return sorted(set(await asyncio.gather(*map(id_for, given))))
