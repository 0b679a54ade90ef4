"""Runs a graph of operations, each as soon as all that it waits for have succeeded."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Literal

from berm.addresses import ModuleInstance
from berm.engine.nodes import Node
from berm.engine.ordering import dependents
from berm.engine.plan import Change

# Work that needs no provider is done on the spot. Either way the result is whether it succeeded.
Outcome = bool | Coroutine[Any, Any, bool]
Kind = Literal["join", "evaluate", "refresh", "read", "check", "decide", "write", "delete", "forget"]


class Operation:
    __slots__ = ("change", "kind", "module", "node", "spares", "waits")

    def __init__(
        self, kind: Kind, node: Node | None = None, module: ModuleInstance = (), change: Change | None = None
    ) -> None:
        self.kind = kind
        self.node = node
        self.module = module
        self.change = change
        self.waits: list[Operation] = []
        self.spares: Operation | None = None  # what its success has made needless, and so counts as done


async def run_graph(
    operations: Collection[Operation],
    perform: Callable[[Operation], Outcome],
    stopping: Callable[[], bool],
    dispensable: Callable[[list[Operation]], list[Operation]] = lambda _: [],
    tally: set[Operation] | None = None,
) -> set[Operation]:
    """Returns those that succeeded. A failure skips what waits for it, and cancels nothing.

    If nothing can go on, `dispensable` is given the operations that are left, and picks some to count as done.
    `tally` is an empty set to gather the result in, for a caller that watches it grow.
    """
    followers = dependents(operations, lambda operation: operation.waits)
    waiting = {operation: len(operation.waits) for operation in operations}
    ready = deque(operation for operation in operations if not operation.waits)
    succeeded = set() if tally is None else tally
    running: dict[asyncio.Task[bool], Operation] = {}
    finished: asyncio.Queue[asyncio.Task[bool]] = asyncio.Queue()

    def release(operation: Operation) -> None:
        succeeded.add(operation)
        for follower in followers[operation]:
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
        if operation.spares:
            release(operation.spares)

    try:
        while True:
            while ready and not stopping():
                operation = ready.popleft()
                if operation in succeeded:  # it was spared or waived
                    continue
                outcome = operation.kind == "join" or perform(operation)
                if outcome is True:
                    release(operation)
                elif outcome:
                    task = asyncio.create_task(outcome)
                    task.add_done_callback(finished.put_nowait)
                    running[task] = operation
            if not running:
                waived = [] if stopping() else dispensable([each for each in operations if each not in succeeded])
                if not waived:
                    return succeeded
                for operation in waived:
                    release(operation)
                continue
            task = await finished.get()
            operation = running.pop(task)
            if task.result():
                release(operation)
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
