"""DNS zones and their records."""

import asyncio
from functools import partial

from berm.provider.fields import Data
from berm.providers.openstack.discovery.project import Project, Ref, named
from berm.providers.openstack.dns.designate import ZONES
from berm.providers.openstack.dns.record_sets import RecordSet
from berm.providers.openstack.kinds import FLOATING_IPS


async def find_zones(project: Project) -> None:
    zones, floating = await asyncio.gather(project.own(ZONES), project.own(FLOATING_IPS))
    refs = [Ref(body["floating_ip_address"], id, "address") for id, body in floating.items()]
    addresses = {ref.value: ref for ref in refs}
    await asyncio.gather(*(_add_zone(project, zone, addresses) for zone in zones.values()))


async def _add_zone(project: Project, zone: Data, addresses: dict[str, Ref]) -> None:
    project.add("dns_zone_v2", zone, shape=_shape_zone)
    if zone.get("type") == "SECONDARY" or not project.wants("dns_recordset_v2"):
        return
    for id, body in (await project.own(RecordSet.kind.under(ZONES.path, zone["id"]))).items():
        # An NS record further down is a delegation that someone made.
        if body["type"] == "SOA" or (body["type"], body["name"]) == ("NS", zone["name"]):
            continue
        label = named(body["name"].replace("*", "any"), body["type"])
        shape = partial(_shape_records, addresses)
        project.add("dns_recordset_v2", body, label, within=[zone], id=f"{zone['id']}/{id}", shape=shape)


def _shape_zone(values: Data) -> None:
    if values["type"] == "SECONDARY":
        values["email"] = values["ttl"] = None


def _shape_records(addresses: dict[str, Ref], values: Data) -> None:
    if values["type"] == "A":
        values["records"] = [addresses.get(record, record) for record in values["records"]]
