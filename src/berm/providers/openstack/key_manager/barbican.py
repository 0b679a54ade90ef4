"""What Barbican's types share. Its objects have a URL instead of an ID, and an ACL of their own."""

import re
from contextlib import suppress
from typing import Any

from berm.provider import checks, wire
from berm.provider.batching import Batcher
from berm.provider.errors import CallError, Refusal, existing, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    OPTIONAL,
    REPLACE,
    UNSENT,
    Data,
    Field,
    Fields,
    block,
    block_list,
    boolean,
    string,
    string_set,
)
from berm.provider.proofs import NoProof
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.paging import Query
from berm.providers.openstack.rest import RestResource
from berm.providers.openstack.times import check_time, in_utc

SECRETS = Kind("key-manager", "secrets", "secret")
CONTAINERS = Kind("key-manager", "containers", "container")
ORDERS = Kind("key-manager", "orders", "order")

HALF_AN_HOUR = {"create": 1800, "update": 1800, "delete": 1800}
EXPIRATION = string(OPTIONAL | REPLACE, check=check_time, canonical=in_utc, decode=in_utc)
CONTENT_TYPE_CHECK = checks.one_of(
    *("text/plain", "text/plain;charset=utf-8", "text/plain; charset=utf-8"),
    *("application/octet-stream", "application/pkcs8"),
    ignore_case=True,
)
_PAGE = ("limit", 100)
_NEVER = "0001-01-01T00:00:00"  # what the Go provider stores for a time that is not shown


def time_at(key: str, **options: Any) -> Field:
    return string(COMPUTED, wire=key, decode=in_utc, **options)


_READERS: Fields = {
    "project_access": boolean(wire="project-access", default=True),
    "users": string_set(),
    "created_at": time_at("created", follows=("project_access", "users")),
    "updated_at": time_at("updated", follows=("project_access", "users")),
}
_OPERATIONS: Fields = {"read": block(DEFAULTED, _READERS)}
ACL = block(DEFAULTED | UNSENT, _OPERATIONS)
SHOWN_ACL = block_list(COMPUTED, fields=_OPERATIONS, decode=lambda acl: [acl])
HISTORY: Fields = {
    **dict.fromkeys(("creator_id", "status"), string(COMPUTED)),
    "created_at": time_at("created"),
    "updated_at": time_at("updated"),
}


def id_in(reference: str) -> str:
    return reference.rstrip("/").rpartition("/")[2]


def _identified(kind: Kind, body: Data) -> Data:
    if not isinstance(reference := body.get(f"{kind.key}_ref"), str):
        raise CallError(f"The key manager answered without the {kind.key} that it should hold.", uncertain=True)
    id = id_in(reference)
    # Some versions show the ID in place of a missing name.
    return body | {"id": id, "name": None if body.get("name") == id else body.get("name")}


async def show(op: Op, kind: Kind, id: str) -> Data | None:
    """Lists have no filter on IDs, so reads that happen together try the first page."""
    service = op.api.service(kind.service)

    async def load(ids: list[str]) -> dict[str, Data]:
        with suppress(Refusal):
            if len(ids) > 1:
                page = (await service.call("GET", (kind.path,), query=[_PAGE])).get(kind.path) or ()
                return {id_in(str(body.get(f"{kind.key}_ref"))): body for body in page}
        return {}

    body = await service.collections.setdefault(kind.path, Batcher(load)).get(id)
    body = body or await unless_missing(service.call("GET", (kind.path, id)))
    return body and _identified(kind, body)


async def search(op: Op, kind: Kind, query: Query) -> list[Data]:
    """Barbican unescapes a name twice, and matches it as a pattern in which "_" is any character."""
    name = dict(query).get("name")
    query = [(key, re.sub(r"[%+\\]", "_", value) if key == "name" else value) for key, value in query if value]
    pages = op.api.service(kind.service).pages((kind.path,), kind.path, [*query, _PAGE])
    found = [_identified(kind, body) async for page in pages for body in page]
    return [body for body in found if not name or body["name"] == name]


async def part_of(op: Op, kind: Kind, id: str, part: str) -> Data | None:
    """None for a user who may see the object, but not this part of it."""
    try:
        return await op.api.service(kind.service).call("GET", (kind.path, id, part))
    except Refusal as refusal:
        if refusal.status != 403:
            raise
        return None


async def with_acl(op: Op, kind: Kind, body: Data) -> Data:
    if (acl := await part_of(op, kind, body["id"], "acl")) is None:
        return body
    return body | {"acl": {"read": {"users": [], "created": _NEVER, "updated": _NEVER} | acl.get("read", {})}}


async def write_acl(op: Op, kind: Kind) -> None:
    if op.option("acl", "read") and (op.action == "create" or op.changes("acl")):
        readers = wire.create_body(_READERS, op.option("acl", "read")[0])
        await op.api[kind].write("PUT", op["id"], "acl", body={"read": {"users": []} | readers})


class BarbicanResource(RestResource):
    proof = NoProof()

    async def post(self, op: Op) -> Data:
        return _identified(self.kind, await op.api[self.kind].write("POST", body=op.create_body()))

    async def candidates(self, op: Op) -> list[Data]:
        name = op.values.get("name") or None
        return [body for body in await search(op, self.kind, [("name", name)]) if (body["name"] or None) == name]

    async def look(self, op: Op) -> Data | None:
        return await show(op, self.kind, op["id"])

    async def ready(self, op: Op, body: Data) -> Data:
        def pending(shown: Data | None) -> str | None:
            shown = existing(shown, self.noun, op["id"])
            if self.is_broken(shown):
                raise CallError(f"The cloud put the {self.noun} in status ERROR. {shown.get('error_reason') or ''}")
            return f"The {self.noun} is still pending." if shown.get("status") == "PENDING" else None

        return await op.deadline.until(lambda: self.look(op), pending) or body

    async def read(self, op: Op) -> bool:
        body = await self.look(op)
        if body is not None:
            await self.observe(op, body)
        return body is not None

    async def delete(self, op: Op) -> None:
        await op.api[self.kind].delete(op["id"])
