"""Attaches and detaches a server's NICs. After each step, the journal holds the NICs as they then are."""

from functools import partial

from berm.diagnostics import BermError, Diagnostic, error, warning
from berm.provider.comparison import is_known
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.notes import BEGUN, ERRANDS
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.compute.server_actions import HANDOVER_SECONDS
from berm.providers.openstack.compute.server_nic_plans import describes, is_decided, pair_nics
from berm.providers.openstack.compute.server_nics import (
    ADDRESSES,
    MAC,
    describe,
    fixed_addresses,
    request_for,
)
from berm.providers.openstack.compute.server_pairing import Pairing, spell_blocks
from berm.providers.openstack.compute.server_ports import detach_port
from berm.providers.openstack.compute.server_security import group_ids
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import PORTS, SERVERS
from berm.providers.openstack.network.base import network_id
from berm.providers.openstack.rest import current

# The note on a NIC that is being added: the "request" to Nova, and the ports that the server had "before".
ADDING_NIC = f"{BEGUN}nic"
# The errand that lists the ports of a server that the plan destroys.
DOOMED_PORTS = "doomed_ports"
# The note on a server whose ports Nova may take for its own, although the configuration makes them separately.
ADOPTED_PORTS = "adopted_ports"


async def paired(cloud: Cloud, old: list[Data], blocks: list[Data]) -> Pairing:
    """Like `pair_nics`, but a network that has been renamed is still the same one."""
    blocks = [dict(block) for block in blocks]
    pairing = pair_nics(old, blocks)
    for index in pairing.arriving if pairing.leaving else ():
        block = blocks[index]
        if block["name"] and is_known(block["name"]) and not (block["uuid"] or block["port"]):
            try:
                block["uuid"] = await network_id(cloud, block["name"], ())
            except CallError:
                raise
            except BermError:
                continue  # whoever needs the network says that it is missing
    return pair_nics(old, blocks)


def ambiguity(pairing: Pairing) -> Diagnostic | None:
    if not pairing.ambiguous or not all(map(is_decided, pairing.new)):
        return None
    indexes = sorted(pairing.ambiguous)
    held = ", ".join(
        pairing.old[index]["fixed_ip_v4"] or pairing.old[index]["fixed_ip_v6"] or "none" for index in indexes
    )
    detail = (
        f"In the state, {spell_blocks('network', indexes)} are on one network, with the addresses {held}. The new "
        'blocks do not show which to detach. Give each NIC that stays its address, in "fixed_ip_v4" or "fixed_ip_v6".'
    )
    return error("Cannot tell the server's NICs apart", detail, path=("network",))


async def change_nics(op: Op, pairing: Pairing) -> None:
    old, blocks = pairing.old, pairing.new
    held = dict(enumerate(old))  # by old index, and for an added NIC by the new one, made negative
    requests = {index: await request_for(op, dict(blocks[index]), index) for index in pairing.arriving}
    own = any("uuid" in request for request in requests.values()) or ADDING_NIC in op.notes
    groups = await group_ids(op, op.config["security_groups"] or []) if own else []

    async def record() -> None:
        op.prior["network"] = list(held.values())
        await op.record()

    async def hold(index: int, port: Data) -> None:
        given = {"port": blocks[index]["port"] or "", "access_network": bool(blocks[index]["access_network"])}
        held[~index] = await describe(op, blocks[index] | given, port)
        del requests[index]

    async def remove(before: int) -> None:
        nic, ports = held.pop(before), await op.api[PORTS].having("device_id", op["id"])
        for port in ports:
            if port["id"] == nic["port"] or (not nic["port"] and port.get("mac_address") == nic["mac"]):
                await detach_port(op, op["id"], port["id"])
        await record()

    for port in await _begun_ports(op, groups):
        shown = await describe(op, {"port": op.notes[ADDING_NIC]["request"].get("port", "")}, port)
        if all(nic["mac"] != shown["mac"] for nic in old):
            index = next((index for index in requests if describes(blocks[index], shown)), None)
            await (detach_port(op, op["id"], port["id"]) if index is None else hold(index, port))
    if op.notes.pop(ADDING_NIC, None):
        await record()

    # Nova deletes a port of its own when it is detached, so those go last, once their successors work.
    wanted = {blocks[index][name] for index in requests for name in ADDRESSES} - {None, ""}
    for before in pairing.leaving:
        if old[before]["port"] or not wanted.isdisjoint(old[before][name] for name in ADDRESSES):
            await remove(before)
    for index, request in list(requests.items()):
        await hold(index, await _attach(op, request, groups))
        op.notes.pop(ADDING_NIC, None)
        await record()
    for before in pairing.leaving:
        if before in held:
            await remove(before)

    op.values["network"] = op.prior["network"] = [
        held[pairing.origins.get(index, ~index)]
        | {"access_network": bool(block["access_network"]), "floating_ip": block["floating_ip"] or ""}
        | ({"name": block["name"]} if block["name"] else {})
        for index, block in enumerate(blocks)
    ]
    op.prior["network_mode"] = op["network_mode"]
    await op.record()


