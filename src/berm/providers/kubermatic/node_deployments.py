"""Node deployments, which today's API calls machine deployments."""

from collections.abc import Iterator

from berm.diagnostics import Diagnostic, failure
from berm.provider import wire
from berm.provider.checks import matching
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REPLACE, REQUIRED, Data, string
from berm.provider.resource import DataSource
from berm.provider.rules import loses
from berm.providers.kubermatic import lookup
from berm.providers.kubermatic.api import Api, Route
from berm.providers.kubermatic.base import TIMESTAMPS, KkpResource, Op, id_parts, is_conflict, not_empty, own_id, wait
from berm.providers.kubermatic.nesting import at, at_most_one, chosen
from berm.providers.kubermatic.node_fields import spec
from berm.providers.kubermatic.review import SYSTEM, checked, node_settings, nodes_fit_cluster, rolling_update

_NODES_NAMED = 5

_name = matching(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", 'a Kubernetes name: lower-case letters, digits, "-" and "."')


def _deployments(project: str, cluster: str) -> Route:
    return (*lookup.clusters(project), own_id(cluster), "machinedeployments")


async def _enter_cluster(op: Op) -> None:
    """The older form gives only `cluster_id`."""
    datacenter = lookup.datacenter_of(await lookup.require_cluster(op))
    if op["dc_name"] and op["dc_name"] != datacenter:
        raise failure("Wrong datacenter", f'The cluster is in "{datacenter}".', path=("dc_name",))
    op["dc_name"] = datacenter


def _not_ready(node: Data) -> str | None:
    """KKP shows a node's failed conditions as its error."""
    status = node.get("status") or {}
    if node.get("deletionTimestamp"):
        return "being deleted"
    joined = (status.get("nodeInfo") or {}).get("kubeletVersion")
    return status.get("errorMessage") or status.get("errorReason") or (None if joined else "has not joined")


class NodeDeployment(KkpResource):
    noun = "node deployment"
    id_form = "[[{project}:[{seed}:]]{cluster}:]{name}"
    timeouts = {"create": 1800, "update": 3600, "delete": 1800}
    fields = {
        "cluster_id": string(REQUIRED | REPLACE | LOCAL, check=not_empty, canonical=own_id),
        "project_id": string(DEFAULTED | REPLACE | LOCAL),
        "dc_name": string(DEFAULTED | REPLACE | LOCAL, suppress=lambda old, _: not old),
        "name": string(REQUIRED | REPLACE, check=_name),
        "spec": spec(REQUIRED),
        **TIMESTAMPS,
    }
    review = (
        checked(nodes_fit_cluster, node_settings),
        loses("What pods keep on these nodes' own disks is lost"),
        rolling_update,
    )

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        yield from at_most_one(config, "spec.template.cloud")
        yield from at_most_one(config, SYSTEM)

    def identify(self, id: str) -> Data:
        parts = id_parts(id, "NAME", "CLUSTER:NAME", "PROJECT:CLUSTER:NAME", "PROJECT:SEED:CLUSTER:NAME")
        return {"id": parts["NAME"], "cluster_id": parts.get("CLUSTER"), "project_id": parts.get("PROJECT")}

    def upgrade(self, values: Data) -> None:
        if (values["id"] or "").count(":") == 3:
            values["project_id"] = values["project_id"] or values["id"].partition(":")[0]
            values["cluster_id"] = values["cluster_id"] or values["id"].rpartition(":")[0]

    def collection(self, values: Data) -> Route:
        return _deployments(values["project_id"], values["cluster_id"])

    async def locate(self, op: Op) -> bool:
        if not op["cluster_id"]:
            everywhere = (await lookup.all_clusters(op.api)).items()
            homes = [id for id, project in everywhere if await op.api.fetch(_deployments(project, id), op["id"])]
            if len(homes) > 1:
                raise CallError(f"The clusters {', '.join(homes)} each have one so named. Import it as CLUSTER:NAME.")
            if not homes:
                return False
            op["cluster_id"] = homes[0]
        op["project_id"] = op["project_id"] or await lookup.project_of(op.api, op["cluster_id"]) or ""
        return bool(op["project_id"])

    async def look(self, op: Op) -> Data | None:
        body = await op.api.fetch(self.collection(op.values), own_id(op["id"]))
        if body is None:
            await lookup.whole_list(op.api, op["project_id"], own_id(op["cluster_id"]))
        return body

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        if not op["dc_name"]:
            await _enter_cluster(op)

    async def create(self, op: Op) -> None:
        await _enter_cluster(op)
        await lookup.wait_for_health(op, op["cluster_id"])
        await super().create(op)

    async def complete(self, op: Op, body: Data) -> None:
        await self._wait_for_nodes(op, stale=0)

    async def update(self, op: Op) -> None:
        patch = wire.merge_patch(wire.create_body(self.fields, op.prior), op.create_body(), shared=("labels", "tags"))
        if chosen(op.prior, SYSTEM) != chosen(op.values, SYSTEM) and at(op.config, "spec.template.cloud.aws"):
            # The image that KKP chose holds the old system.
            machine = patch["spec"]["template"].setdefault("cloud", {}).setdefault("aws", {})
            machine["ami"] = at(op.config, "spec.template.cloud.aws.ami") or None
        before = await self.current(op)
        after = await op.deadline.retrying(lambda: op.api.call("PATCH", self.route(op), patch), is_conflict)
        await op.record("spec")
        # The status goes on describing the old nodes, all ready, until KKP has seen the change.
        generation = (before.get("status") or {}).get("observedGeneration", 0)
        await self._wait_for_nodes(op, stale=generation if after.get("spec") != before.get("spec") else 0)

    async def _wait_for_nodes(self, op: Op, stale: int) -> None:
        async def pending() -> str | None:
            body = await self.current(op)
            status = body.get("status") or {}
            wanted = (body.get("spec") or {}).get("replicas", 0)  # an autoscaler may have changed it
            if stale and status.get("observedGeneration", 0) <= stale:
                return "KKP has not begun the change yet."
            total, updated, ready = (status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas"))
            if total == updated == ready == wanted:
                replicas = at(op.values, "spec.replicas")
                op.absorb(body)
                op["spec"][0]["replicas"] = replicas
                return None
            outdated = f" {total - updated} still to be replaced." if total > updated else ""
            return f"{ready} of {wanted} nodes are ready.{outdated}{await self._laggards(op)}"

        await wait(op, pending)

    async def _laggards(self, op: Op) -> str:
        nodes = await unless_missing(op.api.listed((*self.route(op), "nodes"), [("hideInitialConditions", True)]))
        named = [f"{node.get('name') or node.get('id')} ({why})" for node in nodes or () if (why := _not_ready(node))]
        more = f" and {len(named) - _NODES_NAMED} more" if len(named) > _NODES_NAMED else ""
        return f" Not ready yet: {', '.join(named[:_NODES_NAMED])}{more}." if named else ""


class NodeDeploymentSearch(DataSource[Api]):
    noun = "node deployment"
    fields = {
        "id": string(REQUIRED | LOCAL, check=not_empty),
        "cluster_id": string(REQUIRED | LOCAL, check=not_empty),
        "project_id": string(DEFAULTED | LOCAL),
        "dc_name": string(DEFAULTED | LOCAL),
        "name": string(COMPUTED),
        "spec": spec(COMPUTED),
        **TIMESTAMPS,
    }

    async def read(self, op: Op) -> None:
        await _enter_cluster(op)
        op.absorb(await op.api.call("GET", (*_deployments(op["project_id"], op["cluster_id"]), own_id(op["id"]))))
