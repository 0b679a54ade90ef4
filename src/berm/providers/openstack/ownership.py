"""To the wrong project's credentials every object looks deleted. This keeps berm from believing that.

berm notes the project beside each object. A Go provider notes nothing, and drops the note when it changes an object.
Then `tenant_id` tells, and for a type that has none, the other objects of the same provider block do.
"""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from berm.diagnostics import BermError, Diagnostic, error, raise_errors
from berm.provider.errors import Refusal
from berm.provider.resource import Operation

if TYPE_CHECKING:
    from berm.providers.openstack.cloud import Op

_ADVICE = "Log in to the right project: check the provider block, OS_CLOUD and the other OS_* variables."
_MOST_LISTED = 10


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
        self._unexplained: list[tuple[str, Identity]] = []  # missing objects whose state names no project

    async def admit(self, op: "Op", resource: Any) -> None:
        """Comes before every operation on a resource."""
        identity, notes = op.api.identity, op.notes
        if "project" in notes:
            # What an administrator made for a project may also be managed from that project.
            same_owner = resource.kind.per_user and notes.get("user") == identity.user
            if identity.project not in (notes["project"], _owner(op)) and not same_owner:
                made_with = _describe(notes["project"], notes.get("project_name", ""), notes.get("cloud", ""))
                raise _mismatch(f"This {resource.noun} is managed with credentials for {made_with}", identity)
        elif op.action == "create":
            await _remember(op, resource)
        elif op.action != "read" and _owner(op) != identity.project:
            await self._require_sight(op, resource)

    async def _require_sight(self, op: "Op", resource: Any) -> None:
        """A delete that finds nothing counts as done, so the credentials must be able to find the object."""
        look: Op = Operation(resource, "read", deepcopy(op.prior), {})
        look.api, look.prior = op.api, op.prior
        exists = await resource.read(look)
        await self.witness(look, resource, exists)
        if not exists:
            raise_errors(self.verdict())

    async def witness(self, op: "Op", resource: Any, exists: bool) -> None:
        """Comes after every read of a resource."""
        identity, owner = op.api.identity, _owner(op)
        if op.importing:
            await _remember(op, resource)
        elif "project" in op.notes or owner == identity.project:
            self._confirmed |= not resource.kind.per_user
            await _remember(op, resource)
        elif owner:
            if not exists and not (identity.is_admin and await _project_exists(op, owner)):
                raise _mismatch(f"This {resource.noun} belongs to project {owner}", identity)
            self._confirmed |= identity.is_admin
        elif exists:
            self._confirmed |= not resource.kind.per_user
            if not identity.is_admin:  # who finds the objects of every project
                await _remember(op, resource)
        elif not self._confirmed and await _left_history(op, resource):
            self._confirmed = True
        else:
            self._unexplained.append((f"{resource.noun} {op['id']}", identity))

    def verdict(self) -> list[Diagnostic]:
        missing, self._unexplained = self._unexplained, []
        if self._confirmed or not missing:
            return []
        lines = sorted(f"  - {name}" for name, _ in missing)
        if len(lines) > _MOST_LISTED:
            lines[_MOST_LISTED:] = [f"  and {len(lines) - _MOST_LISTED} more"]
        detail = (
            f"berm is logged in to {missing[0][1]}, and cannot find these there:\n" + "\n".join(lines) + "\n\n"
            "The state does not say which project they were made in, and nothing else in it is from this one. "
            f'{_ADVICE} If they really were deleted, remove them from the state with "berm state rm".'
        )
        return [error("Wrong OpenStack project?", detail)]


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
    return str(op.prior.get("tenant_id") or "")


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
    return BermError(error("Wrong OpenStack project", detail))
