"""Application credentials, which act with all of their user's roles in one project."""

import hmac
import secrets
import uuid

from ..api import Call, Reply, Routes, shown
from ..errors import ApiError, NotServed, Unauthorized
from ..store import Json
from ..tables import APPLICATION_CREDENTIALS, USERS
from ..validation import NAME, OPTIONAL_TEXT, checked, record
from .directory import INVALID_JSON, listed, require, role_views
from .tokens import Signer, roles_of

routes = Routes("/v3/users/{user}/application_credentials")

UNSERVED = ("roles", "access_rules", "expires_at")


def _fetch(call: Call, id: str, user_id: str = "") -> Json:
    credential = call.store.get(APPLICATION_CREDENTIALS, id)
    if not (credential and user_id in ("", credential["user_id"])):
        raise ApiError(404, f"Could not find Application Credential: {id}.")
    return credential


def _named(call: Call, user_id: str, name: str) -> Json | None:
    held = call.store.find(APPLICATION_CREDENTIALS, "user_id", user_id)
    return next((credential for credential in held if credential["name"] == name), None)


def verified(call: Call, given: Json, user_id: str) -> Json:
    """The credential of a login, which gives its ID, or its name and user."""
    credential = _fetch(call, str(given["id"])) if given.get("id") else _named(call, user_id, str(given.get("name")))
    if not credential:
        raise Unauthorized
    hashed = Signer(call.store).password_hash(credential["id"], str(given.get("secret")))
    if not hmac.compare_digest(hashed, credential["_secret_hash"]):
        raise Unauthorized
    return credential


def _view(call: Call, credential: Json) -> Json:
    roles = roles_of(call, call.store.load(USERS, credential["user_id"]), credential["project_id"])
    links = {"self": f"{call.root}/v3/application_credentials/{credential['id']}"}
    return shown(credential) | {"roles": role_views(roles), "links": links}


@routes("POST")
def create(call: Call, user_id: str) -> Reply:
    if user_id != call.caller.user_id:
        raise ApiError(403, "Cannot create an application credential for another user.")
    properties = {"name": NAME, "description": OPTIONAL_TEXT, "secret": OPTIONAL_TEXT}
    schema = record({"application_credential": record(properties, "name", open=True)}, "application_credential")
    given = checked(call.json(INVALID_JSON), schema)["application_credential"]
    if unserved := [name for name in UNSERVED if given.get(name)]:
        raise NotServed(f"an application credential's {unserved[0]}")
    if _named(call, user_id, given["name"]):
        reason = f"Duplicate entry found with name {given['name']}."
        raise ApiError(409, f"Conflict occurred attempting to store application_credential - {reason}")
    id, secret = uuid.uuid4().hex, given.get("secret") or secrets.token_urlsafe(64)
    credential = {name: given.get(name) for name in ("name", "description", "unrestricted")}
    credential |= {"id": id, "user_id": user_id, "project_id": call.caller.project_id, "system": None}
    credential |= {"expires_at": None, "_secret_hash": Signer(call.store).password_hash(id, secret)}
    call.store.put(APPLICATION_CREDENTIALS, credential)
    return Reply(201, {"application_credential": _view(call, credential) | {"secret": secret}})


@routes("GET")
def index(call: Call, user_id: str) -> Json:
    require(call, "list_application_credentials", user_id == call.caller.user_id)
    held = call.store.find(APPLICATION_CREDENTIALS, "user_id", user_id)
    return listed(call, "application_credential", [_view(call, credential) for credential in held])


@routes("GET", "/{id}")
def show(call: Call, user_id: str, id: str) -> Json:
    require(call, "get_application_credential", user_id == call.caller.user_id)
    return {"application_credential": _view(call, _fetch(call, id, user_id))}


@routes("DELETE", "/{id}")
def delete(call: Call, user_id: str, id: str) -> Reply:
    require(call, "delete_application_credential", user_id == call.caller.user_id)
    call.store.delete(APPLICATION_CREDENTIALS, _fetch(call, id, user_id)["id"])
    return Reply(204)
