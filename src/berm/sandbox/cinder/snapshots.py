"""Volume snapshots."""

from ..api import Call, Context, Reply, Routes, new_id, pick, truthy
from ..errors import ApiError
from ..store import Json
from ..tables import SNAPSHOTS, VOLUMES
from ..validation import BOOLEAN, TEXT, body, record, since
from ..versioned import MICROSECONDS
from .common import LABELS, OPTIONAL_METADATA, add_common_routes, fetch, invalid_volume, labels, save
from .limits import check_quota

routes = Routes("/v3/snapshots")

FILTERS = {"name": 0, "status": 0, "volume_id": 0, "metadata": 22, "availability_zone": 31}
SHOWN = ("id", "created_at", "updated_at", "name", "description", "volume_id", "status", "size", "metadata")
INHERITED = ("size", "volume_type", "volume_type_id", "availability_zone", "bootable", "image_metadata")


def _summary(call: Call, snapshot: Json) -> Json:
    later = since(call, 14, group_snapshot_id=None) | since(call, 41, user_id=snapshot["user_id"])
    return pick(snapshot, SHOWN) | later | since(call, 65, consumes_quota=True)


def _detail(call: Call, snapshot: Json) -> Json:
    return _summary(call, snapshot) | {
        "os-extended-snapshot-attributes:project_id": snapshot["project_id"],
        "os-extended-snapshot-attributes:progress": "0%" if snapshot["status"] == "creating" else "100%",
    }


add_common_routes(routes, SNAPSHOTS, FILTERS, summary=_summary, detail=_detail, updated=_summary, editable={})


@routes("POST")
def create(call: Call) -> Reply:
    schema = record(LABELS | {"volume_id": TEXT, "force": BOOLEAN, "metadata": OPTIONAL_METADATA}, "volume_id")
    given = body(call, "snapshot", schema)
    volume = fetch(call, VOLUMES, given["volume_id"])
    allowed = ["available", "in-use"] if call.version >= 66 or truthy(given.get("force")) else ["available"]
    if volume["status"] not in allowed:
        raise invalid_volume(
            f"Volume {volume['id']} status must be {', '.join(allowed)}, but current status is: {volume['status']}."
        )
    check_quota(call, call.caller.project_id, volume["volume_type"], gigabytes=volume["size"], snapshots=1)
    snapshot = {
        "id": new_id(),
        "project_id": call.caller.project_id,
        "user_id": call.caller.user_id,
        "volume_id": volume["id"],
        "status": "creating",
        "name": None,
        "description": None,
        "metadata": given.get("metadata") or {},
        "created_at": call.timestamp(MICROSECONDS),
        "updated_at": None,
    }
    call.later("snapshot.settle", id=snapshot["id"])
    snapshot = call.store.put(SNAPSHOTS, snapshot | labels(given) | pick(volume, INHERITED))
    return Reply(202, {"snapshot": _summary(call, snapshot)})


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    snapshot = fetch(call, SNAPSHOTS, id)
    if snapshot["status"] != "available":
        message = "Invalid snapshot: Snapshot status must be available or error and must not be part of a group."
        raise ApiError(400, message)
    save(call, SNAPSHOTS, snapshot, status="deleting")
    call.later("snapshot.settle", id=id)
    return Reply(202)


@routes.step("snapshot.settle")
def settle(context: Context, id: str) -> None:
    if (snapshot := context.store.get(SNAPSHOTS, id)) and snapshot["status"] == "creating":
        save(context, SNAPSHOTS, snapshot, status="available")
    else:
        context.store.delete(SNAPSHOTS, id)
