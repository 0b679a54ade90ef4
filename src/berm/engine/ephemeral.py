"""Ephemeral resources: opened by plan and again by apply, renewed while that lasts, and never stored."""

import asyncio
from time import time

from berm.engine.events import Activity
from berm.engine.objects import with_marks
from berm.engine.progress import Tracked
from berm.engine.site import Site
from berm.provider.protocol import Lease, Opener
from berm.schema import planned_data
from berm.values import EPHEMERAL, is_known, mark

_SOONEST_RENEWAL = 0.1  # seconds; a time that has passed must not make a busy loop


class Held:
    """One open instance."""

    def __init__(self, site: Site, provider: Opener, lease: Lease) -> None:
        self._site = site
        self._provider = provider
        self._lease = lease
        self._closing = asyncio.Event()
        self._renewals = asyncio.create_task(site.walk.guard(self._renew(), site.node, site.slot))

    async def _renew(self) -> None:
        while self._lease.renew_at is not None:
            try:
                await asyncio.wait_for(self._closing.wait(), max(self._lease.renew_at - time(), _SOONEST_RENEWAL))
                return
            except TimeoutError:
                with self._site.calling() as warn, _tracked(self._site, "renew"):
                    self._lease = await self._provider.renew(self._site.node.resource.type, self._lease)
                    warn(self._lease.warnings)

    async def _release(self) -> None:
        with self._site.calling() as warn, _tracked(self._site, "close"):
            warn(await self._provider.release(self._site.node.resource.type, self._lease))

    async def close(self) -> None:
        self._closing.set()
        await self._renewals
        await self._site.walk.guard(self._release(), self._site.node, self._site.slot)


def _tracked(site: Site, activity: Activity) -> Tracked:
    return Tracked(site.walk.runtime.listener, activity, site.slot)


async def open_ephemeral(site: Site, delayed: bool = False) -> None:
    """It stays closed, and its result unknown, until its arguments are known and what it depends on is applied."""
    node, provider = site.node, site.provider
    arguments = await site.arguments()
    if delayed or not is_known(arguments.config):
        result = planned_data(node.schema.block, arguments.config)
    elif not isinstance(provider, Opener):
        result = (await site.read_data(arguments)).instance.value  # a test's stand-in, which makes up any result
    else:
        with site.calling() as warn, _tracked(site, "open"):
            result, lease = await provider.open(node.resource.type, arguments.config)
            site.walk.held.push_async_callback(Held(site, provider, lease).close)
            warn(lease.warnings)
    value = mark(with_marks(result, arguments.marks, node.schema), EPHEMERAL)
    site.publish(value)
    site.check("postcondition", value)
