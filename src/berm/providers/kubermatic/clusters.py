"""Clusters, and their kubeconfigs."""

from collections.abc import Iterator

from berm.diagnostics import Diagnostic
from berm.provider import wire
from berm.provider.checks import one_of
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    KEPT,
    LOCAL,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    UNREAD,
    Data,
    Fields,
    block,
    string,
    string_map,
    string_set,
)
from berm.provider.planning import Draft
from berm.provider.resource import DataSource
from berm.provider.rules import loses
from berm.providers.kubermatic import lookup
from berm.providers.kubermatic.api import Api, Route
from berm.providers.kubermatic.base import (
    PROJECT_ID,
    SETTING,
    TIMESTAMPS,
    KkpResource,
    Op,
    id_parts,
    is_conflict,
    named,
    not_empty,
    own_id,
    wait,
)
from berm.providers.kubermatic.cluster_fields import CREDENTIALS, FIXED_ONCE_SET, SPEC
from berm.providers.kubermatic.nesting import at, at_most_one, path_of
from berm.providers.kubermatic.review import checked, cluster_placement, cluster_settings, cluster_version
from berm.providers.kubermatic.versions import normal, parsed, spelled


def _observe(op: Op, body: Data) -> None:
    """The labels that a cluster inherits from its project are not its own."""
    inherited = (body.get("inheritedLabels") or {}).keys() - (op["labels"] or {})
    op.absorb(body | {"labels": {k: v for k, v in (body.get("labels") or {}).items() if k not in inherited}})
    if at(op.values, "spec.pod_security_policy"):
        spec, newer = op["spec"][0], "use_pod_security_policy_admission_plugin"
        spec["pod_security_policy"], spec[newer] = spec[newer], False


def _preset(body: Data) -> str:
    return str((body.get("annotations") or {}).get("presetName", ""))


