"""Takes ports off servers, for the server itself and for a network that is deleted from under it."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from berm.provider.errors import CallError, unless_missing
from berm.provider.notes import ERRANDS
from berm.provider.wire import leniently
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import request_id_of, server_is_busy
from berm.providers.openstack.kinds import PORTS, SERVERS

if TYPE_CHECKING:
    from berm.provider.http import Response

_EVENT_DETAILS = (2, 84)


async def detach_port(op: Op, server: str, port: str, seconds: float | None = None) -> None:
    deadline = op.deadline.within(seconds) if seconds else op.deadline
    replies: list[Response] = []
    call = partial(op.api[SERVERS].write, "DELETE", server, "os-interface", port, on_success=replies.append)
    if await unless_missing(deadline.retrying(call, server_is_busy)) is None:
        return

    async def is_attached() -> bool:
        return (await op.api[PORTS].fetch(port) or {}).get("device_id") == server

    async def look() -> bool:
        if not await is_attached():
            return False
        failure = await _failure(op, server, request_id_of(replies[0]))
        # A request also fails if an earlier one has just done its work.
        if failure and await is_attached():
            raise CallError(f"Nova gave up detaching the port {port} from the server {server}. {failure}")
        return True

    await deadline.until(look, lambda attached: f"The port {port} is still attached." if attached else None)


async def _failure(op: Op, server: str, request: str) -> str | None:
    """A detach sets no task and no status. Only the server's history tells that it failed, and only since Queens."""
    path = (SERVERS.path, server, "os-instance-actions", request)
    with suppress(CallError), leniently():
        action = (await op.api.service("compute").call("GET", path, version=_EVENT_DETAILS))["instanceAction"]
        if action["message"]:
            # By default, only administrators see the details.
            details = [each["details"] for each in action.get("events") or () if each.get("details")]
            cause = f"It says: {details[0]}" if details else "Most often the guest did not release the device."
            return (
                f"{cause}\n\nCheck that the guest runs and can unplug devices, or stop the server, and try again. "
                f'"openstack server event show {server} {request}" may tell more.'
            )
    return None


async def detach_leaving_nics(op: Op) -> None:
    """A network or subnet is deleted before its servers are updated, so it detaches the NICs that they give up."""
    for errand in op.notes.get(ERRANDS, ()):
        for port in await op.api[PORTS].having("device_id", errand["server"]):
            places = [port.get("network_id"), *(each.get("subnet_id") for each in port.get("fixed_ips") or ())]
            if port.get("mac_address") == errand["mac"] and op["id"] in places:
                await detach_port(op, errand["server"], port["id"])
