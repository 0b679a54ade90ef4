"""The routes that every kind of object has, and those of the service itself."""

import sys
from typing import Any

from ..api import Call, Context, Reply, Routes, is_count
from ..errors import ApiError
from ..listing import TAG_FILTERS, WHOLE_TABLE, Index, Test, equals_any, has_tags, page_size, requested_order, select
from ..store import Json
from . import fields as f
from .part import QUOTAS, SETTLE, Part, forbidden

ROOT = "/v2/lbaas"
_NOT_FILTERS = ("limit", "marker", "fields", "sort", "sort_key", "sort_dir", "page_reverse")
_STATUS = ("id", "provisioning_status", "operating_status", "created_at", "updated_at")
_OLDER_NAMES = {"loadbalancer": "load_balancer", "healthmonitor": "health_monitor"}

NO_PARENT = "no parent"  # the kind of an error that comes before Octavia has found the route

routes = Routes()


@routes("GET", "/", public=True)
def versions(call: Call) -> Json:
    links = [{"rel": "self", "href": f"{call.root}/v2"}]
    return {"versions": [{"id": "v2.27", "status": "CURRENT", "updated": "2023-05-05T00:00:00Z", "links": links}]}


@routes("GET", ROOT + "/quotas/{project}")
def show_quotas(call: Call, project_id: str) -> Json:
    if not call.caller.acts_for(project_id):
        raise forbidden()
    limits = QUOTAS.limits(call, project_id)
    older = {old: limits[name] for name, old in _OLDER_NAMES.items()}
    return {"quota": limits | older | {"project_id": project_id, "tenant_id": project_id}}


@routes("PUT", ROOT + "/quotas/{project}")
def change_quotas(call: Call, project_id: str) -> Reply:
    if not call.caller.admin:
        raise forbidden()
    fields = dict.fromkeys((*QUOTAS.defaults, *_OLDER_NAMES.values()), f.Field(f.between(-1), -1))
    given = f.checked(fields, content(call, "quota"), "quotas.quota", creating=False)
    QUOTAS.update(call, project_id, {name.replace("_", ""): limit for name, limit in given.items()})
    return Reply(202, show_quotas(call, project_id))


@routes.step(SETTLE)
def settle(context: Context, table: str, id: str) -> None:
    Part.by_table[table].settle(context, id)


def content(call: Call, key: str) -> Any:
    body = call.json("Request is not in valid JSON format")
    if not isinstance(body, dict) or key not in body:
        raise ApiError(400, f'Missing argument: "{key}"')
    return body[key]


def parent_in_path(call: Call, kind: Part, id: str) -> str:
    assert kind.parent
    if not call.store.get(kind.parent[0].table, id):
        raise ApiError(404, f"{kind.parent[0].title} {id} not found.", NO_PARENT)
    return str(kind.parent[0].fetch(call, id)["id"])


def _tests(call: Call, kind: Part) -> list[Test]:
    tests = []
    for name, values in call.request.query.items():
        if name in TAG_FILTERS:
            tests.append(has_tags(name, values))
        elif name in ("loadbalancer_id", "load_balancer_id") and "loadbalancer_id" in kind.fields:
            tests.append(equals_any("_balancer_id", values))
        elif (name in kind.fields or name in _STATUS) and len(values) == 1:
            tests.append(equals_any(name, values))
        elif name not in _NOT_FILTERS:
            raise ApiError(400, "One or more arguments are either duplicate or invalid")
    return tests


def _link(call: Call, rel: str, limit: int, **start: str) -> Json:
    """It keeps no filter, nor `fields` or `sort_dir`, and escapes nothing."""
    query = {"limit": limit, "sort": call.parameter("sort"), "sort_key": call.parameter("sort_key"), **start}
    parameters = "&".join(f"{name}={value}" for name, value in query.items() if value)
    return {"rel": rel, "href": f"{call.request.origin}{call.request.path}?{parameters}"}


def _page(call: Call, kind: Part, index: Index) -> Json:
    asked, marker_id = call.parameter("limit"), call.parameter("marker")
    limit = page_size(call, int(asked) if is_count(asked) else 0)
    marker = call.store.get(kind.table, marker_id) if marker_id else None
    if marker_id and not marker:
        raise ApiError(400, f"Supplied pagination marker '{marker_id}' is not valid.")
    back = bool(marker) and call.parameter("page_reverse") == "True"
    order = [(key, (direction == "desc") != back) for key, direction in requested_order(call, default="asc")]
    most, tests = sys.maxsize if back else limit, _tests(call, kind)
    found = select(call, kind.table, index, tests, limit=most, marker=marker, order=order, descending=back)
    if back:  # Octavia gives the first of all that come before the marker, not the nearest
        found = found[::-1][:limit]
    links = [_link(call, "previous", limit, marker=found[0]["id"], page_reverse="True")] if marker and found else []
    links += [_link(call, "next", limit, marker=found[-1]["id"])] if len(found) == limit else []
    wanted = call.request.query.get("fields")
    views = [kind.view(call, document) for document in found]
    items = [{name: view[name] for name in view if not wanted or name in wanted} for view in views]
    return {kind.plural: items, f"{kind.plural}_links": links}


def routes_for(kind: Part) -> Routes:
    """The handlers of a nested kind get the parent's ID before the object's."""
    under = f"/{kind.parent[0].plural}/{{parent}}" if kind.parent and kind.nested else ""
    routes = Routes(f"{ROOT}{under}/{kind.plural}")

    def find(call: Call, path: tuple[str, ...]) -> Json:
        return kind.fetch(call, path[-1], *(parent_in_path(call, kind, id) for id in path[:-1]))

    def shown(call: Call, document: Json) -> Json:
        return {kind.key: kind.view(call, call.store.load(kind.table, document["id"]))}

    @routes("GET")
    def index(call: Call, *parent: str) -> Json:
        if kind.parent and parent:
            return _page(call, kind, (kind.parent[1], [parent_in_path(call, kind, *parent)]))
        return _page(call, kind, WHOLE_TABLE if call.caller.admin else ("project_id", [call.caller.project_id]))

    @routes("POST")
    def create(call: Call, *parent: str) -> Reply:
        given = kind.given(content(call, kind.key), creating=True)
        under = {kind.parent[1]: parent_in_path(call, kind, *parent)} if kind.parent and parent else {}
        document = kind.create(call, given | under)
        if kind.parent:
            kind.lock(call, document)
        return Reply(201, shown(call, kind.write(call, document, given, None)))

    @routes("GET", "/{id}")
    def show(call: Call, *path: str) -> Json:
        return {kind.key: kind.view(call, find(call, path))}

    @routes("PUT", "/{id}")
    def update(call: Call, *path: str) -> Json:
        changes, old = kind.given(content(call, kind.key), creating=False), find(call, path)
        kind.lock(call, old)
        return shown(call, kind.write(call, old | changes, changes, old))

    @routes("DELETE", "/{id}")
    def delete(call: Call, *path: str) -> Reply:
        document = find(call, path)
        kind.check_deletion(call, document, call.flag("cascade"))
        kind.lock(call, document)
        kind.mark(call, document, "PENDING_DELETE")
        return Reply(204)

    return routes
