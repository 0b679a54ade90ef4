"""To the wrong project's credentials every object looks deleted. This keeps berm from believing that.

berm notes the project beside each object. A Go provider notes nothing, and drops the note when it changes an object.
Then `tenant_id` tells, and for a type that has none, the other objects of the same provider block do.
An object of no project, such as a user or a flavor, needs only the right cloud, and credentials that can see it.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from berm.diagnostics import BermError, Diagnostic
from berm.provider.errors import Refusal
from berm.provider.resource import Operation

if TYPE_CHECKING:
    from berm.providers.openstack.cloud import Op

_SUMMARY = "Wrong OpenStack project"
_ADVICE = "Log in to the right project: check the provider block, OS_CLOUD and the other OS_* variables."


class Identity(Struct, frozen=True):
    """Project IDs are random, so they tell clouds apart as well. URLs do not: one cloud may have several."""

    cloud: str
    project: str  # its ID; for another scope, "system" or "domain ID"
    project_name: str
    user: str
    is_admin: bool

    def __str__(self) -> str:
        return _describe(self.project, self.project_name, self.cloud)


class Ownership:
    """What one provider block's objects show of whether its credentials are the right ones."""

    def __init__(self) -> None:
        self._confirmed = False
        self._makers: dict[tuple[str, str], asyncio.Task[bool]] = {}  # by user and project: whether this cloud has them
        self._reads = 0  # in flight
        self._doubters: list[asyncio.Event] = []  # reads that found nothing, of objects whose state names no project

    async def admit(self, op: "Op", resource: Any) -> None:
        """Comes before every operation on a resource."""
        identity, notes = op.api.identity, op.notes
        if "project" in notes:
            if not await self._may_manage(op, resource):
                made_with = _describe(notes["project"], notes.get("project_name", ""), notes.get("cloud", ""))
                raise _mismatch(f"This {resource.noun} is managed with credentials for {made_with}", identity)
        elif op.action == "create":
            await _remember(op, resource)
        elif op.action != "read" and _owner(op) != identity.project:
            await self._require_sight(op, resource)

    async def _may_manage(self, op: "Op", resource: Any) -> bool:
        identity, notes, kind = op.api.identity, op.notes, resource.kind
        # What an administrator made for a project may also be managed from that project.
        if identity.project in (notes["project"], _owner(op)):
            # Unlike a project's ID, "system" and "domain default" are scopes of every cloud.
            return bool(identity.project_name) or await self._is_same_cloud(op)
        if kind.per_user and notes.get("user") == identity.user:
            return True
        # Keystone refuses to show what other services hide, such as a private flavor.
        return kind.cloud_wide and (identity.is_admin or kind.service == "identity") and await self._is_same_cloud(op)

    async def _is_same_cloud(self, op: "Op") -> bool:
        """Whether this cloud has the user or the project that the object was made with."""
        user, project = op.notes.get("user", ""), op.notes["project"]

        async def ask() -> bool:
            return await _answers(op, "identity", ("users", user)) or await _project_exists(op, project)

        if user == op.api.identity.user:
            return True
        if (user, project) not in self._makers:
            self._makers[user, project] = asyncio.create_task(ask())
        return await asyncio.shield(self._makers[user, project])

    async def _require_sight(self, op: "Op", resource: Any) -> None:
        """A delete that finds nothing counts as done, so the credentials must be able to find the object."""
        look: Op = Operation(resource, "read", deepcopy(op.prior), {})
        look.api, look.prior = op.api, op.prior
        with self.reading():
            await self.witness(look, resource, await resource.read(look))

    async def witness(self, op: "Op", resource: Any, exists: bool) -> None:
        """Comes after every read of a resource."""
        identity, owner = op.api.identity, _owner(op)
        vouches = not resource.kind.per_user and (identity.is_admin or not resource.kind.cloud_wide)
        if op.importing:
            await _remember(op, resource)
        elif "project" in op.notes or owner == identity.project:
            self._confirmed |= vouches
            await _remember(op, resource)
        elif owner:
            if not exists and not (identity.is_admin and await _project_exists(op, owner)):
                raise _mismatch(f"This {resource.noun} belongs to project {owner}", identity)
            self._confirmed |= identity.is_admin
        elif exists:
            self._confirmed |= vouches
            if not identity.is_admin:  # who finds the objects of every project
                await _remember(op, resource)
        elif not await self._vouched_for(op, resource):
            detail = (
                f"berm is logged in to {identity}, and cannot find the {resource.noun} {op['id']} there. The state "
                "does not say which project it was made in, and nothing else in the state is from this one.\n\n"
                f'{_ADVICE} If the {resource.noun} really was deleted, remove it from the state with "berm state rm".'
            )
            raise _wrong_project(detail, identity)

    async def _vouched_for(self, op: "Op", resource: Any) -> bool:
        if not self._confirmed and await _left_history(op, resource):
            self._confirmed = True
        if not self._confirmed:
            # A plan starts all of its reads together, so the others have their say before this one is judged.
            self._doubters.append(heard := asyncio.Event())
            self._wake_doubters()
            await heard.wait()
        return self._confirmed

    @contextmanager
    def reading(self) -> Iterator[None]:
        self._reads += 1
        try:
            yield
        finally:
            self._reads -= 1
            self._wake_doubters()

    def _wake_doubters(self) -> None:
        if self._confirmed or self._reads <= len(self._doubters):
            doubters, self._doubters = self._doubters, []
            for heard in doubters:
                heard.set()


async def _remember(op: "Op", resource: Any) -> None:
    if "project" not in op.notes:
        identity = op.api.identity
        op.notes.update(
            cloud=identity.cloud,
            project=identity.project,
            project_name=identity.project_name,
            user=identity.user,
            region=op["region"] or await op.api.region_of(resource.kind),
        )


def _owner(op: "Op") -> str:
    return str(op.prior.get("tenant_id") or op.prior.get("owner") or "")


async def _project_exists(op: "Op", project: str) -> bool:
    """An administrator sees all of one cloud's projects, but this may be another cloud."""
    return await _answers(op, "identity", ("projects", project))


async def _left_history(op: "Op", resource: Any) -> bool:
    """Only the project of a deleted object can still read its history."""
    kind = resource.kind
    if not kind.history:
        return False
    path, version = kind.history
    id = op.values.get("instance_id") or op["id"]
    return await _answers(op, kind.service, (kind.path, id, path), version=version)


async def _answers(op: "Op", service: str, path: tuple[str, ...], **options: Any) -> bool:
    try:
        await op.api.service(service).call("GET", path, **options)
    except Refusal:
        return False
    return True


def _describe(project: str, name: str, cloud: str) -> str:
    return f'project "{name}" ({project}) at {cloud}' if name else f"{project} at {cloud}"


def _mismatch(fact: str, identity: Identity) -> BermError:
    detail = (
        f"{fact}, but berm is logged in to {identity}. From there it could look deleted and be made again.\n\n"
        f'{_ADVICE} To give the object up instead, remove it from the state with "berm state rm".'
    )
    return _wrong_project(detail, identity)


def _wrong_project(detail: str, identity: Identity) -> BermError:
    return BermError(Diagnostic("error", _SUMMARY, detail, cause=f"{_SUMMARY} {identity}"))
