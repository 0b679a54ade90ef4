"""Changes to a server that take time, each waited for until the server is at rest again."""

from berm.diagnostics import warning
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import SERVERS
from berm.providers.openstack.rest import GONE, wait_for

_TASK = "OS-EXT-STS:task_state"
_WAKING = {
    "SHUTOFF": "os-start",
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
}
_RESTING = {"SHUTOFF": "os-stop", "PAUSED": "pause"}
_STABLE = ("ACTIVE", "VERIFY_RESIZE", "RESCUE", *_WAKING)
# Nova lets no other kind of server be resized or rebuilt.
CHANGEABLE = ("ACTIVE", "SHUTOFF")
POWER_STATES = ("active", "shutoff", "shelved_offloaded", "paused")
# As a power_state: a resize that a crash or a person left open. Nova refuses most changes until it is confirmed.
MID_RESIZE = ("resize", "verify_resize")
# How long to wait for a port or a volume that a server is giving up.
HANDOVER_SECONDS = 60


def fault(server: Data) -> CallError:
    message = (server.get("fault") or {}).get("message") or "Nova gives no reason."
    return CallError(f"The cloud put the server {server.get('id')} in status ERROR: {message}")


async def at_rest(op: Op, *statuses: str) -> Data:
    """Waits until the server has no task, and one of these statuses if any is given."""

    def pending(server: Data) -> str | None:
        status, task = server.get("status"), server.get(_TASK)
        if status == "ERROR" and not task:
            raise fault(server)
        if status in GONE:
            raise CallError(f"The server {op['id']} is in status {status}: something else deleted it.")
        if status in (statuses or _STABLE) and not task:
            return None
        return f"The server {op['id']} is still in status {status}{f' ({task})' if task else ''}."

    return await wait_for(op, SERVERS, op["id"], pending, op["name"])


async def act(op: Op, action: str, arguments: Data | None = None) -> None:
    await op.deadline.retrying(lambda: op.api[SERVERS].act(op["id"], action, arguments), server_is_busy)


async def _step(op: Op, action: str, *outcomes: str) -> Data:
    """Nova sets the task before it answers, so a server at rest in another status has failed to get there."""
    await act(op, action)
    server = await at_rest(op)
    if server["status"] not in outcomes:
        raise _undone(op, f'"{action}"', server)
    return server


def _undone(op: Op, what: str, server: Data) -> CallError:
    return CallError(
        f"Nova took the request for {what}, but did not carry it out: the server is in status {server['status']}. "
        f'"openstack server event list {op["id"]}" may tell why.'
    )


async def set_power(op: Op, server: Data, wanted: str) -> Data:
    if server["status"] == wanted:
        return server
    if wanted == "SHELVED_OFFLOADED":
        return await _shelve(op, server)
    if server["status"] in _WAKING:
        server = await _step(op, _WAKING[server["status"]], "ACTIVE")
    return server if wanted == "ACTIVE" else await _step(op, _RESTING[wanted], wanted)


async def _shelve(op: Op, server: Data) -> Data:
    """A cloud offloads a shelved server at once, after a time or never. By default, only administrators may ask."""
    if server["status"] != "SHELVED":
        server = await _step(op, "shelve", "SHELVED", "SHELVED_OFFLOADED")
    if server["status"] != "SHELVED":
        return server
    try:
        return await _step(op, "shelveOffload", "SHELVED_OFFLOADED")
    except Refusal as refusal:
        if (server := await at_rest(op))["status"] == "SHELVED_OFFLOADED":
            return server
        if refusal.status != 403:
            raise
    detail = (
        "The cloud does not offload a shelved server at once, and its policy does not let you ask for that. "
        'Until the cloud or an administrator does it, "power_state" is "shelved", and plans show a change.'
    )
    op.warnings.append(warning("The server is shelved, but still on its host", detail, path=("power_state",)))
    return server


async def end_rescue(op: Op) -> None:
    """Only for a plan that shows it: no other change is a reason to restart a server that someone is repairing."""
    if (await at_rest(op))["status"] == "RESCUE":
        await _step(op, "unrescue", "ACTIVE")


def undeleted(server: Data | None) -> str | None:
    """Nova sets the task before it answers a delete, and drops it if the host fails to carry that out."""
    if server is None or server.get("status") in GONE:
        return None
    if server.get("status") == "ERROR" and _TASK in server and not server[_TASK]:
        raise fault(server)
    return f"The server {server.get('id')} still exists, in status {server.get('status')}."


async def finish_resize(op: Op) -> Data:
    server = await at_rest(op)
    if server["status"] != "VERIFY_RESIZE":
        return server
    if not op.option("vendor_options", "ignore_resize_confirmation"):
        try:
            await act(op, "confirmResize")
        except Refusal:
            # Some clouds confirm by themselves, and may have been first.
            if (await at_rest(op))["status"] == "VERIFY_RESIZE":
                raise
    return await at_rest(op, *CHANGEABLE)


async def resize(op: Op, flavor: str) -> Data:
    await act(op, "resize", {"flavorRef": flavor})
    server = await finish_resize(op)
    if str(server["flavor"].get("id")) != flavor:
        raise _undone(op, "a resize", server)
    return server
