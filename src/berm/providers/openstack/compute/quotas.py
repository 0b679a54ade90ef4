"""A project's compute quotas, and its use of them."""

from berm.provider.fields import COMPUTED, integer
from berm.provider.resource import DataSource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.quota_sets import (
    LIMIT,
    PROJECT,
    SHOWN_LIMIT,
    QuotaSet,
    QuotaSetSearch,
    project_in_region,
    quota_kind,
)

_QUOTA_SETS = quota_kind(Kind("compute", "os-quota-sets", "quota_set"))
_LIMITS = (
    *("instances", "cores", "ram", "key_pairs", "metadata_items", "server_groups", "server_group_members"),
    *("injected_files", "injected_file_content_bytes", "injected_file_path_bytes"),
    *("fixed_ips", "floating_ips", "security_groups", "security_group_rules"),
)
_ABSOLUTE = {
    "max_image_meta": "maxImageMeta",
    "max_personality": "maxPersonality",
    "max_personality_size": "maxPersonalitySize",
    "max_security_group_rules": "maxSecurityGroupRules",
    "max_security_groups": "maxSecurityGroups",
    "max_server_group_members": "maxServerGroupMembers",
    "max_server_groups": "maxServerGroups",
    "max_server_meta": "maxServerMeta",
    "max_total_cores": "maxTotalCores",
    "max_total_floating_ips": "maxTotalFloatingIps",
    "max_total_instances": "maxTotalInstances",
    "max_total_keypairs": "maxTotalKeypairs",
    "max_total_ram_size": "maxTotalRAMSize",
    "total_cores_used": "totalCoresUsed",
    "total_floating_ips_used": "totalFloatingIpsUsed",
    "total_instances_used": "totalInstancesUsed",
    "total_ram_used": "totalRAMUsed",
    "total_security_groups_used": "totalSecurityGroupsUsed",
    "total_server_groups_used": "totalServerGroupsUsed",
}


class ComputeQuotas(QuotaSet):
    """A project's limits in Nova. Destroying the resource leaves them as they are."""

    noun = "compute quotas"
    kind = _QUOTA_SETS
    fields = {**PROJECT, **dict.fromkeys(_LIMITS, LIMIT)}


class ComputeQuotaSearch(QuotaSetSearch):
    """A project's limits in Nova."""

    noun = "compute quotas"
    kind = _QUOTA_SETS
    fields = {**PROJECT, **dict.fromkeys(_LIMITS, SHOWN_LIMIT)}


class LimitSearch(DataSource[Cloud]):
    """A project's limits in Nova, with how much of them it uses."""

    noun = "compute limits"
    fields = {**PROJECT, **{name: integer(COMPUTED, wire=f"limits.absolute.{key}") for name, key in _ABSOLUTE.items()}}

    async def read(self, op: Op) -> None:
        op.absorb(await op.api.service("compute").call("GET", ("limits",), query=[("tenant_id", op["project_id"])]))
        op["id"] = project_in_region(op)
