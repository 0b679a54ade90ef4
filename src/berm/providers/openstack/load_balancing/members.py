"""The members of a pool, one by one or all together."""

from collections.abc import Iterable
from functools import partial

from berm.diagnostics import Diagnostic
from berm.provider import checks, wire
from berm.provider.comparison import is_known
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    Data,
    Fields,
    block_set,
    boolean,
    integer,
    string,
    string_set,
)
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.rules import check, unique
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Collection
from berm.providers.openstack.load_balancing.kinds import MEMBERS, POOL, POOLS, members_of
from berm.providers.openstack.load_balancing.parts import COMMON, PORT_NUMBER, REFERENCE, TIMEOUTS, Part
from berm.providers.openstack.load_balancing.turns import balancer_of, settled, status_of, turn, when_free
from berm.providers.openstack.preflight.catalogs import SUBNET, Planned
from berm.providers.openstack.rest import REGION, address_form

_WEIGHT = checks.between(0, 256)
_POOL_ID = string(REQUIRED | REPLACE | LOCAL)
_SETTINGS: Fields = {
    "name": string(),
    "admin_state_up": COMMON["admin_state_up"],
    "backup": boolean(OPTIONAL | SPARSE),
    "monitor_address": string(OPTIONAL | NULLABLE, canonical=address_form),
    "monitor_port": integer(OPTIONAL | NULLABLE, check=PORT_NUMBER),
}
_BLOCK: Fields = {
    **_SETTINGS,
    "id": string(COMPUTED),
    "address": string(REQUIRED, canonical=address_form),
    "protocol_port": integer(REQUIRED, check=PORT_NUMBER),
    "subnet_id": REFERENCE,
    "weight": integer(default=1, check=_WEIGHT),
}


def _socket(member: Data) -> tuple[object, object]:
    address = member["address"]
    return address_form(address) if is_known(address) else address, member["protocol_port"]


class Member(Part):
    """An address and port to which a pool sends traffic."""

    noun = "pool member"
    kind = MEMBERS
    parent = ("pool_id", POOLS)
    proof = UniqueKey()
    id_form = "{pool_id}/{id}"
    fields = {
        **COMMON,
        **_SETTINGS,
        "pool_id": _POOL_ID,
        "address": string(REQUIRED | REPLACE, canonical=address_form),
        "protocol_port": integer(REQUIRED | REPLACE, check=PORT_NUMBER),
        "subnet_id": string(OPTIONAL | REPLACE),
        "weight": integer(DEFAULTED, check=_WEIGHT),
        "tags": string_set(),
    }
    review = (
        POOL.id_in("pool_id"),
        SUBNET.id_in("subnet_id"),
        unique("address and port in the pool", lambda values: (values["pool_id"], *_socket(values)), "address"),
    )

    def objects(self, op: Op) -> Collection:
        return op.api[members_of(op["pool_id"])]

    async def candidates(self, op: Op) -> list[Data]:
        query = [(name, op[name]) for name in ("address", "protocol_port")]
        found = await unless_missing(self.objects(op).search(query)) or []
        return [body for body in found if _socket(body) == _socket(op.values)]


async def _displaces(item: Planned) -> None:
    pool, wanted = item.wanted["pool_id"], item.wanted["member"]
    if item.creates and is_known(pool) and is_known(wanted):
        kept = set(map(_socket, wanted))
        present = await (await item.api())[members_of(pool)].search()
        if count := sum(_socket(each) not in kept for each in present):
            item.lose(f"The pool loses {count} member(s) that this resource does not list.")


class Members(Recoverable[Cloud]):
    """All the members of a pool, set in one request. Any other member is removed."""

    noun = "pool's members"
    kind = MEMBERS
    proof = UniqueKey()
    timeouts = TIMEOUTS
    fields = {"region": REGION, "pool_id": _POOL_ID, "member": block_set(fields=_BLOCK)}
    review = (POOL.id_in("pool_id"), SUBNET.id_in("member.subnet_id"), check(_displaces))

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        blocks = config["member"] if isinstance(config["member"], list) else ()
        sockets = [_socket(each) for each in blocks if is_known(each)]
        if len(set(sockets)) < len(sockets):
            yield checks.invalid(("member",), "must not have the same address and port twice.")

    async def candidates(self, op: Op) -> list[Data]:
        """There is nothing to find, because the request is safe to repeat."""
        return []

    async def look(self, op: Op) -> Data | None:
        return await op.api[POOLS].fetch(op["pool_id"])

    async def post(self, op: Op) -> Data:
        await self._set(op, op["member"] or [])
        return {"id": op["pool_id"]}

    async def read(self, op: Op) -> bool:
        op["pool_id"] = op["id"]
        return await self._observe(op) is not None

    async def update(self, op: Op) -> None:
        await self.complete(op, await self.post(op))

    async def complete(self, op: Op, body: Data) -> None:
        if broken := [each["id"] for each in await self._observe(op) or () if status_of(each) == "ERROR"]:
            raise CallError(f"The cloud took the request, and then put these members in ERROR: {', '.join(broken)}.")

    async def delete(self, op: Op) -> None:
        await unless_missing(self._set(op, []))

    async def _observe(self, op: Op) -> list[Data] | None:
        members = await unless_missing(op.api[members_of(op["pool_id"])].search())
        if members is not None:
            op.absorb({"member": [each for each in members if status_of(each) not in ("DELETED", "PENDING_DELETE")]})
        return members

    async def _set(self, op: Op, blocks: list[Data]) -> None:
        """A member keeps what its body leaves out, so every argument is sent."""
        body = {"members": [wire.update_body(_BLOCK, each, {}, _BLOCK) for each in blocks]}
        balancer = await balancer_of(op, POOLS, op["pool_id"])
        async with turn(op, balancer):
            await when_free(op, balancer, partial(op.api[members_of(op["pool_id"])].write, "PUT", body=body))
            await settled(op, balancer)
