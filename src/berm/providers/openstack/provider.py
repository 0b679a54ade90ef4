"""The provider's types, and the cloud that each operation runs against."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from berm.addresses import Mode
from berm.diagnostics import Diagnostic, failure
from berm.paths import local_path
from berm.provider.comparison import is_known
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data, Fields
from berm.provider.native import NativeProvider
from berm.provider.protocol import Instance, MoveRequest, Reply
from berm.provider.resource import Operation, Resource
from berm.provider.survey import Rule
from berm.providers.openstack import (
    block_storage,
    compute,
    dns,
    identity,
    images,
    key_manager,
    load_balancing,
    network,
    object_storage,
    retired,
)
from berm.providers.openstack.ownership import Ownership
from berm.providers.openstack.settings import FIELDS, Settings, resolve
from berm.values import Object, to_plain

if TYPE_CHECKING:
    from berm.provider.discovery import Discovery, Key, Selection
    from berm.providers.openstack.cloud import Cloud
    from berm.providers.openstack.session import Session

_SERVICES = (
    retired,
    block_storage,
    compute,
    dns,
    identity,
    images,
    key_manager,
    load_balancing,
    network,
    object_storage,
)


def _in_full(tables: Iterable[dict[str, str]]) -> dict[str, str]:
    return {f"openstack_{name}": f"{__package__}.{place}" for table in tables for name, place in table.items()}


class OpenStackProvider(NativeProvider["Cloud"]):
    """When `confined`, it reaches only the cloud that `environment` names, and reads that no sooner than it must."""

    config_fields = FIELDS
    gone = retired.GONE
    placement = ("region",)
    types: ClassVar[dict[Mode, dict[str, str]]] = {
        "managed": _in_full(each.RESOURCES for each in _SERVICES),
        "data": _in_full(each.DATA_SOURCES for each in _SERVICES),
    }

    def __init__(self, environment: Mapping[str, str], directory: Path, *, confined: bool = False) -> None:
        super().__init__({} if confined else environment)
        self._environment = environment
        self._directory = directory
        self._confined = confined
        self._config: Data = {}
        self._settings: Settings | None = None
        self._session: Session | None = None
        self._ownership = Ownership()

    async def configure(self, config: Object) -> list[Diagnostic]:
        await self.close()
        block = to_plain(config)
        self._config = {"region": block["region"]} if self._confined else block
        self._settings = None
        if is_known(self._config):
            self._settings = resolve(self._config, self._environment, self._directory)
            if not self._settings.delayed:
                try:
                    await self._open()[1].token()
                except CallError as problem:
                    raise failure("Cannot log in to OpenStack", problem.detail) from None
        return []

    def _open(self) -> tuple[Settings, "Session"]:
        if self._settings is None:
            unknown = ", ".join(f'"{name}"' for name, value in self._config.items() if not is_known(value))
            raise failure(
                "The OpenStack provider's configuration is not known yet",
                f"berm must read from the cloud, but these provider arguments are known only after apply: {unknown}. "
                "It will not try other credentials instead. Apply what they depend on first, with -target.",
            )
        if self._session is None:
            from berm.providers.openstack.session import Session

            self._session = Session.shared(self._settings.access)
        return self._settings, self._session

    async def _cloud(self, region: str) -> "Cloud":
        from berm.providers.openstack.cloud import Cloud

        session = self._open()[1]
        who = (await session.token()).identity
        locate = partial(local_path, directory=self._directory, environment=self._environment)
        return Cloud(session, "" if self._confined else region, who, self._defaults, locate, self._confined)

    async def connect(self, declaration: Any, op: Operation["Cloud"]) -> None:
        settings = self._open()[0]
        if op.prior and op["region"] is not None:
            # An object stays where it was made, whatever the provider's region is now.
            region = op["region"] or op.notes.get("region") or settings.region
        else:
            region = op.values["region"] = op["region"] or settings.region
        op.api = await self._cloud(region)
        if isinstance(declaration, Resource):
            await self._ownership.admit(op, declaration)

    async def read(self, type: str, current: Instance) -> Reply:
        with self._ownership.reading():
            return await super().read(type, current)

    def rules_of(self, resource: Any) -> Sequence[Rule]:
        from berm.providers.openstack.preflight.services import served_by

        return *resource.review, served_by(resource.kind.service)

    def discoverable(self) -> Collection[str]:
        from berm.providers.openstack.discovery.conventions import CONVENTIONS

        return CONVENTIONS.keys()

    async def discover(self, selection: "Selection", managed: Mapping["Key", Data]) -> "Discovery":
        from berm.providers.openstack.discovery import discover

        async def as_imported(type: str, id: str) -> tuple[Fields, Data | None]:
            begun = (await self.import_object(type, id)).instance
            read = begun and (await self.read(type, begun)).instance
            return self._type("managed", type).fields, to_plain(read.value) if read else None

        try:
            return await discover(await self._cloud(self._open()[0].region), as_imported, selection, managed)
        except CallError as problem:
            raise failure("Cannot list the project's objects", problem.detail) from None

    async def move(self, request: MoveRequest) -> Reply:
        """From a retired type to its successor, where both stand for the same object."""
        if not {request.old_type, request.type} <= self.types["managed"].keys():
            return Reply(None)
        old, new = (self._type("managed", type) for type in (request.old_type, request.type))
        if not (old.declaration.successor.startswith(request.type) and old.declaration.kind is new.declaration.kind):
            return Reply(None)
        from berm.state.format3 import unflatten

        stored = unflatten(request.stored, old.schema.block.type) if request.flat else request.stored
        given = {
            name: stored[name] for name, field in old.fields.items() if stored.get(name) not in (None, field.default)
        }
        return Reply(Instance(await self.upgrade(request.type, request.old_version, given), request.private))

    async def witness(self, resource: Any, op: Operation["Cloud"], exists: bool) -> None:
        await self._ownership.witness(op, resource, exists)

    async def explain(self, op: Operation["Cloud"], problem: CallError) -> str:
        """A cloud that is down or overloaded is not asked for more."""
        if not isinstance(problem, Refusal) or problem.status not in (400, 403, 404, 409, 413):
            return problem.detail
        from berm.providers.openstack.naming import with_names

        return await with_names(op, problem)

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.release()
