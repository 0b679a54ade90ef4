"""Neutron v2.0."""

from ..api import Service
from ..errors import ApiError
from ..store import Json
from . import discovery, floating_ips, networks, ports, qos, rest, routers, security, subnet_pools, subnets

KINDS = (
    networks.NETWORK,
    subnets.SUBNET,
    subnet_pools.SUBNET_POOL,
    ports.PORT,
    routers.ROUTER,
    floating_ips.FLOATING_IP,
    security.GROUP,
    security.RULE,
    security.ADDRESS_GROUP,
    qos.POLICY,
)


class Neutron(Service):
    def error_body(self, error: ApiError) -> Json:
        kind = error.kind or "HTTPInternalServerError"
        return {"NeutronError": {"type": kind, "message": error.message, "detail": ""}}


SERVICE = Neutron(discovery.routes, routers.routes, *map(rest.routes_for, KINDS))
