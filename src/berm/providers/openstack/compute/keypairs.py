"""Key pairs. They belong to a user, not to a project, and their ID is their name."""

from berm.diagnostics import failure, warning
from berm.provider.errors import unless_missing
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REPLACE, REQUIRED, SENSITIVE, Data, string
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.provider.resource import DataSource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import KEY_PAIRS
from berm.providers.openstack.preflight.key_pairs import KEY_PAIR_RULES
from berm.providers.openstack.rest import REGION, VALUE_SPECS

_FOR_OTHER_USERS = (2, 10)


def _as_user(op: Op) -> Data:
    user = op["user_id"]
    if not user or user == op.api.identity.user:
        return {}
    return {"query": [("user_id", user)], "version": _FOR_OTHER_USERS}


async def _show(op: Op) -> Data | None:
    reply = await unless_missing(op.api.service("compute").call("GET", (KEY_PAIRS.path, op["name"]), **_as_user(op)))
    return reply and reply.get("keypair", {})


class KeyPair(Recoverable[Cloud]):
    noun = "key pair"
    id_form = "{name}"
    kind = KEY_PAIRS
    proof = UniqueKey()
    once_plain = ("private_key",)
    review = KEY_PAIR_RULES
    fields = {
        "region": REGION,
        "name": string(REQUIRED | REPLACE),
        "public_key": string(DEFAULTED | REPLACE, canonical=str.strip),
        "user_id": string(DEFAULTED | REPLACE | LOCAL),
        "fingerprint": string(COMPUTED),
        "private_key": string(COMPUTED | SENSITIVE),
        "value_specs": VALUE_SPECS,
    }

    async def post(self, op: Op) -> Data:
        version = _as_user(op).get("version")
        return await op.api[KEY_PAIRS].create(
            op.create_body() | ({"user_id": op["user_id"]} if version else {}), version=version
        )

    def take(self, op: Op, body: Data) -> None:
        op["id"] = op["name"]
        op["user_id"] = op["user_id"]
        op.absorb(body)  # at once, since only the create's reply holds a private key

    async def look(self, op: Op) -> Data | None:
        return await _show(op)

    async def candidates(self, op: Op) -> list[Data]:
        body, wanted = await _show(op), (op["public_key"] or "").strip()
        return [body] if body and wanted in ("", str(body.get("public_key")).strip()) else []

    def needs_reply(self, op: Op) -> bool:
        return not op["public_key"]

    async def read(self, op: Op) -> bool:
        listed = [] if _as_user(op) else [each.get("keypair", {}) for each in await op.api[KEY_PAIRS].listed()]
        body = next((each for each in listed if each.get("name") == op["name"]), None) or await _show(op)
        if body is not None:
            op.absorb(body)
        elif not op["user_id"] and op.notes.get("user") not in (None, op.api.identity.user):
            detail = (
                f"Key pairs belong to users, and user {op.notes['user']} made this one. "
                "You have none of that name, so berm will make one for you, and forget the other."
            )
            op.warnings.append(warning("The key pair is another user's", detail))
        return body is not None

    async def delete(self, op: Op) -> None:
        await unless_missing(op.api[KEY_PAIRS].write("DELETE", op["name"], **_as_user(op)))


class KeyPairSearch(DataSource[Cloud]):
    noun = "key pair"
    kind = KEY_PAIRS
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "name": string(REQUIRED),
        "user_id": string(DEFAULTED),
        "fingerprint": string(COMPUTED),
        "public_key": string(COMPUTED),
    }

    async def read(self, op: Op) -> None:
        body = await _show(op)
        if body is None:
            raise failure("No key pair found", f'The user has no key pair named "{op["name"]}".', path=("name",))
        op.absorb(body)
        op["id"] = op["name"]
