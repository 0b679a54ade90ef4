"""A resource that only joins two objects, such as a project's access to a flavor."""

from typing import ClassVar

from berm.provider.batching import Batcher
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import LOCAL, REPLACE, REQUIRED, Data, string
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.rest import REGION


class Link(Recoverable[Cloud]):
    """The first of its `ends` is an object of its `kind`, which lists the others."""

    kind: ClassVar[Kind]
    ends: ClassVar[tuple[str, str]]  # arguments
    listing: ClassVar[tuple[str, str, str]]  # the list's path under the first end, its key, and that of the second end
    proof = UniqueKey()

    async def join(self, op: Op, first: str, second: str) -> None:
        raise NotImplementedError

    async def part(self, op: Op, first: str, second: str) -> None:
        raise NotImplementedError

    async def entries(self, op: Op) -> list[Data]:
        """Links to one object that are read together share a request."""
        service, (under, key, _) = op.api.service(self.kind.service), self.listing
        path = (self.kind.path, op[self.ends[0]], under)

        async def load(_: list[None]) -> dict[None, list[Data]]:
            return {None: [entry async for page in service.pages(path, key) for entry in page]}

        return await unless_missing(service.collections.setdefault(path, Batcher(load)).get(None)) or []

    async def candidates(self, op: Op) -> list[Data]:
        first, second = (op[end] for end in self.ends)
        found = [entry for entry in await self.entries(op) if entry.get(self.listing[2]) == second]
        return [entry | {"id": f"{first}/{second}"} for entry in found]

    async def look(self, op: Op) -> Data | None:
        return next(iter(await self.candidates(op)), None)

    async def post(self, op: Op) -> Data:
        first, second = (op[end] for end in self.ends)
        await self.join(op, first, second)
        return {"id": f"{first}/{second}"}

    async def complete(self, op: Op, body: Data) -> None:
        if not await self.read(op):
            raise CallError(f"The cloud took the request, but does not list the {self.noun}.")

    async def read(self, op: Op) -> bool:
        body = await self.look(op)
        if body is not None:
            op.absorb(body)
        return body is not None

    async def delete(self, op: Op) -> None:
        await unless_missing(self.part(op, *(op[end] for end in self.ends)))


class PlainLink(Link):
    """Its two ends are all that it has. By default, actions on the first make and break it."""

    actions: ClassVar[tuple[str, str, str]]  # the one that joins, the one that parts, and their word for the second end

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.id_form = "/".join(f"{{{end}}}" for end in cls.ends)
        cls.fields = {"region": REGION, **dict.fromkeys(cls.ends, string(REQUIRED | REPLACE | LOCAL))}

    async def join(self, op: Op, first: str, second: str) -> None:
        await op.api[self.kind].act(first, self.actions[0], {self.actions[2]: second})

    async def part(self, op: Op, first: str, second: str) -> None:
        await op.api[self.kind].act(first, self.actions[1], {self.actions[2]: second})
