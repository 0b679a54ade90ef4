"""The quotas of Neutron, Nova and Cinder."""

from collections.abc import Hashable
from contextlib import suppress
from functools import partial

from berm.provider.fields import Data
from berm.provider.quotas import Allowance, Quota
from berm.provider.survey import UntoldError
from berm.provider.wire import UNREADABLE
from berm.providers.openstack.preflight.catalogs import Planned

# Objects that hold ports, servers or volumes which no argument shows.
_COMPOSITES = ("lb_loadbalancer", "containerinfra_", "orchestration_", "db_instance", "sharedfilesystem_")


def deletes_composites(item: Planned) -> bool:
    types = (type for type in item.survey.by_type if type.removeprefix("openstack_").startswith(_COMPOSITES))
    return item.survey.deletes(*types)


class ProjectQuota(Quota):
    service: str

    def __init__(self, noun: str, key: str) -> None:
        """`key` is the service's own name for it."""
        self.noun = noun
        self.key = key

    async def account(self, item: Planned) -> Hashable:
        if not item.own:
            return None
        cloud = await item.api()
        owner = (item.wanted or item.before).get("tenant_id") or cloud.identity.project
        return (await cloud.service(self.service).endpoint(), owner) if owner == cloud.identity.project else None

    async def allowance(self, item: Planned) -> Allowance:
        if deletes_composites(item) or item.survey.writes(*(type for type in item.survey.by_type if "_quota" in type)):
            raise UntoldError  # the same plan may make room
        cloud = await item.api()
        service, project = cloud.service(self.service), cloud.identity.project
        path, query, wrapper, used = self._source(project)
        document = await item.survey.once((service, "quotas"), partial(service.call, "GET", path, query=query))
        with suppress(*UNREADABLE):
            entry: Data = document[wrapper][self.key]
            return Allowance(int(entry[used]), int(entry["limit"]))
        raise UntoldError

    def _source(self, project: str) -> tuple[tuple[str, ...], list[tuple[str, bool]], str, str]:
        """The path and query, what wraps the reply, and its word for the amount in use."""
        raise NotImplementedError


class NetworkQuota(ProjectQuota):
    service = "network"

    def _source(self, project: str) -> tuple[tuple[str, ...], list[tuple[str, bool]], str, str]:
        return ("quotas", project, "details"), [], "quota", "used"


class ComputeQuota(ProjectQuota):
    service = "compute"

    def _source(self, project: str) -> tuple[tuple[str, ...], list[tuple[str, bool]], str, str]:
        return ("os-quota-sets", project, "detail"), [], "quota_set", "in_use"


class StorageQuota(ProjectQuota):
    service = "block-storage"

    def _source(self, project: str) -> tuple[tuple[str, ...], list[tuple[str, bool]], str, str]:
        return ("os-quota-sets", project), [("usage", True)], "quota_set", "in_use"


PORT_QUOTA = NetworkQuota("ports", "port")
FLOATING_IP_QUOTA = NetworkQuota("floating IPs", "floatingip")
SECURITY_GROUP_QUOTA = NetworkQuota("security groups", "security_group")
RULE_QUOTA = NetworkQuota("security group rules", "security_group_rule")
VOLUME_QUOTA = StorageQuota("volumes", "volumes")
GIGABYTE_QUOTA = StorageQuota("volume storage (GB)", "gigabytes")
