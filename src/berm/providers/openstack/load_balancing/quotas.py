"""Octavia's quotas: as a resource, and as checks on a plan."""

from msgspec import structs

from berm.provider.quotas import Allowance, Usage, uses
from berm.provider.survey import UntoldError
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.load_balancing.kinds import BALANCERS, QUOTAS, SERVICE
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.preflight.limits import ProjectQuota
from berm.providers.openstack.quota_sets import LIMIT, PROJECT, QuotaSet

_TYPE = "openstack_lb_quota_v2"


class BalancerQuotas(QuotaSet):
    """A project's limits on load balancers and their parts. A destroy leaves them as they are."""

    noun = "load balancer quota"
    kind = QUOTAS
    fields = {
        **PROJECT,
        **dict.fromkeys(("loadbalancer", "listener", "member", "pool"), LIMIT),
        **{n: structs.replace(LIMIT, wire=n.replace("_", "")) for n in ("health_monitor", "l7_policy", "l7_rule")},
    }


class _Counted(ProjectQuota):
    """Octavia does not tell how many are in use, so they are listed if there is a limit."""

    service = SERVICE

    def __init__(self, noun: str, kind: Kind) -> None:
        super().__init__(noun, kind.key)
        self._kind = kind

    async def allowance(self, item: Planned) -> Allowance:
        # A deleted part takes others with it.
        holders = () if self._kind == BALANCERS else ("openstack_lb_listener_v2", "openstack_lb_pool_v2")
        if item.survey.writes(_TYPE) or item.survey.deletes(*holders):
            raise UntoldError
        cloud = await item.api()
        service, project = cloud.service(SERVICE), cloud.identity.project
        path = (*QUOTAS.parent, QUOTAS.path, project)
        limit = (await item.survey.once((service, "quotas"), lambda: service.call("GET", path)))["quota"].get(self.key)
        if limit is None or limit < 0:
            return Allowance(0, -1)
        return Allowance(len(await cloud[self._kind].search([("project_id", project)])), int(limit))


def counts_among(noun: str, kind: Kind) -> Usage:
    return uses(_Counted(noun, kind))
