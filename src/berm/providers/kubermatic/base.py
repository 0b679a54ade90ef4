"""An object in one of KKP's collections, and the fields that several kinds share."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from berm.diagnostics import failure, warning
from berm.provider.checks import matching
from berm.provider.errors import Refusal, existing, redact, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    Data,
    Field,
    Fields,
    string,
)
from berm.provider.proofs import Proof, UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.resource import Operation
from berm.provider.waiting import announcer
from berm.providers.kubermatic.api import PROJECTS, Api, Route

Op = Operation[Api]

# KKP leaves empty values out of its replies.
SETTING = OPTIONAL | OMITTED
KKP_CHOOSES = DEFAULTED | OMITTED

_OUTAGE_SECONDS = 120

not_empty = matching(r"(?s).+", "at least one character long")


def timestamp(wire: str) -> Field:
    """The Go provider adds milliseconds, and has the year 1 for none."""
    return string(
        COMPUTED | OMITTED, wire=wire, canonical=lambda text: "" if text[:4] == "0001" else text.replace(".000", "")
    )


TIMESTAMPS: Fields = {
    "creation_timestamp": timestamp("creationTimestamp"),
    "deletion_timestamp": timestamp("deletionTimestamp"),
}
PROJECT_ID = string(REQUIRED | REPLACE | LOCAL, check=not_empty)


def own_id(id: str) -> str:
    """Some IDs start with those of their parents, each followed by a colon."""
    return id.rpartition(":")[2]


def id_parts(id: str, *forms: str) -> dict[str, str]:
    """The parts of an ID that was given to an import, by their names in the form that fits."""
    parts = id.split(":")
    for form in forms:
        if all(parts) and len(names := form.split(":")) == len(parts):
            return dict(zip(names, parts, strict=True))
    raise failure("Invalid import ID", f"It must have the form {' or '.join(forms)}.")


async def project_ids(api: Api) -> list[str]:
    """Of every project that the token can see."""
    query = [("displayAll", True)] if (await api.user()).get("isAdmin") else []
    return [each["id"] for each in await api.listed(PROJECTS, query)]


def named(op: Op, found: list[Data]) -> list[Data]:
    """Those with the operation's name. Recovery tells their age by `created_at`."""
    return [each | {"created_at": each.get("creationTimestamp")} for each in found if each.get("name") == op["name"]]


def is_conflict(problem: Refusal) -> bool:
    return problem.status == 409


async def wait(op: Op, pending: Callable[[], Awaitable[str | None]]) -> None:
    """Polls for as long as `pending` has a sentence on what is still going on, and shows that to the user."""

    async def look() -> str | None:
        # Parts of the API are down while a control plane restarts.
        situation = await op.deadline.within(_OUTAGE_SECONDS).retrying(pending, lambda problem: problem.status >= 500)
        announcer.get()(redact(situation or "", op.secrets))
        return situation

    await op.deadline.until(look, lambda situation: situation)


class KkpResource(Recoverable[Api]):
    proof: ClassVar[Proof] = UniqueKey()  # KKP refuses a name that a sibling has

    def project(self, values: Data) -> str:
        return str(values["project_id"])

    def collection(self, values: Data) -> Route:
        raise NotImplementedError

    def route(self, op: Op) -> Route:
        return (*self.collection(op.values), own_id(op["id"]))

    async def locate(self, op: Op) -> bool:
        """Fills in what `collection` needs and the ID does not tell. False if the object is nowhere."""
        return True

    async def look(self, op: Op) -> Data | None:
        return await op.api.pick(self.collection(op.values), own_id(op["id"]))

    async def current(self, op: Op) -> Data:
        """The object, which must go on existing."""
        return existing(await self.look(op), self.noun, op["id"])

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)

    def request(self, op: Op) -> Data:
        """The body of a create."""
        return op.create_body()

    async def post(self, op: Op) -> Data:
        return await op.api.call("POST", self.collection(op.values), self.request(op))

    async def candidates(self, op: Op) -> list[Data]:
        return named(op, await unless_missing(op.api.listed(self.collection(op.values))) or [])

    async def read(self, op: Op) -> bool:
        body = await self.look(op) if await self.locate(op) else None
        if body is not None:
            await self.observe(op, body)
            if body.get("deletionTimestamp"):
                detail = f"KKP is deleting {op['id']}. Once that is done, a plan will offer to make it again."
                op.warnings.append(warning(f"The {self.noun} is being deleted", detail))
        return body is not None

    async def delete(self, op: Op) -> None:
        if await self.locate(op):
            await op.deadline.retrying(lambda: unless_missing(op.api.call("DELETE", self.route(op))), is_conflict)
            await wait(op, lambda: self.lingers(op))

    async def lingers(self, op: Op) -> str | None:
        return f"KKP is still deleting the {self.noun}." if await self.look(op) else None
