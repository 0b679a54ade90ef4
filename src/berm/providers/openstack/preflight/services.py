"""Whether the cloud has the service that a new object needs, in its region."""

from berm.provider.rules import check
from berm.provider.survey import Rule
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.service import NoEndpointError

_CATALOG = ("openstack_identity_endpoint_v3", "openstack_identity_service_v3")


def served_by(service_type: str) -> Rule:
    async def examine(item: Planned) -> None:
        if not item.creates or item.subject.behind_foreign_change or item.survey.writes(*_CATALOG):
            return
        try:
            await (await item.api()).service(service_type).endpoint()
        except NoEndpointError as problem:
            if item.survey.first_to_claim(problem.detail, item) is item:
                item.fail("The cloud lacks a service", problem.detail)

    return check(examine)
