"""The routes that every Neutron resource has: list, create, show, update, delete and tags."""

from typing import Any

from ..api import Call, Reply, Routes, is_count, pick
from ..errors import ApiError
from ..listing import (
    TAG_FILTERS,
    WHOLE_TABLE,
    Index,
    Order,
    Test,
    compares_in_time,
    equals_any,
    has_tags,
    page_size,
    select,
)
from ..store import Json
from ..tables import EVERYONE
from . import fields
from .fields import bad_request, invalid_input, malformed
from .kind import Kind, can_see, fetch, touch

NOT_FILTERS = ("fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir")
MAX_TAGS = 50


def request_body(call: Call) -> Json:
    body = call.json("Body contains invalid data", "HTTPBadRequest")
    if not isinstance(body, dict):
        raise malformed("Body contains invalid data")
    return body


def unwrapped(body: Json, name: str) -> Json:
    if not isinstance(content := body.get(name), dict):
        raise malformed(f"Unable to find '{name}' in request body")
    return content


def _view(call: Call, kind: Kind, document: Json) -> Json:
    wanted = [name for name in call.request.query.get("fields", ()) if name]
    view = kind.view(call, document)
    return pick(view, wanted) if wanted else view


def _fixed_ip_filters(values: list[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for name, _, value in (value.partition("=") for value in values):
        wanted.setdefault(name, []).append(value)
    return wanted


def _fixed_ip_test(values: list[str]) -> Test:
    wanted = _fixed_ip_filters(values)
    parts = wanted.pop("ip_address_substr", [""])
    return lambda port: any(
        all(ip.get(name) in values for name, values in wanted.items())
        and any(part in ip["ip_address"] for part in parts)
        for ip in port["fixed_ips"]
    )


def _test(kind: Kind, name: str, values: list[str]) -> Test:
    if name in TAG_FILTERS:
        return has_tags(name, values)
    if name == "changed_since":
        try:
            return compares_in_time("updated_at", "gte", values[0])
        except ValueError:
            raise invalid_input(
                "The input changed_since must be in the following format: YYYY-MM-DDTHH:MM:SSZ"
            ) from None
    if name == "fixed_ips":
        return _fixed_ip_test(values)
    if kind.fields[name].check is fields.boolean:
        test = equals_any(name, map(fields.boolean, values))
        return lambda document: test({name: document.get(name, document.get(f"_{name}"))})
    return equals_any(name, values)


def _index(call: Call, kind: Kind, filters: dict[str, list[str]]) -> Index:
    keys = filters | _fixed_ip_filters(filters.get("fixed_ips", []))
    for name in ("id", *kind.indexed_filters, "name"):
        if name in keys and all(keys[name]):
            return name, [value.lower() for value in keys[name]] if name == "name" else keys[name]
    if not call.caller.admin:
        return "audience", [call.caller.project_id, EVERYONE]
    projects = filters.get("project_id") or filters.get("tenant_id")
    return ("project_id", projects) if projects else WHOLE_TABLE


def _order(call: Call, kind: Kind, backwards: bool) -> Order:
    keys, directions = (call.request.query.get(name, []) for name in ("sort_key", "sort_dir"))
    if len(keys) != len(directions):
        raise malformed("The number of sort_keys and sort_dirs must be same")
    if unknown := [key for key in keys if key not in kind.fields]:
        raise malformed(f"{unknown} is invalid attribute for sort_keys")
    if unknown := [direction for direction in directions if direction not in ("asc", "desc")]:
        raise malformed(f"{unknown} is invalid value for sort_dirs, valid value is 'asc' and 'desc'")
    return [(key, (direction == "desc") != backwards) for key, direction in zip(keys, directions, strict=True)]


def _list(call: Call, kind: Kind) -> Json:
    filters = {name: values for name, values in call.request.query.items() if name not in NOT_FILTERS}
    tag_filters = TAG_FILTERS if kind.tagged else {}
    if unknown := [name for name in filters if name not in (*kind.filters, *tag_filters, "changed_since")]:
        raise malformed(f"{unknown} is invalid attribute for filtering")
    asked = call.parameter("limit", "0")
    if not is_count(asked):
        raise bad_request("limit", f"Limit must be an integer 0 or greater and not '{asked}'")
    limit, backwards, marker_id = page_size(call, int(asked)), call.flag("page_reverse"), call.parameter("marker")

    kind.before_listing(call)
    documents = select(
        call,
        kind.table,
        _index(call, kind, filters),
        [lambda document: can_see(call, document), *(_test(kind, name, filters[name]) for name in filters)],
        limit=limit,
        marker=fetch(call, kind.table, marker_id) if marker_id else None,
        order=_order(call, kind, backwards),
        descending=backwards,
    )
    if backwards:
        documents.reverse()

    body: Json = {kind.plural: [_view(call, kind, document) for document in documents]}
    full = len(documents) == limit
    if documents and (full or int(asked) or marker_id):
        onward = {"rel": "next", "href": call.url(marker=documents[-1]["id"], page_reverse=None)}
        back = {"rel": "previous", "href": call.url(marker=documents[0]["id"], page_reverse="True")}
        body[f"{kind.plural}_links"] = [onward, back] if full else [onward if backwards else back]
    return body


def _check_revision(call: Call, kind: Kind, id: str) -> None:
    name, _, expected = call.request.headers.get("if-match", "").partition("=")
    if name == "revision_number" and expected != str(current := fetch(call, kind.table, id)["revision_number"]):
        message = f"Constrained to {expected}, but current revision is {current}"
        raise ApiError(412, message, "RevisionNumberConstraintFailed")


def routes_for(kind: Kind) -> Routes:
    routes = Routes(f"/v2.0/{kind.path}")

    @routes("GET")
    def index(call: Call) -> Json:
        return _list(call, kind)

    @routes("POST")
    def create(call: Call) -> Reply:
        body = request_body(call)
        if kind.plural not in body:
            return Reply(201, {kind.name: kind.view(call, kind.create(call, unwrapped(body, kind.name)))})
        if not ((items := body[kind.plural]) and isinstance(items, list)):
            raise malformed("Resources required")
        wrapped = [item if isinstance(item, dict) and kind.name in item else {kind.name: item} for item in items]
        created = kind.create_all(call, [unwrapped(item, kind.name) for item in wrapped])
        return Reply(201, {kind.plural: [kind.view(call, document) for document in created]})

    @routes("GET", "/{id}")
    def show(call: Call, id: str) -> Json:
        return {kind.name: _view(call, kind, fetch(call, kind.table, id))}

    @routes("PUT", "/{id}")
    def update(call: Call, id: str) -> Json:
        _check_revision(call, kind, id)
        return {kind.name: kind.view(call, kind.update(call, id, unwrapped(request_body(call), kind.name)))}

    @routes("DELETE", "/{id}")
    def delete(call: Call, id: str) -> Reply:
        _check_revision(call, kind, id)
        kind.delete(call, id)
        return Reply(204)

    if kind.tagged:
        _add_tag_routes(routes, kind)
    return routes


def _add_tag_routes(routes: Routes, kind: Kind) -> None:
    def checked(tags: Any) -> list[str]:
        try:
            return list(fields.list_of(fields.text)(tags))
        except fields.Invalid as reason:
            raise invalid_input(str(reason)) from None

    def given(call: Call) -> list[str]:
        if "tags" not in (body := request_body(call)):
            raise invalid_input("Invalid tags body")
        return checked(body["tags"])

    def replace(call: Call, id: str, tags: list[str]) -> Json:
        document = kind.writable(call, id, "update")
        if len(set(tags)) > MAX_TAGS:
            raise invalid_input(f"The number of tags exceed the per-resource limit of {MAX_TAGS}")
        if document["tags"] != sorted(set(tags)):
            touch(call, kind.table, document | {"tags": sorted(set(tags))})
        return {"tags": tags}

    @routes("GET", "/{id}/tags")
    def index(call: Call, id: str) -> Json:
        return pick(fetch(call, kind.table, id), ["tags"])

    @routes("PUT", "/{id}/tags")
    def replace_all(call: Call, id: str) -> Json:
        return replace(call, id, given(call))

    @routes("POST", "/{id}/tags")
    def add_several(call: Call, id: str) -> Json:
        replace(call, id, index(call, id)["tags"] + given(call))
        return {"tags": given(call)}

    @routes("DELETE", "/{id}/tags")
    def clear(call: Call, id: str) -> Reply:
        replace(call, id, [])
        return Reply(204)

    @routes("GET", "/{id}/tags/{tag}")
    def check(call: Call, id: str, tag: str) -> Reply:
        if tag not in index(call, id)["tags"]:
            raise ApiError(404, f"Tag {tag} could not be found.", "TagNotFound")
        return Reply(204)

    @routes("PUT", "/{id}/tags/{tag}")
    def add(call: Call, id: str, tag: str) -> Reply:
        replace(call, id, index(call, id)["tags"] + checked([tag]))
        return Reply(201)

    @routes("DELETE", "/{id}/tags/{tag}")
    def remove(call: Call, id: str, tag: str) -> Reply:
        check(call, id, tag)
        replace(call, id, [kept for kept in index(call, id)["tags"] if kept != tag])
        return Reply(204)
