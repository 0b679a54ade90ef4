"""Flavors."""

from collections.abc import Callable

from ..api import Call, Context, Reply, Routes, is_count, new_id, pick, truthy
from ..errors import ApiError
from ..listing import WHOLE_TABLE, Test, select, with_next_link
from ..store import Json
from ..tables import FLAVORS
from ..validation import BOOLEAN, NAME, body, integer, mapping, record, since
from ..versioned import limit_of, links, require

routes = Routes("/v2.1/flavors")

EPHEMERAL, IS_PUBLIC = "OS-FLV-EXT-DATA:ephemeral", "os-flavor-access:is_public"
SORT_KEYS = {"flavorid": "id", "id": "id", "name": "name", "memory_mb": "ram", "root_gb": "disk", "vcpus": "vcpus"}


def add(context: Context, given: Json) -> Json:
    id = str(given.get("id") or new_id())
    if context.store.get(FLAVORS, id):
        raise ApiError(409, f"Flavor with ID {id} already exists.")
    if any(flavor["name"] == given["name"] for flavor in context.store.every(FLAVORS)):
        raise ApiError(409, f"Flavor with name {given['name']} already exists.")
    flavor = {
        "id": id,
        "name": given["name"],
        "description": given.get("description"),
        **{name: int(given.get(name, 0)) for name in ("vcpus", "ram", "disk", "swap")},
        "ephemeral": int(given.get(EPHEMERAL, 0)),
        "rxtx_factor": float(given.get("rxtx_factor", 1)),
        "is_public": truthy(given.get(IS_PUBLIC, True)),
        "extra_specs": {},
    }
    return context.store.put(FLAVORS, flavor)


def fetch(context: Context, reference: object, status: int = 404) -> Json:
    """A flavor given by ID or by URL."""
    id = str(reference).rsplit("/", 1)[-1]
    flavor = context.store.get(FLAVORS, id)
    if not (flavor and (flavor["is_public"] or context.caller.admin)):
        raise ApiError(status, f"Flavor {id} could not be found.")
    return flavor


def _summary(call: Call, flavor: Json) -> Json:
    view = pick(flavor, ("id", "name")) | {"links": links(call, "v2.1", f"flavors/{flavor['id']}")}
    return view | since(call, 55, description=flavor["description"])


def _detail(call: Call, flavor: Json) -> Json:
    return {
        **_summary(call, flavor),
        **pick(flavor, ("ram", "disk", "vcpus", "rxtx_factor")),
        "swap": flavor["swap"] or (0 if call.version >= 75 else ""),
        EPHEMERAL: flavor["ephemeral"],
        IS_PUBLIC: flavor["is_public"],
        "OS-FLV-DISABLED:disabled": False,
        **since(call, 61, extra_specs=flavor["extra_specs"]),
    }


def _at_least(call: Call, parameter: str, field: str) -> Test:
    if not is_count(least := call.parameter(parameter, "0")):
        raise ApiError(400, f"Invalid {parameter} filter [{least}]")
    return lambda flavor: flavor[field] >= int(least)


def _list(call: Call, view: Callable[[Call, Json], Json]) -> Json:
    public = call.parameter("is_public", "true").lower() if call.caller.admin else "true"
    tests = [_at_least(call, "minRam", "ram"), _at_least(call, "minDisk", "disk")]
    tests.append(lambda flavor: public == "none" or flavor["is_public"] == truthy(public))
    if (key := call.parameter("sort_key", "flavorid")) not in SORT_KEYS:
        raise ApiError(
            400, f"Invalid input for query parameters sort_key. Value: {key}. '{key}' is not one of {list(SORT_KEYS)}"
        )
    marker = None
    if (marker_id := call.parameter("marker")) and not (marker := call.store.get(FLAVORS, marker_id)):
        raise ApiError(400, f"marker [{marker_id}] not found")
    limit, order = limit_of(call), [(SORT_KEYS[key], call.parameter("sort_dir") == "desc")]
    page = select(call, FLAVORS, WHOLE_TABLE, tests, limit=limit, marker=marker, order=order)
    return with_next_link(call, "flavors", [view(call, flavor) for flavor in page], limit)


routes("GET")(lambda call: _list(call, _summary))
routes("GET", "/detail")(lambda call: _list(call, _detail))


@routes("GET", "/{id}")
def show(call: Call, id: str) -> Json:
    return {"flavor": _detail(call, fetch(call, id))}


@routes("POST")
def create(call: Call) -> Json:
    properties = {
        "name": NAME,
        "id": {"type": ["string", "integer", "null"], "pattern": "^[a-zA-Z0-9. _-]{1,255}$"},
        **dict.fromkeys(("ram", "vcpus"), integer(1)),
        **dict.fromkeys(("disk", "swap", EPHEMERAL), integer(0)),
        "rxtx_factor": {
            "type": ["number", "string"],
            "pattern": r"^[0-9]{1,9}(\.[0-9]+)?$",
            "minimum": 0,
            "maximum": 10**9,
        },
        IS_PUBLIC: BOOLEAN,
        **since(call, 55, description={"type": ["string", "null"]}),
    }
    given = body(call, "flavor", record(properties, "name", "ram", "vcpus", "disk"))
    require(call.caller.admin, "os_compute_api:os-flavor-manage:create")
    return {"flavor": _detail(call, add(call, given))}


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    require(call.caller.admin, "os_compute_api:os-flavor-manage:delete")
    call.store.delete(FLAVORS, fetch(call, id)["id"])
    return Reply(202)


@routes("GET", "/{id}/os-extra_specs")
def extra_specs(call: Call, id: str) -> Json:
    return pick(fetch(call, id), ["extra_specs"])


@routes("POST", "/{id}/os-extra_specs")
def set_extra_specs(call: Call, id: str) -> Json:
    specs = body(call, "extra_specs", mapping())
    require(call.caller.admin, "os_compute_api:os-flavor-extra-specs:create")
    flavor = fetch(call, id)
    flavor["extra_specs"].update(specs)
    call.store.put(FLAVORS, flavor)
    return {"extra_specs": specs}
