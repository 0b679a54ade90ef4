"""Glance v2."""

from http import HTTPStatus

from ..api import Call, Reply, Routes, Service
from ..errors import ApiError
from ..store import Json
from . import images, search

routes = Routes()


@routes("GET", "/", public=True)
def versions(call: Call) -> Reply:
    links = [{"rel": "self", "href": f"{call.root}/v2/"}]
    return Reply(300, {"versions": [{"id": "v2.7", "status": "CURRENT", "links": links}]})


class Glance(Service):
    def error_body(self, error: ApiError) -> Json:
        title = HTTPStatus(error.status).phrase
        return {"message": f"{error.message}<br /><br />\n\n\n", "code": f"{error.status} {title}", "title": title}


SERVICE = Glance(routes, images.routes, search.routes)
