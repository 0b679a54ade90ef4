"""Version discovery, logging in and out, and the service catalog."""

import hashlib
import hmac
import secrets
from datetime import UTC, datetime

from ..api import REGION, Call, Reply, Routes, pick
from ..errors import ApiError, NotServed, Unauthorized
from ..store import Json, Table
from ..tables import APPLICATION_CREDENTIALS, PROJECTS, REVOKED_TOKENS, USERS
from . import credentials
from .directory import DOMAIN, INVALID_JSON, require, role_views
from .tokens import Signer, Token, holder, roles_in, roles_of

routes = Routes()

CATALOG = [  # type, name, path
    ("identity", "keystone", "identity/v3"),
    ("compute", "nova", "compute/v2.1"),
    ("network", "neutron", "network"),
    ("volumev3", "cinder", "volume/v3/{project}"),
    ("block-storage", "cinder", "volume/v3/{project}"),
    ("image", "glance", "image"),
    ("load-balancer", "octavia", "load-balancer"),
    # Listed so that a client is told that these are not served, and does not suspect its own settings.
    ("object-store", "swift", "object-store/v1/AUTH_{project}"),
    ("key-manager", "barbican", "key-manager"),
    ("dns", "designate", "dns"),
]


@routes("GET", "/", public=True)
def versions(call: Call) -> Reply:
    return Reply(300, {"versions": {"values": [version(call)["version"]]}})


@routes("GET", "/v3", public=True)
def version(call: Call) -> Json:
    return {
        "version": {
            "id": "v3.14",
            "status": "stable",
            "updated": "2020-04-07T00:00:00Z",
            "links": [{"rel": "self", "href": f"{call.root}/v3/"}],
            "media-types": [{"base": "application/json", "type": "application/vnd.openstack.identity-v3+json"}],
        }
    }


def _expecting(what: str, where: str) -> ApiError:
    return ApiError(
        400,
        f"Expecting to find {what} in {where}. The server could not comply with the request since it is either "
        "malformed or otherwise incorrect. The client is assumed to be in error.",
    )


def _part(parent: object, name: str, where: str) -> Json:
    part = parent.get(name) if isinstance(parent, dict) else None
    if not isinstance(part, dict):
        raise _expecting(name, where)
    return part


def _identified(call: Call, table: Table, reference: Json) -> Json:
    """A user or project, given by ID or by name and domain."""
    if reference.get("id"):
        found = call.store.get(table, str(reference["id"]))
    elif not reference.get("name"):
        raise _expecting("id or name", table.name)
    else:
        domain = _part(reference, "domain", table.name)
        known = str(domain.get("id") or domain.get("name")).lower() == DOMAIN["id"]
        found = call.store.first(table, "name", str(reference["name"]).lower()) if known else None
    if not (found and found["enabled"]):
        raise Unauthorized
    return found


def _valid_token(call: Call, text: str) -> Token:
    if not (token := Signer(call.store).unseal(text)):
        raise ApiError(404, "Could not recognize Fernet token")
    if not holder(call, token):
        raise ApiError(404, "Failed to validate token")
    return token


def _password_holder(call: Call, identity: Json) -> Json:
    given = _part(_part(identity, "password", "identity"), "user", "password")
    user = _identified(call, USERS, given)
    hashed = Signer(call.store).password_hash(user["id"], str(given.get("password")))
    if not hmac.compare_digest(hashed, user["_password_hash"]):
        raise Unauthorized
    return user


def _application_credential(call: Call, auth: Json) -> Json:
    given = _part(auth["identity"], "application_credential", "identity")
    user_id = "" if given.get("id") else _identified(call, USERS, _part(given, "user", "application_credential"))["id"]
    credential = credentials.verified(call, given, user_id)
    if auth.get("scope"):
        reason = "Application credentials cannot request a scope."
        raise ApiError(401, f"Error authenticating with application credential: {reason}")
    return credential


def _scope(call: Call, auth: Json, user: Json) -> str:
    if auth.get("scope") == "unscoped":
        return ""
    if not auth.get("scope"):
        default: str = user.get("default_project_id", "")
        return default if roles_of(call, user, default) else ""
    scope = _part(auth, "scope", "auth")
    if "project" not in scope:
        raise Unauthorized  # nobody has a role on a domain or on the system
    project_id: str = _identified(call, PROJECTS, _part(scope, "project", "scope"))["id"]
    if not roles_of(call, user, project_id):
        raise Unauthorized
    return project_id


