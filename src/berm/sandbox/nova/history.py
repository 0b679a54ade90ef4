"""What was done to a server. The record outlasts it."""

from ..api import Call, Context, Routes
from ..errors import ApiError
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


def note_failure(context: Context, id: str, request_id: str) -> None:
    if history := context.store.get(HISTORIES, id):
        actions = [
            each | {"message": "Error"} if each["request_id"] == request_id else each for each in history["actions"]
        ]
        context.store.put(HISTORIES, history | {"actions": actions})


@routes("GET", "/{id}/os-instance-actions")
def index(call: Call, id: str) -> Json:
    if call.version < 21:
        fetch(call, id)
    actions = owned(call, HISTORIES, id, "Instance")["actions"]
    return {"instanceActions": [entry | since(call, 58, updated_at=entry["start_time"]) for entry in actions]}


@routes("GET", "/{id}/os-instance-actions/{request}")
def show(call: Call, id: str, request_id: str) -> Json:
    """Without the events that make up the action."""
    for entry in index(call, id)["instanceActions"]:
        if entry["request_id"] == request_id:
            return {"instanceAction": entry | since(call, 51, events=[])}
    raise ApiError(404, f"Action {request_id} not found")
