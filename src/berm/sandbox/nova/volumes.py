"""Volume attachments. One record serves Nova's view of an attachment and Cinder's."""

import re
from contextlib import suppress
from itertools import count, product
from string import ascii_lowercase

from ..api import Call, Context, Reply, Routes, new_id, truthy
from ..cinder import common as cinder
from ..cinder import volumes
from ..errors import ApiError, NotServed
from ..store import Json
from ..tables import ATTACHMENTS, SERVERS, VOLUMES
from ..validation import BOOLEAN, NAME, UUID, before, body, record, since
from ..versioned import MICROSECONDS, require
from . import history
from .states import fetch, require_ready
from .views import attachments_of

routes = Routes("/v2.1/servers/{id}/os-volume_attachments")

ROOT_DEVICE = "/dev/sda"
DEVICE = {"type": ["string", "null"], "pattern": "(^/dev/x{0,1}[a-z]{0,1}d{0,1})([a-z]+)[0-9]*$"}
ATTACHABLE = ("active", "paused", "stopped", "resized")


def device_name(asked: str | None, taken: list[str]) -> str:
    """The hypervisor keeps a requested name's letter, but not its prefix."""
    if asked:
        device = "/dev/sd" + re.sub("^(/dev/)?x?[a-z]?d?|[0-9]+$", "", asked)
        if device in taken:
            raise ApiError(409, f"The supplied device path ({device}) is in use.")
        return device
    names = ("/dev/sd" + "".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return next(name for name in names if name not in taken)


def check_attachable(call: Call, volume: Json, server_id: str) -> None:
    holders = [attachment["server_id"] for attachment in call.store.find(ATTACHMENTS, "volume_id", volume["id"])]
    if holders and not volume["multiattach"]:
        raise cinder.invalid_volume(f"volume {volume['id']} is already attached to instances: {' '.join(holders)}")
    if server_id in holders:
        raise cinder.invalid_volume(f"volume {volume['id']} already attached")
    if volume["multiattach"] and call.version < 60:
        raise ApiError(400, "Multiattach volumes are only supported starting with compute API version 2.60.")
    if volume["status"] not in (("available", "in-use", "reserved") if volume["multiattach"] else ("available",)):
        raise cinder.invalid_input(
            f"Invalid volume: Volume {volume['id']} status must be available or downloading to reserve, but the "
            f"current status is {volume['status']}. (HTTP 400)"
        )


def reserve(context: Context, server: Json, volume: Json, device: str, given: Json) -> Json:
    attachment = {
        "id": new_id(),
        "bdm_uuid": new_id(),
        "server_id": server["id"],
        "volume_id": volume["id"],
        "device": device,
        "tag": given.get("tag"),
        "delete_on_termination": truthy(given.get("delete_on_termination")),
        "host": None,
        "attached_at": None,
    }
    context.store.put(ATTACHMENTS, attachment)
    cinder.save(context, VOLUMES, volume, status="reserved")
    return attachment


@routes.step("attachment.connect")
def connect(context: Context, id: str) -> None:
    if attachment := context.store.get(ATTACHMENTS, id):
        host = context.store.load(SERVERS, attachment["server_id"])["host"]
        context.store.put(ATTACHMENTS, attachment | {"host": host, "attached_at": context.timestamp(MICROSECONDS)})
        volumes.rest(context, context.store.load(VOLUMES, attachment["volume_id"]))


@routes.step("attachment.disconnect")
def disconnect(context: Context, id: str) -> None:
    if attachment := context.store.get(ATTACHMENTS, id):
        context.store.delete(ATTACHMENTS, id)
        volumes.rest(context, context.store.load(VOLUMES, attachment["volume_id"]))


def release_all(context: Context, server: Json) -> None:
    """For a server that is being deleted."""
    for attachment in attachments_of(context, server):
        _release(context, attachment)


def _release(context: Context, attachment: Json) -> None:
    disconnect(context, attachment["id"])
    if attachment["delete_on_termination"]:
        with suppress(ApiError):  # a volume with snapshots or other attachments stays
            volumes.remove(context, context.store.load(VOLUMES, attachment["volume_id"]))


def follow_host(context: Context, server: Json) -> None:
    """The volumes of a server that has left its host are only reserved for it."""
    for attachment in attachments_of(context, server):
        if server["host"]:
            connect(context, attachment["id"])
        else:
            context.store.put(ATTACHMENTS, attachment | {"host": None, "attached_at": None})
            volumes.rest(context, context.store.load(VOLUMES, attachment["volume_id"]))


def _require_attachable(call: Call, server: Json, verb: str) -> None:
    require_ready(call, server, verb, *ATTACHABLE, *(["shelved_offloaded"] if call.version >= 20 else []))


def _view(call: Call, attachment: Json) -> Json:
    return {
        "serverId": attachment["server_id"],
        "volumeId": attachment["volume_id"],
        "device": attachment["device"],
        **since(call, 70, tag=attachment["tag"]),
        **since(call, 79, delete_on_termination=attachment["delete_on_termination"]),
    }


def _read_view(call: Call, attachment: Json) -> Json:
    ids = since(call, 89, attachment_id=attachment["id"], bdm_uuid=attachment["bdm_uuid"])
    return _view(call, attachment) | before(call, 89, id=attachment["volume_id"]) | ids


def _attachment(call: Call, server: Json, volume_id: str) -> Json:
    for attachment in call.store.find(ATTACHMENTS, "volume_id", volume_id):
        if attachment["server_id"] == server["id"]:
            return attachment
    raise ApiError(404, f"Instance {server['id']} is not attached to volume {volume_id}")


@routes("GET")
def index(call: Call, id: str) -> Json:
    return {"volumeAttachments": [_read_view(call, attachment) for attachment in attachments_of(call, fetch(call, id))]}


@routes("GET", "/{volume}")
def show(call: Call, id: str, volume_id: str) -> Json:
    return {"volumeAttachment": _read_view(call, _attachment(call, fetch(call, id), volume_id))}


@routes("POST")
def attach(call: Call, id: str) -> Json:
    later = since(call, 49, tag=NAME) | since(call, 79, delete_on_termination=BOOLEAN)
    given = body(call, "volumeAttachment", record({"volumeId": UUID, "device": DEVICE, **later}, "volumeId"))
    server = fetch(call, id)
    _require_attachable(call, server, "attach_volume")
    volume = cinder.fetch(call, VOLUMES, given["volumeId"])
    if server["vm_state"] == "shelved_offloaded" and (given.get("tag") or volume["multiattach"]):
        raise ApiError(400, "A tagged or multiattach volume cannot be attached to a shelved-offloaded instance.")
    check_attachable(call, volume, id)
    taken = [*server["local_devices"], *(attachment["device"] for attachment in attachments_of(call, server))]
    attachment = reserve(call, server, volume, device_name(given.get("device"), taken), given)
    history.note(call, server, "attach_volume")
    call.later("attachment.connect", id=attachment["id"])
    return {"volumeAttachment": {"id": volume["id"], **_view(call, attachment)}}


@routes("PUT", "/{volume}")
def update(call: Call, id: str, volume_id: str) -> Reply:
    fixed = {"id": volume_id, "serverId": id}
    later = since(call, 85, delete_on_termination=BOOLEAN, device=DEVICE, tag={}, id={}, serverId={})
    given = body(call, "volumeAttachment", record({"volumeId": UUID, **later}, "volumeId"))
    if call.version < 85 or given["volumeId"] != volume_id:
        require(call.caller.admin, "os_compute_api:os-volumes-attachments:swap")
        raise NotServed("swapping an attached volume")
    attachment = _attachment(call, fetch(call, id), volume_id)
    for name, value in (fixed | {"device": attachment["device"], "tag": attachment["tag"]}).items():
        if given.get(name, value) != value:
            raise ApiError(400, f"The {name} property is not mutable")
    if "delete_on_termination" in given:
        call.store.put(ATTACHMENTS, attachment | {"delete_on_termination": truthy(given["delete_on_termination"])})
    return Reply(202)


@routes("DELETE", "/{volume}")
def detach(call: Call, id: str, volume_id: str) -> Reply:
    server, volume = fetch(call, id), cinder.fetch(call, VOLUMES, volume_id)
    attachment = _attachment(call, server, volume_id)
    if attachment["device"] == ROOT_DEVICE:
        raise ApiError(400, "Cannot detach a root device volume")
    _require_attachable(call, server, "detach_volume")
    if server["vm_state"] == "shelved_offloaded":
        _release(call, attachment)
        return Reply(202)
    if volume["status"] != "in-use":
        reason = (
            "Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach."
        )
        raise cinder.invalid_volume(f"Invalid input received: Invalid volume: {reason} (HTTP 400)")
    cinder.save(call, VOLUMES, volume, status="detaching")
    history.note(call, server, "detach_volume")
    call.later("attachment.disconnect", id=attachment["id"])
    return Reply(202)
