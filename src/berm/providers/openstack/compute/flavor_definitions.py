"""Flavors as their administrator makes them, and who may use them."""

from berm.provider import checks
from berm.provider.errors import Refusal
from berm.provider.fields import (
    DEFAULTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    UNSENT,
    Data,
    boolean,
    integer,
    number,
    string,
    string_map,
)
from berm.provider.proofs import UniqueKey
from berm.provider.rules import holds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.extra_specs import write_extra_specs
from berm.providers.openstack.faults import is_conflict
from berm.providers.openstack.kinds import FLAVORS
from berm.providers.openstack.links import PlainLink
from berm.providers.openstack.preflight.catalogs import FLAVOR
from berm.providers.openstack.rest import REGION, RestResource, current

_DESCRIPTIONS = (2, 55)
_EXTRA_SPECS = "os-extra_specs"
_PUBLIC = "os-flavor-access:is_public"


class Flavor(RestResource):
    """A size of server. It is private unless `is_public` is true."""

    noun = "flavor"
    kind = FLAVORS
    proof = UniqueKey()
    review = (FLAVOR.made, holds("flavor name", "name"))
    fields = {
        "region": REGION,
        "name": string(REQUIRED | REPLACE),
        "flavor_id": string(DEFAULTED | REPLACE, wire="id"),
        "description": string(),
        **dict.fromkeys(("ram", "vcpus"), integer(REQUIRED | REPLACE, check=checks.between(1))),
        "disk": integer(REQUIRED | REPLACE, check=checks.between(0)),
        "swap": integer(OPTIONAL | REPLACE, check=checks.between(0), decode=lambda size: size or 0),
        "ephemeral": integer(OPTIONAL | REPLACE, wire="OS-FLV-EXT-DATA:ephemeral", check=checks.between(0)),
        "rx_tx_factor": number(OPTIONAL | REPLACE, wire="rxtx_factor", default=1, encode=float),
        "is_public": boolean(OPTIONAL | REPLACE, wire=_PUBLIC),
        "extra_specs": string_map(DEFAULTED | UNSENT),
    }

    async def candidates(self, op: Op) -> list[Data]:
        return [each for each in await op.api[FLAVORS].search([("is_public", "None")]) if each["name"] == op["name"]]

    async def post(self, op: Op) -> Data:
        body = {"disk": 0, _PUBLIC: False} | op.create_body()
        return await op.api[FLAVORS].create(body, version=_DESCRIPTIONS if op["description"] else None)

    async def complete(self, op: Op, body: Data) -> None:
        await write_extra_specs(op, FLAVORS, _EXTRA_SPECS, op.prior.get("extra_specs") or {})
        await self.observe(op, await current(op, FLAVORS, op["id"]))

    async def observe(self, op: Op, body: Data) -> None:
        if "extra_specs" not in body:
            body = body | await op.api[FLAVORS].service.call("GET", (FLAVORS.path, op["id"], _EXTRA_SPECS))
        op.absorb(body)

    async def update(self, op: Op) -> None:
        if changes := op.update_body():
            await op.api[FLAVORS].write("PUT", op["id"], body={"flavor": changes}, version=_DESCRIPTIONS)
        await self.complete(op, {})


class FlavorAccess(PlainLink):
    """Lets a project use a private flavor."""

    noun = "flavor access"
    kind = FLAVORS
    ends = ("flavor_id", "tenant_id")
    listing = ("os-flavor-access", "flavor_access", "tenant_id")
    review = (FLAVOR.id_in("flavor_id"),)
    actions = ("addTenantAccess", "removeTenantAccess", "tenant")

    async def join(self, op: Op, first: str, second: str) -> None:
        try:
            await super().join(op, first, second)
        except Refusal as refusal:
            if not (is_conflict(refusal) and await self.look(op)):  # older clouds give it to the flavor's maker
                raise
