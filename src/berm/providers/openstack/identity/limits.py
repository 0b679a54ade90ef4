"""Unified limits: the quotas that Keystone keeps for other services."""

from collections.abc import Iterator

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import DEFAULTED, REPLACE, REQUIRED, Data, integer, string
from berm.provider.rules import needs, provides
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.identity.base import (
    DESCRIPTION,
    LIMITS,
    PROJECT,
    REGISTERED_LIMITS,
    SERVICE,
    KeystoneResource,
)
from berm.providers.openstack.rest import REGION

_AMOUNT = integer(REQUIRED, check=checks.between(-1, 2**31 - 1))


class _Limit(KeystoneResource):
    async def post(self, op: Op) -> Data:
        """Keystone takes them only in batches."""
        reply = await self.objects(op).write("POST", body={self.kind.path: [op.create_body()]})
        return dict(reply[self.kind.path][0])


class RegisteredLimit(_Limit):
    """How much of a resource a project may use, unless it has a limit of its own."""

    noun = "registered limit"
    kind = REGISTERED_LIMITS
    filters = ("service_id", "resource_name")
    review = (SERVICE.id_in("service_id"), provides("registered limit", "resource_name"))
    fields = {
        "region": REGION,
        "service_id": string(REQUIRED),
        "resource_name": string(REQUIRED),
        "default_limit": _AMOUNT,
        "description": DESCRIPTION,
    }


class Limit(_Limit):
    """How much of a resource one project or domain may use."""

    noun = "limit"
    kind = LIMITS
    filters = ("service_id", "resource_name", "project_id", "domain_id")
    review = (SERVICE.id_in("service_id"), PROJECT.id_in("project_id"), needs("registered limit", "resource_name"))
    fields = {
        "region": REGION,
        "service_id": string(REQUIRED | REPLACE),
        "resource_name": string(REQUIRED | REPLACE),
        "project_id": string(DEFAULTED | REPLACE),
        "domain_id": string(DEFAULTED | REPLACE),
        "resource_limit": _AMOUNT,
        "description": DESCRIPTION,
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        return checks.exactly_one(config, "domain_id", "project_id")
