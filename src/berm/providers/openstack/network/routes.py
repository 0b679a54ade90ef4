"""Routes, which Neutron keeps in a list on their router or subnet."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from msgspec import structs

from berm.diagnostics import failure
from berm.provider import wire
from berm.provider.fields import LOCAL, REPLACE, REQUIRED, UNREAD, Data, Fields, block_set, string
from berm.provider.proofs import UniqueKey
from berm.provider.rules import holds, needs, unique
from berm.provider.survey import Rule
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import ROUTERS, SUBNETS
from berm.providers.openstack.network.common import check_address, check_prefix, edit
from berm.providers.openstack.preflight.catalogs import ROUTER, SUBNET
from berm.providers.openstack.rest import REGION, RestResource, address_form

_ROUTE: Fields = {
    "destination_cidr": string(REQUIRED, wire="destination", check=check_prefix, canonical=address_form),
    "next_hop": string(REQUIRED, wire="nexthop", check=check_address, canonical=address_form),
}
_FIXED_ROUTE = {name: structs.replace(field, flags=REQUIRED | REPLACE | UNREAD) for name, field in _ROUTE.items()}
_PARENT = string(REQUIRED | REPLACE | LOCAL)
_ON_ROUTER = (ROUTER.id_in("router_id"), needs("route", "router_id"))


def route_body(block: Data) -> Data:
    return wire.create_body(_ROUTE, block)


def by_meaning(routes: Iterable[Data]) -> dict[object, Data]:
    return {(address_form(route["destination"]), address_form(route["nexthop"])): route for route in routes}


def _exchange(key: str, old: list[Data], new: list[Data]) -> Callable[[Data], Data]:
    """The edit that swaps routes, and keeps all others."""
    leaving, coming = (by_meaning(map(route_body, blocks)) for blocks in (old, new))

    def change(body: Data) -> Data:
        present = by_meaning(body[key])
        wanted = {meaning: route for meaning, route in present.items() if meaning not in leaving} | coming
        return {} if wanted.keys() == present.keys() else {key: list(wanted.values())}

    return change


def _one_each(parent: str) -> Rule:
    return unique("route", lambda values: tuple(values[name] for name in (parent, *_ROUTE)), "destination_cidr")


class _Route(RestResource):
    proof = UniqueKey()
    attribute: ClassVar[str]  # the parent's list of routes

    def key(self, op: Op) -> str:
        return str(op[f"{self.kind.key}_id"])

    def _within(self, op: Op, parent: Data | None) -> Data | None:
        if parent is None or _exchange(self.attribute, [], [op.values])(parent):
            return None
        return {"id": self.id_form.format_map(op.values)}

    async def look(self, op: Op) -> Data | None:
        parent = await super().look(op)
        return self._within(op, parent) if parent and self.attribute in parent else None

    async def read(self, op: Op) -> bool:
        return bool(self._within(op, await self.objects(op).get(self.key(op))))

    async def candidates(self, op: Op) -> list[Data]:
        return list(filter(None, [await self.look(op)]))

    async def post(self, op: Op) -> Data:
        id = self.id_form.format_map(op.values)
        if await self.look(op):
            detail = f'The {self.kind.key} has this route already. To manage it here, import it with the ID "{id}".'
            raise failure("The route exists", detail)
        await edit(op, self.kind, self.key(op), _exchange(self.attribute, [], [op.values]))
        return {"id": id}

    async def delete(self, op: Op) -> None:
        await edit(op, self.kind, self.key(op), _exchange(self.attribute, [op.values], []))


class RouterRoute(_Route):
    """One static route of a router."""

    noun = "router route"
    kind = ROUTERS
    attribute = "routes"
    id_form = "{router_id}-route-{destination_cidr}-{next_hop}"
    review = (*_ON_ROUTER, _one_each("router_id"))
    fields = {"region": REGION, "router_id": _PARENT, **_FIXED_ROUTE}


class SubnetRoute(_Route):
    """One route that DHCP hands to a subnet's hosts."""

    noun = "subnet route"
    kind = SUBNETS
    attribute = "host_routes"
    id_form = "{subnet_id}-route-{destination_cidr}-{next_hop}"
    review = (SUBNET.id_in("subnet_id"), _one_each("subnet_id"))
    fields = {"region": REGION, "subnet_id": _PARENT, **_FIXED_ROUTE}


class RouterRoutes(RestResource):
    """All static routes of a router."""

    noun = "list of routes"
    kind = ROUTERS
    id_form = "{router_id}"
    review = (*_ON_ROUTER, holds("routing table", "router_id"))
    fields = {"region": REGION, "router_id": _PARENT, "routes": block_set(fields=_ROUTE)}

    async def post(self, op: Op) -> Data:
        change = _exchange("routes", op.prior.get("routes") or [], op["routes"])
        return await edit(op, ROUTERS, op["router_id"], change)

    async def observe(self, op: Op, body: Data) -> None:
        """Routes of others first show as drift, so that no apply removes one that its plan did not list."""
        if op.action == "read":
            op.absorb(body)

    async def update(self, op: Op) -> None:
        await self.post(op)

    async def delete(self, op: Op) -> None:
        await edit(op, ROUTERS, op["id"], _exchange("routes", op["routes"], []))
