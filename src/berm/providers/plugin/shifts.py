"""The Go plugin framework keeps about 12 kB of every call for good. A fresh process now and then gives that back."""

from collections.abc import Callable
from typing import Any

from berm.providers.plugin.messages import CONFIGURE, Method
from berm.providers.plugin.process import Process

CALLS_PER_SHIFT = 4000


class Shifts:
    """Stands in for one process of a plugin that needs nothing from its earlier calls but its configuration."""

    def __init__(self, first: Process, launch: Callable[[], Process]) -> None:
        self._launch = launch
        self._on_duty = first
        self._relieved: list[Process] = []  # with calls still to answer
        self._calls = 0
        self._configuration: dict[str, Any] | None = None

    async def call(self, method: Method, **fields: Any) -> Any:
        try:
            return await self._next(method, fields).call(method, **fields)
        finally:
            self._dismiss_idle()

    def call_blocking(self, method: Method, **fields: Any) -> Any:
        try:
            return self._next(method, fields).call_blocking(method, **fields)
        finally:
            self._dismiss_idle()

    def _next(self, method: Method, fields: dict[str, Any]) -> Process:
        if self._calls == CALLS_PER_SHIFT:
            self._relieve()
        self._calls += 1
        if method is CONFIGURE:
            self._configuration = fields
        return self._on_duty

    def _relieve(self) -> None:
        fresh = self._launch()
        self._relieved.append(self._on_duty)
        self._on_duty, self._calls = fresh, 0
        if self._configuration:
            fresh.call_blocking(CONFIGURE, **self._configuration)

    def _dismiss_idle(self) -> None:
        for process in [each for each in self._relieved if not each.busy]:
            self._relieved.remove(process)
            process.close()

    def close(self) -> None:
        for process in (self._on_duty, *self._relieved):
            process.close()
