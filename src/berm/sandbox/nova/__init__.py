"""Nova v2.1."""

from ..api import ZONES, Call, Routes
from ..store import Json
from ..versioned import VersionedService, require
from . import actions, boot, flavors, groups, history, images, interfaces, keypairs, limits, search, servers, volumes

routes = Routes()


@routes("GET", "/", public=True)
def versions(call: Call) -> Json:
    return {"versions": [version(call)["version"]]}


@routes("GET", "/v2.1", public=True)
def version(call: Call) -> Json:
    return {"version": SERVICE.describe(call, "v2.1", "2013-07-23T11:33:21Z")}


@routes("GET", "/v2.1/os-availability-zone")
def zones(call: Call) -> Json:
    described = [{"zoneName": zone, "zoneState": {"available": True}, "hosts": None} for zone in sorted(ZONES)]
    return {"availabilityZoneInfo": described}


@routes("GET", "/v2.1/os-availability-zone/detail")
def zone_details(call: Call) -> Json:
    require(call.caller.admin, "os_compute_api:os-availability-zone:detail")
    body, up = zones(call), {"nova-compute": {"available": True, "active": True, "updated_at": None}}
    for zone in body["availabilityZoneInfo"]:
        zone["hosts"] = {host: up for host, name in groups.HOSTS.items() if name == zone["zoneName"]}
    return body


_MODULES = (actions, boot, flavors, groups, history, images, interfaces, keypairs, limits, search, servers, volumes)
SERVICE: VersionedService = VersionedService(
    "compute",
    2,
    range(1, 101),
    routes,
    *(module.routes for module in _MODULES),
    legacy_header="X-OpenStack-Nova-API-Version",
)
