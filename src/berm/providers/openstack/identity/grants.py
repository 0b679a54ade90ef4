"""Role assignments and group memberships. Each is only a URL that exists or does not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.errors import Refusal, unless_missing
from berm.provider.fields import OPTIONAL, REPLACE, REQUIRED, Data, Fields, string
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.rules import unique
from berm.provider.survey import Rule
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.identity.base import GROUP, GROUPS, PROJECT, ROLE, USER, USERS
from berm.providers.openstack.rest import REGION

_ASSIGNMENTS = Kind("identity", "role_assignments", "role_assignment", cloud_wide=True)
_REQUIRED = string(REQUIRED | REPLACE)


def _either(first: str, second: str) -> Fields:
    return {a: string(OPTIONAL | REPLACE, conflicts_with=(b,)) for a, b in ((first, second), (second, first))}


def _handed_over(*ends: str) -> Rule:
    """When a grant moves to another address, the old one's delete must not undo the new one's create."""
    return unique("/".join(ends), lambda values: tuple(values[end] or "" for end in ends))


class _Grant(Recoverable[Cloud]):
    kind: ClassVar[Kind]
    proof = UniqueKey()

    def path(self, op: Op) -> tuple[str, ...]:
        raise NotImplementedError

    async def is_listed(self, op: Op) -> bool:
        """Whether a list that serves many such reads shows it."""
        raise NotImplementedError

    def _body(self, op: Op) -> Data:
        return {"id": self.id_form.format_map({name: value or "" for name, value in op.values.items()})}

    async def _call(self, op: Op, method: str) -> Data:
        return await op.api.service("identity").call(method, self.path(op))

    async def post(self, op: Op) -> Data:
        await self._call(op, "PUT")
        return self._body(op)

    async def look(self, op: Op) -> Data | None:
        return None if await unless_missing(self._call(op, "GET")) is None else self._body(op)

    async def candidates(self, op: Op) -> list[Data]:
        return list(filter(None, [await self.look(op)]))

    async def read(self, op: Op) -> bool:
        with suppress(Refusal):  # a policy may allow the single check and not the list
            if await self.is_listed(op):
                return True
        return bool(await self.look(op))

    async def delete(self, op: Op) -> None:
        await unless_missing(self._call(op, "DELETE"))


class Membership(_Grant):
    """Puts a user in a group."""

    noun = "group membership"
    kind = GROUPS
    id_form = "{user_id}/{group_id}"
    review = (USER.id_in("user_id"), GROUP.id_in("group_id"), _handed_over("user_id", "group_id"))
    fields = {"region": REGION, "user_id": _REQUIRED, "group_id": _REQUIRED}

    def path(self, op: Op) -> tuple[str, ...]:
        return ("groups", op["group_id"], "users", op["user_id"])

    async def is_listed(self, op: Op) -> bool:
        members = await op.api[USERS.under("groups", op["group_id"])].listed()
        return any(user.get("id") == op["user_id"] for user in members)


class RoleAssignment(_Grant):
    """Gives a user or a group a role in a project or a domain."""

    noun = "role assignment"
    kind = _ASSIGNMENTS
    id_form = "{domain_id}/{project_id}/{group_id}/{user_id}/{role_id}"
    review = (
        USER.id_in("user_id"),
        GROUP.id_in("group_id"),
        PROJECT.id_in("project_id"),
        ROLE.id_in("role_id"),
        _handed_over("domain_id", "project_id", "group_id", "user_id", "role_id"),
    )
    fields = {
        "region": REGION,
        "role_id": _REQUIRED,
        **_either("domain_id", "project_id"),
        **_either("group_id", "user_id"),
    }

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        yield from checks.exactly_one(config, "domain_id", "project_id")
        yield from checks.exactly_one(config, "group_id", "user_id")

    def path(self, op: Op) -> tuple[str, ...]:
        target, actor = "project" if op["project_id"] else "domain", "user" if op["user_id"] else "group"
        return (f"{target}s", op[f"{target}_id"], f"{actor}s", op[f"{actor}_id"], "roles", op["role_id"])

    async def is_listed(self, op: Op) -> bool:
        target = "project" if op["project_id"] else "domain"
        listed = await op.api[_ASSIGNMENTS].listed((f"scope.{target}.id", op[f"{target}_id"]))
        url = "/".join(("", *self.path(op)))
        return any(each["links"]["assignment"].endswith(url) for each in listed)


class InheritedRoleAssignment(RoleAssignment):
    """Gives a user or a group a role in every project below a project or a domain."""

    noun = "inherited role assignment"

    def path(self, op: Op) -> tuple[str, ...]:
        return ("OS-INHERIT", *super().path(op), "inherited_to_projects")
