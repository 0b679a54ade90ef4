"""Whether the most that an apply holds at once fits within the API's limits."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from berm.provider.fields import Data
from berm.provider.review import Tie
from berm.provider.rules import examining
from berm.provider.survey import Item

_ROOM = Tie("quota", handover=True)


class Allowance(Struct, frozen=True):
    used: int
    limit: int  # negative for none


class Quota:
    """A subclass says where a limit applies, and asks for it."""

    noun: str  # what is counted, such as "floating IPs"

    async def account(self, item: Item[Any]) -> Hashable:
        """Whom the object is charged to. None may be anyone: then what it frees counts, and what it takes does not."""
        return "" if item.own else None

    async def allowance(self, item: Item[Any]) -> Allowance:
        """That of the object's account."""
        raise NotImplementedError


# How much an object with these values holds. None where that is not known.
Amounts = Mapping[Quota, int | None]


class Usage(Struct, frozen=True):
    """A rule that `check_quotas` acts on, since that takes the whole plan."""

    measure: Callable[[Item[Any], Data], Awaitable[Amounts]]

    def __call__(self, item: Item[Any]) -> None:
        if item.deletes and not item.subject.tentative and _ROOM not in item.subject.provides:
            item.subject.provides.append(_ROOM)


def uses(quota: Quota, amount: int | str = 1) -> Usage:
    """`amount` is a number, or the argument that holds one."""

    async def measure(item: Item[Any], values: Data) -> Amounts:
        found = values[amount] if isinstance(amount, str) else amount
        return {quota: found if isinstance(found, int) else None}

    return Usage(measure)


def frees(quota: Quota) -> Usage:
    """For an object that takes others with it, in a number that is not known."""

    async def measure(item: Item[Any], values: Data) -> Amounts:
        return {quota: None} if item.deletes and values is item.before else {}

    return Usage(measure)


class _Ledger:
    def __init__(self) -> None:
        self.takers: dict[tuple[Quota, Hashable], list[tuple[Item[Any], int]]] = defaultdict(list)
        self.freed: dict[tuple[Quota, Hashable], float] = defaultdict(int)
        self._own_room: dict[tuple[Quota, Item[Any]], float] = defaultdict(int)
        self.complete = True

    async def enter(self, item: Item[Any], usage: Usage) -> None:
        # With `create_before_destroy`, the old object still counts when the new one is made.
        gives_back = item.before and not (item.creates and item.subject.action == "create-delete")
        old: Amounts | None = None
        with examining(item):
            old = await usage.measure(item, item.before) if gives_back else {}
            new = await usage.measure(item, item.wanted) if item.writes and item.own else {}
            for quota in {**old, **new}:
                await self._book(item, quota, old.get(quota, 0), new.get(quota, 0))
            return
        self.complete &= not gives_back

    async def _book(self, item: Item[Any], quota: Quota, old: int | None, new: int | None) -> None:
        key, taken = (quota, await quota.account(item)), new or 0
        freed = float("inf") if old is None else old
        if item.writes and not item.creates:
            taken, freed = int(max(0, taken - freed)), max(0, freed - taken)
        self.freed[key] += freed
        self._own_room[quota, item] += freed
        if taken and key[1] is not None and not item.subject.behind_foreign_change:
            self.takers[key].append((item, taken))

    def _wait_for_room(self, quota: Quota, takers: list[tuple[Item[Any], int]]) -> None:
        """Replacements that each make their own room need not wait for one another."""
        if any(amount > self._own_room[quota, item] for item, amount in takers):
            for item, _ in takers:
                item.subject.needs.append(_ROOM)

    async def judge(self, quota: Quota, account: Hashable) -> None:
        takers = self.takers[quota, account]
        order = sorted(takers, key=lambda taker: taker[0].subject.address)
        with examining(order[0][0]):
            allowance = await quota.allowance(order[0][0])
            freed = self.freed[quota, account] + self.freed[quota, None]
            need, room = sum(amount for _, amount in takers), allowance.limit - allowance.used + freed
            if allowance.limit < 0 or need <= allowance.limit - allowance.used:
                return
            if need <= room:
                self._wait_for_room(quota, takers)
                return
            less = f", and frees {freed}" if freed else ""
            detail = (
                f"The plan needs {need} more{less}. {allowance.used} are in use, and the limit is {allowance.limit}. "
                f"Free {need - room}, or ask the cloud's operator for a higher limit."
            )
            if any(item.subject.action == "create-delete" for item, _ in takers):
                detail += " With create_before_destroy, an old object counts until its replacement is made."
            for item, amount in order:
                if (room := room - amount) < 0:
                    item.fail(f"Not enough quota for {quota.noun}", detail)
                    return


async def check_quotas(usages: Sequence[tuple[Item[Any], Usage]]) -> None:
    """Reports each exceeded quota once, at the first object that does not fit."""
    if any(item.own and item.writes for item, _ in usages):
        ledger = _Ledger()
        await asyncio.gather(*(ledger.enter(item, usage) for item, usage in usages))
        if ledger.complete:
            await asyncio.gather(*(ledger.judge(*key) for key in ledger.takers))
