"""L7 policies, and their rules."""

from collections.abc import Iterable

from berm.diagnostics import Diagnostic
from berm.provider import checks, wire
from berm.provider.comparison import is_known
from berm.provider.errors import unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    Data,
    Field,
    boolean,
    integer,
    string,
)
from berm.provider.proofs import MARKER_KEY, Marker
from berm.provider.review import Tie
from berm.provider.rules import needs
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Collection
from berm.providers.openstack.load_balancing.fitting import pool_fits_listener
from berm.providers.openstack.load_balancing.kinds import LISTENER, LISTENERS, POLICIES, POLICY, POOL, RULES
from berm.providers.openstack.load_balancing.parts import COMMON, REFERENCE, Part
from berm.providers.openstack.load_balancing.quotas import counts_among
from berm.providers.openstack.preflight.catalogs import Planned

_TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool_id",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}
_REDIRECTION = ("action", *_TARGETS.values(), "redirect_http_code")
_KEYED = ("COOKIE", "HEADER", "SSL_DN_FIELD")
_URL = checks.matching(r"|https?://\S+", "a URL that starts with http:// or https://")


def _word(*choices: str) -> Field:
    """Octavia takes only capitals."""
    check = checks.one_of(*choices)
    return string(REQUIRED, check=lambda text: check(text.upper()), canonical=str.upper, encode=str.upper)


def _target(name: str, check: checks.Check | None = None) -> Field:
    others = tuple(each for each in _TARGETS.values() if each != name)
    return string(OPTIONAL | NULLABLE, conflicts_with=others, check=check)


def _in_position(item: Planned) -> None:
    """Octavia takes a position beyond the end for the end, so a listener's policies are placed from the first on."""
    position = item.wanted.get("position")
    if isinstance(position, int) and (listener := item.survey.key(item.wanted["listener_id"])):
        item.subject.provides.append(Tie("L7 position", f"{listener} {position}"))
        item.subject.needs.append(Tie("L7 position", f"{listener} {position - 1}"))


class Policy(Part):
    """What a listener does with the requests that match a set of rules."""

    noun = "L7 policy"
    kind = POLICIES
    parent = ("listener_id", LISTENERS)
    proof = Marker("description")
    fields = {
        **COMMON,
        "listener_id": string(REQUIRED | REPLACE),
        "name": string(),
        "description": string(),
        "action": _word(*_TARGETS, "REJECT"),
        "position": integer(DEFAULTED),
        "redirect_pool_id": _target("redirect_pool_id"),
        "redirect_url": _target("redirect_url", _URL),
        "redirect_prefix": _target("redirect_prefix", _URL),
        "redirect_http_code": integer(
            DEFAULTED | NULLABLE,
            conflicts_with=("redirect_url", "redirect_pool_id"),
            check=checks.one_of(301, 302, 303, 307, 308),
            follows=("action",),
        ),
    }
    review = (
        LISTENER.id_in("listener_id"),
        POOL.id_in("redirect_pool_id"),
        pool_fits_listener(listener="listener_id", pool="redirect_pool_id"),
        needs("pool", "redirect_pool_id"),
        _in_position,
        counts_among("L7 policies", POLICIES),
    )

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        for action, name in _TARGETS.items():
            decided = is_known([config["action"], config[name]])
            if decided and (config["action"].upper() == action) != bool(config[name]):
                yield checks.invalid((name,), f'must be set if "action" is {action}, and only then.')

    def update_body(self, op: Op) -> Data:
        """Octavia resets what a change to the redirection leaves out."""
        changed = op.changed.union(_REDIRECTION if op.changes(*_REDIRECTION) else ())
        return wire.update_body(op.fields, op.values, op.prior, changed)


def _with_marker(body: Data) -> Data:
    return body | {"tag": next((tag for tag in body.get("tags") or () if tag.startswith(MARKER_KEY)), None)}


class PolicyRule(Part):
    """A test that a request must pass for an L7 policy to apply."""

    noun = "L7 rule"
    kind = RULES
    parent = ("l7policy_id", POLICIES)
    proof = Marker("tag")  # a rule has no name or description
    id_form = "{l7policy_id}/{id}"
    fields = {
        **COMMON,
        "l7policy_id": string(REQUIRED | REPLACE | LOCAL),
        "listener_id": string(COMPUTED | LOCAL),
        "type": _word(*_KEYED, "FILE_TYPE", "HOST_NAME", "PATH", "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT"),
        "compare_type": _word("CONTAINS", "STARTS_WITH", "ENDS_WITH", "EQUAL_TO", "REGEX"),
        "key": REFERENCE,
        "value": string(REQUIRED, check=lambda text: None if text else "must not be empty."),
        "invert": boolean(default=False),
    }
    review = (POLICY.id_in("l7policy_id"),)

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        if is_known([config["type"], config["key"]]) and (config["type"].upper() in _KEYED) != bool(config["key"]):
            yield checks.invalid(("key",), f'must be set if "type" is one of {", ".join(_KEYED)}, and only then.')

    def objects(self, op: Op) -> Collection:
        return op.api[RULES.under("lbaas", POLICIES.path, op["l7policy_id"])]

    def create_body(self, op: Op) -> Data:
        return op.create_body() | ({"tags": [op["tag"]]} if "tag" in op.values else {})

    async def look(self, op: Op) -> Data | None:
        body = await super().look(op)
        return body and _with_marker(body)

    async def candidates(self, op: Op) -> list[Data]:
        found = await unless_missing(self.objects(op).search()) or []
        return [_with_marker(body) for body in found if body.get("value") == op["value"]]

    async def marked(self, op: Op, marker: Marker) -> list[Data]:
        return await self.candidates(op)

    async def erase_marker(self, op: Op, marker: Marker, body: Data) -> Data:
        return await self.put(op, {"tags": [tag for tag in body["tags"] if tag != body["tag"]]})

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        if not op["listener_id"]:
            op["listener_id"] = (await op.api[POLICIES].get(op["l7policy_id"]) or {}).get("listener_id")
