"""What KKP demands of a cluster, and how it fills one in."""

from ..api import new_id
from ..errors import ApiError
from ..store import Json
from .catalog import CLOUDS, DATACENTER, VERSIONS, normal, parsed
from .objects import take

PRESET = "sandbox"

# KKP moves these into a secret, so no reply shows them. The sandbox drops them.
_CREDENTIALS = {
    "openstack": ("username", "password", "project", "domain"),
    "aws": ("accessKeyID", "secretAccessKey"),
    "azure": ("clientID", "clientSecret", "subscriptionID", "tenantID"),
    "bringyourown": (),
}
_FIXED_ONCE_SET = {
    "openstack": ("network", "subnetID", "securityGroups"),
    "aws": ("vpcID", "securityGroupID"),
    "azure": ("resourceGroup", "vnet", "subnet", "routeTable", "securityGroup", "availabilitySet"),
    "bringyourown": (),
}


def _invalid(reason: str) -> ApiError:
    return ApiError(400, f"invalid cluster: {reason}")


def cloud_of(spec: Json) -> str:
    named = [cloud for cloud in CLOUDS if take(spec, "cloud", {}).get(cloud) is not None]
    if len(named) != 1:
        raise _invalid(f"expected exactly one of the cloud providers {', '.join(CLOUDS)}")
    return named[0]


def _check(spec: Json, needs_credentials: bool) -> tuple[str, Json]:
    cloud = cloud_of(spec)
    settings: Json = take(spec, f"cloud.{cloud}", {})
    given = {name: settings.pop(name, "") for name in _CREDENTIALS[cloud]}
    missing = [name for name, value in given.items() if not value]
    if missing and (needs_credentials or len(missing) < len(given)):
        raise _invalid(f"no {missing[0]} specified")
    spec["version"] = normal(take(spec, "version", ""))
    if spec["version"] not in VERSIONS:
        raise _invalid(f'spec.version: Unsupported value: "{spec["version"]}": supported: {", ".join(VERSIONS)}')
    if spec.get("usePodSecurityPolicyAdmissionPlugin"):
        raise _invalid('admission plugin "PodSecurityPolicy" is not supported in Kubernetes v1.25 and later')
    return cloud, settings


def admit_new(id: str, spec: Json, preset: str) -> None:
    if preset not in ("", PRESET):
        raise ApiError(400, f"invalid credentials: missing preset '{preset}'")
    cloud, settings = _check(spec, needs_credentials=not preset)
    spec.setdefault("enableUserSSHKeyAgent", True)
    if cloud == "openstack":
        made = {"network": f"kubernetes-{id}", "securityGroups": f"kubernetes-{id}", "floatingIPPool": "ext-net"}
        made |= {"subnetID": new_id(), "routerID": new_id()}
        settings.update({name: settings.get(name) or value for name, value in made.items()})


def admit_change(old: Json, spec: Json) -> None:
    spec["enableUserSSHKeyAgent"] = old["enableUserSSHKeyAgent"]  # a patch of it is dropped
    cloud, settings = _check(spec, needs_credentials=False)
    if cloud != cloud_of(old) or spec["cloud"].get("dc") != DATACENTER:
        raise _invalid("not allowed to change the cloud provider or the datacenter")
    for name in _FIXED_ONCE_SET[cloud]:
        if old["cloud"][cloud].get(name) not in (None, "", settings.get(name)):
            raise _invalid(f"updating {name} is not supported")
    if parsed(spec["version"]) < parsed(old["version"]):
        raise _invalid("a cluster cannot be downgraded")


def public_cloud(spec: Json) -> Json:
    """Replies show nothing of an AWS or Azure cluster's settings."""
    cloud = cloud_of(spec)
    return {"dc": DATACENTER, cloud: spec["cloud"][cloud] if cloud == "openstack" else {}}
