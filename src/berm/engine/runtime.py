"""What surrounds a run: the working directory, the providers, and whoever is watching."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from berm.addresses import Mode, ProviderAddress, ProviderSource
from berm.diagnostics import Diagnostic, did_you_mean, failure, raise_errors
from berm.engine.events import Listener
from berm.engine.nodes import ResourceNode
from berm.provider import Provider
from berm.provider.provisioner import Provisioner
from berm.schema import Schema
from berm.values import Object, same

if TYPE_CHECKING:
    from berm.engine.agenda import Agenda


class Catalog(Protocol):
    """Supplies implementations, none of which the engine imports. A lookup that fails raises `BermError`."""

    def identify(self, source: ProviderSource) -> ProviderSource:
        """The same answer for all addresses of one provider."""

    def provider(self, source: ProviderSource) -> Provider:
        """A new, unconfigured instance."""

    def check_version(self, source: ProviderSource, constraint: str) -> None:
        """For a plugin that is in use. Native providers satisfy any constraint."""

    def provisioner(self, type: str) -> Provisioner: ...


_KIND_NAMES = {"managed": "resource type", "data": "data source", "ephemeral": "ephemeral resource type"}


class ProviderPool:
    """Keeps providers from plan to apply, so that a run logs in once."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._unconfigured: dict[ProviderSource, Provider] = {}
        self._configured: dict[ProviderAddress, tuple[Object, Provider]] = {}
        self._opened: list[Provider] = []

    def _open(self, source: ProviderSource) -> Provider:
        self._opened.append(self.catalog.provider(source))
        return self._opened[-1]

    def unconfigured(self, source: ProviderSource) -> Provider:
        if source not in self._unconfigured:
            self._unconfigured[source] = self._open(source)
        return self._unconfigured[source]

    async def schema(self, source: ProviderSource, mode: Mode, type: str) -> Schema:
        provider = self.unconfigured(source)
        if schema := await provider.schema(mode, type):
            return schema
        hint = did_you_mean(type, await provider.type_names(mode))
        if mode == "managed" and await provider.schema("data", type):
            hint = ' It has a data source of that name, which takes a "data" block.'
        elif mode == "data" and await provider.schema("managed", type):
            hint = ' It has a resource type of that name, which takes a "resource" block.'
        kind = _KIND_NAMES[mode]
        raise failure(f"Invalid {kind}", f'The provider {source} does not support {kind} "{type}".{hint}')

    async def configure(self, address: ProviderAddress, config: Object) -> tuple[Provider, list[Diagnostic]]:
        if address in self._configured and same(self._configured[address][0], config):
            return self._configured[address][1], []
        provider = self._open(address.source)
        diagnostics = await provider.validate_config(config)
        raise_errors(diagnostics)
        diagnostics = diagnostics + await provider.configure(config)
        raise_errors(diagnostics)
        self._configured[address] = config, provider
        return provider, diagnostics

    async def close(self) -> None:
        while self._opened:
            await self._opened.pop().close()


class Runtime(Struct, kw_only=True):
    directory: Path
    cwd: Path  # where the user started berm, before -chdir
    environment: Mapping[str, str]
    workspace: str
    providers: ProviderPool
    listener: Listener
    parallelism: int | None = None  # None leaves it to each provider
    # Under test, picks what serves a resource block in place of its provider.
    stand_in: Callable[[ResourceNode, ProviderAddress, Provider], Provider] | None = None
    onlooker: Callable[["Agenda"], None] = lambda agenda: None  # called as an apply starts
    stopping: bool = False  # once set, nothing new starts
