"""Glance v2."""

from ..api import Call, Reply, Routes, Service, webob_error_body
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
        return webob_error_body(error.status, error.message)

    def unauthorized_body(self, error: ApiError) -> Json:
        return webob_error_body(
            error.status,
            "This server could not verify that you are authorized to access the document you requested. Either you "
            "supplied the wrong credentials (e.g., bad password), or your browser does not understand how to supply "
            "the credentials required.",
        )


SERVICE = Glance(routes, images.routes, search.routes)
