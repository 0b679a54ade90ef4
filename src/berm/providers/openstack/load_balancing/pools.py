"""Pools, and the monitors of their members' health."""

from collections.abc import Awaitable, Iterable

from berm.diagnostics import Diagnostic, warning
from berm.provider import checks
from berm.provider.comparison import is_known
from berm.provider.fields import (
    DEFAULTED,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    UNREAD,
    Data,
    block,
    boolean,
    integer,
    string,
    string_set,
)
from berm.provider.planning import Draft
from berm.provider.proofs import Marker, UniqueKey
from berm.provider.rules import provides, unique
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.load_balancing.fitting import monitor_fits_pool, pool_fits_listener, pool_settings_fit
from berm.providers.openstack.load_balancing.kinds import (
    BALANCER,
    BALANCERS,
    LISTENER,
    LISTENERS,
    MONITORS,
    POLICY,
    POOL,
    POOLS,
)
from berm.providers.openstack.load_balancing.parts import COMMON, REFERENCE, TLS, Part, related, with_parent
from berm.providers.openstack.load_balancing.quotas import counts_among
from berm.providers.openstack.load_balancing.turns import balancer_of
from berm.providers.openstack.preflight.catalogs import Planned

CERTIFICATES = ("tls_container_ref", "ca_tls_container_ref", "crl_container_ref")
_RETRIES = checks.between(1, 10)
_CODES = checks.matching(r"(\d{3}((\s*,\s*\d{3})*|-\d{3})\n?)?", 'like "200", "200, 202" or "200-204"')
_METHODS = ("CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE")


_ONE_PER_LISTENER = unique("listener", lambda values: (values["listener_id"],), "listener_id")


def _is_only_default(item: Planned) -> Awaitable[None] | None:
    """A pool that names a listener becomes its default one."""
    return _ONE_PER_LISTENER(item) if (item.wanted or item.before)["listener_id"] else None


def _is_unused(item: Planned) -> None:
    """By the time that Octavia refuses the delete, the pool's members are gone."""
    if item.subject.action not in ("delete", "delete-create") or not item.survey.checks:
        return
    for policy in POLICY.managed(item, "redirect_pool_id", item.before["id"]):
        if not policy.deletes and policy.before.get("redirect_pool_id") == item.before["id"]:
            detail = f"Octavia deletes no pool while {policy.subject.address} redirects to it."
            if item.replaces and not item.subject.tentative:
                item.fail("The pool is in use", f"{detail} Replace the policy too, or set create_before_destroy.")
            elif item.replaces or policy.after["redirect_pool_id"] == item.before["id"]:
                item.subject.findings.append(warning("The pool is in use", f"{detail} Change that policy first."))


