"""Application credentials, which act with their user's roles, or some of them, in one project."""

import hmac
import secrets
import uuid
from datetime import datetime

from ..api import Call, Reply, Routes, shown
from ..errors import ApiError, Unauthorized
from ..store import Json
from ..tables import APPLICATION_CREDENTIALS, USERS
from ..validation import NAME, OPTIONAL_TEXT, checked, record
from .directory import INVALID_JSON, ROLES, listed, require, role_views
from .tokens import Signer, has_expired, roles_of

routes = Routes("/v3/users/{user}/application_credentials")
rule_routes = Routes("/v3/users/{user}/access_rules")

_BAD_REQUEST = (
    "The server could not comply with the request since it is either malformed or otherwise incorrect. "
    "The client is assumed to be in error."
)
_ROLE = record({"id": NAME, "name": NAME})
_RULE = record(dict.fromkeys(("method", "path", "service"), NAME), "method", "path", "service")
_PROPERTIES = {
    "name": NAME,
    **dict.fromkeys(("description", "secret", "expires_at"), OPTIONAL_TEXT),
    "roles": {"type": "array", "items": _ROLE},
    "access_rules": {"type": "array", "items": _RULE},
}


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
    if not credential or has_expired(call, credential):
        raise Unauthorized
    hashed = Signer(call.store).password_hash(credential["id"], str(given.get("secret")))
    if not hmac.compare_digest(hashed, credential["_secret_hash"]):
        raise Unauthorized
    return credential


def _view(call: Call, credential: Json) -> Json:
    roles = credential.get("_roles") or roles_of(
        call, call.store.load(USERS, credential["user_id"]), credential["project_id"]
    )
    links = {"self": f"{call.root}/v3/application_credentials/{credential['id']}"}
    return shown(credential) | {"roles": role_views(roles), "links": links}


def _delegated(call: Call, wanted: list[Json]) -> list[str]:
    user, project = call.caller.user_id, call.caller.project_id
    held = [role["name"] for role in role_views(roles_of(call, call.store.load(USERS, user), project))]
    names = []
    for role in wanted:
        reference = str(role.get("id") or role.get("name"))
        if not (name := next((name for name, id in ROLES.items() if reference.lower() in (name, id)), "")):
            raise ApiError(404, f"Role {reference} is not defined")
        if name not in held:
            reason = "Cannot create an application credential with unassigned role"
            raise ApiError(400, f"Invalid application credential: {reason}")
        names.append(name)
    return names


def _expiry(call: Call, text: str | None) -> str | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.removesuffix("Z") + "Z")  # as in Keystone, no other zone will do
    except ValueError:
        raise ApiError(400, f"Timestamp not in expected format. {_BAD_REQUEST}") from None
    if moment.timestamp() <= call.now:
        raise ApiError(400, f"The 'expires_at' must not be before now. {_BAD_REQUEST}")
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds")


@routes("POST")
def create(call: Call, user_id: str) -> Reply:
    if user_id != call.caller.user_id:
        raise ApiError(403, "Cannot create an application credential for another user.")
    schema = record({"application_credential": record(_PROPERTIES, "name", open=True)}, "application_credential")
    given = checked(call.json(INVALID_JSON), schema)["application_credential"]
    if _named(call, user_id, given["name"]):
        reason = f"Duplicate entry found with name {given['name']}."
        raise ApiError(409, f"Conflict occurred attempting to store application_credential - {reason}")
    id, secret = uuid.uuid4().hex, given.get("secret") or secrets.token_urlsafe(64)
    credential = {name: given.get(name) for name in ("name", "description", "unrestricted")}
    credential |= {"id": id, "user_id": user_id, "project_id": call.caller.project_id, "system": None}
    credential["expires_at"] = _expiry(call, given.get("expires_at"))
    credential["_roles"] = _delegated(call, given.get("roles", []))
    credential["_secret_hash"] = Signer(call.store).password_hash(id, secret)
    if rules := given.get("access_rules"):
        credential["access_rules"] = [rule | {"id": uuid.uuid4().hex} for rule in rules]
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


@rule_routes("DELETE", "/{id}")
def delete_rule(call: Call, user_id: str, id: str) -> Reply:
    """Here a rule lasts only as long as its credential."""
    require(call, "delete_access_rule", user_id == call.caller.user_id)
    held = call.store.find(APPLICATION_CREDENTIALS, "user_id", user_id)
    if any(rule["id"] == id for credential in held for rule in credential.get("access_rules", ())):
        raise ApiError(403, "May not delete access rule in use.")
    raise ApiError(404, f"Could not find Access Rule: {id}.")
