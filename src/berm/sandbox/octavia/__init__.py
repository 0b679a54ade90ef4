"""Octavia v2."""

from ..api import Call, Service
from ..errors import ApiError
from ..store import Json
from . import balancers, listeners, members, policies, pools, rest

PARTS = (
    balancers.BALANCER,
    listeners.LISTENER,
    pools.POOL,
    pools.MONITOR,
    members.MEMBER,
    policies.POLICY,
    policies.RULE,
)


class Octavia(Service):
    def begin(self, call: Call, path: list[str], headers: dict[str, str]) -> list[str]:
        return ["v2", *path[1:]] if path[:1] == ["v2.0"] else path

    def error_body(self, error: ApiError) -> Json:
        if error.kind == rest.NO_PARENT:
            return {"code": error.status, "title": "Bad Request", "description": error.message}
        blamed = "Server" if error.status >= 500 else "Client"
        return {"faultcode": blamed, "faultstring": error.message, "debuginfo": None}


SERVICE = Octavia(rest.routes, members.routes, *map(rest.routes_for, PARTS))
