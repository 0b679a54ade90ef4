"""Service accounts and their tokens."""

import secrets

from msgspec.structs import replace

from ..api import Call, Reply, Routes
from ..errors import ApiError
from ..store import Json
from .access import account_email, project_for, token_for
from .objects import ACCOUNTS, PROJECTS, TOKENS, body_of, child, children, name_in, new, remove, sparse, take

TOKEN_LIFETIME = 3 * 365 * 86400

routes = Routes("v1/projects/{project}/serviceaccounts")


def _account(call: Call, project: str, id: str) -> Json:
    return child(call, ACCOUNTS, project_for(call, project, "owners")["id"], id)


def _save(call: Call, account: Json, body: Json) -> Json:
    project, group = call.store.load(PROJECTS, account["_parent"]), take(body, "group", "")
    if group not in ("editors", "viewers", "projectmanagers"):
        raise ApiError(400, f"invalid group name {group}")
    project["_members"][account_email(account["id"])] = group
    call.store.put(PROJECTS, project)
    return sparse(call.store.put(ACCOUNTS, account | {"group": f"{group}-{project['id']}", "status": "Active"}))


@routes("GET")
def index(call: Call, project: str) -> Reply:
    return Reply(200, list(map(sparse, children(call, ACCOUNTS, project_for(call, project)["id"]))))


@routes("POST")
def create(call: Call, project: str) -> Reply:
    project_for(call, project, "owners")
    body = body_of(call)
    return Reply(201, _save(call, new(call, ACCOUNTS, body, project), body))


@routes("PUT", "/{id}")
def update(call: Call, project: str, id: str) -> Json:
    account, body = _account(call, project, id), body_of(call)
    if body.get("id") != id:
        raise ApiError(400, "service account ID mismatch")
    return _save(call, account | {"name": name_in(call, ACCOUNTS, body, project, id)}, body)


@routes("DELETE", "/{id}")
def delete(call: Call, project: str, id: str) -> Json:
    remove(call, ACCOUNTS, _account(call, project, id)["id"])
    owner = call.store.load(PROJECTS, project)
    del owner["_members"][account_email(id)]
    call.store.put(PROJECTS, owner)
    return {}


@routes("GET", "/{account}/tokens")
def tokens(call: Call, project: str, account: str) -> Reply:
    found = children(call, TOKENS, _account(call, project, account)["id"])
    return Reply(200, list(map(sparse, found)))


def _issue(call: Call, token: Json) -> Json:
    """Only this reply shows the secret. Any earlier one stops working."""
    token["_holder"] = f"{token['id']}.{secrets.token_hex(8)}"
    token["expiry"] = replace(call, now=call.now + TOKEN_LIFETIME).timestamp()
    return sparse(call.store.put(TOKENS, token)) | {"token": token_for(call.store, token["_holder"])}


@routes("POST", "/{account}/tokens")
def create_token(call: Call, project: str, account: str) -> Reply:
    return Reply(201, _issue(call, new(call, TOKENS, body_of(call), _account(call, project, account)["id"])))


def _renamed(call: Call, project: str, account: str, id: str) -> Json:
    token = child(call, TOKENS, _account(call, project, account)["id"], id)
    return token | {"name": name_in(call, TOKENS, body_of(call), account, id)}


@routes("PUT", "/{account}/tokens/{id}")
def regenerate_token(call: Call, project: str, account: str, id: str) -> Json:
    if body_of(call).get("id") != id:
        raise ApiError(400, "token ID mismatch")
    return _issue(call, _renamed(call, project, account, id))


@routes("PATCH", "/{account}/tokens/{id}")
def rename_token(call: Call, project: str, account: str, id: str) -> Json:
    return sparse(call.store.put(TOKENS, _renamed(call, project, account, id)))


@routes("DELETE", "/{account}/tokens/{id}")
def delete_token(call: Call, project: str, account: str, id: str) -> Json:
    remove(call, TOKENS, child(call, TOKENS, _account(call, project, account)["id"], id)["id"])
    return {}
