"""Host aggregates."""

from berm.provider.errors import unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REQUIRED,
    UNSENT,
    Data,
    string,
    string_map,
    string_set,
)
from berm.provider.proofs import UniqueKey
from berm.provider.rules import holds
from berm.provider.wire import merge_patch
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.rest import REGION, RestResource, current
from berm.providers.openstack.search import Search

_AGGREGATES = Kind("compute", "os-aggregates", "aggregate", cloud_wide=True)
_ZONE = "availability_zone"


def _without_zone(metadata: Data) -> Data:
    return {key: value for key, value in metadata.items() if key != _ZONE}


class Aggregate(RestResource):
    """A group of compute hosts, which may form an availability zone."""

    noun = "host aggregate"
    kind = _AGGREGATES
    proof = UniqueKey()
    review = (holds("aggregate name", "name"),)
    timeouts = {"create": 600, "update": 600, "delete": 600}
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "zone": string(OPTIONAL | NULLABLE, wire=_ZONE),
        "hosts": string_set(OPTIONAL | UNSENT, default=[]),
        "metadata": string_map(OPTIONAL | UNSENT, default={}, decode=_without_zone),
    }

    async def post(self, op: Op) -> Data:
        return await op.api[self.kind].create(op.create_body())

    def take(self, op: Op, body: Data) -> None:
        op["id"] = str(body["id"])

    async def complete(self, op: Op, body: Data) -> None:
        await self._arrange(op, body, {})

    async def read(self, op: Op) -> bool:
        listed = next((each for each in await op.api[self.kind].listed() if str(each.get("id")) == op["id"]), None)
        if listed is None:
            return await super().read(op)
        op.absorb(listed)
        return True

    async def update(self, op: Op) -> None:
        await self._arrange(op, await current(op, self.kind, op["id"]), op.update_body())

    async def _arrange(self, op: Op, body: Data, changes: Data) -> None:
        """Hosts leave first and join last, so that none is in a zone, or has metadata, that is not meant for it."""
        aggregates, present, wanted = op.api[self.kind], set(body.get("hosts") or ()), set(op["hosts"] or ())
        await self._remove(op, present - wanted)
        if changes:
            await aggregates.update(op["id"], changes)
        if patch := merge_patch(_without_zone(body.get("metadata") or {}), op["metadata"] or {}):
            await aggregates.act(op["id"], "set_metadata", {"metadata": patch})
        for host in sorted(wanted - present):
            await aggregates.act(op["id"], "add_host", {"host": host})
        op.absorb(await current(op, self.kind, op["id"]))

    async def _remove(self, op: Op, hosts: set[str]) -> None:
        for host in sorted(hosts):
            await unless_missing(op.api[self.kind].act(op["id"], "remove_host", {"host": host}))

    async def delete(self, op: Op) -> None:
        await self._remove(op, set(op["hosts"] or ()))
        await op.api[self.kind].delete(op["id"])


class AggregateSearch(Search):
    """Finds a host aggregate by its name."""

    noun = "host aggregate"
    kind = _AGGREGATES
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "name": string(REQUIRED | UNSENT),
        "zone": string(COMPUTED, wire=_ZONE),
        "hosts": string_set(DEFAULTED | UNSENT),
        "metadata": string_map(DEFAULTED | UNSENT, decode=_without_zone),
    }

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body | {"id": str(body["id"])})
