"""Tokens are signed, not stored, so that logging in does not make the data grow."""

import hmac
from datetime import datetime

import msgspec

from ..api import Caller, Context
from ..errors import Unauthorized
from ..store import Json, Store
from ..tables import APPLICATION_CREDENTIALS, PROJECTS, REVOKED_TOKENS, SETTINGS, USERS


class Token(msgspec.Struct, frozen=True, array_like=True):
    user_id: str
    project_id: str  # empty if unscoped
    methods: list[str]
    audit_ids: list[str]  # its own, then that of the token it was made from
    issued_at: float
    expires_at: float
    credential_id: str = ""  # the application credential that it was given for


class Signer:
    def __init__(self, store: Store) -> None:
        self._key = bytes.fromhex(store.load(SETTINGS, "secret")["value"])

    def _digest(self, purpose: str, text: str) -> str:
        return hmac.digest(self._key, f"{purpose}:{text}".encode(), "sha256").hex()

    def seeded_password(self) -> str:
        return self._digest("seeded password", "")[:24]

    def password_hash(self, user_id: str, password: str) -> str:
        return self._digest(f"password of {user_id}", password)

    def seal(self, token: Token) -> str:
        payload = msgspec.msgpack.encode(token).hex()
        return f"{payload}-{self._digest('token', payload)}"

    def unseal(self, text: str) -> Token | None:
        payload, _, signature = text.partition("-")
        if not (text.isascii() and hmac.compare_digest(signature, self._digest("token", payload))):
            return None
        return msgspec.msgpack.decode(bytes.fromhex(payload), type=Token)


def roles_of(context: Context, user: Json, project_id: str) -> list[str]:
    project = context.store.get(PROJECTS, project_id)
    return user["_roles"].get(project_id, []) if project and project["enabled"] else []


def roles_in(context: Context, user: Json, token: Token) -> list[str]:
    """An application credential may have fewer than its user."""
    held = roles_of(context, user, token.project_id)
    return held and ((context.store.get(APPLICATION_CREDENTIALS, token.credential_id) or {}).get("_roles") or held)


def has_expired(context: Context, credential: Json) -> bool:
    end = credential["expires_at"]
    return bool(end) and datetime.fromisoformat(f"{end}+00:00").timestamp() <= context.now


def holder(context: Context, token: Token) -> Caller | None:
    """Whom a token stands for, if it still does."""
    user = context.store.get(USERS, token.user_id)
    if not user or context.now >= token.expires_at:
        return None
    if any(context.store.get(REVOKED_TOKENS, audit_id) for audit_id in token.audit_ids):
        return None
    if token.credential_id:
        credential = context.store.get(APPLICATION_CREDENTIALS, token.credential_id)
        if not credential or has_expired(context, credential):
            return None
    roles = roles_in(context, user, token)
    return Caller(token.user_id, token.project_id, "admin" in roles) if roles or not token.project_id else None


def caller_of(context: Context, text: str) -> Caller:
    token = Signer(context.store).unseal(text)
    if not (token and (caller := holder(context, token))):
        raise Unauthorized
    return caller
