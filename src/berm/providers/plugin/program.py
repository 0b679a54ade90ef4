"""An installed plugin, and the processes that one run starts from it."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from berm.providers.plugin.messages import GET_SCHEMAS
from berm.providers.plugin.process import Process
from berm.providers.plugin.replies import warnings_in
from berm.providers.plugin.schema_cache import SchemaCache
from berm.providers.plugin.schemas import Schemas
from berm.providers.plugin.shifts import Shifts

# A utility plugin's heap is a few megabytes, which Go's default would collect every few calls.
_UTILITY_TUNING = {"GOGC": "400"}


class Program:
    """A process takes one configuration. The first also serves whatever needs none."""

    def __init__(
        self,
        name: str,
        executable: Path,
        directory: Path,
        environment: Mapping[str, str],
        cache: SchemaCache,
        utility: bool,
    ) -> None:
        """A `utility` plugin is known to be small, and to keep nothing between calls."""
        tuned = {**_UTILITY_TUNING, **environment} if utility else environment
        self._launch = partial(Process, name, executable, directory, tuned)
        self._cache = cache
        self._utility = utility
        self._processes: list[Process | Shifts] = []
        self._configured = 0

    @cached_property
    def schemas(self) -> Schemas:
        if cached := self._cache.load():
            return cached
        process = self._launch()
        self._employ(process)
        reply = process.call_blocking(GET_SCHEMAS)
        warnings_in(reply)
        self._cache.save(process.protocol, reply.SerializeToString())
        return Schemas(process.protocol, reply)

    def any_process(self) -> Process | Shifts:
        return self._process(0)

    def process_to_configure(self) -> Process | Shifts:
        process = self._process(self._configured)
        self._configured += 1
        return process

    def _process(self, index: int) -> Process | Shifts:
        schemas = self.schemas  # learning them may start the first process
        if index == len(self._processes):
            self._employ(self._launch_ready(schemas))
        return self._processes[index]

    def _employ(self, process: Process) -> None:
        self._processes.append(Shifts(process, lambda: self._launch_ready(self.schemas)) if self._utility else process)

    def _launch_ready(self, schemas: Schemas) -> Process:
        process = self._launch()
        try:
            if not schemas.abilities.schema_optional:  # it may set itself up in this call
                process.call_blocking(GET_SCHEMAS)
        except BaseException:
            process.close()
            raise
        return process

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()