class Cluster(KkpResource):
    noun = "cluster"
    id_form = "[{project}:[{seed}:]]{cluster}"
    timeouts = {"create": 1800, "update": 1800, "delete": 1800}
    fields = {
        "project_id": PROJECT_ID,
        "name": string(REQUIRED, check=not_empty),
        "labels": string_map(SETTING),
        "credential": string(OPTIONAL | UNREAD),
        "type": string(OPTIONAL | KEPT, default="kubernetes", check=one_of("kubernetes")),
        "sshkeys": string_set(OPTIONAL | LOCAL, check=lambda ids: None if all(ids) else "must not hold an empty ID."),
        "spec": block(REQUIRED, SPEC),
        "dc_name": string(REQUIRED | REPLACE, wire="spec.cloud.dc"),  # after `spec`, which it is written into
        **TIMESTAMPS,
    }
    review = (
        checked(cluster_placement, cluster_version, cluster_settings),
        loses("The cluster's nodes and all of its Kubernetes objects are deleted"),
    )

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        return at_most_one(config, "spec.cloud")

    def identify(self, id: str) -> Data:
        parts = id_parts(id, "CLUSTER", "PROJECT:CLUSTER", "PROJECT:SEED:CLUSTER")
        return {"id": parts["CLUSTER"], "project_id": parts.get("PROJECT")}

    def amend(self, draft: Draft) -> None:
        for cloud, names in FIXED_ONCE_SET.items():
            for pattern in (f"spec.cloud.{cloud}.{name}" for name in names):
                old, new = at(draft.prior or {}, pattern), at(draft.planned, pattern)
                if old and new and old != new:
                    draft.forced.append(path_of(pattern))

    def collection(self, values: Data) -> Route:
        return lookup.clusters(values["project_id"])

    async def locate(self, op: Op) -> bool:
        op["project_id"] = op["project_id"] or await lookup.project_of(op.api, op["id"]) or ""
        return bool(op["project_id"])

    async def look(self, op: Op) -> Data | None:
        return await lookup.find_cluster(op.api, op["project_id"], op["id"])

    async def observe(self, op: Op, body: Data) -> None:
        _observe(op, body)
        if op.importing:
            op["credential"] = _preset(body)
        op["sshkeys"] = [key["id"] for key in await op.api.listed((*self.route(op), "sshkeys"))]

    def _body(self, values: Data) -> Data:
        body = wire.create_body(self.fields, values)
        if at(values, "spec.pod_security_policy"):
            body["spec"]["usePodSecurityPolicyAdmissionPlugin"] = True
        return body

    def request(self, op: Op) -> Data:
        return {"cluster": self._body(op.values)}

    async def candidates(self, op: Op) -> list[Data]:
        found, trouble = await unless_missing(op.api.listed_so_far(self.collection(op.values))) or ([], "")
        fitting = [each for each in named(op, found) if lookup.datacenter_of(each) == op["dc_name"]]
        if trouble and not fitting and op.action == "read":
            raise CallError(f"berm cannot tell whether an earlier run made this cluster: {trouble} Try again later.")
        return fitting

    async def complete(self, op: Op, body: Data) -> None:
        await self._assign_keys(op)
        await self._wait_until_ready(op)

    async def update(self, op: Op) -> None:
        running, wanted = (parsed(at(values, "spec.version")) for values in (op.prior, op.values))
        if running and wanted and wanted < running:  # which a plan cannot see if the version is unknown then
            raise CallError(f"Kubernetes cannot be downgraded. The cluster runs {spelled(running)}.")
        body = self._body(op.values)
        patch = wire.merge_patch(self._body(op.prior), body, shared=("labels",))
        patch.pop("credential", None)  # a preset counts only in a create
        for cloud, changed in patch.get("spec", {}).get("cloud", {}).items():
            names = {field.wire or name for name, field in CREDENTIALS[cloud].items()}
            if not names.isdisjoint(changed):
                changed |= {name: value for name, value in body["spec"]["cloud"][cloud].items() if name in names}
        if patch:
            await op.deadline.retrying(lambda: op.api.call("PATCH", self.route(op), patch), is_conflict)
            await op.record("name", "labels", "spec")
        await self._assign_keys(op)
        if "spec" in patch:
            await self._wait_until_ready(op)

    async def _assign_keys(self, op: Op) -> None:
        before, after = set(op.prior.get("sshkeys") or ()), set(op["sshkeys"] or ())
        for key in sorted(after - before):
            await op.api.call("PUT", (*self.route(op), "sshkeys", key))
        for key in sorted(before - after):
            await unless_missing(op.api.call("DELETE", (*self.route(op), "sshkeys", key)))

    async def _wait_until_ready(self, op: Op) -> None:
        """An upgrade starts a moment after it is asked for, and the old control plane is healthy until then."""

        async def pending() -> str | None:
            body, wanted = await self.current(op), normal(at(op.values, "spec.version"))
            running = normal((body.get("status") or {}).get("version") or "")
            situation = await lookup.unhealthy(op.api, op["project_id"], op["id"])
            if running and running != wanted:
                return f"The control plane still runs {running}, not {wanted}. {situation or ''}".rstrip()
            if not situation:
                _observe(op, body)
            return situation

        await wait(op, pending)


_NAMES_A_CLUSTER: Fields = {"project_id": string(DEFAULTED | LOCAL), "cluster_id": string(REQUIRED | LOCAL)}


class ClusterSearch(DataSource[Api]):
    noun = "cluster"
    fields = {
        **_NAMES_A_CLUSTER,
        "name": string(COMPUTED),
        "labels": string_map(COMPUTED | OMITTED),
        "credential": string(COMPUTED | LOCAL),
        "type": string(COMPUTED),
        "spec": block(COMPUTED, SPEC),
        "dc_name": string(COMPUTED, wire="spec.cloud.dc"),
        **TIMESTAMPS,
    }

    async def read(self, op: Op) -> None:
        body = await lookup.require_cluster(op)
        op["id"], op["credential"] = op["cluster_id"], _preset(body)
        _observe(op, body)


class Kubeconfig(DataSource[Api]):
    noun = "kubeconfig"
    timeouts = {"read": 300}
    fields = {**_NAMES_A_CLUSTER, "kubeconfig": string(COMPUTED | SENSITIVE | LOCAL)}

    async def read(self, op: Op) -> None:
        await lookup.require_cluster(op)
        route = (*lookup.clusters(op["project_id"]), own_id(op["cluster_id"]), "kubeconfig")
        # KKP has none to give while the cluster is starting.
        download = op.deadline.retrying(lambda: op.api.download(route), lambda problem: problem.status == 503)
        op["id"], op["kubeconfig"] = op["cluster_id"], await download
