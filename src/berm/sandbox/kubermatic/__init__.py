"""The Kubermatic Kubernetes Platform (KKP) API. It runs no Kubernetes, and makes nothing in the sandbox's OpenStack."""

from ..api import Call, Service
from ..errors import ApiError
from ..store import Json
from . import access, accounts, catalog, clusters, nodes, projects
from .access import token_for


class _Kubermatic(Service):
    has_own_login = True

    def begin(self, call: Call, path: list[str], headers: dict[str, str]) -> list[str]:
        call.caller = access.caller_of(call)
        return path

    def error_body(self, error: ApiError) -> Json:
        return {"error": {"code": error.status, "message": error.message}}


SERVICE = _Kubermatic(catalog.routes, projects.routes, accounts.routes, clusters.routes, nodes.routes)

__all__ = ["SERVICE", "token_for"]
