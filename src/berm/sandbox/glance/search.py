"""Listing images."""

import csv

from ..api import Call, Routes, is_count
from ..errors import ApiError
from ..listing import WHOLE_TABLE, Test, compares_in_time, equals_any, page_size, requested_order, select
from ..store import Json
from ..tables import EVERYONE, IMAGES
from .images import VISIBILITIES, view, visible

routes = Routes("/v2")

DEFAULT_LIMIT = 25
SORT_KEYS = ("name", "status", "container_format", "disk_format", "size", "id", "created_at", "updated_at")
TAKE_IN = ("id", "name", "status", "container_format", "disk_format")
NOT_FILTERS = ("limit", "marker", "sort", "sort_key", "sort_dir", "member_status", "visibility")


def _test(name: str, values: list[str]) -> Test:
    value = values[-1]
    if name == "tag":
        return lambda image: set(values) <= set(image["tags"])
    if name in ("size_min", "size_max"):
        if not is_count(value):
            raise ApiError(400, "Unable to filter on a range with a non-numeric value.")
        sign = 1 if name == "size_min" else -1
        return lambda image: image["size"] is not None and sign * image["size"] >= sign * int(value)
    if name in ("created_at", "updated_at"):
        comparison, _, moment = value.partition(":") if value[:1].isalpha() else ("eq", "", value)
        try:
            return compares_in_time(name, comparison, moment)
        except (KeyError, ValueError):
            raise ApiError(400, f'Bad "{name}" query filter format. Use ISO 8601 DateTime notation.') from None
    listed = name in TAKE_IN and value.startswith("in:")
    exact = value.removeprefix("eq:") if name in TAKE_IN else value
    matches = equals_any(name, next(csv.reader(value[3:].splitlines()), []) if listed else [exact])
    return lambda image: matches(view(image))


def _visibility_test(call: Call) -> Test:
    wanted, membership = call.parameter("visibility"), call.parameter("member_status", "accepted")
    if wanted not in ("", "all", *VISIBILITIES):
        raise ApiError(400, f"Invalid visibility value: {wanted}")
    if membership not in ("pending", "accepted", "rejected", "all"):
        raise ApiError(400, f"Invalid status: {membership}")
    if wanted:
        return lambda image: wanted in ("all", image["visibility"])
    return lambda image: image["visibility"] != "community" or image["project_id"] == call.caller.project_id


@routes("GET", "/images")
def index(call: Call) -> Json:
    asked = call.parameter("limit", str(DEFAULT_LIMIT))
    if not is_count(asked):
        raise ApiError(400, f"limit param must be {'positive' if is_count(asked[1:]) else 'an integer'}")
    limit = page_size(call, int(asked)) if int(asked) else 0

    order = requested_order(call)
    for key, direction in order:
        if key not in SORT_KEYS:
            raise ApiError(400, f"Invalid sort key: {key}. It must be one of the following: {', '.join(SORT_KEYS)}.")
        if direction not in ("asc", "desc"):
            raise ApiError(400, f"Invalid sort direction: {direction}")

    marker = None
    if (marker_id := call.parameter("marker")) and not (marker := visible(call, marker_id)):
        raise ApiError(400, f"No image found with ID {marker_id}")

    filters = {"os_hidden": ["false"]} | call.request.query
    tests = [_visibility_test(call), *(_test(name, filters[name]) for name in filters if name not in NOT_FILTERS)]
    images = select(
        call,
        IMAGES,
        WHOLE_TABLE if call.caller.admin else ("audience", [call.caller.project_id, EVERYONE]),
        tests,
        limit=limit,
        marker=marker,
        order=[(key, direction == "desc") for key, direction in order],
        descending=not order or order[0][1] == "desc",
    )

    def link(marker: str | None) -> str:
        return call.url(marker=marker).removeprefix(call.root)

    body = {"images": [view(image) for image in images], "first": link(None), "schema": "/v2/schemas/images"}
    return body | ({"next": link(images[-1]["id"])} if images and len(images) == limit else {})
