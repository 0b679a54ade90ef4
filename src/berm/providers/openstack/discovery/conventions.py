"""The types that can be adopted, and which of their values are not worth writing."""

from msgspec import Struct

from berm.provider.fields import Data


class Convention(Struct, frozen=True):
    service: str
    usual: Data = {}  # what clouds choose for an argument that is left out
    unwritten: tuple[str, ...] = ()  # what the cloud makes up, or another resource decides
    implied: tuple[str, ...] = ()  # what an import leaves empty, though the API shows it


_UP = {"admin_state_up": True}
_SECURED = {**_UP, "port_security_enabled": True}
_ZONED = {"availability_zone": "nova"}
_TAGS = ("tags",)
_LISTENER = {
    "connection_limit": -1,
    "client_authentication": "NONE",
    "timeout_client_data": 50000,
    "timeout_member_connect": 5000,
    "timeout_member_data": 50000,
}
_MONITOR = {"max_retries_down": 3, "url_path": "/", "http_method": "GET", "expected_codes": "200"}

# In the order in which they are written.
_CONVENTIONS = {
    "networking_addressscope_v2": Convention("network"),
    "networking_subnetpool_v2": Convention("network", unwritten=("ip_version",), implied=_TAGS),
    "networking_network_v2": Convention("network", _SECURED, implied=_TAGS),
    "networking_subnet_v2": Convention("network", implied=_TAGS),
    "networking_subnet_route_v2": Convention("network"),
    "networking_router_v2": Convention(
        "network", {**_UP, "enable_snat": True}, ("external_fixed_ip", "distributed"), _TAGS
    ),
    "networking_router_interface_v2": Convention("network"),
    "networking_router_route_v2": Convention("network"),
    "networking_address_group_v2": Convention("network"),
    "networking_secgroup_v2": Convention("network", {"stateful": True}, implied=_TAGS),
    "networking_secgroup_rule_v2": Convention("network"),
    "networking_port_v2": Convention(
        "network",
        _SECURED,
        ("mac_address", "device_id", "device_owner"),
        ("tags", "fixed_ip", "no_fixed_ip", "security_group_ids", "no_security_groups"),
    ),
    "networking_trunk_v2": Convention("network", _UP, implied=_TAGS),
    "networking_floatingip_v2": Convention("network", unwritten=("address", "port_id", "fixed_ip"), implied=_TAGS),
    "networking_floatingip_associate_v2": Convention("network"),
    "networking_portforwarding_v2": Convention("network"),
    "blockstorage_volume_v3": Convention("storage", {**_ZONED, "volume_type": "__DEFAULT__"}),
    "compute_keypair_v2": Convention("compute", unwritten=("user_id",)),
    "compute_servergroup_v2": Convention("compute"),
    "compute_instance_v2": Convention("compute", _ZONED, ("hypervisor_hostname",), ("tags", "config_drive")),
    "compute_volume_attach_v2": Convention("compute"),
    "lb_loadbalancer_v2": Convention(
        "load_balancing", {"loadbalancer_provider": "amphora"}, ("vip_address", "vip_network_id")
    ),
    "lb_listener_v2": Convention("load_balancing", _LISTENER),
    "lb_pool_v2": Convention("load_balancing"),
    "lb_member_v2": Convention("load_balancing", {"weight": 1}),
    "lb_monitor_v2": Convention("load_balancing", _MONITOR),
    "lb_l7policy_v2": Convention("load_balancing", {"redirect_http_code": 302}),
    "lb_l7rule_v2": Convention("load_balancing"),
    "dns_zone_v2": Convention("dns", {"type": "PRIMARY", "ttl": 3600}),
    "dns_recordset_v2": Convention("dns"),
}
CONVENTIONS = {f"openstack_{name}": convention for name, convention in _CONVENTIONS.items()}
