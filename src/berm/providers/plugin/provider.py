"""The `Provider` protocol and its optional parts, carried out by a plugin."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from typing import Any

from berm.addresses import Mode
from berm.diagnostics import BermError, Diagnostic, failure, has_errors
from berm.hcl import Function
from berm.provider.batching import Memo
from berm.provider.protocol import ApplyRequest, Instance, Lease, MoveRequest, PlanReply, PlanRequest, Provider, Reply
from berm.providers.plugin import messages
from berm.providers.plugin.messages import Method
from berm.providers.plugin.process import Process
from berm.providers.plugin.program import Program
from berm.providers.plugin.replies import (
    diagnostics_in,
    from_message,
    to_message,
    to_path,
    warnings_in,
    with_empty_blocks,
)
from berm.providers.plugin.shifts import Shifts
from berm.schema import BlockSchema, Schema
from berm.values import Null, Object, Value, dump_json, from_stored
from berm.version import LANGUAGE_VERSION

_ABILITIES = {"write_only": True}
_LOCAL_CALLS_AT_ONCE = 100
# These make nothing in a cloud.
_REPEATABLE_CREATES = ("local_", "null_", "random_", "template_", "time_", "tls_")


class PluginProvider:
    def __init__(self, program: Program, parallelism: int | None = None) -> None:
        self.parallelism = parallelism or 10
        self._program = program
        self._process: Process | Shifts | None = None  # set once configured
        self._meta: Object | None = None
        self._functions: dict[str, Function] = {}
        self._verdicts: Memo[tuple[Mode, str, bytes], list[Diagnostic]] = Memo()
        # Any call but a validation or an upgrade may reach the provider's API. The engine bounds the changes itself.
        self._remote_calls = asyncio.Semaphore(self.parallelism)
        self._local_calls = asyncio.Semaphore(_LOCAL_CALLS_AT_ONCE)

    async def config_schema(self) -> BlockSchema:
        return self._program.schemas.config

    async def type_names(self, mode: Mode) -> Collection[str]:
        return self._program.schemas.entries(mode).keys()

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        return self._program.schemas.get(mode, type)

    def meta_schema(self) -> BlockSchema | None:
        return self._program.schemas.meta

    def with_meta(self, meta: Object) -> Provider:
        view = copy(self)
        view._meta = meta
        return view

    def function_names(self) -> Collection[str]:
        return self._program.schemas.entries("functions").keys()

    def function(self, name: str) -> Function | None:
        if name not in self._functions and (entry := self._program.schemas.entries("functions").get(name)):
            from berm.providers.plugin.functions import declare_function

            self._functions[name] = declare_function(self._program, name, entry.value)
        return self._functions.get(name)

    async def validate_config(self, config: Object) -> list[Diagnostic]:
        sent = to_message(config, self._program.schemas.config.type)
        return diagnostics_in(await self._ask(messages.VALIDATE_CONFIG, config=sent))

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        """Arguments that have passed are not sent again, for another instance or for the apply."""
        sent = to_message(config, self._block(type, mode).type)

        async def ask() -> list[Diagnostic]:
            reply = await self._ask(messages.VALIDATE[mode], type=type, config=sent, abilities=_ABILITIES)
            return diagnostics_in(reply)

        return list(await self._verdicts.get((mode, type, sent["packed"]), ask, keep=lambda found: not found))

    async def configure(self, config: Object) -> list[Diagnostic]:
        self._process = self._program.process_to_configure()
        self._verdicts = Memo()  # a plugin may check more once it is configured
        sent = to_message(config, self._program.schemas.config.type)
        reply = await self._call(messages.CONFIGURE, version=LANGUAGE_VERSION, config=sent, abilities=_ABILITIES)
        return diagnostics_in(reply)

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        if self._process is None and version == self._schema(type).version:
            with suppress(ValueError):  # only showing an object needs no process
                return _present(from_stored(stored, self._block(type).type))
        return await self._upgrade(type, version, _raw(stored, flat=False))

    async def upgrade_flat(self, type: str, version: int, flat: dict[str, Any]) -> Object | None:
        """Only the plugin knows an earlier schema."""
        current = version == self._schema(type).version
        return None if current else await self._upgrade(type, version, _raw(flat, flat=True))

    async def _upgrade(self, type: str, version: int, raw: dict[str, Any]) -> Object:
        reply = await self._ask(messages.UPGRADE, type=type, version=version, stored=raw)
        warnings_in(reply)
        return _present(from_message(reply.value, self._block(type).type))

    async def move(self, request: MoveRequest) -> Reply:
        if not self._program.schemas.abilities.move:
            return Reply(None)
        reply = await self._call(
            messages.MOVE,
            provider=str(request.old_provider),
            old_type=request.old_type,
            version=request.old_version,
            stored=_raw(request.stored, request.flat),
            type=request.type,
            private=request.private,
        )
        warnings = warnings_in(reply)
        return Reply(self._instance(request.type, reply), warnings)

    async def read(self, type: str, current: Instance) -> Reply:
        block = self._block(type)
        sent = to_message(current.value, block.type)
        reply = await self._call(messages.READ, type=type, value=sent, private=current.private, **self._context())
        warnings = warnings_in(reply)
        found = self._instance(type, reply)
        return Reply(found and Instance(with_empty_blocks(block, found.value), found.private), warnings)

    async def read_data(self, type: str, config: Object) -> Reply:
        of = self._block(type, "data").type
        reply = await self._call(messages.READ_DATA, type=type, config=to_message(config, of), **self._context())
        warnings = warnings_in(reply)
        value = from_message(reply.value, of)
        return Reply(Instance(value) if isinstance(value, Object) else None, warnings)

    async def import_object(self, type: str, id: str) -> Reply:
        reply = await self._call(messages.IMPORT, type=type, id=id, abilities=_ABILITIES)
        warnings = warnings_in(reply)
        # Some old importers add related objects of other types, which no block here stands for.
        found = [each for each in reply.objects if each.type == type]
        if len(found) > 1:
            detail = f'The ID "{id}" names {len(found)} objects, and a resource instance holds one.'
            raise failure("Multiple import states not supported", detail)
        return Reply(self._instance(type, found[0]) if found else None, warnings)

    async def plan(self, request: PlanRequest) -> PlanReply:
        prior = request.prior
        fields = self._change(request.type, prior, request.proposed, request.config, prior.private if prior else b"")
        reply = await self._call(messages.PLAN, **fields)
        warnings = warnings_in(reply)
        planned = Instance(_present(from_message(reply.value, self._block(request.type).type)), reply.private)
        replace, recoverable = tuple(map(to_path, reply.replace)), request.type.startswith(_REPEATABLE_CREATES)
        return PlanReply(planned, replace, reply.lenient, warnings, recoverable=recoverable)

    async def plan_destroy(self, type: str, prior: Instance) -> tuple[Diagnostic, ...]:
        return (await self._plan_destroy(type, prior))[1]

    async def _plan_destroy(self, type: str, prior: Instance) -> tuple[bytes, tuple[Diagnostic, ...]]:
        if not self._program.schemas.abilities.plan_destroy:
            return prior.private, ()
        reply = await self._call(messages.PLAN, **self._change(type, prior, None, None, prior.private))
        return reply.private, warnings_in(reply)

    async def apply(self, request: ApplyRequest) -> Reply:
        type, prior, planned = request.type, request.prior, request.planned
        if planned:
            fields = self._change(type, prior, planned.value, request.config, planned.private)
        else:
            assert prior
            fields = self._change(type, prior, None, None, (await self._plan_destroy(type, prior))[0])
        assert self._process
        del fields["abilities"]
        reply = await self._process.call(messages.APPLY, **fields)
        found = diagnostics_in(reply)
        instance = self._instance(type, reply)
        if has_errors(found):
            if instance:
                await request.record(instance)
            raise BermError(*found)
        return Reply(instance, tuple(found))

    async def open(self, type: str, config: Object) -> tuple[Object, Lease]:
        of = self._block(type, "ephemeral").type
        reply = await self._call(messages.OPEN, type=type, config=to_message(config, of), abilities=_ABILITIES)
        lease = _lease(reply)
        return _present(from_message(reply.value, of)), lease

    async def renew(self, type: str, lease: Lease) -> Lease:
        """Never waits behind other calls, since the lease would run out meanwhile."""
        assert self._process
        return _lease(await self._process.call(messages.RENEW, type=type, private=lease.private))

    async def release(self, type: str, lease: Lease) -> tuple[Diagnostic, ...]:
        return warnings_in(await self._call(messages.CLOSE, type=type, private=lease.private))

    async def close(self) -> None:
        """The processes are the program's."""

    async def _call(self, method: Method, **fields: Any) -> Any:
        async with self._remote_calls:
            return await (self._process or self._program.any_process()).call(method, **fields)

    async def _ask(self, method: Method, **fields: Any) -> Any:
        async with self._local_calls:
            return await (self._process or self._program.any_process()).call(method, **fields)

    def _schema(self, type: str, mode: Mode = "managed") -> Schema:
        schema = self._program.schemas.get(mode, type)
        assert schema
        return schema

    def _block(self, type: str, mode: Mode = "managed") -> BlockSchema:
        return self._schema(type, mode).block

    def _instance(self, type: str, reply: Any) -> Instance | None:
        value = from_message(reply.value, self._block(type).type)
        return None if isinstance(value, Null) else Instance(_present(value), reply.private)

    def _context(self) -> dict[str, Any]:
        schema = self._program.schemas.meta
        return {"abilities": _ABILITIES, "meta": schema and to_message(self._meta, schema.type)}

    def _change(
        self, type: str, prior: Instance | None, value: Object | None, config: Object | None, private: bytes
    ) -> dict[str, Any]:
        of = self._block(type).type
        return {
            "type": type,
            "prior": to_message(prior.value if prior else None, of),
            "value": to_message(value, of),
            "config": to_message(config, of),
            "private": private,
            **self._context(),
        }


def _present(value: Value) -> Object:
    if not isinstance(value, Object):
        detail = "The provider gave null or an unknown value where an object is due. This is a bug in the provider."
        raise failure("Provider produced invalid object", detail)
    return value


def _raw(stored: dict[str, Any], flat: bool) -> dict[str, Any]:
    if flat:
        return {"flat": [{"key": key, "value": str(value).encode()} for key, value in stored.items()]}
    return {"json": dump_json(stored)}


def _lease(reply: Any) -> Lease:
    renew_at = reply.renew_at.seconds + reply.renew_at.nanoseconds / 1e9 if reply.HasField("renew_at") else None
    return Lease(reply.private, renew_at, warnings_in(reply))
