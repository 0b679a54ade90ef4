"""Listeners."""

from collections.abc import Iterable

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import (
    DEFAULTED,
    NULLABLE,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SPARSE,
    Data,
    boolean,
    integer,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.provider.proofs import UniqueKey
from berm.provider.rules import unique
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.load_balancing.fitting import listener_settings_fit, pool_fits_listener
from berm.providers.openstack.load_balancing.kinds import BALANCER, BALANCERS, LISTENERS, POOL
from berm.providers.openstack.load_balancing.parts import COMMON, PORT_NUMBER, REFERENCE, TLS, Part, with_parent
from berm.providers.openstack.load_balancing.quotas import counts_among
from berm.providers.openstack.rest import address_form

TIMEOUT_NAMES = ("timeout_client_data", "timeout_member_connect", "timeout_member_data", "timeout_tcp_inspect")
CERTIFICATES = ("default_tls_container_ref", "client_ca_tls_container_ref", "client_crl_container_ref")
_PROTOCOLS = ("TCP", "UDP", "SCTP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROMETHEUS")
_HSTS_OPTION = boolean(OPTIONAL | SPARSE, required_with=("hsts_max_age",))


def _socket(values: Data) -> tuple[object, ...]:
    transport = values["protocol"] if values["protocol"] not in set(_PROTOCOLS) - {"UDP", "SCTP"} else "TCP"
    return values["loadbalancer_id"], transport, values["protocol_port"]


def _zero_age(op: Op) -> Data:
    """It has browsers forget HSTS, where an unset age only stops the header."""
    return {"hsts_max_age": 0} if op.config["hsts_max_age"] == 0 and op["protocol"] == "TERMINATED_HTTPS" else {}


class Listener(Part):
    """A port on which a load balancer takes traffic."""

    noun = "listener"
    kind = LISTENERS
    parent = ("loadbalancer_id", BALANCERS)
    proof = UniqueKey()
    fields = {
        **COMMON,
        **TLS,
        "loadbalancer_id": string(REQUIRED | REPLACE),
        "protocol": string(REQUIRED | REPLACE, check=checks.one_of(*_PROTOCOLS)),
        "protocol_port": integer(REQUIRED | REPLACE, check=PORT_NUMBER),
        "name": string(DEFAULTED),
        "description": string(),
        "default_pool_id": string(DEFAULTED),
        "connection_limit": integer(DEFAULTED, check=checks.between(-1)),
        **dict.fromkeys(TIMEOUT_NAMES, integer(DEFAULTED, check=checks.between(0))),
        **dict.fromkeys(CERTIFICATES, REFERENCE),
        # Octavia keeps the order of neither list.
        "sni_container_refs": string_list(canonical=sorted),
        "allowed_cidrs": string_list(canonical=lambda cidrs: sorted({str(address_form(each)) for each in cidrs})),
        "client_authentication": string(
            check=checks.one_of("NONE", "OPTIONAL", "MANDATORY"),
            canonical=lambda mode: "" if mode == "NONE" else mode,
            encode=lambda mode: mode or "NONE",
        ),
        "hsts_max_age": integer(OPTIONAL | NULLABLE, check=checks.between(0)),
        "hsts_include_subdomains": _HSTS_OPTION,
        "hsts_preload": _HSTS_OPTION,
        "insert_headers": string_map(),
        "tags": string_set(),
    }
    review = (
        BALANCER.id_in("loadbalancer_id"),
        POOL.id_in("default_pool_id"),
        pool_fits_listener(pool="default_pool_id"),
        listener_settings_fit,
        unique("port of the load balancer", _socket, "protocol_port"),
        counts_among("listeners", LISTENERS),
    )

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        certified = config["default_tls_container_ref"] or config["sni_container_refs"]
        if config["protocol"] == "TERMINATED_HTTPS" and not certified:
            yield checks.invalid(("protocol",), 'is TERMINATED_HTTPS, which needs "default_tls_container_ref".')

    def create_body(self, op: Op) -> Data:
        return super().create_body(op) | _zero_age(op)

    def update_body(self, op: Op) -> Data:
        return op.update_body() | (_zero_age(op) if op.changes("hsts_max_age") else {})

    async def candidates(self, op: Op) -> list[Data]:
        query = [(name, op[name]) for name in ("loadbalancer_id", "protocol", "protocol_port")]
        return [
            body
            for body in await self.objects(op).search(query)
            if _socket(with_parent(body, "loadbalancer_id")) == _socket(op.values)
        ]

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(with_parent(body, "loadbalancer_id"))
