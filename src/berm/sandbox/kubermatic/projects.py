"""Projects, their members and their SSH keys."""

import base64
import hashlib

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..store import Json
from .access import EMAILS, GROUPS, project_for
from .objects import PROJECTS, SSH_KEYS, begin_removal, body_of, child, children, name_in, new, remove, sparse, take

routes = Routes("v1/")


def _user(email: str, project: Json | None = None) -> Json:
    name = email.partition("@")[0]
    groups = project and [{"id": project["id"], "group": project["_members"][email]}]
    return sparse({"id": name, "name": name, "email": email, "isAdmin": name == "admin", "projects": groups})


def _view(project: Json) -> Json:
    owners = [_user(email) for email, group in project["_members"].items() if group == "owners"]
    return sparse(project | {"owners": owners})


@routes("GET", "me")
def me(call: Call) -> Json:
    return _user(call.caller.user_id)


@routes("GET", "projects")
def index(call: Call) -> Reply:
    everything = call.caller.admin and call.flag("displayAll")
    found = call.store.every(PROJECTS) if everything else call.store.find(PROJECTS, "member", call.caller.user_id)
    return Reply(200, list(map(_view, found)))


@routes("POST", "projects")
def create(call: Call) -> Reply:
    body = body_of(call)
    if call.caller.user_id not in EMAILS:
        raise ApiError(403, "the Service Account is not allowed to create a project")
    project = new(call, PROJECTS, body) | {"labels": take(body, "labels", {}), "spec": take(body, "Spec", {})}
    project |= {"status": "Inactive", "_members": {call.caller.user_id: "owners"}}
    call.later("kkp_project.activate", id=project["id"])
    return Reply(201, _view(call.store.put(PROJECTS, project)))


@routes.step("kkp_project.activate")
def activate(context: Context, id: str) -> None:
    if (project := context.store.get(PROJECTS, id)) and project["status"] == "Inactive":
        context.store.put(PROJECTS, project | {"status": "Active"})


@routes("GET", "projects/{id}")
def show(call: Call, id: str) -> Json:
    return _view(project_for(call, id))


@routes("PUT", "projects/{id}")
def update(call: Call, id: str) -> Json:
    project, body = project_for(call, id), body_of(call)
    project |= {"name": name_in(call, PROJECTS, body), "labels": take(body, "labels", {})}
    return _view(call.store.put(PROJECTS, project | {"spec": take(body, "spec", {})}))


@routes("DELETE", "projects/{id}")
def delete(call: Call, id: str) -> Json:
    return begin_removal(call, PROJECTS, project_for(call, id, "owners") | {"status": "Terminating"})


@routes.step("kkp_project.delete")
def finish_delete(context: Context, id: str) -> None:
    remove(context, PROJECTS, id)


@routes("GET", "projects/{id}/users")
def members(call: Call, id: str) -> Reply:
    project = project_for(call, id)
    return Reply(200, [_user(email, project) for email in project["_members"] if email in EMAILS])


def _grant(call: Call, id: str, is_member: bool) -> Json:
    project, body = project_for(call, id, "owners"), body_of(call)
    email, grants = take(body, "email", "").lower(), take(body, "projects", [])
    if len(grants) != 1 or take(grants[0], "id", "") != id or take(grants[0], "group", "") not in GROUPS:
        raise ApiError(400, 'expected exactly one entry in "Projects" field, with this project and a valid group')
    if email == call.caller.user_id and not call.caller.admin:
        raise ApiError(403, "you cannot assign yourself to a different group")
    if email not in EMAILS:
        raise ApiError(400, f"cannot add the user {email} to the project {id} because the user doesn't exist.")
    if is_member != (email in project["_members"]):
        standing = "not" if is_member else "already"
        raise ApiError(400, f"cannot add the user {email} because user is {standing} in the project")
    project["_members"][email] = grants[0]["group"]
    return _user(email, call.store.put(PROJECTS, project))


@routes("POST", "projects/{id}/users")
def add_member(call: Call, id: str) -> Reply:
    return Reply(201, _grant(call, id, is_member=False))


@routes("PUT", "projects/{id}/users/{user}")
def change_member(call: Call, id: str, user: str) -> Json:
    if body_of(call).get("id") != user:
        raise ApiError(400, "userID mismatch")
    return _grant(call, id, is_member=True)


@routes("DELETE", "projects/{id}/users/{user}")
def remove_member(call: Call, id: str, user: str) -> Json:
    project, email = project_for(call, id, "owners"), f"{user}@example.com"
    if email == call.caller.user_id:
        raise ApiError(403, "you cannot delete yourself from the project")
    if not project["_members"].pop(email, None):
        raise ApiError(400, f"cannot delete the user {email} because the user is not a member of the project")
    call.store.put(PROJECTS, project)
    return _user(email)


@routes("GET", "projects/{id}/sshkeys")
def keys(call: Call, id: str) -> Reply:
    return Reply(200, list(map(sparse, children(call, SSH_KEYS, project_for(call, id)["id"]))))


@routes("POST", "projects/{id}/sshkeys")
def add_key(call: Call, id: str) -> Reply:
    project_for(call, id)
    body = body_of(call)
    key, text = new(call, SSH_KEYS, body, id), take(body, "spec.publicKey", "")
    try:
        digest = hashlib.md5(base64.b64decode(text.split()[1], validate=True), usedforsecurity=False).digest()
    except (IndexError, ValueError):
        raise ApiError(400, "the provided ssh key is invalid") from None
    key |= {"id": f"key-{key['id']}", "spec": {"publicKey": text, "fingerprint": digest.hex(":")}}
    return Reply(201, sparse(call.store.put(SSH_KEYS, key)))


@routes("DELETE", "projects/{id}/sshkeys/{key}")
def delete_key(call: Call, id: str, key: str) -> Json:
    remove(call, SSH_KEYS, child(call, SSH_KEYS, project_for(call, id)["id"], key)["id"])
    return {}
