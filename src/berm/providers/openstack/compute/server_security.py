"""A server's security groups."""

import asyncio

from berm.provider.errors import unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.kinds import PORTS, SECURITY_GROUPS, SERVERS
from berm.providers.openstack.rest import current, looks_like_id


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


async def change_groups(op: Op) -> None:
    old, new = set(op.prior["security_groups"] or ()), set(op["security_groups"])
    for group in sorted(old - new):
        await unless_missing(actions.act(op, "removeSecurityGroup", {"name": group}))
    if not new - old:
        return
    # A group that was renamed is on the server already, and Nova refuses to add it again.
    server, ports = await asyncio.gather(current(op, SERVERS, op["id"]), op.api[PORTS].having("device_id", op["id"]))
    present = {group.get("name") for group in server.get("security_groups") or ()}
    present.update(id for port in ports for id in port.get("security_groups") or ())
    for group in sorted(new - old - present):
        await actions.act(op, "addSecurityGroup", {"name": group})
