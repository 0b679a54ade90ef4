"""Volumes: making, showing and deleting them."""

from ..api import ZONES, Call, Context, Reply, Routes, new_id, pick, truthy
from ..errors import ApiError
from ..glance import images
from ..store import Json
from ..tables import ATTACHMENTS, EVERYONE, IMAGES, SNAPSHOTS, VOLUME_TYPES, VOLUMES
from ..validation import BOOLEAN, OPTIONAL_TEXT, OPTIONAL_UUID, checked, integer, record, since
from ..versioned import MICROSECONDS, links, require
from . import types
from .common import LABELS, OPTIONAL_METADATA, add_common_routes, fetch, invalid_input, invalid_volume, labels, save
from .limits import check_quota, check_size

routes = Routes("/v3/volumes")

GIGABYTE = 2**30
FILTERS = {"name": 0, "status": 0, "metadata": 0, "availability_zone": 0, "bootable": 0, "size": 31, "group_id": 10}
FILTERS |= {"created_at": 60, "updated_at": 60}
DELETABLE = ("available", "error", "error_restoring", "error_extending", "error_managing")
SHOWN = ("id", "status", "size", "availability_zone", "created_at", "updated_at", "name", "description", "volume_type")
SHOWN_TOO = ("snapshot_id", "source_volid", "metadata", "user_id", "multiattach")
ABSENT_SOURCES = {"consistencygroup_id": "Group", "group_id": "Group", "backup_id": "Backup"}


def _summary(call: Call, volume: Json) -> Json:
    return {**pick(volume, ("id", "name")), "links": links(call, "v3", f"volumes/{volume['id']}")}


def _host(volume: Json) -> str:
    return f"sandbox@zone{ZONES.index(volume['availability_zone']) + 1}#sandbox"


def _created(call: Call, volume: Json) -> Json:
    attachments = [
        {
            "id": volume["id"],
            "attachment_id": attachment["id"],
            "host_name": attachment["host"] if call.caller.admin else None,
            **pick(attachment, ("volume_id", "server_id", "device", "attached_at")),
        }
        for attachment in call.store.find(ATTACHMENTS, "volume_id", volume["id"])
        if attachment["attached_at"]
    ]
    return {
        **_summary(call, volume),
        **pick(volume, (*SHOWN, *SHOWN_TOO)),
        "bootable": str(volume["bootable"]).lower(),
        "encrypted": False,
        "replication_status": None,
        "consistencygroup_id": None,
        "attachments": attachments,
        **({"migration_status": None} if call.caller.admin else {}),
        **since(call, 13, group_id=None),
        **since(call, 48, shared_targets=True, service_uuid=volume["volume_type_id"]),
        **since(call, 63, volume_type_id=volume["volume_type_id"]),
        **since(call, 65, consumes_quota=True),
    }


def _detail(call: Call, volume: Json) -> Json:
    view = _created(call, volume) | {"os-vol-tenant-attr:tenant_id": volume["project_id"]}
    if volume["image_metadata"]:
        view["volume_image_metadata"] = volume["image_metadata"]
    if call.caller.admin:
        view |= {"os-vol-mig-status-attr:migstat": None, "os-vol-mig-status-attr:name_id": None}
        view |= {"os-vol-host-attr:host": _host(volume)}
    return view


add_common_routes(
    routes,
    VOLUMES,
    FILTERS,
    summary=_summary,
    detail=_detail,
    updated=_created,
    editable={"metadata": OPTIONAL_METADATA},
)


def image_metadata(image: Json) -> Json:
    facts = pick(image, ("checksum", "container_format", "disk_format", "min_disk", "min_ram", "size"))
    facts |= {"image_id": image["id"], "image_name": image["name"]}
    return {**image["properties"], **{name: str(value) for name, value in facts.items() if value is not None}}


