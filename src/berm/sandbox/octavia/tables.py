"""Octavia's stored documents. Each names its load balancer in `_balancer_id`."""

from ..store import Table


def _table(name: str, *fields: str) -> Table:
    return Table(name, ("project_id", *fields), usage=lambda _: {name: 1})


BALANCERS = _table("loadbalancer")
LISTENERS = _table("listener", "_balancer_id", "default_pool_id")
POOLS = _table("pool", "_balancer_id")
MEMBERS = _table("member", "_pool_id", "_socket")
MONITORS = _table("healthmonitor", "_pool_id")
POLICIES = _table("l7policy", "listener_id", "redirect_pool_id")
RULES = _table("l7rule", "_policy_id")
