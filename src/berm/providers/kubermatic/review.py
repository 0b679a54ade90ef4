"""What a plan refuses before anything is sent, and what it warns will be lost."""

from collections.abc import Awaitable, Callable, Iterable

from berm.diagnostics import did_you_mean, error
from berm.provider.comparison import is_known
from berm.provider.errors import CallError
from berm.provider.fields import Data
from berm.provider.rules import check
from berm.provider.survey import Item, Rule, UntoldError
from berm.providers.kubermatic import lookup
from berm.providers.kubermatic.api import Api
from berm.providers.kubermatic.base import own_id
from berm.providers.kubermatic.nesting import at, chosen, path_of
from berm.providers.kubermatic.versions import Version, parsed, spelled

SYSTEM = "spec.template.operating_system"

_KUBELET = "spec.template.versions.kubelet"
_NODE_CLOUD = "spec.template.cloud"
_CLOUDS = ("openstack", "aws", "azure", "bringyourown")


def checked(*examiners: Callable[[Item[Api]], Awaitable[None]]) -> Rule:
    """A plan that cannot log in fails, since its apply would."""

    async def examine(item: Item[Api]) -> None:
        async def log_in() -> None:
            try:
                await (await item.api()).user()
            except CallError as problem:
                if item.subject.behind_foreign_change:  # which may be what installs KKP
                    raise
                item.fail("Cannot reach Kubermatic", problem.detail)
                raise UntoldError from None

        await item.survey.once(("login", item.subject.behind_foreign_change), log_in)
        for examiner in examiners:
            await examiner(item)

    return check(examine)


def _refuse(item: Item[Api], pattern: str, summary: str, detail: str) -> None:
    """All of `spec` counts as sensitive if it holds a password, so `detail` quotes no argument but a version."""
    item.subject.findings.append(error(summary, detail, path=path_of(pattern)))


def _changes(item: Item[Api], pattern: str) -> bool:
    new = at(item.after, pattern)
    return is_known(new) and (item.creates or new != at(item.before, pattern))


def _versions(offers: list[Data]) -> list[Version]:
    return sorted(filter(None, (parsed(each.get("version")) for each in offers)))


def _listed(versions: Iterable[Version]) -> str:
    return ", ".join(map(spelled, versions)) or "none"


def _lacks_block(item: Item[Api], pattern: str, choices: str) -> bool:
    if lacks := _changes(item, pattern) and bool(at(item.after, pattern)) and not chosen(item.after, pattern):
        _refuse(item, pattern, "Missing block", f"Give one of these blocks: {choices}.")
    return lacks


async def cluster_placement(item: Item[Api]) -> None:
    name = item.after["dc_name"]
    if not item.creates or _lacks_block(item, "spec.cloud", ", ".join(_CLOUDS)) or not is_known(name):
        return
    found = await (await item.api()).catalog(("v1", "dc"))
    datacenters = {str((each.get("metadata") or {}).get("name")): each.get("spec") or {} for each in found}
    cloud = next(iter(chosen(item.after, "spec.cloud")), None)
    fitting = sorted(key for key, spec in datacenters.items() if not cloud or spec.get(cloud) is not None)
    allowed = f"The datacenters{f' for {cloud}' if cloud else ''} are: {', '.join(fitting) or 'none'}."
    if name not in datacenters:
        detail = f'KKP has no datacenter "{name}".{did_you_mean(name, fitting)} {allowed}'
        item.fail("Unknown datacenter", detail, ("dc_name",))
    elif name not in fitting:
        item.fail("Wrong datacenter", f'"{name}" is not for {cloud}. {allowed}', ("dc_name",))
    elif datacenters[name].get("enforceAuditLogging") and at(item.after, "spec.audit_logging") is False:
        _refuse(item, "spec", "Audit logging is enforced", "Set audit_logging = true, as this datacenter demands.")


async def cluster_version(item: Item[Api]) -> None:
    wanted, running = parsed(at(item.after, "spec.version")), parsed(at(item.before, "spec.version"))
    if not _changes(item, "spec.version") or at(item.after, "spec.version") is None:
        return
    api, cloud = await item.api(), chosen(item.after, "spec.cloud")
    route = ("v2", "providers", cloud[0], "versions") if cloud else ("v1", "upgrades", "cluster")
    offered = _versions(await api.catalog(route))
    if item.creates or not running or not wanted:
        if wanted not in offered:
            detail = f"KKP does not offer this version. It offers: {_listed(offered)}."
            _refuse(item, "spec.version", "Unknown Kubernetes version", detail)
        return
    upgrades = await api.listed((*lookup.clusters(item.before["project_id"]), own_id(item.before["id"]), "upgrades"))
    allowed = _versions([each for each in upgrades if not each.get("restrictedByKubeletVersion")])
    if wanted in allowed:
        return
    if wanted < running:
        summary, reason = "Kubernetes cannot be downgraded", f"{spelled(wanted)} is older than what the cluster runs."
    elif wanted not in offered:
        summary, reason = "Unknown Kubernetes version", f"KKP does not offer {spelled(wanted)}."
    elif wanted in _versions(upgrades):
        summary, reason = "The nodes are too old", f"Upgrade them first, as they do not work with {spelled(wanted)}."
    else:
        summary, reason = "Upgrade not allowed", f"KKP cannot go to {spelled(wanted)} in one step."
    detail = f"{reason} The cluster can stay on {spelled(running)}, or be upgraded to: {_listed(allowed)}."
    _refuse(item, "spec.version", summary, detail)


