"""Nova's quotas."""

from ..api import Call, Context, Reply, Routes, truthy
from ..errors import ApiError
from ..quotas import UNLIMITED, Quotas, exceeds, with_usage
from ..store import Json
from ..validation import BOOLEAN, before, body, integer, record
from ..versioned import require

routes = Routes("/v2.1")

_FILES = {"injected_files": 5, "injected_file_content_bytes": 10240, "injected_file_path_bytes": 255}
_NETWORK = dict.fromkeys(("fixed_ips", "floating_ips", "security_groups", "security_group_rules"), UNLIMITED)
QUOTAS = Quotas(
    "compute",
    {"instances": 2000, "cores": 20_000, "ram": 10**8, "key_pairs": 1000, "metadata_items": 128}
    | {"server_groups": 1000, "server_group_members": 1000, **_FILES, **_NETWORK},
)
ABSOLUTE = {
    "maxTotalInstances": "instances",
    "maxTotalCores": "cores",
    "maxTotalRAMSize": "ram",
    "maxTotalKeypairs": "key_pairs",
    "maxServerMeta": "metadata_items",
    "maxServerGroups": "server_groups",
    "maxServerGroupMembers": "server_group_members",
    "maxPersonality": "injected_files",
    "maxPersonalitySize": "injected_file_content_bytes",
    "maxTotalFloatingIps": "floating_ips",
    "maxSecurityGroups": "security_groups",
    "maxSecurityGroupRules": "security_group_rules",
}
USED = {
    "totalInstancesUsed": "instances",
    "totalCoresUsed": "cores",
    "totalRAMUsed": "ram",
    "totalServerGroupsUsed": "server_groups",
    "totalFloatingIpsUsed": "floating_ips",
    "totalSecurityGroupsUsed": "security_groups",
}


def check_limit(context: Context, name: str, amount: int, message: str) -> None:
    """For what is limited but not counted per project. The message may name the `{limit}`."""
    if exceeds(amount, limit := QUOTAS.limits(context, context.caller.project_id)[name]):
        raise ApiError(403, message.format(limit=limit))


def check_metadata(context: Context, metadata: Json) -> None:
    check_limit(context, "metadata_items", len(metadata), "Maximum number of metadata items exceeds {limit}")


def check_capacity(context: Context, project_id: str, **more: int) -> None:
    if over := QUOTAS.exceeded(context, project_id, more):
        columns = zip(*((name, more[name], *over[name]) for name in sorted(over)), strict=True)
        names, asked, used, limits = (", ".join(map(str, column)) for column in columns)
        raise ApiError(
            403, f"Quota exceeded for {names}: Requested {asked}, but already used {used} of {limits} {names}"
        )


def _current(call: Call, quotas: dict[str, int]) -> dict[str, int]:
    """Without those that this microversion has dropped."""
    dropped = (_NETWORK if call.version >= 36 else {}) | (_FILES if call.version >= 57 else {})
    return {name: limit for name, limit in quotas.items() if name not in dropped}


@routes("GET", "/limits")
def limits(call: Call) -> Json:
    require(call.caller.admin or not call.parameter("tenant_id"), "os_compute_api:limits:other_project")
    project_id = call.parameter("tenant_id") or call.caller.project_id
    quotas = _current(call, QUOTAS.limits(call, project_id))
    absolute = {label: quotas[name] for label, name in ABSOLUTE.items() if name in quotas}
    absolute |= {label: call.store.used(project_id, name) for label, name in USED.items() if name in quotas}
    return {"limits": {"rate": [], "absolute": absolute | before(call, 39, maxImageMeta=quotas["metadata_items"])}}


@routes("GET", "/os-quota-sets/{project}")
def show(call: Call, project_id: str) -> Json:
    require(call.caller.acts_for(project_id), "os_compute_api:os-quota-sets:show")
    return {"quota_set": {"id": project_id, **_current(call, QUOTAS.limits(call, project_id))}}


@routes("GET", "/os-quota-sets/{project}/detail")
def detail(call: Call, project_id: str) -> Json:
    require(call.caller.acts_for(project_id), "os_compute_api:os-quota-sets:detail")
    quotas = _current(call, QUOTAS.limits(call, project_id))
    return {"quota_set": {"id": project_id, **with_usage(call, project_id, quotas)}}


@routes("GET", "/os-quota-sets/{project}/defaults")
def defaults(call: Call, project_id: str) -> Json:
    return {"quota_set": {"id": project_id, **_current(call, dict(QUOTAS.defaults))}}


@routes("PUT", "/os-quota-sets/{project}")
def update(call: Call, project_id: str) -> Json:
    schema = dict.fromkeys(_current(call, dict(QUOTAS.defaults)), integer(UNLIMITED))
    given = body(call, "quota_set", record(schema | {"force": BOOLEAN}))
    require(call.caller.admin, "os_compute_api:os-quota-sets:update")
    force, quotas = truthy(given.pop("force", False)), {name: int(limit) for name, limit in given.items()}
    for name, limit in quotas.items():
        if not force and exceeds(used := call.store.used(project_id, name), limit):
            message = f"Quota limit {limit} for {name} must be greater than or equal to already used and reserved"
            raise ApiError(400, f"{message} {used}.")
    QUOTAS.update(call, project_id, quotas)
    return {"quota_set": _current(call, QUOTAS.limits(call, project_id))}


@routes("DELETE", "/os-quota-sets/{project}")
def reset(call: Call, project_id: str) -> Reply:
    require(call.caller.admin, "os_compute_api:os-quota-sets:delete")
    QUOTAS.reset(call, project_id)
    return Reply(202)
