"""Projects, with their members."""

from collections.abc import Iterator

from msgspec import structs

from berm.diagnostics import Diagnostic, error, failure
from berm.provider.checks import one_of
from berm.provider.errors import Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OMITTED,
    OPTIONAL,
    REQUIRED,
    Data,
    block_set,
    string,
    string_map,
)
from berm.provider.proofs import Marker
from berm.provider.resource import DataSource, only_one
from berm.provider.rules import loses
from berm.providers.kubermatic.api import PROJECTS, Api, Route
from berm.providers.kubermatic.base import SETTING, TIMESTAMPS, KkpResource, Op, is_conflict, not_empty, wait
from berm.providers.kubermatic.review import checked

# How long the rights to a new project may take to come into force.
_RIGHTS_SECONDS = 30

_USERS = block_set(
    OPTIONAL | LOCAL,
    fields={
        "email": string(REQUIRED, check=not_empty, canonical=str.lower),
        "group": string(REQUIRED, check=one_of("owners", "editors", "viewers")),
    },
)


def _is_forbidden(problem: Refusal) -> bool:
    return problem.status == 403


def _wanted(op: Op) -> dict[str, str]:
    return {user["email"].lower(): user["group"] for user in op["user"] or ()}


async def _members(op: Op) -> dict[str, Data]:
    """By email address. The token's own user counts only if the configuration lists it, and no service account does."""
    users = {user["email"].lower(): user for user in await op.api.listed((*PROJECTS, op["id"], "users"))}
    if (own := (await op.api.user()).get("email", "").lower()) not in _wanted(op):
        users.pop(own, None)
    return {email: user for email, user in users.items() if not email.startswith("serviceaccount-")}


def _group(op: Op, user: Data) -> str:
    return next((each["group"] for each in user.get("projects") or () if each.get("id") == op["id"]), "")


async def _observe(op: Op, body: Data) -> None:
    op.absorb(body)
    spelled = {user["email"].lower(): user["email"] for user in op["user"] or ()}
    members = await _members(op)
    op["user"] = [{"email": spelled.get(key, key), "group": _group(op, user)} for key, user in members.items()]


async def _set_members(op: Op) -> None:
    route, wanted, present = (*PROJECTS, op["id"], "users"), _wanted(op), await _members(op)
    for email, group in wanted.items():
        body = {"email": email, "projects": [{"id": op["id"], "group": group}]}
        if email not in present:
            await _ensure(op, "POST", route, body, done="already in the project")
        elif _group(op, present[email]) != group:
            await op.api.call("PUT", (*route, present[email]["id"]), {"id": present[email]["id"], **body})
    for email in sorted(present.keys() - wanted):
        await _ensure(op, "DELETE", (*route, present[email]["id"]), None, done="not a member")


async def _ensure(op: Op, method: str, route: Route, body: Data | None, done: str) -> None:
    """If the first reply was lost, the second refuses with `done`."""
    try:
        await op.api.call(method, route, body, repeatable=True)
    except Refusal as problem:
        if done not in problem.message:
            raise


class Project(KkpResource):
    noun = "project"
    proof = Marker("labels")  # projects may share a name
    timeouts = {"create": 1200, "delete": 1800}
    fields = {
        "name": string(REQUIRED, check=not_empty),
        "labels": string_map(SETTING),
        "user": _USERS,
        "status": string(COMPUTED),
        **TIMESTAMPS,
    }
    review = (checked(), loses("Any cluster, SSH key or service account that is still in the project is deleted"))

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        users = config["user"] if isinstance(config["user"], list) else []
        emails = [each["email"].lower() for each in users if isinstance(each, dict) and isinstance(each["email"], str)]
        if len(set(emails)) < len(emails):
            yield error("Duplicate user", "A user can be in only one group of a project.", path=("user",))

    def project(self, values: Data) -> str:
        return str(values["id"])

    def collection(self, values: Data) -> Route:
        return PROJECTS

    async def look(self, op: Op) -> Data | None:
        return await op.api.fetch(PROJECTS, op["id"])

    async def observe(self, op: Op, body: Data) -> None:
        await _observe(op, body)

    def request(self, op: Op) -> Data:
        """A service account may create a project only if it names people to own it."""
        owners = [email for email, group in _wanted(op).items() if group == "owners"]
        return op.create_body() | ({"users": owners} if owners else {})

    async def ready(self, op: Op, body: Data) -> Data:
        soon = op.deadline.within(_RIGHTS_SECONDS)

        async def pending() -> str | None:
            nonlocal body
            body = await soon.retrying(lambda: self.current(op), _is_forbidden)
            return None if body.get("status") == "Active" else f"The project is still {body.get('status')}."

        await wait(op, pending)
        return body

    async def erase_marker(self, op: Op, marker: Marker, body: Data) -> Data:
        return await op.deadline.within(_RIGHTS_SECONDS).retrying(lambda: self._put(op, body), _is_forbidden)

    async def complete(self, op: Op, body: Data) -> None:
        await op.deadline.within(_RIGHTS_SECONDS).retrying(lambda: _set_members(op), _is_forbidden)
        op.absorb(body)

    async def _put(self, op: Op, present: Data) -> Data:
        """A PUT clears what it leaves out, such as the operating systems that the project allows."""
        body = {"spec": present.get("spec") or {}, **op.create_body()}
        return await op.deadline.retrying(lambda: op.api.call("PUT", self.route(op), body), is_conflict)

    async def update(self, op: Op) -> None:
        if op.changes("name", "labels"):
            await self._put(op, await self.current(op))
            await op.record("name", "labels")
        if op.changes("user"):
            await _set_members(op)

    async def lingers(self, op: Op) -> str | None:
        try:
            return await super().lingers(op)
        except Refusal as problem:
            if not _is_forbidden(problem):  # its members go before it does
                raise
            return None


class ProjectSearch(DataSource[Api]):
    noun = "project"
    fields = {
        **Project.fields,
        "id": string(DEFAULTED),
        "name": string(DEFAULTED),
        "labels": string_map(COMPUTED | OMITTED),
        "user": structs.replace(_USERS, flags=COMPUTED | LOCAL),
    }

    async def read(self, op: Op) -> None:
        if op["id"]:
            found = list(filter(None, [await op.api.fetch(PROJECTS, op["id"])]))
        elif op["name"]:
            found = await op.api.listed(PROJECTS)
        else:
            raise failure("Missing required argument", 'Give the project\'s "id" or its "name".')
        named = [each for each in found if not op["name"] or each.get("name") == op["name"]]
        body = only_one(named, self.noun, 'Give its "id".')
        op["id"] = body["id"]
        await _observe(op, body)
