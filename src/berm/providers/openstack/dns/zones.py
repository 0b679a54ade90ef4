"""DNS zones."""

from berm.provider import checks, wire
from berm.provider.fields import (
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    UNSENT,
    Data,
    Fields,
    integer,
    string,
    string_map,
    string_set,
)
from berm.provider.proofs import UniqueKey
from berm.provider.quotas import uses
from berm.provider.rules import check, holds, loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.dns.designate import COMMON, NAME, PROJECT_ID, ZONES, Propagated, on_behalf
from berm.providers.openstack.dns.quotas import ZONE_QUOTA
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.search import Search
from berm.providers.openstack.times import in_utc

_NEVER = "0001-01-01T00:00:00Z"
_TIMES = ("created_at", "updated_at", "transferred_at")
# Designate matches these itself, and takes "*" in them for any text.
_FILTERS: Fields = {"ttl": integer()} | dict.fromkeys(("name", "description", "email", "status", "type"), string())


def _is_complete(item: Planned) -> None:
    needed = {None: "email", "": "email", "PRIMARY": "email", "SECONDARY": "masters"}
    name = next((name for type, name in needed.items() if item.wanted["type"] == type), None)
    if item.creates and name and not (item.wanted[name] or item.wanted["value_specs"]):
        item.fail("Missing required argument", f'A {(item.wanted["type"] or "primary").lower()} zone needs "{name}".')


class Zone(Propagated):
    """A DNS zone. To import one of another project, give ID:PROJECT_ID."""

    noun = "DNS zone"
    kind = ZONES
    proof = UniqueKey()
    fields = {
        **COMMON,
        "project_id": PROJECT_ID,
        "name": NAME,
        "type": string(DEFAULTED | REPLACE, check=checks.one_of("PRIMARY", "SECONDARY")),
        # It cannot be cleared, and Designate gives a secondary zone one of its own.
        "email": string(suppress=lambda _, new: not new),
        "ttl": integer(DEFAULTED, check=checks.between(0, 2**31 - 1)),
        "attributes": string_map(OPTIONAL | REPLACE),
        "masters": string_set(canonical=lambda masters: [each.removesuffix(":53") for each in masters]),
    }
    review = (
        loses("Every record in {name} is deleted"),
        holds("DNS zone name", "name"),
        check(_is_complete),
        uses(ZONE_QUOTA),
    )

    def identify(self, id: str) -> Data:
        zone, _, project = id.partition(":")
        return {"id": zone, "project_id": project or None}

    async def candidates(self, op: Op) -> list[Data]:
        owner = op["project_id"] or op.api.identity.project
        found = await self.objects(op).search([("name", op["name"])])
        return [body for body in found if body.get("project_id") == owner]


class ZoneSearch(Search):
    """Finds a DNS zone."""

    noun = "DNS zone"
    kind = ZONES
    fields = {
        **{name: (integer if name == "ttl" else string)(OPTIONAL | LOCAL) for name in _FILTERS},
        "region": string(DEFAULTED | LOCAL),
        "all_projects": string(OPTIONAL | LOCAL),
        "project_id": string(DEFAULTED | LOCAL),
        "pool_id": string(DEFAULTED | UNSENT),
        **dict.fromkeys(("serial", "version"), integer(DEFAULTED | UNSENT)),
        **dict.fromkeys(_TIMES, string(DEFAULTED | UNSENT, decode=in_utc)),
        "attributes": string_map(DEFAULTED | UNSENT),
        "masters": string_set(DEFAULTED | UNSENT),
    }

    async def listing(self, op: Op) -> list[Data]:
        return await op.api[on_behalf(op, ZONES)].search(list(wire.create_body(_FILTERS, op.values).items()))

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body | {name: body.get(name) or _NEVER for name in _TIMES})
        wire.absorb(_FILTERS | {"project_id": string()}, op.values, body, fill=True)
