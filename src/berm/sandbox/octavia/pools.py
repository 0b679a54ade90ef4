"""Pools and their health monitors."""

from ..api import Context
from ..errors import ApiError
from ..store import Json
from . import fields as f
from .balancers import BALANCER
from .listeners import LISTENER, check_protocols
from .part import Part, ids
from .tables import LISTENERS, MEMBERS, MONITORS, POLICIES, POOLS

_DATAGRAMS = ("UDP", "SCTP")
_PERSISTENCE = {
    "type": f.Field(f.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), required=True),
    "cookie_name": f.REFERENCE,
    "persistence_timeout": f.Field(f.between(0)),
    "persistence_granularity": f.Field(f.address),
}
POOL_FIELDS = {
    **f.TLS,
    "name": f.TEXT,
    "description": f.TEXT,
    "listener_id": f.PLACE,
    "loadbalancer_id": f.PLACE,
    "protocol": f.Field(f.one_of("HTTP", "HTTPS", "PROXY", "PROXYV2", "SCTP", "TCP", "UDP"), required=True, fixed=True),
    "lb_algorithm": f.Field(f.one_of("LEAST_CONNECTIONS", "ROUND_ROBIN", "SOURCE_IP", "SOURCE_IP_PORT"), required=True),
    "session_persistence": f.Field(f.dictionary),
    "tls_enabled": f.OFF,
    **dict.fromkeys(("tls_container_ref", "ca_tls_container_ref", "crl_container_ref"), f.REFERENCE),
    "members": f.NESTED,
    "healthmonitor": f.NESTED,
}
_HTTP_DEFAULTS = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}
MONITOR_FIELDS = {
    "name": f.TEXT,
    "pool_id": f.PARENT,
    "type": f.Field(
        f.one_of("HTTP", "HTTPS", "PING", "SCTP", "TCP", "TLS-HELLO", "UDP-CONNECT"), required=True, fixed=True
    ),
    **dict.fromkeys(("delay", "timeout"), f.Field(f.between(0), required=True)),
    "max_retries": f.Field(f.between(1, 10), required=True),
    "max_retries_down": f.Field(f.between(1, 10), 3),
    **dict.fromkeys((*_HTTP_DEFAULTS, "domain_name"), f.REFERENCE),
    "http_version": f.Field(f.one_of(1.0, 1.1, "1.0", "1.1")),
}


def _persistence(given: Json) -> Json:
    persistence = f.checked(_PERSISTENCE, given, "pool_.pool.session_persistence", creating=True)
    if persistence["type"] == "APP_COOKIE" and not persistence["cookie_name"]:
        raise f.failed('Field "cookie_name" must be specified when using the "APP_COOKIE" session persistence type.')
    if persistence["type"] != "APP_COOKIE" and persistence["cookie_name"]:
        raise f.failed('Field "cookie_name" can only be specified with session persistence of type "APP_COOKIE".')
    return persistence


class Pools(Part):
    table = POOLS
    title = "Pool"
    argument = "pool_"
    parent = (BALANCER, "_balancer_id")
    unshown = ("listener_id", "loadbalancer_id", "healthmonitor")

    def place(self, context: Context, document: Json) -> None:
        if not (document["listener_id"] or document["loadbalancer_id"]):
            raise f.failed("Must provide at least one of: loadbalancer_id, listener_id")
        listener = LISTENER.fetch(context, document["listener_id"]) if document["listener_id"] else {}
        document["_balancer_id"] = listener.get("_balancer_id", document["loadbalancer_id"])

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        f.check_tls_lists(changes if old or document["tls_enabled"] else {})
        if document["crl_container_ref"] and not document["ca_tls_container_ref"]:
            raise f.failed("A CA certificate reference is required to specify a revocation list.")
        if changes.get("session_persistence"):
            type = changes["session_persistence"].get("type")
            if document["protocol"] in _DATAGRAMS and type in ("HTTP_COOKIE", "APP_COOKIE"):
                raise f.failed(f"Session persistence of type {type} is not supported for UDP/SCTP protocol pools.")
            document["session_persistence"] = _persistence(changes["session_persistence"])
        if changes.get("listener_id"):
            listener = LISTENER.fetch(context, changes["listener_id"])
            check_protocols(listener, document)
            if listener["default_pool_id"]:
                raise ApiError(409, "This listener already has a default pool")
            LISTENER.mark(context, listener | {"default_pool_id": document["id"]}, "PENDING_UPDATE")

    def check_deletion(self, context: Context, document: Json, cascade: bool) -> None:
        if policy := context.store.first(POLICIES, "redirect_pool_id", document["id"]):
            raise ApiError(409, f"Pool {document['id']} is in use by L7 policy {policy['id']}")

    def release(self, context: Context, document: Json) -> None:
        for listener in context.store.find(LISTENERS, "default_pool_id", document["id"]):
            context.store.put(LISTENERS, listener | {"default_pool_id": None})

    def derived(self, context: Context, document: Json) -> Json:
        store, id = context.store, document["id"]
        monitor = store.first(MONITORS, "_pool_id", id)
        listeners = [each["id"] for each in store.find(LISTENERS, "default_pool_id", id)]
        listeners += [each["listener_id"] for each in store.find(POLICIES, "redirect_pool_id", id)]
        return {
            "loadbalancers": [{"id": document["_balancer_id"]}],
            "listeners": [{"id": each} for each in dict.fromkeys(listeners)],
            "members": ids(store.find(MEMBERS, "_pool_id", id)),
            **({"healthmonitor_id": monitor["id"]} if monitor else {}),
            **f.tls_settings(document, document["tls_enabled"]),
        }


POOL = Pools(POOL_FIELDS)


def _check_type(type: str, protocol: str) -> None:
    if protocol in _DATAGRAMS and type not in ("UDP-CONNECT", "SCTP", "TCP", "HTTP"):
        raise f.failed(
            f"The associated pool protocol is {protocol}, so only a UDP-CONNECT/SCTP/TCP/HTTP health monitor "
            "is supported."
        )
    if protocol not in _DATAGRAMS and type in ("UDP-CONNECT", "SCTP"):
        raise f.failed(f"The {type} type is only supported for pools of type UDP/SCTP.")


class Monitors(Part):
    table = MONITORS
    title = "Health Monitor"
    argument = "health_monitor_"
    parent = (POOL, "_pool_id")
    unshown = ("pool_id",)

    def place(self, context: Context, document: Json) -> None:
        document["_pool_id"] = document["pool_id"]

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        _check_type(document["type"], POOL.fetch(context, document["_pool_id"])["protocol"])
        for name, default in _HTTP_DEFAULTS.items():
            if document["type"] in ("HTTP", "HTTPS"):
                document[name] = document[name] or default
            elif document[name]:
                raise f.bad_option(name, f"health monitors of type {document['type']}")
        version = document["http_version"] = document["http_version"] and float(document["http_version"])
        if document["domain_name"] and not version:
            raise f.failed("'http_version' must be specified when 'domain_name' is provided.")
        if version == 1 and (document["domain_name"] or (old and old["domain_name"])):
            raise f.bad_option(f"http_version {version}", "health monitors HTTP 1.1 domain name health check")
        if not old and context.store.first(MONITORS, "_pool_id", document["_pool_id"]):
            raise ApiError(409, "This pool already has a health monitor")

    def derived(self, context: Context, document: Json) -> Json:
        return {"pools": [{"id": document["_pool_id"]}]}


MONITOR = Monitors(MONITOR_FIELDS)
