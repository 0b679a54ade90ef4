"""Listing servers."""

from collections.abc import Callable

from ..api import Call, Routes, is_count, truthy
from ..errors import ApiError, NotServed
from ..listing import (
    TAG_FILTERS,
    WHOLE_TABLE,
    Index,
    Order,
    Test,
    compares_in_time,
    equals_any,
    has_tags,
    requested_order,
    select,
    with_next_link,
)
from ..store import Json
from ..tables import SERVERS
from ..versioned import limit_of, require
from . import views
from .states import STATUSES, TASK_STATUSES, status

routes = Routes("/v2.1/servers")

NOT_FILTERS = ("limit", "marker", "sort_key", "sort_dir", "all_tenants")
FILTERS = {  # the microversion from which a member may use each; the others ignore it
    **dict.fromkeys(("name", "status", "image", "flavor", "ip", "reservation_id", "changes-since"), 1),
    **dict.fromkeys(TAG_FILTERS, 26),
    **dict.fromkeys(("availability_zone", "key_name", "user_id", "vm_state", "task_state", "config_drive"), 83),
    "ip6": 5,
    "changes-before": 66,
    "locked": 73,
    "hostname": 90,
}
ADMIN_FILTERS = ("uuid", "host", "node", "project_id", "tenant_id", "deleted", "description")
FIELDS = {"uuid": "id", "node": "host", "tenant_id": "project_id", "image": "image_id", "availability_zone": "zone"}
SORT_KEYS = {
    **{
        key: key
        for key in ("created_at", "updated_at", "launched_at", "hostname", "key_name", "vm_state", "task_state")
    },
    **{key: key for key in ("project_id", "user_id", "host", "locked")},
    "uuid": "id",
    "display_name": "name",
    "display_description": "description",
    "availability_zone": "zone",
}
OTHER_STATUSES = ("DELETED", "SOFT_DELETED", "MIGRATING", "PASSWORD", "RESCUE", "SHELVED", "UNKNOWN")


def _pattern(name: str, value: str) -> Callable[[str], object]:
    import re2  # never backtracks, so no pattern can stall the sandbox

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, False
    try:
        pattern = re2.compile(value, options)
    except re2.error:
        raise ApiError(
            400, f"Invalid input for query parameters {name}. Value: {value}. '{value}' is not a 'regex'"
        ) from None
    match: Callable[[str], object] = pattern.search
    return match


def _test(call: Call, name: str, values: list[str]) -> Test:
    value = values[-1]
    if name in TAG_FILTERS:
        return has_tags(name, values)
    if name in ("name", "hostname", "description"):
        search = _pattern(name, value)
        return lambda server: bool(search(server[name] or ""))
    if name in ("ip", "ip6"):
        match = _pattern(name, value)
        return lambda server: any(
            match(ip["ip_address"]) for port in views.ports_of(call, server) for ip in port["fixed_ips"]
        )
    if name.startswith("changes-"):
        try:
            return compares_in_time("updated_at", "gte" if name == "changes-since" else "lte", value)
        except ValueError:
            raise ApiError(
                400, f"Invalid input for query parameters {name}. Value: {value}. '{value}' is not a 'date-time'"
            ) from None
    if name == "status":
        wanted = {value.upper() for value in values}
        if call.version >= 38 and wanted.isdisjoint([*STATUSES.values(), *TASK_STATUSES.values(), *OTHER_STATUSES]):
            raise ApiError(400, "Invalid status value")
        return lambda server: status(server) in wanted
    if name == "deleted":
        if truthy(value):
            raise NotServed("deleted servers")
        return lambda server: True
    if name in ("locked", "config_drive"):
        return lambda server: bool(server[name]) == truthy(value)
    if name == "flavor":
        return lambda server: server["flavor"]["id"] == value
    return equals_any(FIELDS.get(name, name), [value])


def _tests(call: Call, everyone: bool) -> list[Test]:
    tests = []
    for name, values in call.request.query.items():
        if name not in (*NOT_FILTERS, *FILTERS, *ADMIN_FILTERS) and call.version >= 75:
            raise ApiError(400, f"'{name}' does not match any of the regexes: '^_'")
        if name in ("project_id", "tenant_id") and not everyone:
            continue
        if call.version >= FILTERS.get(name, 1000) or (call.caller.admin and name in (*FILTERS, *ADMIN_FILTERS)):
            tests.append(_test(call, name, values))
    return tests


def _order(call: Call) -> Order:
    order = requested_order(call)
    for key, direction in order:
        if key not in SORT_KEYS:
            raise ApiError(
                400,
                f"Invalid input for query parameters sort_key. Value: {key}. '{key}' is not one of {list(SORT_KEYS)}",
            )
        if direction not in ("asc", "desc"):
            raise ApiError(400, "Unknown sort direction, must be 'desc' or 'asc'")
    return [(SORT_KEYS[key], direction == "desc") for key, direction in order]


def _list(call: Call, action: str, view: Callable[[Call, Json], Json]) -> Json:
    everyone = call.flag("all_tenants")
    require(call.caller.admin or not everyone, f"os_compute_api:servers:{action}:get_all_tenants")
    index: Index = WHOLE_TABLE if everyone else ("project_id", [call.caller.project_id])
    marker = call.store.get(SERVERS, marker_id := call.parameter("marker"))
    if marker_id and not (marker and call.caller.owns(marker)):
        raise ApiError(400, f"marker [{marker_id}] not found")
    if (asked := call.parameter("limit")) and not is_count(asked):
        raise ApiError(
            400, f"Invalid input for query parameters limit. Value: {asked}. '{asked}' does not match '^[0-9]*$'"
        )
    limit, order = limit_of(call), _order(call)
    page = select(
        call,
        SERVERS,
        index,
        _tests(call, everyone),
        limit=limit,
        marker=marker,
        order=order,
        descending=not order or order[0][1],
    )
    return with_next_link(call, "servers", [view(call, server) for server in page], limit)


routes("GET")(lambda call: _list(call, "index", views.summary))
routes("GET", "/detail")(lambda call: _list(call, "detail", views.detail))
