"""Names in the OpenStack provider's prototype and early releases, and what became of them."""

SERVER = "openstack_compute_instance_v2"

TYPES = {"openstack_compute": SERVER, "openstack_keypair": "openstack_compute_keypair_v2"}

# By the old type, or a block in it.
_OF_PROTOTYPE = {
    "openstack": {"identity_endpoint": "auth_url", "username": "user_name"},
    "openstack_compute": {
        "flavor_ref": "flavor_id",
        "image_ref": "image_id",
        "key_name": "key_pair",
        "key_pair_name": "key_pair",
    },
    "openstack_compute.network": {"UUID": "uuid", "fixed_ip": "fixed_ip_v4", "port_id": "port"},
}

# These outlived 0.11, so they are no evidence of it.
_RETIRED = {
    "openstack_networking_router_v2": {"external_gateway": "external_network_id"},
    "openstack_networking_subnet_v2": {"allocation_pools": "allocation_pool"},
}

_FLOATING_IP = "an openstack_networking_floatingip_v2 whose port_id is the server's port"
# What takes more than a new name.
SUCCESSORS = {
    "openstack_compute.floating_ip_pool": _FLOATING_IP,
    "openstack_floating_ip": _FLOATING_IP,
    "openstack_secgroup": "an openstack_networking_secgroup_v2, and an openstack_networking_secgroup_rule_v2 per rule",
}


def argument_name(owner: str, name: str, *, retired_too: bool) -> str:
    renamed = _OF_PROTOTYPE.get(owner) or (_RETIRED.get(owner, {}) if retired_too else {})
    return renamed.get(name, name)
