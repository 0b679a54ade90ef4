"""Cinder's quotas."""

from ..api import Call, Context, Reply, Routes
from ..errors import ApiError
from ..quotas import UNLIMITED, Quotas, exceeds, with_usage
from ..store import Json
from ..tables import VOLUME_TYPES
from ..validation import body, integer, record
from ..versioned import require

routes = Routes("/v3")

QUOTAS = Quotas(
    "volume",
    {"volumes": 5000, "snapshots": 5000, "gigabytes": 10**6, "per_volume_gigabytes": UNLIMITED}
    | {"backups": 10, "backup_gigabytes": 1000, "groups": 10},
)
ABSOLUTE = {  # the limit's name, the use's name
    "volumes": ("maxTotalVolumes", "totalVolumesUsed"),
    "snapshots": ("maxTotalSnapshots", "totalSnapshotsUsed"),
    "gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
    "backups": ("maxTotalBackups", "totalBackupsUsed"),
    "backup_gigabytes": ("maxTotalBackupGigabytes", "totalBackupGigabytesUsed"),
}


def check_size(context: Context, project_id: str, size: int) -> None:
    if exceeds(size, limit := QUOTAS.limits(context, project_id)["per_volume_gigabytes"]):
        message = f"Requested volume size {size}G is larger than maximum allowed limit {limit}G."
        raise ApiError(413, f"VolumeSizeExceedsLimit: {message}")


def check_quota(context: Context, project_id: str, type_name: str, *, retyping: bool = False, **more: int) -> None:
    typed = {f"{name}_{type_name}": amount for name, amount in more.items()}
    for name, (used, limit) in QUOTAS.exceeded(context, project_id, typed if retyping else more | typed).items():
        if name.startswith("gigabytes"):
            raise ApiError(
                413,
                f"VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed {name} quota. "
                f"Requested {more['gigabytes']}G, quota is {limit}G and {used}G has been consumed.",
            )
        if name.startswith("snapshots"):
            raise ApiError(413, f"SnapshotLimitExceeded: Maximum number of snapshots allowed ({limit}) exceeded")
        message = f"Maximum number of volumes allowed ({limit}) exceeded for quota '{name}'."
        raise ApiError(413, f"VolumeLimitExceeded: {message}")


def _per_type(call: Call) -> dict[str, int]:
    types = call.store.every(VOLUME_TYPES)
    return {f"{name}_{type['name']}": UNLIMITED for type in types for name in ("volumes", "gigabytes", "snapshots")}


@routes("GET", "/limits")
def limits(call: Call) -> Json:
    project_id = (call.caller.admin and call.version >= 39 and call.parameter("project_id")) or call.caller.project_id
    quotas = QUOTAS.limits(call, project_id)
    absolute: Json = {}
    for name, (limit, used) in ABSOLUTE.items():
        absolute |= {limit: quotas[name], used: call.store.used(project_id, name)}
    return {"limits": {"rate": [], "absolute": absolute}}


@routes("GET", "/os-quota-sets/{project}")
def show(call: Call, project_id: str) -> Json:
    require(call.caller.acts_for(project_id), "volume_extension:quotas:show")
    quotas = _per_type(call) | QUOTAS.limits(call, project_id)
    return {"quota_set": {**(with_usage(call, project_id, quotas) if call.flag("usage") else quotas), "id": project_id}}


@routes("GET", "/os-quota-sets/{project}/defaults")
def defaults(call: Call, project_id: str) -> Json:
    require(call.caller.acts_for(project_id), "volume_extension:quotas:show")
    return {"quota_set": {**QUOTAS.defaults, **_per_type(call), "id": project_id}}


@routes("PUT", "/os-quota-sets/{project}")
def update(call: Call, project_id: str) -> Json:
    names = [*QUOTAS.defaults, *_per_type(call)]
    given = body(call, "quota_set", record({"tenant_id": {}, "id": {}, **dict.fromkeys(names, integer(UNLIMITED))}))
    require(call.caller.admin, "volume_extension:quotas:update")
    QUOTAS.update(call, project_id, {name: int(given[name]) for name in names if name in given})
    return {"quota_set": _per_type(call) | QUOTAS.limits(call, project_id)}


@routes("DELETE", "/os-quota-sets/{project}")
def reset(call: Call, project_id: str) -> Reply:
    require(call.caller.admin, "volume_extension:quotas:delete")
    QUOTAS.reset(call, project_id)
    return Reply(200)
