"""A server's state: the status it shows, and what may be done in it."""

from collections.abc import Collection

from ..api import Context
from ..errors import ApiError
from ..store import Json
from ..tables import SERVERS
from ..versioned import owned

STATUSES = {
    "building": "BUILD",
    "active": "ACTIVE",
    "stopped": "SHUTOFF",
    "paused": "PAUSED",
    "suspended": "SUSPENDED",
    "resized": "VERIFY_RESIZE",
    "shelved_offloaded": "SHELVED_OFFLOADED",
    "error": "ERROR",
}
TASK_STATUSES = {
    "rebooting": "REBOOT",
    "rebooting_hard": "HARD_REBOOT",
    "rebuilding": "REBUILD",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
}
POWER_STATES = {"active": 1, "paused": 3, "stopped": 4, "shelved_offloaded": 4, "suspended": 7}


def status(server: Json) -> str:
    return TASK_STATUSES.get(server["task_state"]) or STATUSES[server["vm_state"]]


def power_state(server: Json) -> int:
    return POWER_STATES.get(
        server["before_resize"]["vm_state"] if server["vm_state"] == "resized" else server["vm_state"], 0
    )


def fetch(context: Context, id: str) -> Json:
    return owned(context, SERVERS, id, "Instance")


def save(context: Context, server: Json, **changes: object) -> Json:
    server.update(changes, updated_at=context.timestamp())
    return context.store.put(SERVERS, server)


def require_unlocked(context: Context, server: Json) -> None:
    if server["locked"] and not context.caller.admin:
        raise ApiError(409, f"Instance {server['id']} is locked")


def require_state(server: Json, verb: str, states: Collection[str], *, idle: bool = True) -> None:
    if server["vm_state"] not in states:
        reason = f"vm_state {server['vm_state']}"
    elif idle and server["task_state"]:
        reason = f"task_state {server['task_state']}"
    else:
        return
    raise ApiError(409, f"Cannot '{verb}' instance {server['id']} while it is in {reason}")


def require_ready(context: Context, server: Json, verb: str, *states: str) -> None:
    require_unlocked(context, server)
    require_state(server, verb, states)
