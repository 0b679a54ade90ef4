"""What the engine asks of a provider, native or plugin.

Values that cross this line carry no marks. A call that fails raises `BermError`; a diagnostic's `path` names the
argument at fault, and the engine adds the file, line and resource address.
"""

from collections.abc import Awaitable, Callable, Collection
from contextvars import ContextVar
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

from berm.addresses import Mode, ProviderSource
from berm.diagnostics import Diagnostic
from berm.hcl import Function
from berm.schema import BlockSchema, Schema
from berm.values import Object, Path

# During `read_data`, the instance that is read. Only `terraform_remote_state` needs it, to choose its encryption.
DATA_ADDRESS: ContextVar[str] = ContextVar("data_address", default="")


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
    work_left: bool = False  # an update is needed even if no value changes
    recoverable: bool = False  # a create that is cut off makes nothing, or has recorded how to find what it made


class ApplyRequest(Struct, frozen=True):
    type: str
    prior: Instance | None  # None for a create
    planned: Instance | None  # None for a delete
    config: Object | None  # wholly known; None for a delete
    # Makes the object durable in the journal. Await it the moment a create knows its ID, and after each step of a
    # longer change. If the call then fails, or berm dies, what was last recorded stands: tainted, after a create.
    # None takes back what a create has recorded, once it is certain that nothing was made.
    record: Callable[[Instance | None], Awaitable[None]]
    is_managed: Callable[[str], bool]  # whether any object in the state has this ID
    # The private data that a cut-off create of this instance recorded. It has made nothing so far, but still may.
    earlier_create: bytes = b""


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


# What follows is optional. The engine asks `isinstance` before it uses any of it.


class MoveRequest(Struct, frozen=True):
    type: str
    old_provider: ProviderSource
    old_type: str
    old_version: int
    stored: dict[str, Any]  # the attributes, as a state file has them
    flat: bool
    private: bytes


@runtime_checkable
class Mover(Protocol):
    async def move(self, request: MoveRequest) -> Reply:
        """Converts an object that a `moved` block gives another type. No instance means that it cannot."""


@runtime_checkable
class FlatUpgrader(Protocol):
    async def upgrade_flat(self, type: str, version: int, flat: dict[str, Any]) -> Object | None:
        """Like `upgrade`, from the dotted attributes of state format 3. None has the engine unflatten them."""


@runtime_checkable
class DestroyPlanner(Protocol):
    async def plan_destroy(self, type: str, prior: Instance) -> tuple[Diagnostic, ...]:
        """Returns warnings about a delete that is being planned, or raises to refuse it."""


class Lease(Struct, frozen=True):
    """An ephemeral resource that is open."""

    private: bytes
    renew_at: float | None  # as `time.time()` counts
    warnings: tuple[Diagnostic, ...] = ()


@runtime_checkable
class Opener(Protocol):
    async def open(self, type: str, config: Object) -> tuple[Object, Lease]: ...

    async def renew(self, type: str, lease: Lease) -> Lease: ...

    async def release(self, type: str, lease: Lease) -> tuple[Diagnostic, ...]: ...


@runtime_checkable
class FunctionSource(Protocol):
    """Synchronous, as the evaluator is."""

    def function_names(self) -> Collection[str]: ...

    def function(self, name: str) -> Function | None: ...


@runtime_checkable
class MetaTaker(Protocol):
    def meta_schema(self) -> BlockSchema | None:
        """What a module's `provider_meta` block may hold."""

    def with_meta(self, meta: Object) -> Provider:
        """This configured provider, as that module's resources use it."""