async def cluster_settings(item: Item[Api]) -> None:
    for pattern in ("spec.pod_security_policy", "spec.use_pod_security_policy_admission_plugin"):
        if at(item.after, pattern) is True and (parsed(at(item.after, "spec.version")) or ()) >= (1, 25):
            _refuse(item, pattern, "No pod security policies", "Kubernetes dropped them in 1.25. Remove the argument.")
    if item.creates:
        return
    instead = "Change it back, or make a new cluster with -replace."
    if _changes(item, pattern := "spec.enable_user_ssh_key_agent") and at(item.after, pattern) is not None:
        _refuse(item, pattern, "The SSH key agent cannot be switched", f"KKP sets it up with the cluster. {instead}")
    if _changes(item, "credential") and item.after["credential"]:
        detail = f"KKP reads a preset only for a new cluster. {instead} Credentials in the cloud block can change."
        _refuse(item, "credential", "The preset cannot be changed", detail)


async def _cluster_of(item: Item[Api]) -> tuple[Version | None, list[str], object]:
    """The version, cloud and datacenter that the nodes' cluster will have after this plan."""
    id, survey = item.after["cluster_id"], item.survey
    for cluster in survey.having("kubermatic_cluster", "id", survey.key(item.wanted["cluster_id"])):
        if cluster.after and survey.key(cluster.after["id"]) == survey.key(item.wanted["cluster_id"]):
            values = cluster.after
            return parsed(at(values, "spec.version")), chosen(values, "spec.cloud"), values["dc_name"]
    if not is_known([id, item.wanted["project_id"]]):
        raise UntoldError
    api = await item.api()
    project = item.wanted["project_id"] or await lookup.project_of(api, id)
    body = project and await lookup.find_cluster(api, project, id)
    if not isinstance(body, dict):
        item.fail("No such cluster", f"This token can see no cluster {id}.", ("cluster_id",))
        raise UntoldError
    spec = body.get("spec") or {}
    cloud = spec.get("cloud") or {}
    planned = survey.having("kubermatic_cluster", "id", own_id(id))
    version = at(planned[0].after, "spec.version") if planned else spec.get("version")
    return parsed(version), [name for name in _CLOUDS if cloud.get(name) is not None], cloud.get("dc")


async def nodes_fit_cluster(item: Item[Api]) -> None:
    control_plane, cloud, datacenter = await _cluster_of(item)
    given = item.wanted["dc_name"]
    if given and is_known([given, datacenter]) and given != datacenter:
        item.fail("Wrong datacenter", f'The cluster is in "{datacenter}".', ("dc_name",))
    if cloud == ["bringyourown"]:
        _refuse(item, "cluster_id", "Wrong cloud", "The nodes of a bringyourown cluster are joined with kubeadm.")
    elif cloud and (own := chosen(item.after, _NODE_CLOUD)) and own != cloud:
        _refuse(item, _NODE_CLOUD, "Wrong cloud", f"The cluster is on {cloud[0]}, so its nodes must be too.")
    kubelet = parsed(at(item.after, _KUBELET))
    if not (kubelet and control_plane and _changes(item, _KUBELET)):
        return
    query = [("type", "kubernetes"), ("control_plane_version", spelled(control_plane))]
    compatible = _versions(await (await item.api()).catalog(("v1", "upgrades", "node"), query))
    # A cluster may still run a version that is no longer on offer.
    allowed = sorted({control_plane, *(each for each in compatible if each <= control_plane)})
    if kubelet not in allowed:
        summary = "Nodes newer than their control plane" if kubelet > control_plane else "Unknown kubelet version"
        detail = f"With the control plane on {spelled(control_plane)}, nodes can run: {_listed(allowed)}."
        _refuse(item, _KUBELET, summary, detail)


async def node_settings(item: Item[Api]) -> None:
    systems = "ubuntu, flatcar, rockylinux, rhel, amzn2"
    _lacks_block(item, _NODE_CLOUD, ", ".join(_CLOUDS[:-1]))
    _lacks_block(item, SYSTEM, systems)
    if "centos" in chosen(item.after, SYSTEM) and (item.creates or "centos" not in chosen(item.before, SYSTEM)):
        _refuse(item, SYSTEM, "KKP no longer runs CentOS", f"Its API has dropped it. Use one of: {systems}.")
    if at(item.after, pattern := "spec.dynamic_config") is True and _changes(item, pattern):
        _refuse(item, pattern, "No dynamic kubelet configuration", "Kubernetes dropped it in 1.24. Remove it.")


def rolling_update(item: Item[Api]) -> None:
    if item.subject.action == "update" and at(item.before, "spec.template") != at(item.after, "spec.template"):
        item.lose("What pods keep on these nodes' own disks is lost, because KKP replaces the nodes one by one.")
