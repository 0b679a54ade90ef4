"""What can be done to a server: power, resize, rebuild, lock and the like."""

from collections.abc import Callable

from ..api import Call, Context, Reply, Routes, pick
from ..cinder import common as cinder
from ..cinder.volumes import image_metadata
from ..errors import ApiError
from ..neutron.ports import PORT
from ..store import Json
from ..tables import SERVERS, VOLUMES
from ..validation import BOOLEAN, NAME, OPTIONAL_TEXT, UUID, before, body, mapping, record, since
from ..versioned import requested_action, require
from . import boot, disks, flavors, groups, history, interfaces, views
from .limits import check_capacity, check_metadata
from .servers import begin_delete
from .states import fetch, require_ready, save
from .volumes import ROOT_DEVICE, follow_host

routes = Routes("/v2.1/servers")

Action = Callable[[Call, Json, str], Reply | None]  # takes the server and the action's name; no reply means 202

POWER = {  # the states it starts from, the task, the state it ends in
    "os-start": (("stopped",), "powering-on", "active"),
    "os-stop": (("active", "error"), "powering-off", "stopped"),
    "pause": (("active",), "pausing", "paused"),
    "unpause": (("paused",), "unpausing", "active"),
    "suspend": (("active",), "suspending", "suspended"),
    "resume": (("suspended",), "resuming", "active"),
    "shelve": (("active", "stopped", "paused", "suspended"), "shelving", "shelved_offloaded"),
    "unshelve": (("shelved_offloaded",), "unshelving", "active"),
}


def _begin(call: Call, server: Json, task: str, **changes: object) -> None:
    """Hold a server in a task, and make the changes when that ends."""
    save(call, server, task_state=task)
    call.later("server.settle", id=server["id"], task=task, changes=changes)


@routes.step("server.settle")
def settle(context: Context, id: str, task: str, changes: Json) -> None:
    if not ((server := context.store.get(SERVERS, id)) and server["task_state"] == task):
        return
    if task in ("shelving", "unshelving"):
        try:
            host = groups.choose_host(context, server) if task == "unshelving" else None
        except ApiError:
            save(context, server, task_state=None)  # it stays shelved
            return
        changes |= {"host": host, "zone": groups.HOSTS[host] if host else server["pinned_zone"] or ""}
        for port in views.ports_of(context, server):
            PORT.update(context.as_admin(), port["id"], {"binding:host_id": host})
    save(context, server, task_state=None, **changes)
    if "host" in changes:
        follow_host(context, server)


def _require_launched(server: Json) -> None:
    if not server["launched_at"]:
        raise ApiError(409, f"Instance {server['id']} is not ready")


def _power(call: Call, server: Json, name: str) -> None:
    body(call, name, {"type": "null"} if name == "unshelve" and call.version >= 77 else {})
    states, task, result = POWER[name]
    require_ready(call, server, name.removeprefix("os-"), *states)
    _require_launched(server)
    _begin(call, server, task, vm_state=result)


def _shelve_offload(call: Call, server: Json, name: str) -> None:
    """Like Nova by default, the sandbox offloads a server as it shelves it, so none is ever in a state for this."""
    require(call.caller.admin, "os_compute_api:os-shelve:shelve_offload")
    require_ready(call, server, name, "shelved")


def _reboot(call: Call, server: Json, name: str) -> None:
    kinds = ["HARD", "Hard", "hard", "SOFT", "Soft", "soft"]
    hard = body(call, name, record({"type": {"type": "string", "enum": kinds}}, "type"))["type"].upper() == "HARD"
    require_ready(call, server, name, "active", *(("stopped", "paused", "suspended", "error") if hard else ()))
    _require_launched(server)
    _begin(call, server, "rebooting_hard" if hard else "rebooting", vm_state="active")


def _root_volume(call: Call, server: Json) -> Json | None:
    roots = [attachment for attachment in views.attachments_of(call, server) if attachment["device"] == ROOT_DEVICE]
    return call.store.load(VOLUMES, roots[0]["volume_id"]) if roots else None


def _resize(call: Call, server: Json, name: str) -> None:
    schema = {"flavorRef": {"type": ["string", "integer"]}, **pick(boot.editable(call), [boot.DISK_CONFIG])}
    given = body(call, name, record(schema, "flavorRef"))
    require_ready(call, server, name, "active", "stopped")
    old, new = server["flavor"], flavors.fetch(call, given.pop("flavorRef"), 400)
    if new["id"] == old["id"]:
        raise ApiError(400, "When resizing, instances must change flavor!")
    disks.check_fit(new, server["needs"], on_volume=bool(_root_volume(call, server)))
    check_capacity(call, server["project_id"], cores=new["vcpus"] - old["vcpus"], ram=new["ram"] - old["ram"])
    before_resize = pick(server, ("flavor", "vm_state"))
    _begin(call, server, "resize_prep", vm_state="resized", flavor=new, before_resize=before_resize, **given)


