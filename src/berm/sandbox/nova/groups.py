"""Server groups, and the choice of host that they constrain."""

from collections import Counter

from ..api import ZONES, Call, Context, Reply, Routes, new_id, pick
from ..errors import ApiError
from ..listing import WHOLE_TABLE, select
from ..store import Json
from ..tables import SERVER_GROUPS, SERVERS
from ..validation import NAME, array, body, integer, record, since
from ..versioned import count_parameter, limit_of, owned
from .limits import check_limit

routes = Routes("/v2.1/os-server-groups")

NO_HOST = "No valid host was found. There are not enough hosts available."
HOSTS = {f"compute{number + 1}": ZONES[number % len(ZONES)] for number in range(200)}  # each one's zone


def fetch(context: Context, id: str, status: int = 404) -> Json:
    return owned(context, SERVER_GROUPS, id, "Instance group", status)


def choose_host(context: Context, server: Json, wanted: str | None = None) -> str:
    hosts = [host for host, zone in HOSTS.items() if server["pinned_zone"] in (None, zone) and wanted in (None, host)]
    if group := context.store.get(SERVER_GROUPS, server["group_id"] or ""):
        members = context.store.walk(SERVERS, "group_id", [group["id"]])
        load = Counter(member["host"] for member in members if member["host"])
        if group["policy"] == "affinity" and load:
            hosts = [host for host in hosts if host in load]
        if group["policy"] == "anti-affinity":
            hosts = [host for host in hosts if load[host] < group["rules"].get("max_server_per_host", 1)]
        hosts.sort(key=lambda host: load[host], reverse="anti" not in group["policy"])
    if not hosts:
        raise ApiError(500, NO_HOST)
    return hosts[0]


def _view(call: Call, group: Json) -> Json:
    policy = pick(group, ("policy", "rules")) if call.version >= 64 else {"policies": [group["policy"]], "metadata": {}}
    members = [server["id"] for server in call.store.find(SERVERS, "group_id", group["id"])]
    owner = since(call, 13, project_id=group["project_id"], user_id=group["user_id"])
    return {"id": group["id"], "name": group["name"], **policy, "members": members, **owner}


@routes("POST")
def create(call: Call) -> Json:
    soft = ["soft-anti-affinity", "soft-affinity"] if call.version >= 15 else []
    policy = {"type": "string", "enum": ["anti-affinity", "affinity", *soft]}
    if call.version >= 64:
        schema = record(
            {"name": NAME, "policy": policy, "rules": record({"max_server_per_host": integer(1)})}, "name", "policy"
        )
    else:
        schema = record({"name": NAME, "policies": array(policy, minItems=1, maxItems=1)}, "name", "policies")
    given = body(call, "server_group", schema)
    group = {
        "id": new_id(),
        "name": given["name"],
        "policy": given.get("policy") or given["policies"][0],
        "rules": {name: int(value) for name, value in given.get("rules", {}).items()},
        "project_id": call.caller.project_id,
        "user_id": call.caller.user_id,
    }
    count = call.store.used(call.caller.project_id, "server_groups") + 1
    check_limit(call, "server_groups", count, "Quota exceeded, too many server groups.")
    if group["rules"] and group["policy"] != "anti-affinity":
        raise ApiError(400, "Only anti-affinity policy supports rules.")
    return {"server_group": _view(call, call.store.put(SERVER_GROUPS, group))}


@routes("GET")
def index(call: Call) -> Json:
    everyone = call.caller.admin and "all_projects" in call.request.query
    source, offset = (
        WHOLE_TABLE if everyone else ("project_id", [call.caller.project_id]),
        count_parameter(call, "offset"),
    )
    page = select(call, SERVER_GROUPS, source, [], limit=offset + limit_of(call), marker=None)
    return {"server_groups": [_view(call, group) for group in page[offset:]]}


@routes("GET", "/{id}")
def show(call: Call, id: str) -> Json:
    return {"server_group": _view(call, fetch(call, id))}


@routes("DELETE", "/{id}")
def delete(call: Call, id: str) -> Reply:
    call.store.delete(SERVER_GROUPS, fetch(call, id)["id"])
    return Reply(204)
