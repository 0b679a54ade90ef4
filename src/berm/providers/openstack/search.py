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


class Search(DataSource[Cloud]):
    """Each argument that is set narrows the search: in the API, or here if it is `UNSENT`."""

    kind: ClassVar[Kind]

    async def listing(self, op: Op) -> list[Data]:
        query = list(op.create_body().items())
        if op.values.get("tags"):
            query.append(("tags", ",".join(op["tags"])))
        return await op.api[self.kind].search(query)

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        return found

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        op["id"] = body["id"]

    async def matching(self, op: Op) -> list[Data]:
        found = []
        for body in await self.listing(op):
            with wire.leniently():
                found += [body] * self._matches(op, body)
        if op.values.get("name_regex"):
            pattern = checks.compiled(op["name_regex"])
            found = [body for body in found if body.get("name") and pattern.search(body["name"])]
        return await self.narrow(op, found)

    async def read(self, op: Op) -> None:
        await self.observe(op, only_one(await self.matching(op), self.noun))

    def _matches(self, op: Op, body: Data) -> bool:
        """Some clouds ignore filters that they do not know."""
        for name, field in self.fields.items():
            wanted, key = op[name], (field.wire or name).partition(".")[0]
            if field.flags & LOCAL == LOCAL or not (wanted or wanted is False):
                continue
            if (key in body or field.flags & UNSENT) and not equal(
                field, wanted, wire.shown(name, field, {key: body.get(key)})
            ):
                return False
        return set(op.values.get("tags") or ()) <= set(body.get("tags") or ())


class IdSearch(Search):
    """Gives the `ids` of all that match. Its own ID is their checksum, as in the Go provider."""

    separator: ClassVar[str] = ","

    async def read(self, op: Op) -> None:
        op["ids"] = [body["id"] for body in await self.matching(op)]
        op["id"] = str(zlib.crc32(self.separator.join(op["ids"]).encode()))
