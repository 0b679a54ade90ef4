"""Designate's quotas: as a resource, and as a check on a plan."""

from collections.abc import Hashable

from berm.provider.quotas import Allowance
from berm.provider.survey import UntoldError
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.dns.designate import ZONES, on_behalf
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.preflight.limits import ProjectQuota
from berm.providers.openstack.quota_sets import LIMIT, PROJECT, QuotaSet, quota_kind

_LIMITS = ("api_export_size", "recordset_records", "zone_records", "zone_recordsets", "zones")


class DnsQuotas(QuotaSet):
    """A project's limits on DNS zones and records. A destroy leaves them as they are."""

    noun = "DNS quota"
    kind = quota_kind(Kind("dns", "quotas", "", update_method="PATCH"))
    fields = PROJECT | dict.fromkeys(_LIMITS, LIMIT)

    def kind_for(self, op: Op) -> Kind:
        return on_behalf(op, self.kind)


class _ZoneQuota(ProjectQuota):
    service = "dns"

    async def account(self, item: Planned) -> Hashable:
        account, owner = await super().account(item), (item.wanted or item.before).get("project_id")
        return account if account and owner in (None, "", (await item.api()).identity.project) else None

    async def allowance(self, item: Planned) -> Allowance:
        if item.survey.writes("openstack_dns_quota_v2", "openstack_dns_transfer_accept_v2"):
            raise UntoldError
        cloud = await item.api()
        service, project = cloud.service(self.service), cloud.identity.project
        limit = int((await service.call("GET", ("quotas", project)))[self.key])
        zones = await cloud[ZONES].sample() if limit >= 0 else []  # with those that others share
        return Allowance(sum(zone.get("project_id") == project for zone in zones), limit)


ZONE_QUOTA = _ZoneQuota("DNS zones", "zones")
