"""A native provider that hands the types it lacks to the plugin of the same name."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import Any

from berm.addresses import Mode
from berm.diagnostics import BermError, Diagnostic, did_you_mean, failure, raise_errors
from berm.provider import ApplyRequest, Instance, PlanReply, PlanRequest, Provider, Reply
from berm.provider.native import NativeProvider
from berm.provider.protocol import FlatUpgrader
from berm.schema import Schema
from berm.values import Null, Object, convert, is_known


class Supplemented(NativeProvider[Any]):
    """List it before the native class. The plugin is looked for, and configured, only when a type needs it."""

    find_plugin: Callable[[], Provider]
    _block: Object | None = None  # the provider block, until the plugin has had it
    _block_known = True

    @cached_property
    def _plugin(self) -> Provider:
        return self.find_plugin()

    @cached_property
    def _configuring(self) -> asyncio.Lock:
        return asyncio.Lock()

    def _lacks(self, type: str, mode: Mode = "managed") -> bool:
        return not self.knows(mode, type)

    async def _ready(self) -> Provider:
        async with self._configuring:
            if self._block is not None:
                config = await self._translated(self._block)
                raise_errors(await self._plugin.validate_config(config))
                raise_errors(await self._plugin.configure(config))
                self._block = None
        return self._plugin

    async def _reader(self) -> Provider:
        """A plugin would put the environment's login in place of an unknown one, and find the objects gone."""
        if not self._block_known:
            detail = "berm must read from the cloud, but some provider arguments are known only after apply."
            advice = "Apply what they depend on first, with -target."
            raise failure("The provider's configuration is not known yet", f"{detail} {advice}")
        return await self._ready()

    async def _translated(self, block: Object) -> Object:
        """The plugin's version may have other arguments than ours."""
        schema = await self._plugin.config_schema()
        given = {name: value for name, value in block.items() if not isinstance(value, Null)}
        for name in given.keys() - schema.attributes.keys():
            if self.config_fields[name].retired:
                del given[name]
        if extra := sorted(given.keys() - schema.attributes.keys()):
            detail = f"The installed plugin has no {', '.join(extra)} in its provider block. Select a later version."
            raise failure("Unsupported argument", detail)
        return Object(schema.empty | {name: convert(given[name], schema.attributes[name].type) for name in given})

    async def configure(self, config: Object) -> list[Diagnostic]:
        self._block, self._block_known = config, is_known(config)
        diagnostics: list[Diagnostic] = await super().configure(config)  # type: ignore[misc]
        return diagnostics

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        if not self._lacks(type, mode) or mode == "ephemeral":
            return await super().schema(mode, type)
        try:
            plugin = self._plugin
        except BermError as problem:
            kind = "resource type" if mode == "managed" else "data source"
            hint = did_you_mean(type, self.types.get(mode, ()))
            detail = f'berm has no {kind} "{type}" built in.{hint}\n\nIt would ask the Go provider, but cannot: '
            raise failure(f"Invalid {kind}", detail + problem.diagnostics[0].detail) from None
        return await plugin.schema(mode, type)

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        if self._lacks(type, mode):
            return await self._plugin.validate(mode, type, config)
        return await super().validate(mode, type, config)

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        if self._lacks(type):
            return await (await self._ready()).upgrade(type, version, stored)
        return await super().upgrade(type, version, stored)

    async def upgrade_flat(self, type: str, version: int, flat: dict[str, Any]) -> Object | None:
        plugin = await self._ready() if self._lacks(type) else None
        return await plugin.upgrade_flat(type, version, flat) if isinstance(plugin, FlatUpgrader) else None

    async def read(self, type: str, current: Instance) -> Reply:
        if self._lacks(type):
            return await (await self._reader()).read(type, current)
        return await super().read(type, current)

    async def read_data(self, type: str, config: Object) -> Reply:
        if self._lacks(type, "data"):
            return await (await self._reader()).read_data(type, config)
        return await super().read_data(type, config)

    async def import_object(self, type: str, id: str) -> Reply:
        if self._lacks(type):
            return await (await self._reader()).import_object(type, id)
        return await super().import_object(type, id)

    async def plan(self, request: PlanRequest) -> PlanReply:
        if self._lacks(request.type):
            return await (await self._ready()).plan(request)
        return await super().plan(request)

    async def apply(self, request: ApplyRequest) -> Reply:
        if not self._lacks(request.type):
            return await super().apply(request)
        plugin = await self._ready()
        async with self._plugin_changes:
            return await plugin.apply(request)

    @cached_property
    def _plugin_changes(self) -> asyncio.Semaphore:
        """The engine goes by our own limit, which is far higher."""
        return asyncio.Semaphore(self._plugin.parallelism)
