"""To the wrong project's credentials every object looks deleted. This keeps berm from believing that."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from berm.diagnostics import BermError, failure, warning
from berm.provider.errors import Refusal
from berm.provider.fields import Data

if TYPE_CHECKING:
    from berm.providers.openstack.cloud import Op


class Identity(Struct, frozen=True):
    """Project IDs are random, so they tell clouds apart as well. URLs do not: one cloud may have several."""

    cloud: str
    project: str  # its ID; for another scope, "system" or "domain ID"
    project_name: str
    user: str
    is_admin: bool


def remember(op: "Op", identity: Identity, region: str) -> None:
    if "project" not in op.notes:
        op.notes.update(
            cloud=identity.cloud,
            project=identity.project,
            project_name=identity.project_name,
            user=identity.user,
            region=region,
        )


def _owner(op: "Op") -> str:
    return str(op.prior.get("tenant_id") or "")


def refuse_other_project(op: "Op", identity: Identity, noun: str) -> None:
    """An object that an administrator made for a project may also be managed from that project."""
    notes = op.notes
    if "project" in notes and identity.project not in (notes["project"], _owner(op)):
        made_with = _describe(notes["project"], notes.get("project_name", ""), notes.get("cloud", ""))
        raise _mismatch(f"This {noun} is managed with credentials for {made_with}", identity)


def may_be_out_of_sight(op: "Op", identity: Identity) -> bool:
    """Whether state that berm did not write says that another project owns the object."""
    return "project" not in op.notes and _owner(op) not in ("", identity.project)


async def require_sight(op: "Op", resource: Any) -> None:
    """A delete that finds nothing counts as done, so the credentials must be able to find the object."""
    if await op.api[resource.kind].fetch(op["id"]) is None:
        await confirm_gone(op, resource, {})


async def confirm_gone(op: "Op", resource: Any, earlier_notes: Data) -> None:
    identity = op.api.identity
    if may_be_out_of_sight(op, identity):
        if not (identity.is_admin and await _project_exists(op, _owner(op))):
            raise _mismatch(f"This {resource.noun} belongs to project {_owner(op)}", identity)
    elif "project" not in earlier_notes and not _owner(op):
        here = _describe(identity.project, identity.project_name, identity.cloud)
        detail = (
            f"The {resource.noun} is not in {here}, so it counts as deleted. Its state does not say which project "
            "it was made in. If it was another one, stop and use that project's credentials."
        )
        op.warnings.append(warning("Object not found in this project", detail))


async def _project_exists(op: "Op", project: str) -> bool:
    """An administrator sees all of one cloud's projects, but this may be another cloud."""
    try:
        await op.api.service("identity").call("GET", ("projects", project))
    except Refusal:
        return False
    return True


def _describe(project: str, name: str, cloud: str) -> str:
    return f'project "{name}" ({project}) at {cloud}' if name else f"{project} at {cloud}"


def _mismatch(fact: str, identity: Identity) -> BermError:
    here = _describe(identity.project, identity.project_name, identity.cloud)
    return failure(
        "Wrong OpenStack project",
        f"{fact}, but berm is logged in to {here}. From there it could look deleted and be made again.\n\n"
        "Log in to the right project: check the provider block, OS_CLOUD and the other OS_* variables. "
        'To give the object up instead, remove it from the state with "berm state rm".',
    )
