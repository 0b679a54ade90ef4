"""L7 policies and their rules."""

from ..api import Context
from ..errors import ApiError
from ..store import Json
from . import fields as f
from .listeners import LISTENER, check_pool
from .part import Part, ids
from .tables import POLICIES, RULES

_TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool_id",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}
_LAST = 2**31 - 1
POLICY_FIELDS = {
    "name": f.TEXT,
    "description": f.TEXT,
    "listener_id": f.PARENT,
    "action": f.Field(f.one_of("REJECT", *_TARGETS), required=True),
    "position": f.Field(f.between(1), _LAST),
    "redirect_pool_id": f.Field(f.uuid),
    "redirect_url": f.REFERENCE,
    "redirect_prefix": f.REFERENCE,
    "redirect_http_code": f.Field(f.one_of(301, 302, 303, 307, 308)),
    "rules": f.NESTED,
}
_KEYED = ("COOKIE", "HEADER", "SSL_DN_FIELD")
RULE_FIELDS = {
    "type": f.Field(
        f.one_of(*_KEYED, "FILE_TYPE", "HOST_NAME", "PATH", "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT"), required=True
    ),
    "compare_type": f.Field(f.one_of("CONTAINS", "ENDS_WITH", "EQUAL_TO", "REGEX", "STARTS_WITH"), required=True),
    "key": f.REFERENCE,
    "value": f.Field(f.text(), required=True),
    "invert": f.OFF,
}


def _redirect(policy: Json, changes: Json) -> None:
    """A target decides the action, and resets what goes with another."""
    needed = _TARGETS.get(changes.get("action", ""))
    if needed and not changes.get(needed):
        spelled = "redirect_pool_id or redirect_pool" if needed == "redirect_pool_id" else needed
        raise ApiError(400, f"Invalid L7 Policy arguments: {spelled} must not be None")
    action = next((action for action, name in _TARGETS.items() if changes.get(name)), changes.get("action"))
    if action:
        policy |= {name: None for each, name in _TARGETS.items() if each != action} | {"action": action}
        redirects = action in ("REDIRECT_TO_URL", "REDIRECT_PREFIX")
        policy["redirect_http_code"] = changes.get("redirect_http_code") or 302 if redirects else None


def _renumber(context: Context, policy: Json, *, staying: bool) -> None:
    others = [
        each
        for each in context.store.find(POLICIES, "listener_id", policy["listener_id"])
        if each["id"] != policy["id"]
    ]
    others.sort(key=lambda each: each["position"])
    if staying:
        others.insert(policy["position"] - 1, policy)
    for position, each in enumerate(others, 1):
        if each["position"] != position:
            each["position"] = position
            context.store.put(POLICIES, each)


class Policies(Part):
    table = POLICIES
    title = "L7Policy"
    argument = "l7policy_"
    plural = "l7policies"
    parent = (LISTENER, "listener_id")

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        _redirect(document, changes)
        if changes.get("redirect_pool_id"):
            check_pool(context, LISTENER.fetch(context, document["listener_id"]), changes["redirect_pool_id"])
        _renumber(context, document, staying=True)

    def release(self, context: Context, document: Json) -> None:
        _renumber(context, document, staying=False)

    def derived(self, context: Context, document: Json) -> Json:
        return {"rules": ids(context.store.find(RULES, "_policy_id", document["id"]))}


POLICY = Policies(POLICY_FIELDS)


class Rules(Part):
    table = RULES
    title = "L7Rule"
    argument = "rule_"
    key = "rule"
    parent = (POLICY, "_policy_id")
    nested = True

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        if document["type"] in _KEYED and not document["key"]:
            raise ApiError(400, "Error parsing L7Rule: Invalid L7 Rule: L7 rule type requires a key")


RULE = Rules(RULE_FIELDS)
