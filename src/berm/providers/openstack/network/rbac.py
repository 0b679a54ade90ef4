"""Policies that share an object with other projects."""

from berm.provider import checks
from berm.provider.fields import COMPUTED, REPLACE, REQUIRED, Data, string
from berm.provider.proofs import UniqueKey
from berm.provider.quotas import uses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import NeutronResource
from berm.providers.openstack.preflight.limits import NetworkQuota
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.search import matches

_OBJECT_TYPES = ("address_scope", "address_group", "network", "qos_policy", "security_group", "subnetpool", "bgpvpn")


class RbacPolicy(NeutronResource):
    """Lets another project use a network, a security group or the like."""

    noun = "RBAC policy"
    kind = Kind("network", "rbac-policies", "rbac_policy", list_key="rbac_policies")
    proof = UniqueKey()
    review = (uses(NetworkQuota("RBAC policies", "rbac_policy")),)
    fields = {
        "region": REGION,
        "action": string(REQUIRED | REPLACE, check=checks.one_of("access_as_external", "access_as_shared")),
        "object_type": string(REQUIRED | REPLACE, check=checks.one_of(*_OBJECT_TYPES)),
        "object_id": string(REQUIRED | REPLACE),
        "target_tenant": string(REQUIRED),
        "project_id": string(COMPUTED),
    }

    async def candidates(self, op: Op) -> list[Data]:
        return [each for each in await self.objects(op).having("object_id", op["object_id"]) if matches(op, each)]
