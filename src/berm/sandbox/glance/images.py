"""Image records. Of uploaded data, only the size and checksums are kept."""

from collections.abc import Iterable

from ..api import Call, Context, Reply, Routes, Upload, new_id
from ..errors import ApiError
from ..store import Json
from ..tables import EVERYONE, IMAGES, audience
from ..validation import MAX_INTEGER, OPTIONAL_TEXT, TEXT, UUID, array, checked, first_error, record

routes = Routes("/v2")

MALFORMED = "Malformed JSON in request body."
VISIBILITIES = ["community", "public", "private", "shared"]
DISK_FORMATS = [None, "ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"]
CONTAINER_FORMATS = [None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed"]

_SIZE = {"type": "integer", "minimum": 0, "maximum": MAX_INTEGER}
WRITABLE: dict[str, tuple[Json, object]] = {  # schema, default
    "name": (OPTIONAL_TEXT, None),
    "disk_format": ({"type": ["null", "string"], "enum": DISK_FORMATS}, None),
    "container_format": ({"type": ["null", "string"], "enum": CONTAINER_FORMATS}, None),
    "visibility": ({"type": "string", "enum": VISIBILITIES}, "shared"),
    "protected": ({"type": "boolean"}, False),
    "min_ram": (_SIZE, 0),
    "min_disk": (_SIZE, 0),
    "os_hidden": ({"type": "boolean"}, False),
    "tags": (array(TEXT), ()),
    "owner": (TEXT, None),
    "id": (UUID, None),
}
FROM_DATA = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
READ_ONLY = (*FROM_DATA, "status", "created_at", "updated_at", "self", "file", "schema")
SCHEMA = {
    "name": "image",
    "type": "object",
    "properties": {name: schema for name, (schema, _) in WRITABLE.items()},
    "additionalProperties": {"type": "string"},
}
PATCH = array(record({"op": {"enum": ["add", "replace", "remove"]}, "path": TEXT, "value": {}}, "op", "path"))


def visible(context: Context, id: str) -> Json | None:
    image = context.store.get(IMAGES, id)
    return image if image and (context.caller.owns(image) or EVERYONE in audience(image)) else None


def _fetch(call: Call, id: str, action: str = "") -> Json:
    if not (image := visible(call, id)):
        raise ApiError(404, f"No image found with ID {id}")
    _require(not action or call.caller.owns(image), action)
    return image


def _require(allowed: bool, action: str) -> None:
    if not allowed:
        raise ApiError(403, f"You are not authorized to complete {action} action.")


def _refuse_read_only(names: Iterable[str], *also: str) -> None:
    for name in names:
        if name in (*READ_ONLY, *also):
            raise ApiError(403, f"Attribute '{name}' is read-only.")


def _write(context: Context, image: Json, changes: Json) -> Json:
    for name, value in changes.items():
        if name == "visibility" and value == "public":
            _require(context.caller.admin, "publicize_image")
        if name == "owner":
            _require(context.caller.acts_for(value), "add_image")
            image["project_id"] = value
        elif name in WRITABLE:
            image[name] = list(dict.fromkeys(value)) if name == "tags" else value
        else:
            image["properties"][name] = value
    image["updated_at"] = context.timestamp()
    return image


def _valid(changes: Json) -> Json:
    _refuse_read_only(changes)
    if error := first_error(changes, SCHEMA):
        raise ApiError(400, f"Provided object does not match schema 'image': {error.message}")
    return changes


def add(context: Context, given: Json) -> Json:
    image: Json = {name: default for name, (_, default) in WRITABLE.items() if name != "owner"}
    image |= dict.fromkeys(FROM_DATA) | {"id": new_id(), "status": "queued", "created_at": context.timestamp()}
    image |= {"project_id": context.caller.project_id, "properties": {}}
    if context.store.get(IMAGES, _write(context, image, given)["id"]):
        raise ApiError(409, f"Image ID {image['id']} already exists!")
    return context.store.put(IMAGES, image)


def activate(context: Context, image: Json, data: Upload) -> None:
    image |= {"status": "active", "size": data.size, "virtual_size": data.size, "checksum": data.md5}
    image |= {"os_hash_algo": "sha512", "os_hash_value": data.sha512, "updated_at": context.timestamp()}
    context.store.put(IMAGES, image)


def view(image: Json) -> Json:
    path = f"/v2/images/{image['id']}"
    own = {name: value for name, value in image.items() if name not in ("properties", "project_id", "_rank")}
    links = {"self": path, "file": f"{path}/file", "schema": "/v2/schemas/image"}
    stores = {"stores": "file"} if image["status"] == "active" else {}
    return {**image["properties"], **own, "owner": image["project_id"], **links, **stores}


@routes("GET", "/schemas/image")
def schema(call: Call) -> Json:
    return SCHEMA


@routes("POST", "/images")
def create(call: Call) -> Reply:
    return Reply(201, view(add(call, _valid(checked(call.json(MALFORMED), {"type": "object"})))))


@routes("GET", "/images/{id}")
def show(call: Call, id: str) -> Json:
    return view(_fetch(call, id))


@routes("PATCH", "/images/{id}")
def update(call: Call, id: str) -> Json:
    image = _fetch(call, id, "modify_image")
    for change in checked(call.json(MALFORMED), PATCH):
        name = change["path"].removeprefix("/").replace("~1", "/").replace("~0", "~")
        _refuse_read_only([name], "id")
        if name in ("disk_format", "container_format") and image["status"] != "queued":
            raise ApiError(403, f"Attribute {name} can be only replaced for a queued image.")
        if change["op"] != "add" and name not in WRITABLE and name not in image["properties"]:
            raise ApiError(409, f"Property {name} does not exist.")
        if change["op"] != "remove":
            _write(call, image, _valid({name: change.get("value")}))
        elif name in WRITABLE:
            raise ApiError(403, f"Property {name} may not be removed.")
        else:
            del _write(call, image, {})["properties"][name]
    return view(call.store.put(IMAGES, image))


@routes("PUT", "/images/{id}/tags/{tag}")
def add_tag(call: Call, id: str, tag: str) -> Reply:
    image = _fetch(call, id, "modify_image")
    call.store.put(IMAGES, _write(call, image, _valid({"tags": [*image["tags"], tag]})))
    return Reply(204)


@routes("DELETE", "/images/{id}/tags/{tag}")
def remove_tag(call: Call, id: str, tag: str) -> Reply:
    image = _fetch(call, id, "modify_image")
    if tag not in image["tags"]:
        raise ApiError(404, "The resource could not be found.")
    call.store.put(IMAGES, _write(call, image, {"tags": [kept for kept in image["tags"] if kept != tag]}))
    return Reply(204)


@routes("PUT", "/images/{id}/file")
def upload(call: Call, id: str) -> Reply:
    image = _fetch(call, id, "upload_image")
    if not isinstance(call.request.content, Upload):
        raise ApiError(415, "Image data must be sent as application/octet-stream.")
    if image["status"] != "queued":
        raise ApiError(409, f"Image status transition from {image['status']} to saving is not allowed")
    if not (image["disk_format"] and image["container_format"]):
        raise ApiError(400, "Properties disk_format, container_format must be set prior to saving data.")
    activate(call, image, call.request.content)
    return Reply(204)


@routes("DELETE", "/images/{id}")
def delete(call: Call, id: str) -> Reply:
    if not visible(call, id):
        raise ApiError(404, f"Failed to find image {id} to delete")
    if _fetch(call, id, "delete_image")["protected"]:
        raise ApiError(403, f"Image {id} is protected and cannot be deleted.")
    call.store.delete(IMAGES, id)
    return Reply(204)
