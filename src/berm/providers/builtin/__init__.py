"""The provider that is part of the language: `terraform_data` and `terraform_remote_state`."""

import asyncio
from collections.abc import Collection
from typing import Any

from berm.addresses import Mode
from berm.diagnostics import Diagnostic
from berm.provider import ApplyRequest, Instance, PlanReply, PlanRequest, Reply
from berm.provider.protocol import DATA_ADDRESS, MoveRequest
from berm.providers.builtin import data_resource, remote_state
from berm.schema import BlockSchema, Schema
from berm.values import Object, from_stored

_SCHEMAS: dict[Mode, dict[str, Schema]] = {
    "managed": {"terraform_data": data_resource.SCHEMA},
    "data": {"terraform_remote_state": remote_state.SCHEMA},
    "ephemeral": {},
}


class BuiltinProvider:
    parallelism = 1000  # nothing here waits, and changes in flight together share one journal sync

    def __init__(self, read_outputs: remote_state.OutputsReader, *, sandbox: bool) -> None:
        self._read_outputs = read_outputs
        self._sandbox = sandbox

    async def config_schema(self) -> BlockSchema:
        return BlockSchema()

    async def type_names(self, mode: Mode) -> Collection[str]:
        return _SCHEMAS[mode].keys()

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        return _SCHEMAS[mode].get(type)

    async def validate_config(self, config: Object) -> list[Diagnostic]:
        return []

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        return remote_state.validate(config) if mode == "data" else []

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        value = from_stored(stored, data_resource.SCHEMA.block.type)
        assert isinstance(value, Object)
        return value

    async def configure(self, config: Object) -> list[Diagnostic]:
        return []

    async def read(self, type: str, current: Instance) -> Reply:
        return Reply(current)

    async def read_data(self, type: str, config: Object) -> Reply:
        read = await asyncio.to_thread(remote_state.read, config, DATA_ADDRESS.get(), self._read_outputs, self._sandbox)
        return Reply(Instance(read))

    async def import_object(self, type: str, id: str) -> Reply:
        return Reply(Instance(await self.upgrade(type, 0, {"id": id})))

    async def move(self, request: MoveRequest) -> Reply:
        if (request.old_provider.type, request.old_type) != ("null", "null_resource"):
            return Reply(None)
        return Reply(Instance(data_resource.from_null_resource(request.stored, request.flat)))

    async def plan(self, request: PlanRequest) -> PlanReply:
        return data_resource.plan(request)

    async def apply(self, request: ApplyRequest) -> Reply:
        return Reply(request.planned and Instance(data_resource.apply(request.planned.value)))

    async def close(self) -> None:
        pass
