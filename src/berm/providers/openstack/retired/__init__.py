"""Types that providers 1.x and 2.x had, carried out on today's APIs."""

from berm.addresses import Mode

RESOURCES = {
    "blockstorage_volume_v1": "retired.volumes:OldVolume",
    "blockstorage_volume_v2": "retired.volumes:OldVolume",
    "compute_floatingip_associate_v2": "retired.floating_ips:ServerAssociation",
    "compute_floatingip_v2": "retired.floating_ips:ComputeFloatingIp",
    "compute_secgroup_v2": "retired.security_groups:ComputeSecurityGroup",
}
DATA_SOURCES = {
    "blockstorage_snapshot_v2": "retired.volumes:OldSnapshotSearch",
    "blockstorage_volume_v2": "retired.volumes:OldVolumeSearch",
}


def _gone(api: str, **successors: str) -> dict[str, str]:
    return {
        f"openstack_{name}": f"It used {api}, which OpenStack no longer has. Use openstack_{successor} instead.\n\n"
        'On a cloud that still has it, set BERM_USE_PLUGINS=openstack, require a provider before 3.0 and run "berm '
        'init". To forget such an object, remove it from the state with "berm state rm".'
        for name, successor in successors.items()
    }


GONE: dict[Mode, dict[str, str]] = {
    "managed": {
        **_gone(
            "Cinder's API v2",
            blockstorage_quotaset_v2="blockstorage_quotaset_v3",
            blockstorage_volume_attach_v2="blockstorage_volume_attach_v3",
        ),
        **_gone("FWaaS v1", fw_firewall_v1="fw_group_v2", fw_policy_v1="fw_policy_v2", fw_rule_v1="fw_rule_v2"),
        **_gone(
            "LBaaS v1",
            lb_member_v1="lb_member_v2",
            lb_monitor_v1="lb_monitor_v2",
            lb_pool_v1="lb_pool_v2",
            lb_vip_v1="lb_loadbalancer_v2 and openstack_lb_listener_v2",
        ),
    },
    "data": _gone("FWaaS v1", fw_policy_v1="fw_policy_v2"),
}
