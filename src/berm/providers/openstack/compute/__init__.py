"""Servers and what they are made from: Nova, Cinder and Glance."""

RESOURCES = {
    "compute_aggregate_v2": "compute.aggregates:Aggregate",
    "compute_flavor_access_v2": "compute.flavor_definitions:FlavorAccess",
    "compute_flavor_v2": "compute.flavor_definitions:Flavor",
    "compute_interface_attach_v2": "compute.interface_attachments:InterfaceAttachment",
    "compute_quotaset_v2": "compute.quotas:ComputeQuotas",
}
DATA_SOURCES = {
    "compute_aggregate_v2": "compute.aggregates:AggregateSearch",
    "compute_availability_zones_v2": "compute.searches:ComputeZoneSearch",
    "compute_hypervisor_v2": "compute.searches:HypervisorSearch",
    "compute_instance_v2": "compute.searches:ServerSearch",
    "compute_limits_v2": "compute.quotas:LimitSearch",
    "compute_quotaset_v2": "compute.quotas:ComputeQuotaSearch",
    "compute_servergroup_v2": "compute.searches:ServerGroupSearch",
}
