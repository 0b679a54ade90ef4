"""Data sources that search a collection."""

import zlib
from typing import ClassVar

from berm.provider import checks, wire
from berm.provider.comparison import equal
from berm.provider.fields import COMPUTED, LOCAL, UNSENT, Data, string_list
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind

IDS = string_list(COMPUTED | LOCAL)


def matches(op: Op, body: Data) -> bool:
    """Whether the object agrees with each argument that is set. Some clouds ignore filters that they do not know."""
    for name, field in op.fields.items():
        wanted, key = op[name], (field.wire or name).partition(".")[0]
        if field.flags & LOCAL == LOCAL or not (wanted or wanted is False):
            continue
        if (key in body or field.flags & UNSENT) and not equal(
            field, wanted, wire.shown(name, field, {key: body.get(key)})
        ):
            return False
    return set(op.values.get("tags") or ()) <= set(body.get("tags") or ())


def most_recent(found: list[Data]) -> list[Data]:
    """Of those made in the same second, the last one listed. Any other than the Go provider takes would be a change."""
    return sorted(found, key=lambda each: each.get("created_at") or "")[-1:]


class Search(DataSource[Cloud]):
    """Each argument that is set narrows the search: in the API, or here if it is `UNSENT`."""

    kind: ClassVar[Kind]

    def query(self, op: Op) -> Data:
        return op.create_body() | ({"tags": ",".join(op["tags"])} if op.values.get("tags") else {})

    async def listing(self, op: Op) -> list[Data]:
        return await op.api[self.kind].search(list(self.query(op).items()))

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        return found

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        op["id"] = body["id"]

    async def matching(self, op: Op) -> list[Data]:
        found = []
        for body in await self.listing(op):
            with wire.leniently():
                found += [body] * matches(op, body)
        if op.values.get("name_regex"):
            pattern = checks.compiled(op["name_regex"])
            found = [body for body in found if body.get("name") and pattern.search(body["name"])]
        return await self.narrow(op, found)

    async def read(self, op: Op) -> None:
        await self.observe(op, only_one(await self.matching(op), self.noun))


class IdSearch(Search):
    """Gives the `ids` of all that match. Its own ID is their checksum, as in the Go provider."""

    separator: ClassVar[str] = ","

    async def read(self, op: Op) -> None:
        op["ids"] = [body["id"] for body in await self.matching(op)]
        op["id"] = str(zlib.crc32(self.separator.join(op["ids"]).encode()))
