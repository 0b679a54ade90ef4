"""A provider that touches nothing, and makes up the attributes that a real one would compute."""

from collections.abc import Collection
from random import Random
from string import ascii_letters, digits
from typing import Any

from berm.addresses import Mode
from berm.diagnostics import BermError, Diagnostic, did_you_mean, failure, raise_errors
from berm.provider import ApplyRequest, Instance, PlanReply, PlanRequest, Provider, Reply
from berm.schema import BlockSchema, Schema
from berm.schema.members import members_of, with_members
from berm.schema.model import AttributeSchema, Nested
from berm.values import (
    BOOL,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    MapType,
    Null,
    Object,
    ObjectType,
    SetType,
    Tuple,
    Type,
    Unknown,
    Value,
    convert,
)


class StandIn:
    """Serves one resource block. Schemas and validation are still the real provider's."""

    def __init__(self, real: Provider, block: BlockSchema, values: Object) -> None:
        self.parallelism = real.parallelism
        self._real = real
        self._block = block
        self._values = values

    async def config_schema(self) -> BlockSchema:
        return await self._real.config_schema()

    async def type_names(self, mode: Mode) -> Collection[str]:
        return await self._real.type_names(mode)

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        return await self._real.schema(mode, type)

    async def validate_config(self, config: Object) -> list[Diagnostic]:
        return []

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        return await self._real.validate(mode, type, config)

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        return await self._real.upgrade(type, version, stored)

    async def configure(self, config: Object) -> list[Diagnostic]:
        return []

    async def read(self, type: str, current: Instance) -> Reply:
        return Reply(current)

    async def read_data(self, type: str, config: Object) -> Reply:
        return Reply(self._made_up(type, config))

    async def import_object(self, type: str, id: str) -> Reply:
        return Reply(self._made_up(type, self._block.empty))

    async def plan(self, request: PlanRequest) -> PlanReply:
        return PlanReply(self._made_up(request.type, request.config), lenient=True)

    async def apply(self, request: ApplyRequest) -> Reply:
        return Reply(request.planned)

    async def close(self) -> None:
        """The real provider is closed by its owner."""

    def _made_up(self, type: str, config: Object) -> Instance:
        return Instance(_complete(self._block, config, self._values, type))


def _complete(block: BlockSchema, config: Object, given: Object, seed: str) -> Object:
    """The same seed gives the same values, so that a second plan finds nothing to change."""
    result = Object()
    problems: list[Diagnostic] = []
    for name in {**block.attributes, **block.blocks, **given}:
        try:
            if attribute := block.attributes.get(name):
                result[name] = _attribute(name, attribute, config[name], given.get(name), f"{seed}.{name}")
            elif nested := block.blocks.get(name):
                result[name] = _blocks(name, nested, config[name], given.get(name), f"{seed}.{name}")
            else:
                raise _bad_block(name, f"{seed} has no such field.{did_you_mean(name, block.empty)}")
        except BermError as problem:
            problems += problem.diagnostics
    raise_errors(problems)
    return result


def _attribute(name: str, schema: AttributeSchema, written: Value, given: Value | None, seed: str) -> Value:
    # With `ignore_changes`, a read-only attribute may hold its prior value, which nobody wrote.
    is_set = not (schema.read_only or isinstance(written, Null))
    if given is None:
        return written if is_set or not schema.computed else _generate(schema.type, seed)
    if not schema.computed:
        summary = f"Non-computed field `{name}` is not allowed to be overridden"
        raise failure(summary, "A test can only give the values that a provider would compute.")
    summary = f"Invalid mock/override field `{name}`"
    if is_set:
        raise failure(summary, "The configuration sets it, so a test cannot give it another value.")
    try:
        return convert(given, schema.type)
    except ConversionError as problem:
        raise failure(summary, f"The value does not fit its type: {problem}.") from None


def _blocks(name: str, nested: Nested, written: Value, given: Value | None, seed: str) -> Value:
    """One object gives the values of every block of its type."""
    if given is not None and not isinstance(given, Object):
        raise _bad_block(name, "Nested blocks take one object, which holds for each of them.")
    if isinstance(written, Unknown):
        return written
    members = members_of(written) if nested.repeats else {} if isinstance(written, Null) else {0: written}
    if given is not None and not members:
        raise _bad_block(name, "The configuration has no such block.")
    completed = {
        key: _complete(nested.block, member, given or Object(), f"{seed}.{key}")
        if isinstance(member, Object)
        else member
        for key, member in members.items()
    }
    return with_members(written, completed) if nested.repeats else completed.get(0, written)


def _bad_block(name: str, detail: str) -> BermError:
    return failure(f"Invalid override for block field `{name}`", detail)


def _generate(type: Type, seed: str) -> Value:
    if type == STRING:
        return "".join(Random(seed).choices(ascii_letters + digits, k=12))
    if type in (NUMBER, BOOL):
        return 0 if type == NUMBER else False
    if isinstance(type, ObjectType):
        return Object({name: _generate(inner, f"{seed}.{name}") for name, inner in type.attributes.items()})
    if isinstance(type, (ListType, SetType, MapType)):
        return convert(Object() if isinstance(type, MapType) else Tuple(), type)
    return Null(type)
