"""Machine deployments, and the nodes that they would run."""

import re

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..store import Json
from .catalog import compatible, normal
from .cluster_rules import cloud_of
from .clusters import cluster_for, healthy_cluster_for
from .objects import DEPLOYMENTS, begin_removal, body_of, child, children, merged, new, remove, sparse, take

MOST_REPLICAS = 5000
SYSTEMS = {"amzn2", "flatcar", "rhel", "rockylinux", "ubuntu"}
REQUIRED = {"openstack": ("flavor", "image"), "aws": ("instanceType",), "azure": ("size",)}

routes = Routes("v2/projects/{project}/clusters/{cluster}/machinedeployments")


def _invalid(reason: str) -> ApiError:
    return ApiError(400, f"node deployment validation failed: {reason}")


def _admit(cluster: Json, spec: Json) -> Json:
    """Checks a spec, and adds what KKP does."""
    cloud, version = cloud_of(cluster["spec"]), cluster["spec"]["version"]
    id, project = cluster["id"], cluster["_parent"]
    if cloud == "bringyourown":
        raise ApiError(400, "You cannot create a node deployment for KubeAdm provider")
    template, machine = take(spec, "template", {}), take(spec, f"template.cloud.{cloud}", {})
    if not all(map(machine.get, REQUIRED[cloud])):
        raise _invalid(f"node deployment needs to have {cloud} data with {' and '.join(REQUIRED[cloud])}")
    if len(SYSTEMS.intersection(take(template, "operatingSystem", {}))) != 1:
        raise _invalid("unknown operating system")
    kubelet = normal(take(template, "versions.kubelet", "") or version)
    if not compatible(version, kubelet):
        raise _invalid(f"kubelet version {kubelet} is not compatible with control plane version {version}")
    if spec.get("dynamicConfig"):
        raise _invalid("dynamic config cannot be configured for Kubernetes 1.24 or higher")
    if not all(take(taint, name, "") for taint in take(template, "taints", []) for name in ("key", "value", "effect")):
        raise _invalid("a taint's key, value and effect must be set")
    if not 0 <= (replicas := take(spec, "replicas", 0)) <= MOST_REPLICAS:
        raise _invalid(f"the sandbox takes from 0 to {MOST_REPLICAS} replicas")

    system = {"system/cluster": id, "system/project": project}
    added = {
        "openstack": {"kubernetes-cluster": id, "system-cluster": id, "system-project": project},
        "aws": {f"kubernetes.io/cluster/{id}": "", **system},
        "azure": {"KubernetesCluster": id, "system-cluster": id, "system-project": project},
    }
    machine["tags"] = take(machine, "tags", {}) | added[cloud]
    if cloud == "openstack":
        machine["availabilityZone"] = machine.get("availabilityZone") or "nova"
    template |= {"labels": take(template, "labels", {}) | system, "versions": {"kubelet": kubelet}}
    return {"replicas": replicas, "template": template}


def _roll_out(call: Call, deployment: Json, spec: Json) -> Json:
    old = deployment.get("spec")
    if spec != old:
        kept = min(old["replicas"], spec["replicas"]) if old and old["template"] == spec["template"] else 0
        deployment |= {"spec": spec, "_kept": kept, "_generation": deployment.get("_generation", 0) + 1}
        deployment |= {"_changed_at": call.now, "_ready_at": call.now + call.options.build_time}
    return _view(call, call.store.put(DEPLOYMENTS, deployment))


def _ready(call: Call, deployment: Json) -> int:
    wanted, kept = deployment["spec"]["replicas"], deployment["_kept"]
    if call.now >= deployment["_ready_at"]:
        return int(wanted)
    share = (call.now - deployment["_changed_at"]) / (deployment["_ready_at"] - deployment["_changed_at"])
    return int(kept + (wanted - kept) * share)


def _view(call: Call, deployment: Json) -> Json:
    wanted, ready = deployment["spec"]["replicas"], _ready(call, deployment)
    status = {"observedGeneration": deployment["_generation"], "replicas": wanted, "updatedReplicas": wanted}
    status |= {"readyReplicas": ready, "availableReplicas": ready, "unavailableReplicas": wanted - ready}
    return sparse(deployment) | {"id": deployment["name"], "status": sparse(status)}


def _deployment(call: Call, project: str, cluster: str, name: str) -> Json:
    return child(call, DEPLOYMENTS, cluster_for(call, project, cluster)["id"], f"{cluster}/{name}")


@routes("GET")
def index(call: Call, project: str, cluster: str) -> Reply:
    found = children(call, DEPLOYMENTS, cluster_for(call, project, cluster)["id"])
    return Reply(200, [_view(call, each) for each in found])


@routes("POST")
def create(call: Call, project: str, cluster: str) -> Reply:
    owner, body = healthy_cluster_for(call, project, cluster), body_of(call)
    deployment = new(call, DEPLOYMENTS, body, cluster)
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", deployment["name"]):
        raise _invalid("the name must be a lowercase RFC 1123 subdomain")
    deployment |= {"id": f"{cluster}/{deployment['name']}", "annotations": take(body, "annotations", {})}
    return Reply(201, _roll_out(call, deployment, _admit(owner, take(body, "spec", {}))))


@routes("GET", "/{name}")
def show(call: Call, project: str, cluster: str, name: str) -> Json:
    return _view(call, _deployment(call, project, cluster, name))


@routes("PATCH", "/{name}")
def update(call: Call, project: str, cluster: str, name: str) -> Json:
    # Each has a copy of its own, since `_admit` changes what it is given.
    patched = merged(_deployment(call, project, cluster, name), body_of(call))
    deployment = _deployment(call, project, cluster, name) | {"annotations": take(patched, "annotations", {})}
    return _roll_out(call, deployment, _admit(cluster_for(call, project, cluster), take(patched, "spec", {})))


@routes("DELETE", "/{name}")
def delete(call: Call, project: str, cluster: str, name: str) -> Json:
    return begin_removal(call, DEPLOYMENTS, _deployment(call, project, cluster, name))


@routes.step("kkp_machine_deployment.delete")
def finish_delete(context: Context, id: str) -> None:
    if "deletionTimestamp" in (context.store.get(DEPLOYMENTS, id) or ()):  # its name may be another's by now
        remove(context, DEPLOYMENTS, id)


@routes("GET", "/{name}/nodes")
def nodes(call: Call, project: str, cluster: str, name: str) -> Reply:
    deployment = _deployment(call, project, cluster, name)
    template, ready = deployment["spec"]["template"], _ready(call, deployment)

    def node(number: int) -> Json:
        id, joined = f"{name}-{number + 1}", {"kubeletVersion": f"v{template['versions']['kubelet']}"}
        status = {"machineName": id, "nodeInfo": joined if number < ready else {}}
        return {"id": id, "name": id, "spec": template, "status": status}

    return Reply(200, list(map(node, range(deployment["spec"]["replicas"]))))
