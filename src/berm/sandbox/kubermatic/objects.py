"""What KKP's objects have in common."""

import secrets
from typing import Any

from ..api import Call, Context
from ..errors import ApiError
from ..store import Json, Table

PROJECTS = Table("kkp_project", derived={"member": lambda project: project["_members"]})
SSH_KEYS = Table("kkp_ssh_key", ("_parent",))
ACCOUNTS = Table("kkp_service_account", ("_parent",))
TOKENS = Table("kkp_token", ("_parent",))
CLUSTERS = Table("kkp_cluster", ("_parent",))
DEPLOYMENTS = Table("kkp_machine_deployment", ("_parent",))

_CHILDREN = {PROJECTS.name: (SSH_KEYS, ACCOUNTS, CLUSTERS), ACCOUNTS.name: (TOKENS,), CLUSTERS.name: (DEPLOYMENTS,)}
_NOUNS = {PROJECTS.name: "project", SSH_KEYS.name: "ssh key", ACCOUNTS.name: "service account", TOKENS.name: "token"}
_NOUNS |= {CLUSTERS.name: "cluster", DEPLOYMENTS.name: "machine deployment"}


def body_of(call: Call) -> Json:
    body = call.json("unable to parse the input")
    if not isinstance(body, dict):
        raise ApiError(400, "unable to parse the input")
    return body


def take(body: Json, path: str, default: Any) -> Any:
    """The value at a dotted path, which must have the type of the default."""
    value: Any = body
    for key in path.split("."):
        if not isinstance(value, dict):
            raise ApiError(400, f"cannot unmarshal {path}")
        if (value := value.get(key)) is None:
            return default
    if type(value) is not type(default):
        raise ApiError(400, f"cannot unmarshal {path}")
    return value


def name_in(call: Call, table: Table, body: Json, parent: str = "", own_id: str = "") -> str:
    """A name that no other child of the parent has."""
    name: str = take(body, "name", "")
    if not name:
        raise ApiError(400, f"the name of the {_NOUNS[table.name]} cannot be empty")
    if parent and any(each["name"] == name and each["id"] != own_id for each in children(call, table, parent)):
        raise ApiError(409, f'{_NOUNS[table.name]} "{name}" already exists')
    return name


def new(call: Call, table: Table, body: Json, parent: str = "") -> Json:
    id = "".join(secrets.choice("bcdfghjklmnpqrstvwxz2456789") for _ in range(10))
    name = name_in(call, table, body, parent)
    return {"id": id, "name": name, "creationTimestamp": call.timestamp(), "_parent": parent}


def children(context: Context, table: Table, parent: str) -> list[Json]:
    return context.store.find(table, "_parent", parent)


def child(call: Call, table: Table, parent: str, id: str) -> Json:
    document = call.store.get(table, id)
    if not document or document["_parent"] != parent:
        raise ApiError(404, f'{_NOUNS[table.name]} "{id}" not found')
    return document


def remove(context: Context, table: Table, id: str) -> None:
    for inner in _CHILDREN.get(table.name, ()):
        for document in children(context, inner, id):
            remove(context, inner, document["id"])
    context.store.delete(table, id)


def begin_removal(call: Call, table: Table, document: Json) -> Json:
    call.store.put(table, {"deletionTimestamp": call.timestamp()} | document)
    call.later(f"{table.name}.delete", id=document["id"])
    return {}


def merged(target: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    kept = {key: value for key, value in target.items() if key not in patch}
    return kept | {key: merged(target.get(key), value) for key, value in patch.items() if value is not None}


def sparse(document: Json) -> Json:
    """As Go's `omitempty` leaves it."""
    return {name: value for name, value in document.items() if value and name[0] != "_"}