def _from_image(context: Context, reference: str, size: int) -> Json:
    image = images.visible(context, reference)
    if not image:
        seen = context.store.find(IMAGES, "audience", context.caller.project_id, EVERYONE)
        if len(named := [image for image in seen if image["name"] == reference]) > 1:
            raise ApiError(409, f"Multiple matches found for '{reference}', use an ID to be more specific.")
        if not named:
            raise ApiError(400, "Invalid image identifier or unable to access requested image.")
        image = named[0]
    if image["status"] != "active":
        raise invalid_input(f"Image {image['id']} is not active.")
    if (needed := -(-image["size"] // GIGABYTE)) > size:
        raise invalid_input(f"Size of specified image {needed}GB is larger than volume size {size}GB.")
    if image["min_disk"] > size:
        raise invalid_input(
            f"Volume size {size}GB cannot be smaller than the image minDisk size {image['min_disk']}GB."
        )
    return {"bootable": True, "image_metadata": image_metadata(image)}


def _parent(context: Context, given: Json) -> Json:
    """The snapshot or volume to copy, if any."""
    if given.get("snapshot_id"):
        parent, noun, states = fetch(context, SNAPSHOTS, given["snapshot_id"]), "snapshot", ["available"]
        smaller = f"the snapshot size {parent['size']}GB"
    elif given.get("source_volid"):
        parent, noun, states = fetch(context, VOLUMES, given["source_volid"]), "volume", ["available", "in-use"]
        smaller = f"original volume size  {parent['size']}GB"
    else:
        return {}
    if parent["status"] not in states:
        message = f"Originating {noun} status must be one of '{', '.join(states)}' values"
        raise ApiError(400, f"Invalid {noun}: {message}")
    if int(given.get("size") or parent["size"]) < parent["size"]:
        raise invalid_input(
            f"Volume size '{given['size']}'GB cannot be smaller than {smaller}. They must be >= original {noun} size."
        )
    if given.get("availability_zone") not in (None, "", parent["availability_zone"]):
        source = "source volume" if noun == "volume" else noun
        raise invalid_input(f"Volume must be in the same availability zone as the {source}")
    return parent


def typed(volume_type: Json) -> Json:
    return {
        "volume_type": volume_type["name"],
        "volume_type_id": volume_type["id"],
        "multiattach": types.is_multiattach(volume_type),
    }


def make(context: Context, given: Json) -> Json:
    """Store a new volume that is still `creating`."""
    for name, label in ABSENT_SOURCES.items():
        if given.get(name):
            raise ApiError(404, f"{label} {given[name]} could not be found.")
    if truthy(given.get("multiattach")):
        raise ApiError(
            400,
            "multiattach parameter has been removed. The default behavior is to use multiattach enabled volume types. "
            "Contact your administrator to create a multiattach enabled volume type and use it to create multiattach "
            "volumes.",
        )
    parent = _parent(context, given)
    if not (size := int(given.get("size") or parent.get("size", 0))):
        raise ApiError(
            400, "The server could not comply with the request since it is either malformed or otherwise incorrect."
        )
    inherited_type = context.store.get(VOLUME_TYPES, parent.get("volume_type_id", ""))
    volume_type = types.resolve(context, given.get("volume_type") or (inherited_type or {"id": types.DEFAULT})["id"])
    if (zone := given.get("availability_zone") or parent.get("availability_zone", ZONES[0])) not in ZONES:
        raise ApiError(400, f"Availability zone '{zone}' is invalid.")
    content = {"bootable": False, "image_metadata": {}} | pick(parent, ("bootable", "image_metadata"))
    if image := given.get("imageRef") or given.get("image_id"):
        content = _from_image(context, image, size)

    project_id = context.caller.project_id
    check_size(context, project_id, size)
    check_quota(context, project_id, volume_type["name"], gigabytes=size, volumes=1)
    volume = {
        "id": new_id(),
        "project_id": project_id,
        "user_id": context.caller.user_id,
        "status": "creating",
        "size": size,
        "availability_zone": zone,
        "name": None,
        "description": None,
        "metadata": given.get("metadata") or {},
        "snapshot_id": given.get("snapshot_id"),
        "source_volid": given.get("source_volid"),
        "created_at": context.timestamp(MICROSECONDS),
        "updated_at": None,
    }
    return context.store.put(VOLUMES, volume | labels(given) | typed(volume_type) | content)


@routes("POST")
def create(call: Call) -> Reply:
    properties = {
        **LABELS,
        **dict.fromkeys(("volume_type", "availability_zone", "imageRef", "image_id"), OPTIONAL_TEXT),
        **dict.fromkeys(("snapshot_id", "source_volid", "consistencygroup_id"), OPTIONAL_UUID),
        "size": integer(1) | {"type": ["integer", "string", "null"]},
        "metadata": OPTIONAL_METADATA,
        "multiattach": {"anyOf": [BOOLEAN, {"type": "null"}]},
        **since(call, 13, group_id=OPTIONAL_UUID),
        **since(call, 47, backup_id=OPTIONAL_UUID),
    }
    hints = {"type": ["object", "null"]}
    schema = {"volume": record(properties, open=call.version < 53), "OS-SCH-HNT:scheduler_hints": hints}
    volume = make(call, pick(checked(call.json(), record(schema, "volume"))["volume"], properties))
    begin(call, volume, "creating")
    return Reply(202, {"volume": _created(call, volume) | {"bootable": "false"} | since(call, 48, service_uuid=None)})


def begin(context: Context, volume: Json, status: str, **changes: object) -> None:
    """Hold a volume in a transitional status, and make the changes when that ends."""
    save(context, VOLUMES, volume, status=status)
    context.later("volume.settle", id=volume["id"], status=status, changes=changes)


@routes.step("volume.settle")
def settle(context: Context, id: str, status: str, changes: Json) -> None:
    if not ((volume := context.store.get(VOLUMES, id)) and volume["status"] == status):
        return
    if status == "deleting":
        for snapshot in context.store.find(SNAPSHOTS, "volume_id", id):
            context.store.delete(SNAPSHOTS, snapshot["id"])
        context.store.delete(VOLUMES, id)
    else:
        rest(context, volume | changes)


def rest(context: Context, volume: Json) -> None:
    """Give a volume the status that its attachments call for."""
    attached = [attachment["attached_at"] for attachment in context.store.find(ATTACHMENTS, "volume_id", volume["id"])]
    save(context, VOLUMES, volume, status="in-use" if any(attached) else "reserved" if attached else "available")


def remove(context: Context, volume: Json, *, cascade: bool = False, force: bool = False) -> None:
    has_snapshots = not cascade and context.store.first(SNAPSHOTS, "volume_id", volume["id"])
    attached = context.store.first(ATTACHMENTS, "volume_id", volume["id"])
    if has_snapshots or attached or not (force or volume["status"] in DELETABLE):
        status = "" if force else f"status must be {' or '.join(DELETABLE)} and "
        raise invalid_volume(
            f"Volume {status}must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, "
            "or be disassociated from snapshots after volume transfer."
        )
    begin(context, volume, "deleting")


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    volume, force = fetch(call, VOLUMES, id), call.version >= 23 and call.flag("force")
    require(call.caller.admin or not force, "volume:force_delete")
    remove(call, volume, cascade=call.flag("cascade"), force=force)
    return Reply(202)
