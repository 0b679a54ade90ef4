"""What can be done to a volume: extend, retype and the like."""

from collections.abc import Callable

from ..api import Call, Reply, Routes, truthy
from ..store import Json
from ..tables import VOLUMES
from ..validation import BOOLEAN, NAME, body, integer, record
from ..versioned import requested_action, require
from . import types
from .common import fetch, invalid_input, invalid_volume, save
from .limits import check_quota, check_size
from .volumes import DELETABLE, begin, remove, typed

routes = Routes("/v3/volumes")

STATUSES = [*DELETABLE, "creating", "deleting", "attaching", "detaching", "in-use", "maintenance", "error_deleting"]


def _extend(call: Call, volume: Json, given: Json) -> int:
    size, status = int(given["new_size"]), volume["status"]
    if status != "available" and not (status == "in-use" and call.version >= 42):
        expected = {"status": "available"}
        raise invalid_volume(f"Volume {volume['id']} status must be '{expected}' to extend, currently {status}.")
    if size <= volume["size"]:
        raise invalid_input(
            f"New size for extend must be greater than current size. (current: {volume['size']}, extended: {size})."
        )
    check_size(call, volume["project_id"], size)
    check_quota(call, volume["project_id"], volume["volume_type"], gigabytes=size - volume["size"])
    begin(call, volume, "extending", size=size)
    return 202


def _retype(call: Call, volume: Json, given: Json) -> int:
    changes, status = typed(types.resolve(call, given["new_type"])), volume["status"]
    if changes["multiattach"] != volume["multiattach"] and status != "available":
        raise invalid_input(
            "Invalid volume_type passed, retypes affecting multiattach are only allowed on available volumes, the "
            f"specified volume however currently has a status of: {status}."
        )
    if status not in ("available", "in-use") or changes["volume_type_id"] == volume["volume_type_id"]:
        raise invalid_volume(
            "Retype needs volume to be in available or in-use state, not be part of an active migration or a "
            "consistency group, requested type has to be different that the one from the volume, and for in-use "
            "volumes front-end qos specs cannot change."
        )
    check_quota(call, volume["project_id"], changes["volume_type"], retyping=True, gigabytes=volume["size"], volumes=1)
    begin(call, volume, "retyping", **changes)
    return 202


def _set_bootable(call: Call, volume: Json, given: Json) -> int:
    save(call, VOLUMES, volume, bootable=truthy(given["bootable"]))
    return 200


def _reset_status(call: Call, volume: Json, given: Json) -> int:
    require(call.caller.admin, "volume_extension:volume_admin_actions:reset_status")
    save(call, VOLUMES, volume, status=given["status"])
    return 202


def _force_delete(call: Call, volume: Json, given: Json) -> int:
    require(call.caller.admin, "volume_extension:volume_admin_actions:force_delete")
    remove(call, volume, force=True)
    return 202


ACTIONS: dict[str, tuple[Callable[[Call, Json, Json], int], Json]] = {
    "os-extend": (_extend, record({"new_size": integer(1)}, "new_size")),
    "os-retype": (
        _retype,
        record({"new_type": NAME, "migration_policy": {"enum": ["on-demand", "never", None]}}, "new_type"),
    ),
    "os-set_bootable": (_set_bootable, record({"bootable": BOOLEAN}, "bootable")),
    "os-reset_status": (_reset_status, record({"status": {"enum": STATUSES}}, "status")),
    "os-force_delete": (_force_delete, {}),
}


@routes("POST", "/{id}/action")
def act(call: Call, id: str) -> Reply:
    (action, schema), name = requested_action(call, ACTIONS)
    given = body(call, name, schema)
    return Reply(action(call, fetch(call, VOLUMES, id), given))