class Pool(Part):
    """The members among which a load balancer shares out traffic."""

    noun = "pool"
    kind = POOLS
    proof = Marker("description")
    fields = {
        **COMMON,
        **TLS,
        "name": string(),
        "description": string(),
        "listener_id": string(OPTIONAL | REPLACE | UNREAD),
        "loadbalancer_id": string(
            OPTIONAL | REPLACE | UNREAD, implied=lambda body: next(iter(related(body, "loadbalancers")), None)
        ),
        "protocol": string(
            REQUIRED | REPLACE, check=checks.one_of("TCP", "UDP", "HTTP", "HTTPS", "SCTP", "PROXY", "PROXYV2")
        ),
        "lb_method": string(
            REQUIRED,
            wire="lb_algorithm",
            check=checks.one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
        ),
        "persistence": block(
            OPTIONAL | NULLABLE,
            {
                "type": string(REQUIRED, check=checks.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE")),
                "cookie_name": string(
                    check=checks.matching(r"[^\s,;\\]*", "free of spaces, commas, semicolons and backslashes")
                ),
            },
            wire="session_persistence",
        ),
        **dict.fromkeys(CERTIFICATES, REFERENCE),
        "tls_enabled": boolean(OPTIONAL | SPARSE),
        "tags": string_set(),
    }
    review = (
        BALANCER.id_in("loadbalancer_id"),
        LISTENER.id_in("listener_id"),
        pool_fits_listener(listener="listener_id"),
        pool_settings_fit,
        _is_only_default,
        _is_unused,
        provides("pool"),
        counts_among("pools", POOLS),
    )

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        yield from checks.exactly_one(config, "listener_id", "loadbalancer_id")
        for each in config["persistence"] if is_known(config["persistence"]) else ():
            if (each["type"] == "APP_COOKIE") != bool(each["cookie_name"]):
                path = ("persistence", 0, "cookie_name")
                yield checks.invalid(path, 'must be set if "type" is APP_COOKIE, and only then.')

    def amend(self, draft: Draft) -> None:
        """An import gives a pool its listener, though the configuration may name the load balancer of both."""
        if (
            draft.prior
            and "implied" in draft.notes
            and not (draft.config["loadbalancer_id"] or draft.config["listener_id"])
        ):
            draft.keep("listener_id")

    async def balancer(self, op: Op) -> str:
        if op["loadbalancer_id"]:
            return await balancer_of(op, BALANCERS, op["loadbalancer_id"])
        # A pool outlasts its listener.
        return await balancer_of(op, LISTENERS, op["listener_id"]) or (
            await balancer_of(op, POOLS, op["id"]) if op["id"] else ""
        )

    async def observe(self, op: Op, body: Data) -> None:
        if op.importing:
            name = "listener" if body.get("listeners") else "loadbalancer"
            op[f"{name}_id"] = related(body, f"{name}s")[0]
        op.absorb(body)


class Monitor(Part):
    """A check on the health of a pool's members."""

    noun = "health monitor"
    kind = MONITORS
    parent = ("pool_id", POOLS)
    proof = UniqueKey()
    fields = {
        **COMMON,
        "pool_id": string(REQUIRED | REPLACE),
        "name": string(),
        "type": string(
            REQUIRED | REPLACE, check=checks.one_of("HTTP", "HTTPS", "PING", "SCTP", "TCP", "TLS-HELLO", "UDP-CONNECT")
        ),
        "delay": integer(REQUIRED, check=checks.between(0)),
        "timeout": integer(REQUIRED, check=checks.between(0)),
        "max_retries": integer(REQUIRED, check=_RETRIES),
        "max_retries_down": integer(DEFAULTED, check=_RETRIES),
        "url_path": string(DEFAULTED, check=checks.matching(r"(?s)(/.*)?", 'a path that starts with "/"')),
        "http_method": string(DEFAULTED, check=checks.one_of(*_METHODS)),
        "expected_codes": string(DEFAULTED, check=_CODES),
        "http_version": string(
            OPTIONAL | NULLABLE,
            check=checks.one_of("1.0", "1.1"),
            encode=float,
            decode=lambda version: version and f"{float(version):.1f}",
        ),
        "domain_name": REFERENCE,
    }
    review = (
        POOL.id_in("pool_id"),
        monitor_fits_pool,
        unique("pool", lambda values: (values["pool_id"],), "pool_id"),
        counts_among("health monitors", MONITORS),
    )

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        if is_known(config["type"]) and config["type"] not in ("HTTP", "HTTPS"):
            for name in ("url_path", "http_method", "expected_codes"):
                if config[name] and is_known(config[name]):
                    yield checks.invalid((name,), 'needs a "type" of HTTP or HTTPS.')
        if config["domain_name"] and is_known(config["domain_name"]) and config["http_version"] in (None, "1.0"):
            yield checks.invalid(("domain_name",), 'needs an "http_version" of "1.1".')

    def identify(self, id: str) -> Data:
        """The ID of the pool may follow."""
        monitor, _, pool = id.partition("/")
        return {"id": monitor, "pool_id": pool or None}

    async def put(self, op: Op, changes: Data) -> Data:
        if op.changes("http_version") and op.prior["domain_name"] and not op["domain_name"]:
            await super().put(op, {"domain_name": None})  # Octavia checks the new version against the old name
        return await super().put(op, changes)

    async def candidates(self, op: Op) -> list[Data]:
        id = (await op.api[POOLS].fetch(op["pool_id"]) or {}).get("healthmonitor_id")
        body = await self.objects(op).fetch(id) if id else None
        return [body] if body and body.get("type") == op["type"] else []

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(with_parent(body, "pool_id"))
