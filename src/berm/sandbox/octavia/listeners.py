"""Listeners."""

import re

from ..api import Context
from ..errors import ApiError
from ..store import Json
from . import fields as f
from .balancers import BALANCER
from .part import Part, ids
from .tables import LISTENERS, POLICIES, POOLS

_PROXY = ("PROXY", "PROXYV2")
POOL_PROTOCOLS = {
    "TCP": ("TCP", "HTTP", "HTTPS", *_PROXY),
    "HTTP": ("HTTP", *_PROXY),
    "HTTPS": ("TCP", "HTTPS", *_PROXY),
    "TERMINATED_HTTPS": ("HTTP", *_PROXY),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
    "PROMETHEUS": (),
}
_HEADER = re.compile(
    "X-Forwarded-(For|Port|Proto)|X-SSL-(Issuer|Client-(Verify|Has-Cert|DN|CN|SHA1|Not-Before|Not-After))"
)
_TIMEOUTS = {"client_data": 50_000, "member_connect": 5000, "member_data": 50_000, "tcp_inspect": 0}
FIELDS = {
    **f.TLS,
    "name": f.TEXT,
    "description": f.TEXT,
    "loadbalancer_id": f.PARENT,
    "protocol": f.Field(f.one_of(*POOL_PROTOCOLS), required=True, fixed=True),
    "protocol_port": f.Field(f.port_number, required=True, fixed=True),
    "connection_limit": f.Field(f.between(-1), -1),
    "default_pool_id": f.Field(f.uuid),
    **{f"timeout_{name}": f.Field(f.between(0), default) for name, default in _TIMEOUTS.items()},
    "insert_headers": f.Field(f.dictionary, {}),
    "allowed_cidrs": f.Field(f.list_of(f.cidr)),
    "default_tls_container_ref": f.REFERENCE,
    "sni_container_refs": f.Field(f.list_of(f.text()), []),
    "client_authentication": f.Field(f.one_of("NONE", "OPTIONAL", "MANDATORY"), "NONE"),
    "client_ca_tls_container_ref": f.REFERENCE,
    "client_crl_container_ref": f.REFERENCE,
    "hsts_max_age": f.Field(f.between(0)),
    "hsts_include_subdomains": f.OFF,
    "hsts_preload": f.OFF,
    "default_pool": f.NESTED,
    "l7policies": f.NESTED,
}


def check_protocols(listener: Json, pool: Json) -> None:
    if listener["protocol"] == "PROMETHEUS":
        raise ApiError(400, "Protocol PROMETHEUS listeners cannot have child objects.")
    if pool["protocol"] not in POOL_PROTOCOLS[listener["protocol"]]:
        raise f.failed(
            f"The pool protocol '{pool['protocol']}' is invalid while the listener protocol is "
            f"'{listener['protocol']}'."
        )


def check_pool(context: Context, listener: Json, pool_id: str) -> None:
    pool = context.store.get(POOLS, pool_id)
    if not pool or pool["_balancer_id"] != listener["_balancer_id"]:
        raise ApiError(404, f"Pool {pool_id} not found.")
    check_protocols(listener, pool)


def _socket(listener: Json) -> tuple[str, int]:
    return listener["protocol"] if listener["protocol"] in ("UDP", "SCTP") else "TCP", listener["protocol_port"]


def _check_headers(protocol: str, names: list[str]) -> None:
    if names and protocol not in ("HTTP", "TERMINATED_HTTPS"):
        raise f.bad_option("insert-headers", f"a {protocol} protocol listener.")
    if not all(_HEADER.fullmatch(name) for name in names):
        raise f.bad_option(names, "insert_headers")
    if protocol == "HTTP" and (of_tls := [name for name in names if name.startswith("X-SSL")]):
        raise f.bad_option(of_tls, "HTTP protocol listener.")


def _check_tls(listener: Json, changes: Json) -> None:
    protocol, authority = listener["protocol"], listener["client_ca_tls_container_ref"]
    certified = listener["default_tls_container_ref"] or listener["sni_container_refs"]
    if certified and protocol not in ("TERMINATED_HTTPS", "PROMETHEUS"):
        raise f.failed(f"Certificate container references are not allowed on {protocol} protocol listeners.")
    if protocol == "TERMINATED_HTTPS" and not certified:
        raise f.failed(
            "An SNI or default certificate container reference must be provided for TERMINATED_HTTPS "
            "protocol listeners."
        )
    if (mode := changes.get("client_authentication", "NONE")) != "NONE" and not authority:
        raise f.failed(f"Client authentication setting {mode} requires a client CA container reference.")
    if changes.get("client_crl_container_ref") and not authority:
        raise f.failed(
            "A client authentication CA reference is required to specify a client authentication revocation list."
        )
    if listener["hsts_max_age"] is not None and protocol != "TERMINATED_HTTPS":
        raise f.failed("The HSTS feature can only be used for listeners using the TERMINATED_HTTPS protocol.")


class Listeners(Part):
    table = LISTENERS
    title = "Listener"
    argument = "listener_"
    parent = (BALANCER, "_balancer_id")
    unshown = ("loadbalancer_id", "default_pool")

    def place(self, context: Context, document: Json) -> None:
        document["_balancer_id"] = document["loadbalancer_id"]

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        document["allowed_cidrs"] = sorted(document["allowed_cidrs"] or ()) or None
        _check_headers(document["protocol"], list(document["insert_headers"]))
        _check_tls(document, changes)
        f.check_tls_lists(changes if old or document["protocol"] == "TERMINATED_HTTPS" else {})
        if changes.get("default_pool_id"):
            check_pool(context, document, changes["default_pool_id"])
        for other in () if old else context.store.find(LISTENERS, "_balancer_id", document["_balancer_id"]):
            if _socket(other) == _socket(document):
                raise ApiError(
                    409,
                    f"Another Listener on this Load Balancer is already using protocol {other['protocol']} and "
                    f"protocol_port {other['protocol_port']}",
                )

    def derived(self, context: Context, document: Json) -> Json:
        return {
            "loadbalancers": [{"id": document["_balancer_id"]}],
            "l7policies": ids(context.store.find(POLICIES, "listener_id", document["id"])),
            **f.tls_settings(document, document["protocol"] == "TERMINATED_HTTPS"),
        }


LISTENER = Listeners(FIELDS)
