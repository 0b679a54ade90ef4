"""What volumes and snapshots do alike: listing, renaming and metadata."""

import ast
from collections.abc import Callable, Mapping

from ..api import Call, Context, Routes, truthy
from ..errors import ApiError
from ..listing import WHOLE_TABLE, Index, Test, compares_in_time, equals_any, requested_order, select, with_next_link
from ..metadata import add_metadata_routes
from ..store import Json, Table
from ..validation import OPTIONAL_TEXT, body, mapping, record
from ..versioned import MICROSECONDS, count_parameter, limit_of, owned

METADATA = mapping(keys="^.{1,255}$")
OPTIONAL_METADATA = METADATA | {"type": ["object", "null"]}
LABELS = dict.fromkeys(("name", "description", "display_name", "display_description"), OPTIONAL_TEXT)
NOT_FILTERS = ("limit", "marker", "offset", "sort", "sort_key", "sort_dir", "all_tenants", "with_count")
SORT_KEYS = ("id", "name", "status", "size", "availability_zone", "bootable", "volume_id", "created_at", "updated_at")

View = Callable[[Call, Json], Json]


def invalid_input(reason: str) -> ApiError:
    return ApiError(400, f"Invalid input received: {reason}")


def invalid_volume(reason: str) -> ApiError:
    return ApiError(400, f"Invalid volume: {reason}")


def fetch(context: Context, table: Table, id: str) -> Json:
    return owned(context, table, id, table.name.title())


def save(context: Context, table: Table, document: Json, **changes: object) -> Json:
    return context.store.put(table, document | changes | {"updated_at": context.timestamp(MICROSECONDS)})


def labels(given: Json) -> Json:
    """The name and description, which each have an older spelling."""
    spellings = [(name, spelling) for name in ("name", "description") for spelling in (f"display_{name}", name)]
    return {name: given[spelling] for name, spelling in spellings if spelling in given}


def _test(name: str, value: str) -> Test:
    try:
        if name == "metadata":
            wanted = dict(ast.literal_eval(value)).items()
            return lambda document: wanted <= document["metadata"].items()
        if name in ("created_at", "updated_at"):
            bounds = [compares_in_time(name, *bound.split(":", 1)) for bound in value.split(",")]
            return lambda document: all(bound(document) for bound in bounds)
    except (ValueError, TypeError, SyntaxError, KeyError, RecursionError):
        raise invalid_input(f"Invalid value for the {name} filter: {value}") from None
    if name.endswith("~"):
        return lambda document: value.lower() in str(document.get(name[:-1]) or "").lower()
    return equals_any(name, [truthy(value) if name == "bootable" else value])


def _filters(call: Call, allowed: Mapping[str, int]) -> dict[str, str]:
    """An unknown filter is dropped, or refused from 3.31. `allowed` gives the version that brought each one."""
    given = {name: call.parameter(name) for name in call.request.query if name not in NOT_FILTERS}
    allowed = {**allowed, **({"id": 0, "project_id": 0} if call.caller.admin else {})}
    known = [name for name, version in allowed.items() if call.version >= version]
    known += [f"{name}~" for name in known if call.version >= 34]
    if (unknown := [name for name in given if name not in known]) and call.version >= 31:
        raise ApiError(400, f"Invalid filters {','.join(unknown)} are found in query options.")
    return {name: value for name, value in given.items() if name not in unknown}


def _list(call: Call, table: Table, allowed: Mapping[str, int], view: View) -> Json:
    limit, offset, filters = limit_of(call), count_parameter(call, "offset"), _filters(call, allowed)
    order = [(key.removeprefix("display_"), direction) for key, direction in requested_order(call)]
    if any(key not in SORT_KEYS for key, _ in order):
        raise invalid_input("Invalid sort key")
    if any(direction not in ("asc", "desc") for _, direction in order):
        raise invalid_input("Unknown sort direction, must be 'desc' or 'asc'.")

    index: Index = WHOLE_TABLE
    if not (call.caller.admin and call.flag("all_tenants")):
        filters["project_id"] = call.caller.project_id
        index = ("project_id", [call.caller.project_id])
    if "name" in filters:
        index = ("name", [filters["name"].lower()])
    tests = [_test(name, value) for name, value in filters.items()]
    page = select(
        call,
        table,
        index,
        tests,
        limit=offset + limit,
        marker=fetch(call, table, marker) if (marker := call.parameter("marker")) else None,
        order=[(key, direction == "desc") for key, direction in order],
        descending=not order or order[0][1] == "desc",
    )
    listing = with_next_link(call, f"{table.name}s", [view(call, document) for document in page[offset:]], limit)
    if call.version >= 45 and call.flag("with_count"):
        listing["count"] = sum(all(test(document) for test in tests) for document in call.store.walk(table, *index))
    return listing


def add_common_routes(
    routes: Routes,
    table: Table,
    filters: Mapping[str, int],
    *,
    summary: View,
    detail: View,
    updated: View,
    editable: Json,
) -> None:
    routes("GET")(lambda call: _list(call, table, filters, summary))
    routes("GET", "/detail")(lambda call: _list(call, table, filters, detail))
    routes("GET", "/{id}")(lambda call, id: {table.name: detail(call, fetch(call, table, id))})

    @routes("PUT", "/{id}")
    def update(call: Call, id: str) -> Json:
        given = body(call, table.name, record(LABELS | editable))
        changes = labels(given) | ({"metadata": given["metadata"]} if given.get("metadata") is not None else {})
        return {table.name: updated(call, save(call, table, fetch(call, table, id), **changes))}

    add_metadata_routes(
        routes,
        METADATA,
        fetch=lambda call, id: fetch(call, table, id),
        save=lambda call, document, metadata: save(call, table, document, metadata=metadata),
        missing=table.name.title() + " {id} has no metadata with key {key}.",
        deleted=200,
    )
