"""An installed plugin, and the processes that one run starts from it."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from berm.providers.plugin.messages import GET_SCHEMAS
from berm.providers.plugin.process import Process
from berm.providers.plugin.replies import warnings_in
from berm.providers.plugin.schema_cache import SchemaCache
from berm.providers.plugin.schemas import Schemas


class Program:
    """A process takes one configuration. The first also serves whatever needs none."""

    def __init__(
        self, name: str, executable: Path, directory: Path, environment: Mapping[str, str], cache: SchemaCache
    ) -> None:
        self._launch = partial(Process, name, executable, directory, environment)
        self._cache = cache
        self._processes: list[Process] = []
        self._configured = 0

    @cached_property
    def schemas(self) -> Schemas:
        if cached := self._cache.load():
            return cached
        process = self._launch()
        self._processes.append(process)
        reply = process.call_blocking(GET_SCHEMAS)
        warnings_in(reply)
        self._cache.save(process.protocol, reply.SerializeToString())
        return Schemas(process.protocol, reply)

    def any_process(self) -> Process:
        return self._process(0)

    def process_to_configure(self) -> Process:
        process = self._process(self._configured)
        self._configured += 1
        return process

    def _process(self, index: int) -> Process:
        abilities = self.schemas.abilities
        if index == len(self._processes):
            self._processes.append(self._launch())
            if not abilities.schema_optional:  # it may set itself up in this call
                self._processes[index].call_blocking(GET_SCHEMAS)
        return self._processes[index]

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()
