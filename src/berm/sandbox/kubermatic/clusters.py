"""Clusters, their health and their SSH keys."""

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..store import Json
from . import cluster_rules, kubeconfig
from .access import project_for
from .catalog import VERSIONS, datacenter, parsed
from .objects import (
    CLUSTERS,
    PROJECTS,
    SSH_KEYS,
    begin_removal,
    body_of,
    child,
    children,
    merged,
    name_in,
    new,
    remove,
    sparse,
    take,
)

# In the order in which they come up.
COMPONENTS = (
    "cloudProviderInfrastructure",
    "etcd",
    "apiserver",
    "controller",
    "scheduler",
    "machineController",
    "userClusterControllerManager",
)

routes = Routes("v2/projects/{project}/clusters")


def cluster_for(call: Call, project: str, id: str) -> Json:
    return child(call, CLUSTERS, project_for(call, project)["id"], id)


def healthy_cluster_for(call: Call, project: str, id: str) -> Json:
    cluster = cluster_for(call, project, id)
    if call.now < cluster["_ready_at"]:
        raise ApiError(503, "Cluster components are not ready yet")
    return cluster


def _view(call: Call, cluster: Json) -> Json:
    inherited = call.store.load(PROJECTS, cluster["_parent"])["labels"]
    spec = sparse(cluster["spec"]) | {"cloud": cluster_rules.public_cloud(cluster["spec"])}
    spec["enableUserSSHKeyAgent"] = cluster["spec"]["enableUserSSHKeyAgent"]
    running = cluster["_old_version"] if call.now < cluster["_upgraded_at"] else spec["version"]
    status = {"version": running, "url": kubeconfig.SERVER}
    labels = {"labels": cluster["labels"] | inherited, "inheritedLabels": inherited}
    return sparse(cluster | labels | {"spec": spec, "status": status, "type": "kubernetes"})


@routes("GET")
def index(call: Call, project: str) -> Json:
    return {"clusters": [_view(call, each) for each in children(call, CLUSTERS, project_for(call, project)["id"])]}


@routes("POST")
def create(call: Call, project: str) -> Reply:
    if project_for(call, project)["status"] != "Active":
        raise ApiError(503, "Project is not initialized yet")
    body = take(body_of(call), "cluster", {})
    cluster, spec, preset = new(call, CLUSTERS, body, project), take(body, "spec", {}), take(body, "credential", "")
    datacenter(call, take(spec, "cloud.dc", ""))
    cluster_rules.admit_new(cluster["id"], spec, preset)
    annotations = take(body, "annotations", {}) | sparse({"presetName": preset})
    cluster |= {"spec": spec, "labels": take(body, "labels", {}), "annotations": annotations, "_keys": []}
    cluster |= {"_created_at": call.now, "_ready_at": call.now + call.options.build_time, "_upgraded_at": 0}
    cluster["_authority"] = kubeconfig.new_authority(cluster["id"])
    return Reply(201, _view(call, call.store.put(CLUSTERS, cluster)))


@routes("GET", "/{id}")
def show(call: Call, project: str, id: str) -> Json:
    return _view(call, cluster_for(call, project, id))


@routes("PATCH", "/{id}")
def update(call: Call, project: str, id: str) -> Json:
    cluster = cluster_for(call, project, id)
    patched = merged(cluster, body_of(call))
    old, spec = cluster["spec"], take(patched, "spec", {})
    cluster_rules.admit_change(old, spec)
    if spec["version"] != old["version"]:
        cluster |= {"_old_version": old["version"], "_upgraded_at": call.now + call.options.build_time}
    cluster |= {"name": name_in(call, CLUSTERS, patched), "spec": spec}
    cluster |= {name: take(patched, name, {}) for name in ("labels", "annotations")}
    return _view(call, call.store.put(CLUSTERS, cluster))


@routes("DELETE", "/{id}")
def delete(call: Call, project: str, id: str) -> Json:
    return begin_removal(call, CLUSTERS, cluster_for(call, project, id))


@routes.step("kkp_cluster.delete")
def finish_delete(context: Context, id: str) -> None:
    remove(context, CLUSTERS, id)


@routes("GET", "/{id}/health")
def health(call: Call, project: str, id: str) -> Json:
    cluster = cluster_for(call, project, id)
    share = (cluster["_ready_at"] - cluster["_created_at"]) / len(COMPONENTS)
    return {
        name: "HealthStatusUp" if call.now >= cluster["_ready_at"] - later * share else "HealthStatusProvisioning"
        for later, name in enumerate(reversed(COMPONENTS))
    }


@routes("GET", "/{id}/upgrades")
def upgrades(call: Call, project: str, id: str) -> Reply:
    current = parsed(cluster_for(call, project, id)["spec"]["version"])
    return Reply(200, [{"version": each} for each in VERSIONS if parsed(each) > current])


@routes("GET", "/{id}/kubeconfig")
def download_kubeconfig(call: Call, project: str, id: str) -> Reply:
    return Reply(200, kubeconfig.render(call, healthy_cluster_for(call, project, id)).encode())


@routes("GET", "/{id}/sshkeys")
def keys(call: Call, project: str, id: str) -> Reply:
    assigned = cluster_for(call, project, id)["_keys"]
    return Reply(200, [sparse(key) for key in children(call, SSH_KEYS, project) if key["id"] in assigned])


@routes("PUT", "/{id}/sshkeys/{key}")
def assign_key(call: Call, project: str, id: str, key: str) -> Reply:
    cluster, found = cluster_for(call, project, id), child(call, SSH_KEYS, project, key)
    call.store.put(CLUSTERS, cluster | {"_keys": sorted({*cluster["_keys"], key})})
    return Reply(201, sparse(found))


@routes("DELETE", "/{id}/sshkeys/{key}")
def detach_key(call: Call, project: str, id: str, key: str) -> Json:
    cluster = cluster_for(call, project, id)
    child(call, SSH_KEYS, project, key)
    call.store.put(CLUSTERS, cluster | {"_keys": sorted({*cluster["_keys"]} - {key})})
    return {}