def _confirm_resize(call: Call, server: Json, name: str) -> Reply:
    require_ready(call, server, name, "resized")
    save(call, server, vm_state=server["before_resize"]["vm_state"], before_resize=None)
    return Reply(204)


def _revert_resize(call: Call, server: Json, name: str) -> None:
    require_ready(call, server, name, "resized")
    _begin(call, server, "resize_reverting", before_resize=None, **server["before_resize"])


def _rebuild(call: Call, server: Json, name: str) -> Reply:
    kept = boot.editable(call) | {"metadata": mapping()} | since(call, 54, key_name=OPTIONAL_TEXT)
    kept |= since(call, 57, user_data={"oneOf": [boot.USER_DATA, {"type": "null"}]})
    others = {"imageRef": UUID, "adminPass": {"type": "string"}, "preserve_ephemeral": BOOLEAN}
    given = body(call, name, record(kept | others | before(call, 57, personality=boot.PERSONALITY), "imageRef"))
    require_ready(call, server, name, "active", "stopped", "error")
    _require_launched(server)
    image, volume = (
        disks.usable_image(call, given["imageRef"], "Cannot find image for rebuild"),
        _root_volume(call, server),
    )
    disks.check_fit(server["flavor"], image, on_volume=bool(volume))
    boot.check_key_name(call, given.get("key_name"))
    boot.check_personality(call, given.get("personality", []))
    check_metadata(call, given.get("metadata", {}))
    if not volume:
        server |= boot.image_facts(image, server["flavor"])
    elif call.version >= 93:
        cinder.save(call, VOLUMES, volume, image_metadata=image_metadata(image))
    elif volume["image_metadata"].get("image_id") != image["id"]:
        reason = "Unable to rebuild with a different image for a volume-backed server."
        raise ApiError(400, f"Image {image['id']} is unacceptable: {reason}")
    server |= pick(given, kept)
    _begin(call, server, "rebuilding", vm_state="stopped" if server["vm_state"] == "stopped" else "active")
    view = views.changed(call, server) | {"adminPass": boot.admin_password(given)}
    return Reply(
        202,
        {
            "server": view
            | since(call, 54, key_name=server["key_name"])
            | since(call, 57, user_data=server["user_data"])
        },
    )


def _change_password(call: Call, server: Json, name: str) -> None:
    body(call, name, record({"adminPass": {"type": "string"}}, "adminPass"))
    require_ready(call, server, name, "active")


def _lock(call: Call, server: Json, name: str) -> None:
    given = body(
        call, name, record({"locked_reason": NAME}) | {"type": ["object", "null"]} if call.version >= 73 else {}
    )
    save(
        call,
        server,
        locked=name == "lock",
        locked_reason=given.get("locked_reason") if call.version >= 73 and given else None,
    )


def _reset_state(call: Call, server: Json, name: str) -> None:
    given = body(call, name, record({"state": {"type": "string", "enum": ["active", "error"]}}, "state"))
    require(call.caller.admin, "os_compute_api:os-admin-actions:reset_state")
    save(call, server, vm_state=given["state"], task_state=None)


def _security_group(call: Call, server: Json, name: str) -> None:
    change = interfaces.add_security_group if name == "addSecurityGroup" else interfaces.remove_security_group
    change(call, server, body(call, name, record({"name": NAME}, "name", open=True)))


ACTIONS: dict[str, Action] = {
    **dict.fromkeys(POWER, _power),
    **dict.fromkeys(("lock", "unlock"), _lock),
    **dict.fromkeys(("addSecurityGroup", "removeSecurityGroup"), _security_group),
    "shelveOffload": _shelve_offload,
    "reboot": _reboot,
    "resize": _resize,
    "confirmResize": _confirm_resize,
    "revertResize": _revert_resize,
    "rebuild": _rebuild,
    "changePassword": _change_password,
    "os-resetState": _reset_state,
    "forceDelete": lambda call, server, _: begin_delete(call, server),
}
UNRECORDED = ("addSecurityGroup", "removeSecurityGroup", "os-resetState", "forceDelete")


@routes("POST", "/{id}/action")
def act(call: Call, id: str) -> Reply:
    action, name = requested_action(call, ACTIONS)
    server = fetch(call, id)
    if name not in UNRECORDED:
        history.note(call, server, name.removeprefix("os-"))
    return action(call, server, name) or Reply(202)
