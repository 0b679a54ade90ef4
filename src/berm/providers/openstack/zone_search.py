"""Finding availability zones. Nova and Cinder each have their own."""

import zlib
from typing import ClassVar

from berm.provider import checks
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, string, string_list
from berm.provider.resource import DataSource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind


class ZoneSearch(DataSource[Cloud]):
    kind: ClassVar[Kind]
    noun = "availability zones"
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "state": string(default="available", check=checks.one_of("available", "unavailable", ignore_case=True)),
        "names": string_list(COMPUTED),
    }

    async def read(self, op: Op) -> None:
        available = op["state"].lower() == "available"
        zones = await op.api[self.kind].listed()
        op["names"] = sorted(
            zone["zoneName"] for zone in zones if bool((zone.get("zoneState") or {}).get("available")) == available
        )
        op["id"] = str(zlib.crc32("".join(f"{name}-" for name in op["names"]).encode()))  # as in the Go provider


def zones_of(service: str) -> Kind:
    return Kind(service, "os-availability-zone", "", list_key="availabilityZoneInfo")
