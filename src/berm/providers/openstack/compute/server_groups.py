"""Server groups."""

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    UNSENT,
    Data,
    block_list,
    integer,
    string,
    string_list,
)
from berm.provider.proofs import NoProof
from berm.provider.quotas import uses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import SERVER_GROUPS
from berm.providers.openstack.preflight.limits import ComputeQuota
from berm.providers.openstack.rest import REGION, VALUE_SPECS, RestResource, current

_SOFT_POLICIES = (2, 15)
_RULES = (2, 64)


class ServerGroup(RestResource):
    noun = "server group"
    kind = SERVER_GROUPS
    proof = NoProof()
    review = (uses(ComputeQuota("server groups", "server_groups")),)
    fields = {
        "region": REGION,
        "name": string(REQUIRED | REPLACE),
        "policies": string_list(OPTIONAL | REPLACE, min_items=1, max_items=1),
        "rules": block_list(
            DEFAULTED | REPLACE | UNSENT,
            min_items=1,
            max_items=1,
            decode=lambda rules: [rules],
            fields={"max_server_per_host": integer(OPTIONAL | REPLACE, check=checks.between(1))},
        ),
        "members": string_list(COMPUTED),
        "value_specs": VALUE_SPECS,
    }

    async def post(self, op: Op) -> Data:
        body, version = op.create_body(), None
        policy = op["policies"][0] if op["policies"] else ""
        if most := op.option("rules", "max_server_per_host"):
            body.pop("policies", None)
            body, version = body | {"policy": policy, "rules": {"max_server_per_host": most}}, _RULES
        elif policy.startswith("soft-"):
            version = _SOFT_POLICIES
        return await op.api[SERVER_GROUPS].create(body, version=version)

    async def candidates(self, op: Op) -> list[Data]:
        return [group for group in await op.api[SERVER_GROUPS].search() if group.get("name") == op["name"]]

    async def ready(self, op: Op, body: Data) -> Data:
        return await current(op, SERVER_GROUPS, op["id"])

    async def observe(self, op: Op, body: Data) -> None:
        if op.prior.get("name") and not op["rules"] and not body.get("rules"):
            body = body | {"rules": None}  # older providers stored no block where there are no rules
        op.absorb(body | ({"policies": [body["policy"]]} if body.get("policy") else {}))
