"""What Keystone's resources and data sources have in common."""

from typing import Any, ClassVar

from berm.provider.fields import OMITTED, OPTIONAL, Data, Field, string
from berm.provider.proofs import Proof, UniqueKey
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.preflight.catalogs import Catalog
from berm.providers.openstack.rest import PlainResource
from berm.providers.openstack.search import matches


def _kind(key: str) -> Kind:
    return Kind("identity", f"{key}s", key, update_method="PATCH", cloud_wide=True)


PROJECTS, USERS, GROUPS, ROLES = map(_kind, ("project", "user", "group", "role"))
SERVICES, ENDPOINTS, LIMITS, REGISTERED_LIMITS = map(_kind, ("service", "endpoint", "limit", "registered_limit"))

USER = Catalog(USERS, "user", ("identity_user_v3",))
GROUP = Catalog(GROUPS, "group", ("identity_group_v3",))
ROLE = Catalog(ROLES, "role", ("identity_role_v3",))
PROJECT = Catalog(PROJECTS, "project", ("identity_project_v3",))
SERVICE = Catalog(SERVICES, "service", ("identity_service_v3",))

DESCRIPTION = string(OPTIONAL | OMITTED)


def sought_name(flags: int = OPTIONAL, **options: Any) -> Field:
    """Keystone's usual database ignores case, and configurations rely on that to find "Member" or "Admin"."""
    return string(flags, canonical=str.lower, **options)


class KeystoneResource(PlainResource):
    proof: ClassVar[Proof] = UniqueKey()
    filters: ClassVar[tuple[str, ...]] = ("name", "domain_id")  # the arguments that Keystone can search it by

    async def candidates(self, op: Op) -> list[Data]:
        found = await self.objects(op).search([(name, op[name]) for name in self.filters if op[name]])
        return [body for body in found if matches(op, body)]

    async def delete(self, op: Op) -> None:
        await self.objects(op).delete(self.key(op))
