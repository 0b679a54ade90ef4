"""Handing a zone over to another project: one offers it, and the other accepts."""

from berm.provider.errors import Refusal
from berm.provider.fields import (
    DEFAULTED,
    KEPT,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    UNSENT,
    Data,
    boolean,
    string,
)
from berm.provider.proofs import UniqueKey
from berm.provider.rules import check
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.dns.designate import COMMON, ZONE, ZONE_ID, Propagated
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.rest import REGION, VALUE_SPECS

_TASKS = ("zones", "tasks")
_REQUESTS = Kind("dns", "transfer_requests", "", "transfer_requests", parent=_TASKS, update_method="PATCH")
_ACCEPTS = Kind("dns", "transfer_accepts", "", "transfer_accepts", parent=_TASKS)


def _leaves_key(item: Planned) -> None:
    if item.creates and item.wanted["key"]:
        item.fail("The argument cannot be set", 'Designate chooses the "key" of a new transfer request.', ("key",))


class TransferRequest(Propagated):
    """An offer of a DNS zone to another project."""

    noun = "zone transfer request"
    kind = _REQUESTS
    proof = UniqueKey()  # a zone has one open offer at a time
    fields = {
        **COMMON,
        "zone_id": ZONE_ID,
        "target_project_id": string(DEFAULTED | REPLACE),
        "key": string(DEFAULTED | REPLACE | UNSENT | KEPT, concealed="key"),
    }
    review = (ZONE.id_in("zone_id"), check(_leaves_key))

    async def post(self, op: Op) -> Data:
        return await op.api[_REQUESTS.under("zones", op["zone_id"], "tasks")].create(op.create_body())

    async def candidates(self, op: Op) -> list[Data]:
        offers = await self.objects(op).search([("status", "ACTIVE")])
        wanted = (op["zone_id"], op["target_project_id"] or None)
        return [body for body in offers if (body.get("zone_id"), body.get("target_project_id")) == wanted]


class TransferAccept(Propagated):
    """Takes over a DNS zone that another project has offered. A destroy does not give the zone back."""

    noun = "zone transfer"
    kind = _ACCEPTS
    fields = {
        "region": REGION,
        "zone_transfer_request_id": string(REQUIRED | REPLACE),
        # An import is not shown it.
        "key": string(REQUIRED | REPLACE | KEPT, concealed="key", suppress=lambda old, _: not old),
        "value_specs": VALUE_SPECS,
        "disable_status_check": boolean(OPTIONAL | REPLACE | LOCAL | TRUSTED, default=False),
    }

    async def delete(self, op: Op) -> None:
        """Its record goes with the request, which only the project that made the offer may delete."""
        try:
            await op.api[_REQUESTS].delete(op["zone_transfer_request_id"])
        except Refusal as refusal:
            if refusal.status != 403:
                raise
