"""Projects, users and roles, all in one domain."""

import uuid

from ..api import Call, Context, Reply, Routes, shown
from ..errors import ApiError, NotServed
from ..listing import equals_any
from ..store import Json, Table
from ..tables import APPLICATION_CREDENTIALS, PROJECTS, USERS
from ..validation import NAME, OPTIONAL_TEXT, TEXT, array, checked, record
from .tokens import Signer, roles_of

routes = Routes("/v3")

DOMAIN = {"id": "default", "name": "Default"}
ROLES = {"admin": "a" * 32, "member": "b" * 32, "reader": "c" * 32}
INVALID_JSON = "Expecting to find valid JSON in request body."

_COMMON = {"name": NAME, "description": OPTIONAL_TEXT, "enabled": {"type": "boolean"}, "domain_id": OPTIONAL_TEXT}


def require(call: Call, action: str, also_allowed: bool = False) -> None:
    if not (call.caller.admin or also_allowed):
        raise ApiError(403, f"You are not authorized to perform the requested action: identity:{action}.")


def _add(context: Context, table: Table, document: Json) -> Json:
    if document.get("domain_id") not in (None, DOMAIN["id"]):
        raise ApiError(404, f"Could not find domain: {document['domain_id']}.")
    if context.store.first(table, "name", document["name"].lower()):
        raise ApiError(409, f"Conflict occurred attempting to store {table.name} - Duplicate entry {document['name']}.")
    return context.store.put(table, {"enabled": True, "options": {}, **document, "domain_id": DOMAIN["id"]})


def add_project(context: Context, given: Json) -> Json:
    fixed = {"id": uuid.uuid4().hex, "parent_id": DOMAIN["id"], "is_domain": False}
    if any(given.get(name) not in (None, fixed[name]) for name in ("parent_id", "is_domain")):
        raise NotServed("nested projects or more domains")
    return _add(context, PROJECTS, {"description": "", "tags": [], **given, **fixed})


def add_user(context: Context, given: Json) -> Json:
    id, given = uuid.uuid4().hex, shown(given)
    password = given.pop("password", None)
    hashed = Signer(context.store).password_hash(id, password) if password else ""
    return _add(
        context, USERS, {**given, "id": id, "password_expires_at": None, "_password_hash": hashed, "_roles": {}}
    )


def grant(context: Context, user: Json, project_id: str, role: str) -> None:
    user["_roles"][project_id] = sorted({role, *user["_roles"].get(project_id, [])})
    context.store.put(USERS, user)


def role_views(granted: list[str]) -> list[Json]:
    """With the roles that those imply: each implies all that come after it."""
    names = list(ROLES)[min(map(list(ROLES).index, granted), default=len(ROLES)) :]
    described = {"domain_id": None, "description": None, "options": {"immutable": True}}
    return [{"id": ROLES[name], "name": name, **described} for name in names]


def _fetch(call: Call, table: Table, id: str) -> Json:
    if not (document := call.store.get(table, id)):
        raise ApiError(404, f"Could not find {table.name}: {id}.")
    return document


def _view(call: Call, kind: str, document: Json) -> Json:
    return {**shown(document), "links": {"self": f"{call.root}/v3/{kind}s/{document['id']}"}}


def listed(call: Call, kind: str, documents: list[Json]) -> Json:
    query = call.request.query
    tests = [equals_any(name, query[name]) for name in ("name", "domain_id", "enabled", "parent_id") if name in query]
    kept = [_view(call, kind, document) for document in documents if all(test(document) for test in tests)]
    return {f"{kind}s": kept, "links": {"next": None, "self": call.url(), "previous": None}}


def _serve(table: Table, properties: Json) -> None:
    kind, add = table.name, add_user if table is USERS else add_project

    @routes("GET", f"/{kind}s")
    def index(call: Call) -> Json:
        require(call, f"list_{kind}s")
        return listed(call, kind, call.store.every(table))

    @routes("POST", f"/{kind}s")
    def create(call: Call) -> Reply:
        require(call, f"create_{kind}")
        schema = record({kind: record(_COMMON | properties, "name", open=True)}, kind)
        return Reply(201, {kind: _view(call, kind, add(call, checked(call.json(INVALID_JSON), schema)[kind]))})

    @routes("GET", f"/{kind}s/{{id}}")
    def show(call: Call, id: str) -> Json:
        require(call, f"get_{kind}", id in (call.caller.user_id, call.caller.project_id))
        return {kind: _view(call, kind, _fetch(call, table, id))}

    @routes("DELETE", f"/{kind}s/{{id}}")
    def delete(call: Call, id: str) -> Reply:
        require(call, f"delete_{kind}")
        call.store.delete(table, _fetch(call, table, id)["id"])
        for credential in call.store.find(APPLICATION_CREDENTIALS, f"{kind}_id", id):
            call.store.delete(APPLICATION_CREDENTIALS, credential["id"])
        return Reply(204)


_serve(PROJECTS, {"tags": array(TEXT)})
_serve(USERS, {"password": OPTIONAL_TEXT, "default_project_id": TEXT})


@routes("GET", "/auth/projects")
@routes("GET", "/users/{user}/projects")
def projects_of(call: Call, user_id: str = "") -> Json:
    require(call, "list_user_projects", user_id in ("", call.caller.user_id))
    user = _fetch(call, USERS, user_id or call.caller.user_id)
    return listed(call, "project", [call.store.load(PROJECTS, id) for id in user["_roles"] if roles_of(call, user, id)])


@routes("GET", "/roles")
def roles(call: Call) -> Json:
    require(call, "list_roles")
    return listed(call, "role", role_views(["admin"]))


def _role_name(id: str) -> str:
    for name, role_id in ROLES.items():
        if role_id == id:
            return name
    raise ApiError(404, f"Could not find role: {id}.")


@routes("GET", "/roles/{id}")
def role(call: Call, id: str) -> Json:
    require(call, "get_role")
    return {"role": _view(call, "role", {"id": id, "name": _role_name(id), "domain_id": None})}


@routes("PUT", "/projects/{project}/users/{user}/roles/{role}")
def grant_role(call: Call, project_id: str, user_id: str, role_id: str) -> Reply:
    require(call, "create_grant")
    if _role_name(role_id) == "reader":
        raise NotServed("users who may only read")
    grant(call, _fetch(call, USERS, user_id), _fetch(call, PROJECTS, project_id)["id"], _role_name(role_id))
    return Reply(204)


@routes("GET", "/domains")
def domains(call: Call) -> Json:
    require(call, "list_domains")
    return listed(call, "domain", [{**DOMAIN, "enabled": True}])


@routes("GET", "/domains/{id}")
def domain(call: Call, id: str) -> Json:
    require(call, "get_domain", id == DOMAIN["id"])
    if id != DOMAIN["id"]:
        raise ApiError(404, f"Could not find domain: {id}.")
    return {"domain": _view(call, "domain", {**DOMAIN, "enabled": True})}
