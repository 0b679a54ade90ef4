"""The objects of one project, listed once for each kind."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from msgspec import Struct

from berm.diagnostics import Diagnostic, warning
from berm.provider.batching import Memo
from berm.provider.discovery import Block, Key, Selection
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.proofs import MARKER_KEY
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.collection import Kind

_SHOW_ALL_PROJECTS = ("network", "load-balancer")  # to an administrator
_LEAVING = ("DELETED", "SOFT_DELETED", "PENDING_DELETE", "DELETING")


class Found(Struct, eq=False):
    """An object that could be adopted."""

    type: str
    id: str  # as state has it
    import_id: str
    body: Data
    label: str
    lineage: tuple[Data, ...]  # its body, and those of what it is part of; filters go by them all
    managed_as: Key | None
    shape: Callable[[Data], None] | None  # adjusts the arguments
    arguments: Data | None  # for one that needs no read
    ignored: tuple[str, ...]
    block: Block | None = None  # once it is described


class Ref(Struct, frozen=True):
    """Stands for a string that is this attribute of the object with this ID."""

    value: str
    id: str
    attribute: str = "id"


class Project:
    def __init__(self, cloud: Cloud, selection: Selection, managed: Mapping[Key, Data]) -> None:
        self.cloud = cloud
        self.found: list[Found] = []
        self.by_id: dict[str, Found] = {}
        self.warnings: list[Diagnostic] = []
        # By port ID: the value that stands for a port that the cloud made, or the search that finds it.
        self.stand_ins: dict[str, Ref | tuple[str, Data]] = {}
        self._selection = selection
        self._managed = managed
        self._lists: Memo[Kind, dict[str, Data]] = Memo()

    def wants(self, type: str) -> bool:
        return self._selection.has_type(f"openstack_{type}")

    def selects(self, found: Found) -> bool:
        names = [body.get("name") or body.get("floating_ip_address") or "" for body in found.lineage]
        tags = [tag for body in found.lineage for tag in body.get("tags") or ()]
        return self._selection.has(found.type, names, tags)

    def stored(self, type: str, id: str) -> Data | None:
        """The attributes of an object that is managed already."""
        return self._managed.get((f"openstack_{type}", id))

    async def own(self, kind: Kind) -> dict[str, Data]:
        """By ID. There are none where the cloud lacks the service or the extension."""
        return await self._lists.get(kind, partial(self._list, kind))

    async def _list(self, kind: Kind) -> dict[str, Data]:
        try:
            await self.cloud.service(kind.service).endpoint()
        except CallError:
            return {}
        project = self.cloud.identity.project
        query = [("project_id", project)] if kind.service in _SHOW_ALL_PROJECTS and not _is_nested(kind) else []
        try:
            bodies = await self.cloud[kind].listed(*query)
        except Refusal as refusal:
            if refusal.status == 403:
                self.warnings.append(warning(f"The {kind.path} were left out", refusal.detail))
            elif refusal.status not in (404, 501):
                raise
            return {}
        if kind.per_user:
            return {each[kind.key]["name"]: each[kind.key] for each in bodies}
        return {each["id"]: each for each in bodies if _owner(each, project) == project and not _is_leaving(each)}

    def add(
        self,
        type: str,
        body: Data,
        label: str = "",
        *,
        within: Iterable[Data | None] = (),
        id: str = "",
        import_id: str = "",
        covered_by: Iterable[Key] = (),
        shape: Callable[[Data], None] | None = None,
        arguments: Data | None = None,
        ignored: tuple[str, ...] = (),
    ) -> None:
        """`covered_by` names the resources of other types that, if they are managed, include this object."""
        id = id or body["id"]
        if MARKER_KEY in str(body.get("description")) or MARKER_KEY in (body.get("metadata") or ()):
            detail = f"A run of berm has begun to create {id}. The next apply in that run's folder takes it over."
            self.warnings.append(warning("An unfinished object was left out", detail))
            return
        keys = [(f"openstack_{name}", key) for name, key in ((type, id), (type, import_id), *covered_by)]
        found = Found(
            type=f"openstack_{type}",
            id=id,
            import_id=import_id or id,
            body=body,
            label=label or body.get("name") or "",
            lineage=(body, *filter(None, within)),
            managed_as=next((key for key in keys if key[1] and key in self._managed), None),
            shape=shape,
            arguments=arguments,
            ignored=ignored,
        )
        self.found.append(found)
        if arguments is None:  # the others only join objects, and may share an ID with one
            self.by_id[id] = found


def _is_nested(kind: Kind) -> bool:
    return len(kind.parent) > 1


def _owner(body: Data, default: str) -> str:
    return str(body.get("project_id", body.get("tenant_id", default)))


def _is_leaving(body: Data) -> bool:
    stages = (body.get(key) for key in ("status", "provisioning_status", "OS-EXT-STS:task_state"))
    return body.get("action") == "DELETE" or any(str(stage).upper() in _LEAVING for stage in stages)


def named(*parts: Data | str | int | None) -> str:
    """A label from words, and from the names of objects."""
    words = (part.get("name") if isinstance(part, dict) else part for part in parts)
    return " ".join(str(word) for word in words if word)
