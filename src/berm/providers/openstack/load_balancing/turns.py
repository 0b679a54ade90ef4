"""Octavia takes one change to a load balancer at a time. The others queue, and only the first in line polls."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import monotonic
from typing import TypeVar

from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.load_balancing.kinds import BALANCERS, LISTENERS, POLICIES, SERVICE

T = TypeVar("T")


class _Queue:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.moved_at = float("-inf")


def status_of(body: Data | None) -> str:
    return str((body or {}).get("provisioning_status"))


async def balancer_of(op: Op, kind: Kind, id: str) -> str:
    """The ID of the load balancer that an object is part of. Empty if the object is gone."""
    if kind == BALANCERS:
        return id
    body = await op.api[kind].get(id) or {}
    if kind == POLICIES and body.get("listener_id"):
        return await balancer_of(op, LISTENERS, body["listener_id"])
    return next((str(each["id"]) for each in body.get("loadbalancers") or ()), "")


@asynccontextmanager
async def turn(op: Op, balancer: str) -> AsyncIterator[None]:
    """A timeout runs only while the queue stands still, so that a long queue is no failure and a stuck one is."""
    queues = op.api.service(SERVICE).collections
    queue: _Queue = queues.setdefault((_Queue, balancer), _Queue()) if balancer else _Queue()
    async with queue.lock:
        op.deadline.end = max(op.deadline.end, queue.moved_at + op.deadline.seconds)
        yield
        queue.moved_at = monotonic()


async def settled(op: Op, balancer: str) -> Data | None:
    """Waits until the load balancer has no change under way."""

    def pending(body: Data | None) -> str | None:
        status = status_of(body)
        return f"The load balancer {balancer} is still {status}." if status.startswith("PENDING") else None

    return await op.deadline.until(lambda: op.api[BALANCERS].fetch(balancer), pending) if balancer else None


async def when_free(op: Op, balancer: str, send: Callable[[], Awaitable[T]]) -> T:
    """Sends a change, and again after any that someone else has begun."""
    detail = ""
    async for _ in op.deadline.attempts():
        try:
            return await send()
        except Refusal as refusal:
            if refusal.status != 409 or not any(words in refusal.message for words in ("immutable", "Invalid state")):
                raise
            detail = refusal.detail
        if status_of(await settled(op, balancer)) == "ERROR":
            raise CallError(
                f"The load balancer {balancer} is in ERROR, and takes no change to itself or its parts. Ask the "
                f'cloud\'s operator for a failover, or remove it with "openstack loadbalancer delete --cascade".'
                f"\n\n{detail}"
            )
    raise CallError(op.deadline.missed(detail))
