"""Finds clusters, whose routes start with their project."""

import asyncio

from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import Data
from berm.providers.kubermatic.api import Api, Route
from berm.providers.kubermatic.base import Op, own_id, project_ids, wait

# KKP takes no node deployment until these are up. Others, such as Gatekeeper, run on the nodes.
_COMPONENTS = (
    "cloudProviderInfrastructure",
    "etcd",
    "apiserver",
    "controller",
    "scheduler",
    "machineController",
    "userClusterControllerManager",
)


def clusters(project: str) -> Route:
    return ("v2", "projects", project, "clusters")


def datacenter_of(cluster: Data) -> str:
    return str(((cluster.get("spec") or {}).get("cloud") or {}).get("dc", ""))


async def whole_list(api: Api, project: str, wanted: str) -> list[Data]:
    """A project's clusters. KKP answers for a cluster whose seed is down as for a deleted one; only this list tells."""
    found, trouble = await unless_missing(api.listed_so_far(clusters(project))) or ([], "")
    if trouble and not any(each.get("id") == wanted for each in found):
        raise CallError(
            f"KKP does not find the cluster {wanted}, but may only have lost touch with it: {trouble}\n\n"
            'Try again later. If the cluster really was deleted, remove it from the state with "berm state rm".'
        )
    return found


async def find_cluster(api: Api, project: str, id: str) -> Data | None:
    id = own_id(id)
    body = await api.fetch(clusters(project), id)
    body = body or next((each for each in await whole_list(api, project, id) if each.get("id") == id), None)
    if body:
        api.projects_of_clusters[id] = project
    return body


async def all_clusters(api: Api) -> dict[str, str]:
    """The project of every cluster that the token can see."""
    projects = await project_ids(api)
    lists = await asyncio.gather(*(unless_missing(api.listed(clusters(each))) for each in projects))
    return {each["id"]: project for project, found in zip(projects, lists, strict=True) for each in found or ()}


async def project_of(api: Api, cluster: str) -> str | None:
    if ":" in cluster:
        return cluster.partition(":")[0]
    if cluster not in api.projects_of_clusters:
        api.projects_of_clusters |= await all_clusters(api)
    return api.projects_of_clusters.get(cluster)


async def unhealthy(api: Api, project: str, cluster: str) -> str | None:
    health = await api.call("GET", (*clusters(project), own_id(cluster), "health"))
    states = {name: str(health.get(name) or "Unknown").removeprefix("HealthStatus").lower() for name in _COMPONENTS}
    waiting = ", ".join(f"{name} ({state})" for name, state in states.items() if state != "up")
    return f"Not ready yet: {waiting}." if waiting else None


async def wait_for_health(op: Op, cluster: str) -> None:
    await wait(op, lambda: unhealthy(op.api, op["project_id"], cluster))


async def require_cluster(op: Op) -> Data:
    """The cluster that `cluster_id` names. Fills in `project_id`."""
    op["project_id"] = op["project_id"] or await project_of(op.api, op["cluster_id"]) or ""
    body = op["project_id"] and await find_cluster(op.api, op["project_id"], op["cluster_id"])
    if not isinstance(body, dict):
        place = f"in project {op['project_id']}" if op["project_id"] else "in any project that this token can see"
        raise CallError(f'There is no cluster {op["cluster_id"]} {place}. Check "cluster_id" and "project_id".')
    return body
