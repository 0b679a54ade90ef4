"""Runs a workspace's blocking methods for a caller that has an event loop of its own."""

import asyncio
import copy
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from berm.api.stores import Stores
from berm.diagnostics import BermError
from berm.engine.events import Event

if TYPE_CHECKING:
    from berm.api.workspace import Workspace

T = TypeVar("T")

_REMINDER = 0.05


async def in_thread(workspace: "Workspace", work: Callable[["Workspace"], T]) -> T:
    """Events reach the listener on the caller's loop. Cancelling acts as Ctrl-C does, and waits for the save."""
    loop, own = asyncio.get_running_loop(), copy.copy(workspace)

    def forward(event: Event) -> None:
        loop.call_soon_threadsafe(workspace.tell, event)

    own.listener, own.sessions, own.stores = forward, [], Stores(own, workspace.stores.options)
    running = asyncio.ensure_future(asyncio.to_thread(work, own))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():  # a session may not have opened yet
            for session in own.sessions:
                session.interrupt()
            with suppress(asyncio.CancelledError):  # a thread cannot be cut short, and it still holds the lock
                await asyncio.wait([running], timeout=_REMINDER)
        with suppress(BermError):
            running.result()
        raise
