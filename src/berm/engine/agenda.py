"""How far an apply has come, for whoever looks on. Nothing is worked out until it is asked for."""

from collections.abc import Callable, Collection
from functools import cached_property

from berm.engine.ordering import sort_graph
from berm.engine.scheduler import Operation


class Agenda:
    def __init__(self, operations: Collection[Operation], stopping: Callable[[], bool]) -> None:
        self.stopping = stopping
        self._operations = operations
        self.succeeded: set[Operation] = set()  # the scheduler adds to it

    @cached_property
    def steps(self) -> set[Operation]:
        """The operations that users know of. A replacement is two."""
        return {each for each in self._operations if each.kind in ("write", "delete", "read", "forget")}

    @cached_property
    def _ordered(self) -> list[Operation]:
        return sort_graph(self._operations, lambda operation: operation.waits)

    def unfinished(self) -> dict[Operation, Operation | None]:
        """Each step that is left, with one of the nearest unfinished steps that hold it back."""
        blockers: dict[Operation, Operation | None] = {}
        for operation in self._ordered:
            if operation not in self.succeeded:
                nearest = (
                    wait if wait in self.steps else blockers[wait] for wait in operation.waits if wait in blockers
                )
                blockers[operation] = next(filter(None, nearest), None)
        return {
            each: blockers.get(each) for each in self._operations if each in self.steps and each not in self.succeeded
        }
