"""What Neutron's resources and data sources have in common."""

from collections.abc import Awaitable, Callable

from berm.provider.errors import CallError, Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    UNREAD,
    Data,
    Fields,
    block_list,
    string,
    string_set,
)
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import NETWORKS
from berm.providers.openstack.rest import REGION, TAGS, PlainResource, id_of, wanted_tags

OWNED: Fields = {"region": REGION, "tenant_id": string(DEFAULTED | REPLACE)}
NAMED: Fields = {**OWNED, **TAGS, "name": string(), "description": string()}
SEARCHABLE: Fields = {
    "region": REGION,
    "name": string(),
    "description": string(),
    "tenant_id": string(),
    "tags": string_set(OPTIONAL | LOCAL),
    "all_tags": string_set(COMPUTED, wire="tags"),
}
BY_ID = string(OPTIONAL | UNREAD, wire="id")
ROUTES = block_list(
    COMPUTED,
    fields={"destination_cidr": string(COMPUTED, wire="destination"), "next_hop": string(COMPUTED, wire="nexthop")},
)

_BUSY = ("BUILD", "PENDING_CREATE", "PENDING_UPDATE")
_SUBNET_IS_FULL = ("IpAddressGenerationFailure", "ExternalIpAddressExhausted")


def busy(body: Data) -> str | None:
    if body.get("status") == "ERROR":
        raise CallError(f"The cloud put {body.get('id')} in status ERROR. Its operator can tell why.")
    return f"{body.get('id')} is still in status {body['status']}." if body.get("status") in _BUSY else None


async def network_id(cloud: Cloud, name: str, path: tuple[str | int, ...]) -> str:
    return await id_of(cloud, NETWORKS, "network", name, await cloud[NETWORKS].listed(("name", name)), path)


async def on_first_subnet_with_room(subnets: list[str], attempt: Callable[[str], Awaitable[Data]]) -> Data:
    for subnet in subnets[:-1]:
        try:
            return await attempt(subnet)
        except Refusal as refusal:
            if refusal.kind not in _SUBNET_IS_FULL and not refusal.missing:
                raise
    return await attempt(subnets[-1])


class NeutronResource(PlainResource):
    async def finish(self, op: Op, body: Data) -> Data:
        """The steps of a create that come once the object is recorded. They must be safe to repeat."""
        return body

    async def marked(self, op: Op, marker: Marker) -> list[Data]:
        return await op.api[self.kind].having(marker.wire(op), op[marker.field])

    async def ready(self, op: Op, body: Data) -> Data:
        return await self.wait(op, busy) if busy(body) else body

    async def complete(self, op: Op, body: Data) -> None:
        await self._tag_and_observe(op, await self.finish(op, body))

    async def update(self, op: Op) -> None:
        await self._tag_and_observe(op, await self.updated(op))

    async def _tag_and_observe(self, op: Op, body: Data) -> None:
        present = body.get("tags") or []
        if "tags" in op.fields and (tags := wanted_tags(op, present)) != sorted(present):
            # Neutron serves tags only at the top level: those of qos/policies/ID are at policies/ID/tags.
            await op.api[self.kind.under()].write("PUT", op["id"], "tags", body={"tags": tags})
            body = body | {"tags": tags}
        await self.observe(op, body)
