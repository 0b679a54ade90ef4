"""What the engine asks of a provider, native or plugin.

Values that cross this line carry no marks. A call that fails raises `BermError`; a diagnostic's `path` names the
argument at fault, and the engine adds the file, line and resource address.
"""

from collections.abc import Awaitable, Callable, Collection
from typing import Any, Protocol

from msgspec import Struct

from berm.addresses import Mode
from berm.diagnostics import Diagnostic
from berm.schema import BlockSchema, Schema
from berm.values import Object, Path


class Instance(Struct, frozen=True):
    """One object, as state holds it. `private` is the provider's own, and is stored beside the value."""

    value: Object
    private: bytes = b""


class Reply(Struct, frozen=True):
    instance: Instance | None  # None: there is no such object, or no longer
    warnings: tuple[Diagnostic, ...] = ()


class PlanRequest(Struct, frozen=True):
    type: str
    prior: Instance | None  # None for a create, and for the second pass over a replacement
    config: Object  # with `ignore_changes` applied
    proposed: Object  # the configuration, with computed attributes that it leaves unset taken from `prior`


class PlanReply(Struct, frozen=True):
    planned: Instance  # equal to the prior value if nothing is to change
    requires_replace: tuple[Path, ...] = ()  # the engine ignores a path whose value does not change
    # Old-SDK semantics: the plan may differ from the configuration, and the result from the plan.
    lenient: bool = False
    warnings: tuple[Diagnostic, ...] = ()


class ApplyRequest(Struct, frozen=True):
    type: str
    prior: Instance | None  # None for a create
    planned: Instance | None  # None for a delete
    config: Object | None  # wholly known; None for a delete
    # Makes the object durable in the journal. Await it the moment a create knows its ID, and after each step of a
    # longer change. If the call then fails, or berm dies, what was last recorded stands: tainted, after a create.
    record: Callable[[Instance], Awaitable[None]]


class Provider(Protocol):
    """One instance serves one `provider` block for one run. Schemas and validation need no `configure`."""

    # How many changes may be in flight at once when `-parallelism` is not given.
    parallelism: int

    async def config_schema(self) -> BlockSchema: ...

    async def type_names(self, mode: Mode) -> Collection[str]: ...

    async def schema(self, mode: Mode, type: str) -> Schema | None: ...

    async def validate_config(self, config: Object) -> list[Diagnostic]: ...

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]: ...

    async def upgrade(self, type: str, version: int, stored: dict[str, Any]) -> Object:
        """Reads a resource's attributes, as a state file has them, into the current schema."""

    async def configure(self, config: Object) -> list[Diagnostic]:
        """During plan the configuration may hold unknowns."""

    async def read(self, type: str, current: Instance) -> Reply: ...

    async def read_data(self, type: str, config: Object) -> Reply: ...

    async def import_object(self, type: str, id: str) -> Reply:
        """Just enough for the `read` that follows."""

    async def plan(self, request: PlanRequest) -> PlanReply:
        """Called at plan, and again before each apply once the configuration is known. Not called for a delete."""

    async def apply(self, request: ApplyRequest) -> Reply: ...

    async def close(self) -> None: ...
