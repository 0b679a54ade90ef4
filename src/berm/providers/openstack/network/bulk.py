"""Creates that happen together become one request, which Neutron carries out whole or not at all."""

import asyncio

from msgspec import Struct

from berm.provider.batching import Batcher
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.providers.openstack.collection import Collection

_PER_REQUEST = 50  # few enough to be made before a gateway gives up waiting
# These are not about what was asked for, and asking piece by piece would only add to the cloud's load.
_REFUSALS_OF_ANY = (401, 429, 503)


class _Order(Struct, eq=False):
    attributes: Data


class BulkMaker:
    def __init__(self, objects: Collection, turn: asyncio.Lock) -> None:
        """`turn` is held during each request."""
        self._objects = objects
        self._turn = turn
        self._batcher = Batcher(self._make_together, most=_PER_REQUEST)
        self._singly = False

    async def create(self, attributes: Data) -> Data:
        return await self._batcher.get(_Order(attributes)) or await self._make_one(attributes)

    async def _make_one(self, attributes: Data) -> Data:
        async with self._turn:
            return await self._objects.create(attributes)

    async def _make_together(self, orders: list[_Order]) -> dict[_Order, Data]:
        """Empty if they are to be made singly, so that a refusal reaches only the one that it is about."""
        if self._singly:
            return {}
        if len(orders) == 1:  # others gather meanwhile
            return {orders[0]: await self._make_one(orders[0].attributes)}
        try:
            async with self._turn:
                made = await self._objects.create_many([order.attributes for order in orders])
        except CallError as problem:
            if problem.uncertain:
                self._singly = True  # the size may be the cause, and each create has only a few tries
            elif isinstance(problem, Refusal) and problem.status not in _REFUSALS_OF_ANY:
                return {}
            raise
        return dict(zip(orders, made, strict=True))
