"""What Designate's objects have in common."""

from msgspec import structs

from berm.provider import checks
from berm.provider.errors import existing
from berm.provider.fields import (
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    UNSENT,
    Data,
    Fields,
    boolean,
    string,
)
from berm.provider.waiting import announcer
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.preflight.catalogs import Catalog
from berm.providers.openstack.rest import REGION, VALUE_SPECS, PlainResource

ZONES = Kind("dns", "zones", "", "zones", update_method="PATCH")
ZONE = Catalog(ZONES, "DNS zone", ("dns_zone_v2",), ("dns_zone_share_v2", "dns_transfer_accept_v2"))

NAME = string(
    REQUIRED | REPLACE, check=checks.matching(r".*\.", "a full domain name, which ends with a dot"), canonical=str.lower
)
PROJECT_ID = string(DEFAULTED | REPLACE | UNSENT)
ZONE_ID = string(REQUIRED | REPLACE | UNSENT)
COMMON: Fields = {
    "region": REGION,
    "description": string(OPTIONAL | NULLABLE),
    "value_specs": VALUE_SPECS,
    "disable_status_check": boolean(OPTIONAL | LOCAL | TRUSTED, default=False),
}
TIMEOUTS = {"create": 600, "update": 600, "delete": 600}
_RECOVERY = "Designate tries again every few minutes. Its operator can find the reason in the logs."


def on_behalf(op: Op, kind: Kind) -> Kind:
    """Designate shows even an administrator one project at a time, unless it is asked for all."""
    headers = {}
    if op.values.get("project_id") not in (None, "", op.api.identity.project):
        headers["X-Auth-Sudo-Project-ID"] = op["project_id"]
    if op.values.get("all_projects"):
        headers["X-Auth-All-Projects"] = op["all_projects"]
    return structs.replace(kind, headers=tuple(headers.items()))


class Propagated(PlainResource):
    """A change is PENDING until the name servers have it. After an ERROR, Designate tries again."""

    timeouts = TIMEOUTS

    def objects(self, op: Op) -> Collection:
        return op.api[on_behalf(op, self.kind)]

    async def ready(self, op: Op, body: Data) -> Data:
        if op["disable_status_check"] or body.get("status") not in ("PENDING", "ERROR"):
            return body
        found = await op.deadline.until(lambda: self.look(op), lambda body: self._pending(body, "PENDING"))
        return existing(found, self.noun, op["id"])

    async def put(self, op: Op, changes: Data) -> Data:
        return await self.ready(op, await super().put(op, changes))

    async def delete(self, op: Op) -> None:
        await self.objects(op).delete(self.key(op))
        if not op["disable_status_check"]:
            await op.deadline.until(lambda: self.look(op), lambda body: self._pending(body, "PENDING", "ACTIVE"))

    async def is_leaving(self, op: Op, body: Data) -> bool:
        return body.get("action") == "DELETE"

    def is_broken(self, body: Data) -> bool:
        return False

    def _pending(self, body: Data | None, *statuses: str) -> str | None:
        if body and body.get("status") == "ERROR":
            situation = f"The {self.noun} is in ERROR: the name servers have not taken the change. {_RECOVERY}"
            announcer.get()(situation)
            return situation
        return f"The {self.noun} is still {body['status']}." if body and body.get("status") in statuses else None