@routes("POST", "/v3/auth/tokens", public=True)
def log_in(call: Call) -> Reply:
    auth = _part(call.json(INVALID_JSON), "auth", "request body")
    identity = _part(auth, "identity", "auth")
    methods, audit_ids = identity.get("methods"), [secrets.token_urlsafe(16)]
    expires_at, credential_id = call.now + call.options.token_lifetime, ""
    if methods == ["password"]:
        user = _password_holder(call, identity)
    elif methods == ["application_credential"]:
        credential = _application_credential(call, auth)
        user, credential_id = _identified(call, USERS, {"id": credential["user_id"]}), credential["id"]
        auth["scope"] = {"project": {"id": credential["project_id"]}}
    elif methods == ["token"]:
        parent = _valid_token(call, str(_part(identity, "token", "identity").get("id")))
        if parent.credential_id:
            raise ApiError(403, "Using method 'application_credential' is not allowed for requesting another token.")
        user, expires_at = call.store.load(USERS, parent.user_id), parent.expires_at
        methods, audit_ids = ["token", "password"], audit_ids + parent.audit_ids[-1:]
    elif methods:
        raise NotServed(f"logins by {methods}, only by password, token or application credential")
    else:
        raise _expecting("methods", "identity")
    token = Token(user["id"], _scope(call, auth, user), methods, audit_ids, call.now, expires_at, credential_id)
    return Reply(201, _describe(call, token), {"X-Subject-Token": Signer(call.store).seal(token)})


def _subject(call: Call, action: str) -> Token:
    token = _valid_token(call, call.request.headers.get("x-subject-token", ""))
    require(call, action, token.user_id == call.caller.user_id)
    return token


@routes("GET", "/v3/auth/tokens")
def validate(call: Call) -> Reply:
    body = _describe(call, _subject(call, "validate_token"))
    return Reply(200, body, {"X-Subject-Token": call.request.headers["x-subject-token"]})


@routes("DELETE", "/v3/auth/tokens")
def revoke(call: Call) -> Reply:
    call.store.put(REVOKED_TOKENS, {"id": _subject(call, "revoke_token").audit_ids[0]})
    return Reply(204)


@routes("GET", "/v3/auth/catalog")
def catalog(call: Call) -> Json:
    if not call.caller.project_id:
        raise ApiError(403, "A project-scoped token is required to produce a service catalog.")
    return {"catalog": _catalog(call, call.caller.project_id), "links": {"self": call.url()}}


def _describe(call: Call, token: Token) -> Json:
    def moment(seconds: float) -> str:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    user = call.store.load(USERS, token.user_id)
    body: Json = {
        "methods": token.methods,
        "user": {"domain": DOMAIN, **pick(user, ("id", "name", "password_expires_at"))},
        "audit_ids": token.audit_ids,
        "issued_at": moment(token.issued_at),
        "expires_at": moment(token.expires_at),
    }
    if token.project_id:
        body["project"] = {"domain": DOMAIN, **pick(call.store.load(PROJECTS, token.project_id), ("id", "name"))}
        body["is_domain"] = False
        body["roles"] = [pick(role, ("id", "name")) for role in role_views(roles_in(call, user, token))]
        if "nocatalog" not in call.request.query:
            body["catalog"] = _catalog(call, token.project_id)
    if credential := call.store.get(APPLICATION_CREDENTIALS, token.credential_id):
        body["application_credential"] = pick(credential, ("id", "name")) | {
            "restricted": not credential["unrestricted"]
        }
    return {"token": body}


def _catalog(call: Call, project_id: str) -> list[Json]:
    def stable_id(name: str) -> str:
        return hashlib.sha256(name.encode()).hexdigest()[:32]

    def endpoint(type: str, interface: str, path: str) -> Json:
        url = f"{call.request.origin}/{path.format(project=project_id)}"
        return {
            "id": stable_id(type + interface),
            "interface": interface,
            "region_id": REGION,
            "region": REGION,
            "url": url,
        }

    return [
        {
            "id": stable_id(type),
            "type": type,
            "name": name,
            "endpoints": [endpoint(type, interface, path) for interface in ("public", "internal", "admin")],
        }
        for type, name, path in CATALOG
    ]
