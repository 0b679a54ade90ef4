"""Data sources that find a load balancer, a listener or a pool."""

from collections.abc import Iterable
from typing import ClassVar

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    UNREAD,
    Data,
    Field,
    Fields,
    block_list,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.load_balancing import listeners, pools
from berm.providers.openstack.load_balancing.kinds import BALANCERS, LISTENERS, POOLS, members_of
from berm.providers.openstack.load_balancing.parts import related
from berm.providers.openstack.load_balancing.turns import status_of
from berm.providers.openstack.rest import address_form
from berm.providers.openstack.search import Search

_TEXT, _NUMBER, _FLAG = string(COMPUTED), integer(COMPUTED), boolean(COMPUTED)
_IDS = block_set(COMPUTED, fields={"id": _TEXT})
_OWN_ID = string(DEFAULTED, wire="id")
_STATUS: Fields = {"admin_state_up": _FLAG} | dict.fromkeys(
    ("project_id", "provisioning_status", "operating_status"), _TEXT
)
_COMMON: Fields = {
    **_STATUS,
    "region": string(DEFAULTED | LOCAL),
    "name": string(DEFAULTED),
    "tags": string_list(DEFAULTED | LOCAL),
}
_PART: Fields = {
    **_COMMON,
    "loadbalancer_id": string(DEFAULTED | UNREAD),
    "protocol": string(DEFAULTED),
    "description": _TEXT,
    "loadbalancers": _IDS,
    "tls_ciphers": _TEXT,
}
_MEMBER: Fields = {
    **_STATUS,
    **dict.fromkeys(("id", "name", "address", "monitor_address", "pool_id", "subnet_id"), _TEXT),
    **dict.fromkeys(("protocol_port", "monitor_port", "weight"), _NUMBER),
    "backup": _FLAG,
    "tags": string_list(DEFAULTED),
}


def _tag_filter(parameter: str) -> Field:
    return string_list(OPTIONAL | UNREAD, wire=parameter, encode=",".join)


class _Search(Search):
    own_id: ClassVar[str]

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        return checks.exactly_one(config, self.own_id, "name")

    async def narrow(self, op: Op, found: list[Data]) -> list[Data]:
        wanted = self.kind != BALANCERS and op["loadbalancer_id"]
        found = [body for body in found if status_of(body) != "DELETED"]
        return [body for body in found if not wanted or wanted in related(body, "loadbalancers")]

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        op["tags"] = body.get("tags") or []
        for id in related(body, "loadbalancers"):
            op["loadbalancer_id"] = id


class BalancerSearch(_Search):
    """Finds a load balancer by its ID or name."""

    noun = "load balancer"
    kind = BALANCERS
    own_id = "loadbalancer_id"
    fields = {
        **_COMMON,
        "loadbalancer_id": _OWN_ID,
        "description": string(DEFAULTED),
        "vip_address": string(DEFAULTED, canonical=address_form),
        "tags_any": _tag_filter("tags-any"),
        "tags_not": _tag_filter("not-tags"),
        "tags_not_any": _tag_filter("not-tags-any"),
        **dict.fromkeys(("vip_network_id", "vip_subnet_id", "vip_port_id", "vip_qos_policy_id"), _TEXT),
        **dict.fromkeys(("availability_zone", "flavor_id"), _TEXT),
        "loadbalancer_provider": string(COMPUTED, wire="provider"),
        "additional_vips": string_set(COMPUTED, decode=lambda vips: [each["ip_address"] for each in vips]),
        "listeners": _IDS,
        "pools": _IDS,
    }


class ListenerSearch(_Search):
    """Finds a listener by its ID or name."""

    noun = "listener"
    kind = LISTENERS
    own_id = "listener_id"
    fields = {
        **_PART,
        "listener_id": _OWN_ID,
        "protocol_port": integer(DEFAULTED),
        **dict.fromkeys((*listeners.CERTIFICATES, "client_authentication", "default_pool", "default_pool_id"), _TEXT),
        **dict.fromkeys((*listeners.TIMEOUT_NAMES, "connection_limit", "hsts_max_age"), _NUMBER),
        **dict.fromkeys(("hsts_include_subdomains", "hsts_preload"), _FLAG),
        **dict.fromkeys(
            ("allowed_cidrs", "alpn_protocols", "sni_container_refs", "tls_versions"), string_list(COMPUTED)
        ),
        "insert_headers": string_map(COMPUTED),
        "l7policies": _IDS,
        "pools": _IDS,
    }


class PoolSearch(_Search):
    """Finds a pool by its ID or name."""

    noun = "pool"
    kind = POOLS
    own_id = "pool_id"
    fields = {
        **_PART,
        "pool_id": _OWN_ID,
        "lb_method": string(DEFAULTED, wire="lb_algorithm"),
        **dict.fromkeys((*pools.CERTIFICATES, "healthmonitor_id"), _TEXT),
        **dict.fromkeys(("alpn_protocols", "tls_versions"), string_set(COMPUTED)),
        "tls_enabled": _FLAG,
        "listeners": _IDS,
        "members": block_set(COMPUTED, fields=_MEMBER),
        "session_persistence": block_list(
            COMPUTED, fields={"type": _TEXT, "cookie_name": _TEXT}, decode=lambda body: [body]
        ),
    }

    async def observe(self, op: Op, body: Data) -> None:
        members = await op.api[members_of(body["id"])].search() if body.get("members") else []
        await super().observe(op, body | {"members": [each | {"pool_id": body["id"]} for each in members]})
