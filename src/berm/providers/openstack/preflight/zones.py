"""Availability zones. Nova and Cinder each have their own."""

from functools import partial

from berm.provider.rules import names
from berm.provider.survey import Rule
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.rest import no_such
from berm.values import Path


def zone_in(pattern: str, service_type: str) -> Rule:
    async def look_up(item: Planned, zone: str, path: Path) -> None:
        # With a host after a colon, Nova ignores the zone. An aggregate makes one.
        if ":" in zone or item.survey.writes("openstack_compute_aggregate_v2"):
            return
        service = (await item.api()).service(service_type)
        reply = await item.survey.once((service, "zones"), partial(service.call, "GET", ("os-availability-zone",)))
        zones = [{"name": each.get("zoneName")} for each in reply.get("availabilityZoneInfo") or ()]
        if zones and {"name": zone} not in zones:
            raise no_such("availability zone", zone, zones, path)

    return names(pattern, look_up)
