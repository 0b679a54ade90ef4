"""Zones that their projects share with others."""

from berm.provider.errors import unless_missing
from berm.provider.fields import DEFAULTED, LOCAL, OPTIONAL, REPLACE, REQUIRED, UNSENT, Data, string
from berm.provider.proofs import UniqueKey
from berm.provider.rules import fixed
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.dns.designate import PROJECT_ID, ZONE_ID, on_behalf
from berm.providers.openstack.rest import PlainResource
from berm.providers.openstack.search import Search

_SHARES = Kind("dns", "shares", "", "shared_zones")
_REGION = string(DEFAULTED | LOCAL)


def _shares(op: Op) -> Collection:
    return op.api[on_behalf(op, _SHARES.under("zones", op["zone_id"]))]


class Share(PlainResource):
    """Lets another project keep records in a zone. To import that of another project, add /PROJECT_ID to the ID."""

    noun = "zone share"
    kind = _SHARES
    proof = UniqueKey()
    id_form = "{zone_id}/{id}"
    fields = {
        "region": _REGION,
        "project_id": PROJECT_ID,
        "zone_id": ZONE_ID,
        "target_project_id": string(REQUIRED | REPLACE),
    }
    review = (fixed("region"),)

    def identify(self, id: str) -> Data:
        share, project = id.rsplit("/", 1) if id.count("/") == 2 else (id, None)
        return super().identify(share) | {"project_id": project}

    def objects(self, op: Op) -> Collection:
        return _shares(op)

    async def candidates(self, op: Op) -> list[Data]:
        found = await unless_missing(_shares(op).search()) or []
        return [body for body in found if body.get("target_project_id") == op["target_project_id"]]


class ShareSearch(Search):
    """Finds a share of a zone."""

    noun = "zone share"
    kind = _SHARES
    fields = {
        "region": _REGION,
        "all_projects": string(OPTIONAL | LOCAL),
        "project_id": string(OPTIONAL | LOCAL),
        "zone_id": string(REQUIRED | LOCAL),
        "share_id": string(DEFAULTED | UNSENT, wire="id"),
        "target_project_id": string(OPTIONAL | UNSENT),
    }

    async def listing(self, op: Op) -> list[Data]:
        return await _shares(op).search()

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        op["project_id"] = body.get("project_id")
