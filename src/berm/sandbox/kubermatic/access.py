"""Bearer tokens, and who may do what in a project. A caller's `user_id` is its email address."""

import hmac

from ..api import Call, Caller
from ..errors import ApiError
from ..keystone.tokens import Signer
from ..store import Json, Store
from .objects import PROJECTS, TOKENS, child

EMAILS = tuple(f"{name}@example.com" for name in ("demo", "other", "admin"))
GROUPS = ("viewers", "editors", "owners")  # from the weakest


def token_for(store: Store, holder: str) -> str:
    """`holder` is a seeded user's name, or what a service account's token has stored."""
    return f"{holder}.{Signer(store).password_hash('kubermatic', holder)}"


def account_email(id: str) -> str:
    return f"serviceaccount-{id}@example.com"


def caller_of(call: Call) -> Caller:
    scheme, _, token = call.request.headers.get("authorization", "").partition(" ")
    holder = token.rpartition(".")[0]
    if scheme.lower() == "bearer" and token.isascii() and hmac.compare_digest(token, token_for(call.store, holder)):
        if (email := f"{holder}@example.com") in EMAILS:
            return Caller(email, admin=holder == "admin")
        if (stored := call.store.get(TOKENS, holder.partition(".")[0])) and stored["_holder"] == holder:
            return Caller(account_email(stored["_parent"]))
    raise ApiError(401, "not authorized")


def project_for(call: Call, id: str, to_change: str = "editors") -> Json:
    """Every member may read. A request that changes something takes at least the group `to_change`."""
    project = child(call, PROJECTS, "", id)
    email, needed = call.caller.user_id, "viewers" if call.request.method == "GET" else to_change
    group = "owners" if call.caller.admin else project["_members"].get(email)
    if not group:
        raise ApiError(403, f'forbidden: "{email}" doesn\'t belong to project {id}')
    if group == "projectmanagers":  # service accounts that manage the project and its members, but not what runs in it
        group = "owners" if needed == "owners" else "viewers"
    if GROUPS.index(group) < GROUPS.index(needed):
        raise ApiError(403, f'forbidden: "{email}" is not one of the {needed} of project {id}')
    return project
