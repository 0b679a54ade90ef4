"""Octavia."""

RESOURCES = {
    "lb_flavor_v2": "load_balancing.flavors:Flavor",
    "lb_flavorprofile_v2": "load_balancing.flavors:FlavorProfile",
    "lb_l7policy_v2": "load_balancing.policies:Policy",
    "lb_l7rule_v2": "load_balancing.policies:PolicyRule",
    "lb_listener_v2": "load_balancing.listeners:Listener",
    "lb_loadbalancer_v2": "load_balancing.balancers:Balancer",
    "lb_member_v2": "load_balancing.members:Member",
    "lb_members_v2": "load_balancing.members:Members",
    "lb_monitor_v2": "load_balancing.pools:Monitor",
    "lb_pool_v2": "load_balancing.pools:Pool",
    "lb_quota_v2": "load_balancing.quotas:BalancerQuotas",
}
DATA_SOURCES = {
    "lb_flavor_v2": "load_balancing.flavors:FlavorSearch",
    "lb_flavorprofile_v2": "load_balancing.flavors:FlavorProfileSearch",
    "lb_listener_v2": "load_balancing.searches:ListenerSearch",
    "lb_loadbalancer_v2": "load_balancing.searches:BalancerSearch",
    "lb_pool_v2": "load_balancing.searches:PoolSearch",
    "loadbalancer_flavor_v2": "load_balancing.flavors:FlavorSearch",
}
