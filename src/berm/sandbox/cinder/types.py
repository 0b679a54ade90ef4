"""Volume types."""

from ..api import Call, Context, Reply, Routes, is_uuid, new_id, shown, truthy
from ..errors import ApiError, NotServed
from ..store import Json
from ..tables import VOLUME_TYPES, VOLUMES
from ..validation import BOOLEAN, NAME, OPTIONAL_TEXT, body, mapping, record
from ..versioned import require

routes = Routes("/v3/types")

DEFAULT = "__DEFAULT__"
IS_PUBLIC = "os-volume-type-access:is_public"
SEEN_BY_MEMBERS = ("multiattach", "RESKEY:availability_zones", "replication_enabled")
SPECS = mapping(keys="^[a-zA-Z0-9-_:. /]{1,255}$")


def add(context: Context, given: Json) -> Json:
    if context.store.first(VOLUME_TYPES, "name", given["name"].lower()):
        raise ApiError(409, f"Volume Type {given['name']} already exists.")
    if not truthy(given.get(IS_PUBLIC, True)):
        raise NotServed("private volume types")
    described = {"name": given["name"], "description": given.get("description")}
    return context.store.put(VOLUME_TYPES, {"id": new_id(), **described, "extra_specs": given.get("extra_specs", {})})


def resolve(context: Context, reference: str) -> Json:
    """A type given by ID or by name."""
    if is_uuid(reference):
        return _fetch(context, reference)
    if not (found := context.store.first(VOLUME_TYPES, "name", reference.lower())):
        raise ApiError(404, f"Volume type with name {reference} could not be found.")
    return found


def is_multiattach(volume_type: Json) -> bool:
    return bool(volume_type["extra_specs"].get("multiattach") == "<is> True")


def _fetch(context: Context, id: str) -> Json:
    if not (found := context.store.get(VOLUME_TYPES, id)):
        raise ApiError(404, f"Volume type {id} could not be found.")
    return found


def _view(call: Call, volume_type: Json) -> Json:
    view: Json = shown(volume_type) | {"is_public": True, IS_PUBLIC: True}
    if call.caller.admin:
        return view | {"qos_specs_id": None}
    return view | {"extra_specs": {key: value for key, value in view["extra_specs"].items() if key in SEEN_BY_MEMBERS}}


@routes("GET")
def index(call: Call) -> Json:
    types = (
        [] if call.caller.admin and call.parameter("is_public").lower() == "false" else call.store.every(VOLUME_TYPES)
    )
    return {"volume_types": [_view(call, volume_type) for volume_type in reversed(types)]}


@routes("GET", "/{id}")
def show(call: Call, id: str) -> Json:
    return {"volume_type": _view(call, resolve(call, DEFAULT) if id == "default" else _fetch(call, id))}


@routes("POST")
def create(call: Call) -> Json:
    schema = record(
        {"name": NAME, "description": OPTIONAL_TEXT, "extra_specs": SPECS, IS_PUBLIC: BOOLEAN}, "name", open=True
    )
    given = body(call, "volume_type", schema)
    require(call.caller.admin, "volume_extension:type_create")
    return {"volume_type": shown(add(call, given)) | {"is_public": True, IS_PUBLIC: True}}


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    require(call.caller.admin, "volume_extension:type_delete")
    if _fetch(call, id)["name"] == DEFAULT:
        raise ApiError(400, f"The volume type {id} is a default volume type and cannot be deleted.")
    if call.store.first(VOLUMES, "volume_type_id", id):
        raise ApiError(400, "Target volume type is still in use.")
    call.store.delete(VOLUME_TYPES, id)
    return Reply(202)


@routes("GET", "/{id}/extra_specs")
def extra_specs(call: Call, id: str) -> Json:
    return {"extra_specs": _view(call, _fetch(call, id))["extra_specs"]}


@routes("POST", "/{id}/extra_specs")
def set_extra_specs(call: Call, id: str) -> Json:
    specs = body(call, "extra_specs", SPECS)
    require(call.caller.admin, "volume_extension:types_extra_specs:create")
    volume_type = _fetch(call, id)
    volume_type["extra_specs"].update(specs)
    call.store.put(VOLUME_TYPES, volume_type)
    return {"extra_specs": specs}
