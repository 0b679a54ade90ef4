"""Showing, editing and deleting a server, and its metadata and tags."""

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..metadata import add_metadata_routes
from ..store import Json
from ..tables import SERVERS
from ..validation import body, first_error, mapping, record
from ..versioned import require_version
from . import history, interfaces, views, volumes
from .boot import TAG, TAGS, editable
from .limits import check_metadata
from .states import fetch, require_ready, require_state, require_unlocked, save

routes = Routes("/v2.1/servers")

EDITABLE_STATES = ("active", "paused", "suspended", "stopped")


@routes("GET", "/{id}")
def show(call: Call, id: str) -> Json:
    return {"server": views.single(call, fetch(call, id))}


@routes("PUT", "/{id}")
def update(call: Call, id: str) -> Json:
    changes = body(call, "server", record(editable(call)))
    return {"server": views.changed(call, save(call, fetch(call, id), **changes))}


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    begin_delete(call, fetch(call, id))
    return Reply(204)


def begin_delete(call: Call, server: Json) -> None:
    require_unlocked(call, server)
    history.note(call, server, "delete")
    save(call, server, task_state="deleting")
    call.later("server.delete", id=server["id"])


@routes.step("server.delete")
def finish_delete(context: Context, id: str) -> None:
    if server := context.store.get(SERVERS, id):
        for port in views.ports_of(context, server):
            interfaces.unplug(context, server, port)
        volumes.release_all(context, server)
        context.store.delete(SERVERS, id)


@routes("GET", "/{id}/os-server-password")
def password(call: Call, id: str) -> Json:
    fetch(call, id)
    return {"password": ""}  # no guest runs to post one


def _save_metadata(call: Call, server: Json, metadata: Json) -> None:
    require_ready(
        call, server, "delete metadata" if call.request.method == "DELETE" else "update metadata", *EDITABLE_STATES
    )
    check_metadata(call, metadata)
    save(call, server, metadata=metadata)


add_metadata_routes(
    routes, mapping(), fetch=fetch, save=_save_metadata, missing="Metadata item was not found", deleted=204
)


@routes("GET", "/{id}/tags")
def tags(call: Call, id: str) -> Json:
    require_version(call, 26)
    return {"tags": fetch(call, id)["tags"]}


def _save_tags(call: Call, id: str, verb: str, wanted: list[str]) -> Json:
    require_version(call, 26)
    require_state(server := fetch(call, id), verb, EDITABLE_STATES, idle=False)
    return {"tags": save(call, server, tags=sorted(set(wanted)))["tags"]}


@routes("PUT", "/{id}/tags")
def replace_tags(call: Call, id: str) -> Json:
    return _save_tags(call, id, "update tags", body(call, "tags", TAGS))


@routes("DELETE", "/{id}/tags")
def clear_tags(call: Call, id: str) -> Reply:
    _save_tags(call, id, "delete tags", [])
    return Reply(204)


@routes("GET", "/{id}/tags/{tag}")
def check_tag(call: Call, id: str, tag: str) -> Reply:
    if tag not in tags(call, id)["tags"]:
        raise ApiError(404, f"{'Server' if call.request.method == 'GET' else 'Instance'} {id} has no tag '{tag}'")
    return Reply(204)


@routes("PUT", "/{id}/tags/{tag}")
def add_tag(call: Call, id: str, tag: str) -> Reply:
    if tag in (held := tags(call, id)["tags"]):
        return Reply(204)
    if error := first_error(tag, TAG):
        raise ApiError(400, f"Tag '{tag}' is invalid. {error.message}")
    if len(held) >= TAGS["maxItems"]:
        raise ApiError(400, f"The number of tags exceeded the per-server limit {TAGS['maxItems']}")
    _save_tags(call, id, "update tag", [*held, tag])
    return Reply(201)


@routes("DELETE", "/{id}/tags/{tag}")
def remove_tag(call: Call, id: str, tag: str) -> Reply:
    check_tag(call, id, tag)
    _save_tags(call, id, "delete tag", [kept for kept in tags(call, id)["tags"] if kept != tag])
    return Reply(204)
