"""Cinder v3."""

from ..api import ZONES, Call, Reply, Routes
from ..store import Json
from ..versioned import VersionedService
from . import actions, limits, snapshots, types, volumes

routes = Routes()


@routes("GET", "/", public=True)
def versions(call: Call) -> Reply:
    return Reply(300, version(call))


@routes("GET", "/v3")
def version(call: Call) -> Json:
    return {"versions": [SERVICE.describe(call, "v3", "2023-08-31T00:00:00Z")]}


@routes("GET", "/v3/os-availability-zone")
def zones(call: Call) -> Json:
    return {"availabilityZoneInfo": [{"zoneName": zone, "zoneState": {"available": True}} for zone in ZONES]}


SERVICE: VersionedService = VersionedService(
    "volume", 3, range(72), routes, volumes.routes, actions.routes, snapshots.routes, types.routes, limits.routes
)
