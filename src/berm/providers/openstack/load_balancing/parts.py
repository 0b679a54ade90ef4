"""What a load balancer and its parts have in common."""

from typing import ClassVar

from berm.provider import checks
from berm.provider.errors import CallError, existing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    Data,
    Fields,
    boolean,
    string,
    string_set,
)
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.load_balancing.turns import balancer_of, settled, status_of, turn, when_free
from berm.providers.openstack.rest import REGION, PlainResource

COMMON: Fields = {
    "region": REGION,
    "tenant_id": string(DEFAULTED | REPLACE, wire="project_id"),
    "admin_state_up": boolean(default=True),
}
_CHOICES = string_set(DEFAULTED, suppress=lambda _, new: not new)  # Octavia refuses an empty list
TLS: Fields = {"alpn_protocols": _CHOICES, "tls_ciphers": string(DEFAULTED), "tls_versions": _CHOICES}
REFERENCE = string(OPTIONAL | NULLABLE)
PORT_NUMBER = checks.between(1, 65535)
TIMEOUTS = {"create": 600, "update": 600, "delete": 600}


def related(body: Data, key: str) -> list[str]:
    """Octavia shows each related object as a body with only an ID."""
    return [each["id"] for each in body.get(key) or ()]


def with_parent(body: Data, name: str) -> Data:
    """Adds an argument such as "pool_id", which a reply shows only as a list of "pools"."""
    return body | dict(zip([name], related(body, f"{name.removesuffix('_id')}s"), strict=False))


class Part(PlainResource):
    """Each change waits for its turn, and lasts until the load balancer has carried it out."""

    parent: ClassVar[tuple[str, Kind]]  # the argument that names what it belongs to, and the kind of that
    timeouts = TIMEOUTS

    async def balancer(self, op: Op) -> str:
        name, kind = self.parent
        return await balancer_of(op, kind, op[name])

    async def create(self, op: Op) -> None:
        async with turn(op, await self.balancer(op)):
            await super().create(op)

    async def resume(self, op: Op) -> None:
        async with turn(op, await self.balancer(op)):
            await super().resume(op)

    async def update(self, op: Op) -> None:
        async with turn(op, await self.balancer(op)):
            await super().update(op)

    async def delete(self, op: Op) -> None:
        async with turn(op, await self.balancer(op)):
            await self.discard(op)

    def create_body(self, op: Op) -> Data:
        """Zero is a weight or a limit like any other, where leaving it out would mean another."""
        numbers = (n for n, field in op.fields.items() if field.kind == "int" and field.flags & (COMPUTED | REQUIRED))
        return op.create_body() | {name: 0 for name in numbers if op[name] == 0 and name != "position"}

    async def post(self, op: Op) -> Data:
        return await when_free(op, await self.balancer(op), lambda: self.objects(op).create(self.create_body(op)))

    async def ready(self, op: Op, body: Data) -> Data:
        balancer = await settled(op, await self.balancer(op))
        found = balancer if balancer and balancer.get("id") == op["id"] else await self.look(op)
        body = existing(found, self.noun, op["id"])
        if self.is_broken(body):
            raise CallError(self._failed(op))
        return body

    async def put(self, op: Op, changes: Data) -> Data:
        body = await when_free(op, await self.balancer(op), lambda: self.objects(op).update(op["id"], changes))
        return await self.ready(op, body)

    async def erase_marker(self, op: Op, marker: Marker, body: Data) -> Data:
        return await self.put(op, {marker.field: op[marker.field] or ""})

    async def discard(self, op: Op) -> None:
        balancer = await self.balancer(op)
        await when_free(op, balancer, lambda: self.objects(op).delete(op["id"]))
        await settled(op, balancer)

        def pending(body: Data | None) -> str | None:
            if body and self.is_broken(body):
                raise CallError(self._failed(op))
            return f"The {self.noun} is still {status_of(body)}." if body else None

        await op.deadline.until(lambda: self.look(op), pending)

    async def look(self, op: Op) -> Data | None:
        body = await super().look(op)
        return None if status_of(body) == "DELETED" else body  # older clouds go on showing what is deleted

    async def read(self, op: Op) -> bool:
        return status_of(await self.objects(op).get(op["id"])) != "DELETED" and await super().read(op)

    async def marked(self, op: Op, marker: Marker) -> list[Data]:
        return await self.objects(op).search([(marker.field, op[marker.field])])

    def is_broken(self, body: Data) -> bool:
        return status_of(body) == "ERROR"

    def _failed(self, op: Op) -> str:
        return (
            f"The cloud took the request, and then put the {self.noun} {op['id']} in ERROR. "
            "Octavia gives no reason: its operator can find one in the logs."
        )
