"""What was done to a server. The record outlasts it."""

from ..api import Call, Routes
from ..store import Json
from ..tables import HISTORIES
from ..validation import since
from ..versioned import MICROSECONDS, owned
from .states import fetch

routes = Routes("/v2.1/servers")

KEPT = 100


def note(call: Call, server: Json, action: str) -> None:
    history = call.store.get(HISTORIES, server["id"]) or {"id": server["id"], "project_id": server["project_id"]}
    entry = {
        "action": action,
        "instance_uuid": server["id"],
        "request_id": call.request_id,
        "user_id": call.caller.user_id,
        "project_id": call.caller.project_id,
        "start_time": call.timestamp(MICROSECONDS),
        "message": None,
    }
    actions = [entry, *history.get("actions", ())]
    del actions[KEPT:-1]  # the oldest is the create, which stays
    call.store.put(HISTORIES, history | {"actions": actions})


@routes("GET", "/{id}/os-instance-actions")
def index(call: Call, id: str) -> Json:
    if call.version < 21:
        fetch(call, id)
    actions = owned(call, HISTORIES, id, "Instance")["actions"]
    return {"instanceActions": [entry | since(call, 58, updated_at=entry["start_time"]) for entry in actions]}
