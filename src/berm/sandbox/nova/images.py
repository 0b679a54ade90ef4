"""Nova's view of Glance's images, which older clients still use."""

from collections.abc import Callable

from ..api import Call, Routes
from ..errors import ApiError
from ..glance.images import visible
from ..listing import equals_any, select, with_next_link
from ..store import Json
from ..tables import EVERYONE, IMAGES
from ..versioned import limit_of, links

routes = Routes("/v2.1/images")


def _require_old_version(call: Call) -> None:
    if call.version > 35:
        raise ApiError(404, "The resource could not be found.")


def _summary(call: Call, image: Json) -> Json:
    glance = f"{call.request.origin}/image/images/{image['id']}"
    alternate = {"rel": "alternate", "type": "application/vnd.openstack.image", "href": glance}
    return {
        "id": image["id"],
        "name": image["name"],
        "links": [*links(call, "v2.1", f"images/{image['id']}"), alternate],
    }


def _detail(call: Call, image: Json) -> Json:
    is_active = image["status"] == "active"
    return _summary(call, image) | {
        "status": "ACTIVE" if is_active else "SAVING",
        "progress": 100 if is_active else 25,
        "minRam": image["min_ram"],
        "minDisk": image["min_disk"],
        "metadata": image["properties"],
        "created": image["created_at"],
        "updated": image["updated_at"],
        "OS-EXT-IMG-SIZE:size": image["size"] or 0,
    }


def _list(call: Call, view: Callable[[Call, Json], Json]) -> Json:
    _require_old_version(call)
    marker = visible(call, marker_id := call.parameter("marker"))
    if marker_id and not marker:
        raise ApiError(400, "Invalid marker. Image could not be found.")
    tests = [equals_any(name, values) for name, values in call.request.query.items() if name in ("name", "status")]
    limit, index = limit_of(call), ("audience", [call.caller.project_id, EVERYONE])
    page = select(call, IMAGES, index, tests, limit=limit, marker=marker, descending=True)
    return with_next_link(call, "images", [view(call, image) for image in page], limit)


routes("GET")(lambda call: _list(call, _summary))
routes("GET", "/detail")(lambda call: _list(call, _detail))


@routes("GET", "/{id}")
def show(call: Call, id: str) -> Json:
    _require_old_version(call)
    if not (image := visible(call, id)):
        raise ApiError(404, "Image not found.")
    return {"image": _detail(call, image)}
