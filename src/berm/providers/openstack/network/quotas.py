"""A project's quotas in Neutron."""

from berm.providers.openstack.collection import Kind
from berm.providers.openstack.quota_sets import LIMIT, PROJECT, SHOWN_LIMIT, QuotaSet, QuotaSetSearch, quota_kind

_QUOTAS = quota_kind(Kind("network", "quotas", "quota"))
_COUNTED = (
    *("floatingip", "network", "port", "rbac_policy", "router"),
    *("security_group", "security_group_rule", "subnet", "subnetpool"),
)


class Quota(QuotaSet):
    """How many networks, ports and the like a project may have. A destroy leaves the limits as they are."""

    noun = "network quota"
    kind = _QUOTAS
    fields = {**PROJECT, **dict.fromkeys(_COUNTED, LIMIT)}


class QuotaSearch(QuotaSetSearch):
    """How many networks, ports and the like a project may have."""

    noun = "network quota"
    kind = _QUOTAS
    fields = {**PROJECT, **dict.fromkeys(_COUNTED, SHOWN_LIMIT)}
