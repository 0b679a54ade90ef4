"""The one datacenter, and the Kubernetes versions on offer."""

import re

from ..api import REGION, Call, Reply, Routes
from ..errors import ApiError
from ..store import Json

DATACENTER = "sandbox-1"
VERSIONS = ("1.33.0", "1.34.0")
CLOUDS = ("openstack", "aws", "azure", "bringyourown")

routes = Routes()


def parsed(version: str) -> tuple[int, ...]:
    if not re.fullmatch(r"v?[0-9]{1,9}(\.[0-9]{1,9}){0,2}", version):
        raise ApiError(400, f'failed to parse version "{version}"')
    return (*map(int, version.lstrip("v").split(".")), 0, 0)[:3]


def normal(version: str) -> str:
    return ".".join(map(str, parsed(version)))


def compatible(control_plane: str, kubelet: str) -> bool:
    ours, theirs = parsed(control_plane), parsed(kubelet)
    return ours[0] == theirs[0] and 0 <= ours[1] - theirs[1] <= 2


@routes("GET", "v1/dc")
def datacenters(call: Call) -> Reply:
    return Reply(200, [datacenter(call, DATACENTER)])


@routes("GET", "v1/dc/{name}")
def datacenter(call: Call, name: str) -> Json:
    """A real datacenter has one cloud. This one has them all, so that any configuration can be tried in it."""
    if name != DATACENTER:
        raise ApiError(404, f'datacenter "{name}" not found')
    openstack = {"authURL": f"{call.request.origin}/identity/v3", "region": REGION, "availabilityZone": "nova"}
    spec = {"seed": "sandbox", "provider": "openstack", **{cloud: {} for cloud in CLOUDS}, "openstack": openstack}
    return {"metadata": {"name": name}, "spec": spec}


@routes("GET", "v1/upgrades/cluster")
@routes("GET", "v2/providers/{cloud}/versions")
def versions(call: Call, cloud: str = "") -> Reply:
    return Reply(200, [{"version": each, **({"default": True} if each == VERSIONS[0] else {})} for each in VERSIONS])


@routes("GET", "v1/upgrades/node")
def node_versions(call: Call) -> Reply:
    control_plane = call.parameter("control_plane_version")
    return Reply(200, [{"version": each} for each in VERSIONS if compatible(control_plane, each)])
