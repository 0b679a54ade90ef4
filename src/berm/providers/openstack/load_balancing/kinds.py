"""Where Octavia keeps each kind of object."""

from berm.providers.openstack.collection import Kind
from berm.providers.openstack.preflight.catalogs import Catalog
from berm.providers.openstack.quota_sets import quota_kind

SERVICE = "load-balancer"


def _kind(path: str, key: str, list_key: str = "", *, cloud_wide: bool = False) -> Kind:
    return Kind(SERVICE, path, key, list_key, parent=("lbaas",), cloud_wide=cloud_wide)


BALANCERS = _kind("loadbalancers", "loadbalancer")
LISTENERS = _kind("listeners", "listener")
POOLS = _kind("pools", "pool")
MEMBERS = _kind("members", "member")
MONITORS = _kind("healthmonitors", "healthmonitor")
POLICIES = _kind("l7policies", "l7policy", "l7policies")
RULES = _kind("rules", "rule")
FLAVORS = _kind("flavors", "flavor", cloud_wide=True)
FLAVOR_PROFILES = _kind("flavorprofiles", "flavorprofile", cloud_wide=True)
QUOTAS = quota_kind(_kind("quotas", "quota"))

BALANCER = Catalog(BALANCERS, "load balancer", ("lb_loadbalancer_v2",))
LISTENER = Catalog(LISTENERS, "listener", ("lb_listener_v2",))
POOL = Catalog(POOLS, "pool", ("lb_pool_v2",))
POLICY = Catalog(POLICIES, "L7 policy", ("lb_l7policy_v2",))
FLAVOR = Catalog(FLAVORS, "load balancer flavor", ("lb_flavor_v2",))
FLAVOR_PROFILE = Catalog(FLAVOR_PROFILES, "flavor profile", ("lb_flavorprofile_v2",))


def members_of(pool: str) -> Kind:
    return MEMBERS.under("lbaas", POOLS.path, pool)