async def _attach(op: Op, request: Data, groups: list[str]) -> Data:
    servers = op.api[SERVERS]
    asked = {"port_id": request["port"]} if "port" in request else {"net_id": request["uuid"]}
    if "fixed_ip" in request:
        asked["fixed_ips"] = [{"ip_address": request["fixed_ip"]}]
    call = partial(servers.write, "POST", op["id"], "os-interface", body={"interfaceAttachment": asked})
    async with servers.service.locks[op["id"]]:
        before = {port["id"]: port for port in await op.api[PORTS].having("device_id", op["id"])}
        if request.get("port") in before:
            return before[request["port"]]
        op.notes[ADDING_NIC] = {"request": request, "before": list(before)}
        await op.record()
        try:
            reply = await op.deadline.within(HANDOVER_SECONDS).retrying(
                lambda: op.deadline.retrying(call, server_is_busy),
                lambda refusal: refusal.status == 409 and "in use" in refusal.message,
            )
        except CallError as problem:
            if not problem.uncertain:
                del op.notes[ADDING_NIC]
                await op.record()
                raise
            if not (made := await _begun_ports(op, groups)):
                raise
            return made[0]
    port = await current(op, PORTS, reply["interfaceAttachment"]["port_id"])
    if "uuid" in request:
        await _give_groups(op, port, groups)
    return port


async def _give_groups(op: Op, port: Data, groups: list[str]) -> None:
    """Nova puts a port that it adds to a server in the default group, not in the server's."""
    if groups and port.get("port_security_enabled", True) and set(port.get("security_groups") or ()) != set(groups):
        await op.api[PORTS].update(port["id"], {"security_groups": groups})


async def _begun_ports(op: Op, groups: list[str]) -> list[Data]:
    """What a request whose reply never arrived has attached."""
    if (begun := op.notes.get(ADDING_NIC)) is None:
        return []
    request, ports = begun["request"], await op.api[PORTS].having("device_id", op["id"])
    if "port" in request:
        return [port for port in ports if port["id"] == request["port"]]
    made = [port for port in ports if port["id"] not in begun["before"] and port.get("network_id") == request["uuid"]]
    for port in made:
        await _give_groups(op, port, groups)
    return made


async def release_ports(op: Op) -> None:
    """Frees the ports that were made separately, since some clouds delete every port along with its server."""
    nics = op["network"] or []
    given = {nic["port"] for nic in nics} | {op.notes.get(ADDING_NIC, {}).get("request", {}).get("port")}
    if op.notes.get(ERRANDS) and not op.option("vendor_options", "detach_ports_before_destroy"):
        given -= set(op.notes[ERRANDS][-1][DOOMED_PORTS])  # without a refresh, those of earlier plans are there too
    if not any(given):
        return
    for port in await op.api[PORTS].having("device_id", op["id"]):
        if port["id"] in given and not await _detached_by_nova(op, port["id"]):
            try:
                await op.api[PORTS].update(port["id"], {"device_id": "", "device_owner": ""})
            except Refusal as refusal:
                # A cloud that leaves this to Nova is recent enough to keep separate ports by itself.
                if refusal.status != 403 and not refusal.missing:
                    raise


async def _detached_by_nova(op: Op, port: str) -> bool:
    """Nova cannot do it for a server that is shelved or broken, for some kinds of port, or if the guest hangs."""
    if port in op.notes.get(ADOPTED_PORTS, ()):
        return False
    try:
        await detach_port(op, op["id"], port, HANDOVER_SECONDS)
    except CallError as problem:
        if isinstance(problem, Refusal) and "locked" in problem.message:
            raise  # the server will stay, so it keeps its ports
        return False
    return True


def warn_of_order(op: Op, server: Data) -> None:
    """The Go provider hands the NICs on one network to its blocks in the order in which Nova lists them."""
    nics, listed = op["network"], list(dict.fromkeys(each.get(MAC) for each in fixed_addresses(server)))
    for index, block in enumerate(op.config["network"] or ()):
        macs = [nic["mac"] for nic in nics if nic["uuid"] == nics[index]["uuid"]]
        theirs = [mac for mac in listed if mac in macs]
        moved = len(theirs) == len(macs) and theirs[macs.index(nics[index]["mac"])] != nics[index]["mac"]
        if moved and any(block[name] for name in ADDRESSES):
            detail = (
                "It goes by the order in which Nova lists the NICs on one network, and would find another address "
                "here. berm is not affected. Before going back to it, put these blocks in Nova's order and apply."
            )
            op.warnings.append(warning("The Go provider would replace this server", detail, path=("network", index)))
            return
