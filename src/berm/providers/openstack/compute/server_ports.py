"""Takes ports off servers, for the server itself and for a network that is deleted from under it."""

from functools import partial

from berm.provider.errors import unless_missing
from berm.provider.notes import ERRANDS
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import PORTS, SERVERS


async def detach_port(op: Op, server: str, port: str, seconds: float | None = None) -> None:
    deadline = op.deadline.within(seconds) if seconds else op.deadline
    call = partial(op.api[SERVERS].write, "DELETE", server, "os-interface", port)
    await unless_missing(deadline.retrying(call, server_is_busy))
    await deadline.until(
        lambda: op.api[PORTS].fetch(port),
        lambda body: f"The port {port} is still attached." if body and body.get("device_id") == server else None,
    )


async def detach_leaving_nics(op: Op) -> None:
    """A network or subnet is deleted before its servers are updated, so it detaches the NICs that they give up."""
    for errand in op.notes.get(ERRANDS, ()):
        for port in await op.api[PORTS].having("device_id", errand["server"]):
            places = [port.get("network_id"), *(each.get("subnet_id") for each in port.get("fixed_ips") or ())]
            if port.get("mac_address") == errand["mac"] and op["id"] in places:
                await detach_port(op, errand["server"], port["id"])
