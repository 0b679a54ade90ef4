"""Application credentials and EC2 credentials. Both belong to a user."""

from berm.provider import checks
from berm.provider.comparison import is_known
from berm.provider.errors import Refusal, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    KEPT,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    TRUSTED,
    Data,
    block_set,
    boolean,
    string,
    string_set,
)
from berm.provider.proofs import NoProof
from berm.provider.rules import holds, loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection, Kind
from berm.providers.openstack.identity.base import PROJECT, USER, KeystoneResource
from berm.providers.openstack.rest import REGION, RestResource
from berm.providers.openstack.search import matches
from berm.providers.openstack.times import check_time, in_utc

_FIXED = REQUIRED | REPLACE
_LADDER = ("admin", "manager", "member", "reader")  # as Keystone is installed, each role implies the next
_STOPS_WORKING = "Whatever logs in with {} can no longer do so"


def _maker(op: Op) -> str:
    """Under any other user it would look deleted."""
    return str(op.notes.get("user") or op.api.identity.user)


def _only_implied_roles_differ(present: list[str] | None, wanted: list[str] | None) -> bool:
    if not (present and wanted and is_known(wanted)):
        return False
    implied = {lower for rank, role in enumerate(_LADDER) if role in wanted for lower in _LADDER[rank:]}
    return set(wanted) <= set(present) <= implied.union(wanted)


class ApplicationCredential(KeystoneResource):
    """A secret with which a program logs in as the current user, in the current project."""

    noun = "application credential"
    kind = Kind("identity", "application_credentials", "application_credential", per_user=True)
    filters = ("name",)
    review = (
        holds("credential name", "name"),
        loses(_STOPS_WORKING.format('application credential "{name}"')),
    )
    fields = {
        "region": REGION,
        "name": string(_FIXED),
        "description": string(OPTIONAL | REPLACE),
        "secret": string(DEFAULTED | REPLACE | SENSITIVE | TRUSTED),
        "project_id": string(COMPUTED | REPLACE),
        "unrestricted": boolean(OPTIONAL | REPLACE, default=False),
        "expires_at": string(OPTIONAL | REPLACE, check=check_time, canonical=in_utc, encode=in_utc, decode=in_utc),
        # Keystone adds the roles that these imply, which is no reason for a new secret on every apply.
        "roles": string_set(
            DEFAULTED | REPLACE | KEPT,
            suppress=_only_implied_roles_differ,
            encode=lambda names: [{"name": name} for name in names],
            decode=lambda roles: [role["name"] for role in roles],
        ),
        "access_rules": block_set(
            OPTIONAL | REPLACE | OMITTED,
            fields={
                "id": string(COMPUTED),
                "method": string(_FIXED, check=checks.one_of("POST", "GET", "HEAD", "PATCH", "PUT", "DELETE")),
                "path": string(_FIXED),
                "service": string(_FIXED),
            },
        ),
    }

    def objects(self, op: Op) -> Collection:
        return op.api[self.kind.under("users", _maker(op))]

    def take(self, op: Op, body: Data) -> None:
        op["id"] = body["id"]
        op.absorb(body)  # at once, since only the create's reply holds the secret

    def needs_reply(self, op: Op) -> bool:
        return not op["secret"]

    async def candidates(self, op: Op) -> list[Data]:
        """Its lists show more than was asked for, so they are not compared."""
        found = await self.objects(op).named(op["name"])
        return [
            body for body in found if matches(op, {key: body[key] for key in body.keys() - {"roles", "access_rules"}})
        ]

    async def delete(self, op: Op) -> None:
        await super().delete(op)
        for rule in op["access_rules"] or ():
            try:
                await op.api.service("identity").call("DELETE", ("users", _maker(op), "access_rules", rule["id"]))
            except Refusal as refusal:
                if refusal.status not in (403, 404):  # 403: another credential has the same rule
                    raise


class Ec2Credential(RestResource):
    """An access key and a secret for the S3 and EC2 APIs."""

    noun = "EC2 credential"
    kind = Kind("identity", "OS-EC2", "credential", per_user=True)
    proof = NoProof()
    id_form = "{access}"
    review = (
        USER.id_in("user_id"),
        PROJECT.id_in("project_id"),
        loses(_STOPS_WORKING.format("the access key {access}")),
    )
    fields = {
        "region": REGION,
        "user_id": string(DEFAULTED | REPLACE),
        "project_id": string(DEFAULTED | REPLACE, wire="tenant_id"),
        "access": string(COMPUTED | REPLACE),
        "secret": string(COMPUTED | REPLACE | SENSITIVE),
        "trust_id": string(COMPUTED | REPLACE),
    }

    def objects(self, op: Op) -> Collection:
        return op.api[self.kind.under("users", op["user_id"] or _maker(op), "credentials")]

    async def post(self, op: Op) -> Data:
        reply = await self.objects(op).write("POST", body={"tenant_id": op["project_id"] or op.api.identity.project})
        return self._identified(reply["credential"])

    def _identified(self, body: Data) -> Data:
        return body | {"id": body["access"]}

    async def candidates(self, op: Op) -> list[Data]:
        return [self._identified(body) for body in await self.objects(op).search() if matches(op, body)]

    async def look(self, op: Op) -> Data | None:
        reply = await unless_missing(self.objects(op).write("GET", op["id"]))
        return reply and reply["credential"]

    async def read(self, op: Op) -> bool:
        listed = (each for each in await self.objects(op).listed() if each.get("access") == op["id"])
        if body := next(listed, None) or await self.look(op):
            op.absorb(body)
        return bool(body)
