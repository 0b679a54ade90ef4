"""Nova."""

RESOURCES = {
    "compute_aggregate_v2": "compute.aggregates:Aggregate",
    "compute_flavor_access_v2": "compute.flavor_definitions:FlavorAccess",
    "compute_flavor_v2": "compute.flavor_definitions:Flavor",
    "compute_instance_v2": "compute.servers:Server",
    "compute_interface_attach_v2": "compute.interface_attachments:InterfaceAttachment",
    "compute_keypair_v2": "compute.keypairs:KeyPair",
    "compute_quotaset_v2": "compute.quotas:ComputeQuotas",
    "compute_servergroup_v2": "compute.server_groups:ServerGroup",
    "compute_volume_attach_v2": "compute.volume_attachments:VolumeAttachment",
}
DATA_SOURCES = {
    "compute_aggregate_v2": "compute.aggregates:AggregateSearch",
    "compute_availability_zones_v2": "compute.searches:ComputeZoneSearch",
    "compute_flavor_v2": "compute.flavors:FlavorSearch",
    "compute_hypervisor_v2": "compute.searches:HypervisorSearch",
    "compute_instance_v2": "compute.searches:ServerSearch",
    "compute_keypair_v2": "compute.keypairs:KeyPairSearch",
    "compute_limits_v2": "compute.quotas:LimitSearch",
    "compute_quotaset_v2": "compute.quotas:ComputeQuotaSearch",
    "compute_servergroup_v2": "compute.searches:ServerGroupSearch",
}
