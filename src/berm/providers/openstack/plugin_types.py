"""The types of the Go provider 3.4.0 that berm has no code for, and hands to that plugin."""

from berm.addresses import Mode

_MAGNUM = ("containerinfra_cluster_v1", "containerinfra_clustertemplate_v1", "containerinfra_nodegroup_v1")
_FIREWALL = ("fw_group_v2", "fw_policy_v2", "fw_rule_v2")
_SHARES = ("sharedfilesystem_share_v2", "sharedfilesystem_sharenetwork_v2")
_RESOURCES = (
    *("bgpvpn_network_associate_v2", "bgpvpn_port_associate_v2", "bgpvpn_router_associate_v2", "bgpvpn_v2"),
    *_MAGNUM,
    *("db_configuration_v1", "db_database_v1", "db_instance_v1", "db_user_v1"),
    *_FIREWALL,
    *("networking_bgp_peer_v2", "networking_bgp_speaker_v2"),
    "orchestration_stack_v1",
    *(*_SHARES, "sharedfilesystem_securityservice_v2", "sharedfilesystem_share_access_v2"),
    "taas_tap_mirror_v2",
    *("vpnaas_endpoint_group_v2", "vpnaas_ike_policy_v2", "vpnaas_ipsec_policy_v2"),
    *("vpnaas_service_v2", "vpnaas_site_connection_v2"),
)
_DATA_SOURCES = (
    *_MAGNUM,
    *_FIREWALL,
    *(*_SHARES, "sharedfilesystem_availability_zones_v2", "sharedfilesystem_snapshot_v2"),
    "workflow_workflow_v2",
)
PLUGIN_TYPES: dict[Mode, list[str]] = {
    "managed": [f"openstack_{name}" for name in _RESOURCES],
    "data": [f"openstack_{name}" for name in _DATA_SOURCES],
}
