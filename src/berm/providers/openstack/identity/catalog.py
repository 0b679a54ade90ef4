"""The services and endpoints of the catalog."""

from berm.provider import checks
from berm.provider.fields import COMPUTED, OMITTED, OPTIONAL, REQUIRED, UNSENT, Data, boolean, string
from berm.provider.proofs import Marker
from berm.provider.rules import loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.identity.base import (
    DESCRIPTION,
    ENDPOINTS,
    SERVICE,
    SERVICES,
    KeystoneResource,
    sought_name,
)
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.search import Search

_INTERFACE = string(default="public", check=checks.one_of("public", "internal", "admin"))


async def _with_service(op: Op, endpoint: Data) -> Data:
    service = await op.api[SERVICES].get(endpoint["service_id"])
    return endpoint | ({"service_name": service.get("name"), "service_type": service.get("type")} if service else {})


class Service(KeystoneResource):
    """A service in the catalog."""

    noun = "service"
    kind = SERVICES
    proof = Marker("description")
    filters = ("name", "type")
    review = (loses('Every endpoint of service "{name}" is deleted'),)
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "type": string(REQUIRED),
        "description": DESCRIPTION,
        "enabled": boolean(default=True),
    }


class ServiceSearch(Search):
    """Finds a service in the catalog."""

    noun = "service"
    kind = SERVICES
    fields = {
        "region": REGION,
        "name": sought_name(),
        "type": string(),
        "enabled": boolean(OPTIONAL | UNSENT),
        "description": string(COMPUTED),
    }


class Endpoint(KeystoneResource):
    """The URL of a service in one region."""

    noun = "endpoint"
    kind = ENDPOINTS
    proof = Marker("name")
    filters = ("service_id", "interface")
    review = (SERVICE.id_in("service_id"),)
    fields = {
        "region": REGION,
        "name": string(OPTIONAL | OMITTED),
        "endpoint_region": string(REQUIRED, wire="region"),  # unlike "region_id", it makes a missing region
        "interface": _INTERFACE,
        "url": string(REQUIRED),
        "service_id": string(REQUIRED),
        **dict.fromkeys(("service_name", "service_type"), string(COMPUTED, follows=("service_id",))),
    }

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(await _with_service(op, body))


class EndpointSearch(Search):
    """Finds an endpoint in the catalog."""

    noun = "endpoint"
    kind = ENDPOINTS
    fields = {
        **dict.fromkeys(("name", "service_type"), string(OPTIONAL | UNSENT)),
        "region": REGION,
        "endpoint_region": string(wire="region_id"),
        "interface": _INTERFACE,
        "service_id": string(),
        "service_name": sought_name(OPTIONAL | UNSENT),
        "url": string(COMPUTED),
    }

    async def listing(self, op: Op) -> list[Data]:
        await op.api[SERVICES].listed()  # so that no service is asked for singly
        return [await _with_service(op, endpoint) for endpoint in await super().listing(op)]
