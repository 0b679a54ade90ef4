"""The records of one name and type in a zone."""

import re

from berm.diagnostics import failure
from berm.provider import checks
from berm.provider.comparison import equal
from berm.provider.errors import unless_missing
from berm.provider.fields import DEFAULTED, NULLABLE, REPLACE, REQUIRED, Data, integer, string, string_set
from berm.provider.proofs import UniqueKey
from berm.provider.rules import check, unique
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.dns.designate import COMMON, NAME, PROJECT_ID, ZONE, ZONE_ID, Propagated, on_behalf
from berm.providers.openstack.preflight.catalogs import Planned

_RECORD_SETS = Kind("dns", "recordsets", "", "recordsets")


def _unbracketed(records: list[str]) -> list[str]:
    """A server's `access_ip_v6` comes in brackets."""
    return [re.sub(r"^\[([0-9a-fA-F.]*:[0-9a-fA-F:.]*)\]$", r"\1", record) for record in records]


def _identity(values: Data) -> tuple[object, ...]:
    name = values["name"]
    return values["zone_id"], name.lower() if isinstance(name, str) else name, values["type"]


async def _fits_zone(item: Planned) -> None:
    if not item.creates:
        return
    id, name = item.wanted["zone_id"], item.wanted["name"]
    if not (item.wanted["type"] or item.before.get("type") or item.wanted["value_specs"]):
        item.fail("Missing required argument", 'A record set needs a "type", such as "A" or "CNAME".')
    key = item.survey.key(id)
    zone = next((each.wanted for each in ZONE.managed(item, "id", key) if key and each.wanted), None)
    # Another project's zone is out of a plain request's sight.
    if zone is None and isinstance(id, str) and not (item.wanted["project_id"] or item.subject.behind_foreign_change):
        zone = await ZONE.by_id(item, id, ("zone_id",))
    apex = (zone or {}).get("name")
    if isinstance(name, str) and isinstance(apex, str) and not f".{name}".lower().endswith(f".{apex}".lower()):
        item.fail("The name is outside its zone", f'"name" must be "{apex}" or end with ".{apex}".', ("name",))


class RecordSet(Propagated):
    """The DNS records of one name and type. To import those of another project, put PROJECT_ID/ before the ID."""

    noun = "record set"
    kind = _RECORD_SETS
    proof = UniqueKey()
    id_form = "{zone_id}/{recordset_id}"
    fields = {
        **COMMON,
        "project_id": PROJECT_ID,
        "zone_id": ZONE_ID,
        "name": NAME,
        "type": string(DEFAULTED | REPLACE),
        "ttl": integer(DEFAULTED | NULLABLE, check=checks.between(0, 2**31 - 1)),
        "records": string_set(REQUIRED, canonical=_unbracketed, encode=_unbracketed),
    }
    review = (check(_fits_zone), unique("name and type in the zone", _identity, "name"))

    def identify(self, id: str) -> Data:
        *project, rest = id.split("/", 1) if id.count("/") == 2 else [id]
        if rest.count("/") != 1:
            detail = "The ID for importing a record set has the form [PROJECT_ID/]ZONE_ID/RECORDSET_ID."
            raise failure("Invalid import ID", detail)
        return super().identify(rest) | {"project_id": next(iter(project), None)}

    def objects(self, op: Op) -> Collection:
        return op.api[on_behalf(op, self.kind.under("zones", op["zone_id"]))]

    def key(self, op: Op) -> str:
        return str(op["id"]).partition("/")[2]

    def take(self, op: Op, body: Data) -> None:
        op["id"] = f"{op['zone_id']}/{body['id']}"

    async def candidates(self, op: Op) -> list[Data]:
        found = await unless_missing(self.objects(op).search([("name", op["name"])])) or []
        names = [name for name in ("name", "type", "records") if op[name]]
        return [body for body in found if all(equal(self.fields[name], op[name], body.get(name)) for name in names)]
