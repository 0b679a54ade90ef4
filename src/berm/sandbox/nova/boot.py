"""Creating servers: what the API refuses at once, and the build that may still end in ERROR."""

import base64
import re
import secrets

from ..api import ZONES, Call, Context, Reply, Routes, new_id, pick, truthy
from ..errors import ApiError, NotServed
from ..neutron.kind import QUOTAS as NETWORK_QUOTAS
from ..store import Json
from ..tables import SERVERS
from ..validation import (
    BASE64,
    BOOLEAN,
    IP_ADDRESS,
    NAME,
    OPTIONAL_TEXT,
    OPTIONAL_UUID,
    TEXT,
    UUID,
    array,
    before,
    checked,
    integer,
    mapping,
    record,
    since,
)
from ..versioned import MICROSECONDS, require
from . import disks, flavors, groups, history, interfaces, keypairs, views
from .limits import QUOTAS, check_capacity, check_limit, check_metadata
from .states import save

routes = Routes("/v2.1/servers")

DISK_CONFIG = "OS-DCF:diskConfig"
TAG = {"type": "string", "minLength": 1, "maxLength": 60, "pattern": "^[^,/]*$"}
TAGS = array(TAG, maxItems=50)
USER_DATA = BASE64 | {"maxLength": 65535}
PERSONALITY = array(record({"path": {"type": "string"}, "contents": BASE64}, "path", "contents"))
_SERVER_IDS = {"oneOf": [UUID, array(UUID)]}
HINTS = record(
    {"group": UUID, "same_host": _SERVER_IDS, "different_host": _SERVER_IDS, "build_near_host_ip": IP_ADDRESS},
    open=True,
)


def editable(call: Call) -> Json:
    """The schemas of what a create, an update and a rebuild all take."""
    label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
    hostname = NAME | {"pattern": rf"^{label}(\.{label})*$" if call.version >= 94 else f"^{label}$"}
    return {
        "name": NAME | {"pattern": r"^\S(.*\S)?$"},
        "accessIPv4": {"type": "string", "format": "ipv4"},
        "accessIPv6": {"type": "string", "format": "ipv6"},
        DISK_CONFIG: {"type": "string", "enum": ["AUTO", "MANUAL"]},
        **since(call, 19, description=OPTIONAL_TEXT),
        **since(call, 90, hostname=hostname),
    }


def _schema(call: Call) -> Json:
    network = {"uuid": UUID if call.version >= 37 else TEXT, "port": OPTIONAL_UUID, "fixed_ip": IP_ADDRESS}
    networks = array(record(network | since(call, 42, tag=TAG)))
    if call.version >= 37:
        networks = {"oneOf": [networks, {"type": "string", "enum": ["none", "auto"]}]}
    server = {
        **editable(call),
        "imageRef": {"type": "string", "oneOf": [{"maxLength": 0}, UUID]},
        "flavorRef": {"type": ["string", "integer"], "minLength": 1},
        "adminPass": {"type": "string"},
        "metadata": mapping(),
        "networks": networks,
        "availability_zone": NAME,
        "block_device_mapping": array({}),
        "block_device_mapping_v2": array(disks.mapping_schema(call)),
        "config_drive": BOOLEAN,
        "key_name": NAME,
        "min_count": integer(1),
        "max_count": integer(1),
        "return_reservation_id": BOOLEAN,
        "security_groups": array(record({"name": NAME})),
        "user_data": USER_DATA,
        **before(call, 57, personality=PERSONALITY),
        **since(call, 52, tags=TAGS),
        **since(call, 63, trusted_image_certificates={"type": ["array", "null"]}),
        **since(call, 74, host=NAME, hypervisor_hostname=NAME),
    }
    required = ["name", "flavorRef", *(["networks"] if call.version >= 37 else [])]
    return record(
        {"server": record(server, *required), "os:scheduler_hints": HINTS, "OS-SCH-HNT:scheduler_hints": HINTS},
        "server",
    )


def check_personality(call: Call, files: list[Json]) -> None:
    check_limit(call, "injected_files", len(files), "Personality file limit exceeded")
    for file in files:
        check_limit(
            call, "injected_file_path_bytes", len(file["path"]), "Personality file path exceeds maximum {limit}"
        )
        size = len(base64.b64decode(file["contents"]))
        check_limit(call, "injected_file_content_bytes", size, "Personality file content exceeds maximum {limit}")


def check_key_name(call: Call, name: str | None) -> None:
    if name and not keypairs.find(call, call.caller.user_id, name):
        raise ApiError(400, "Invalid key_name provided.")


def admin_password(given: Json) -> str:
    return str(given.get("adminPass") or secrets.token_urlsafe(9))


def _destination(call: Call, given: Json) -> tuple[str | None, str | None]:
    """The zone and host that were asked for."""
    zone, *forced = given.get("availability_zone", "").split(":")
    require(call.caller.admin or not any(forced), "os_compute_api:servers:create:forced_host")
    if zone and zone not in ZONES and not any(forced):
        raise ApiError(400, "The requested availability zone is not available")
    host = given.get("host") or given.get("hypervisor_hostname")
    require(call.caller.admin or not host, "compute:servers:create:requested_destination")
    if host and host not in groups.HOSTS:
        raise ApiError(400, f"Compute host {host} could not be found.")
    return zone or None, host or next(filter(None, forced), None)


def _networks(call: Call, asked: list[Json] | str | None, count: int) -> list[Json]:
    project_id = call.caller.project_id
    if asked == "none":
        return []
    networks = asked if asked and isinstance(asked, list) else interfaces.only_network(call, project_id)
    if asked == "auto" and not networks:
        raise ApiError(400, f"Unable to automatically allocate a network for project {project_id}")
    for network in networks:
        interfaces.check_request(call, network)
        if count > 1 and (network.get("port") or network.get("fixed_ip")):
            raise ApiError(400, "Unable to launch multiple instances with a single configured port ID or fixed IP.")
    if NETWORK_QUOTAS.exceeded(
        call, project_id, {"port": count * sum(not network.get("port") for network in networks)}
    ):
        raise ApiError(403, "Maximum number of ports exceeded")
    return networks


def _security_group_ids(call: Call, names: list[str]) -> list[str]:
    ids = []
    for name in names if names != ["default"] else ():  # Neutron adds the default by itself, where it can
        if not (group := interfaces.security_group(call, call.caller.project_id, name)):
            raise ApiError(400, f"Unable to find security_group with name or id '{name}'")
        ids.append(group["id"])
    return list(dict.fromkeys(ids))


def _count(call: Call, given: Json, flavor: Json) -> int:
    """As many as the quota has room for, between the least and the most that were asked for."""
    project_id, least = call.caller.project_id, int(given.get("min_count", 1))
    if least > (most := int(given.get("max_count", least))):
        raise ApiError(400, "min_count must be <= max_count")
    each = {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]}
    check_capacity(call, project_id, **{name: amount * least for name, amount in each.items()})
    over = QUOTAS.exceeded(call, project_id, {name: amount * most for name, amount in each.items()})
    return int(min([most, *((limit - used) // each[name] for name, (used, limit) in over.items())]))


def _hostname(name: str, id: str) -> str:
    hostname = re.sub("[^a-z0-9-]", "", re.sub("[ _.]", "-", name[:63].lower())).strip("-")
    return hostname or f"server-{id}"


def image_facts(image: Json | None, flavor: Json) -> Json:
    """What a server remembers of its image. A resize cannot go below the disk that it was first put on."""
    if not image:
        return {"image_id": "", "image_properties": {}, "needs": {"min_ram": 0, "min_disk": 0, "size": 0}}
    needs = pick(image, ("min_ram", "size")) | {"min_disk": max(image["min_disk"], flavor["disk"])}
    return {"image_id": image["id"], "image_properties": image["properties"], "needs": needs}


def _record(call: Call, given: Json, flavor: Json) -> Json:
    return {
        "project_id": call.caller.project_id,
        "user_id": call.caller.user_id,
        "reservation_id": f"r-{secrets.token_hex(4)}",
        "flavor": flavor,
        "description": given.get("description", given["name"] if call.version < 19 else None),
        "accessIPv4": given.get("accessIPv4", ""),
        "accessIPv6": given.get("accessIPv6", ""),
        DISK_CONFIG: given.get(DISK_CONFIG, "MANUAL"),
        "config_drive": "True" if truthy(given.get("config_drive")) else "",
        "key_name": given.get("key_name"),
        "user_data": given.get("user_data"),
        "metadata": given.get("metadata", {}),
        "tags": sorted(set(given.get("tags", ()))),
        "vm_state": "building",
        "task_state": "scheduling",
        "locked": False,
        "ports": {},
        "created_at": call.timestamp(),
        "updated_at": call.timestamp(),
        **dict.fromkeys(("host", "launched_at", "locked_reason", "fault", "before_resize")),
    }


@routes("POST")
def create(call: Call) -> Reply:
    request = checked(call.json(), _schema(call))
    given, hints = request["server"], request.get("os:scheduler_hints") or request.get("OS-SCH-HNT:scheduler_hints", {})
    for name in ("block_device_mapping", "trusted_image_certificates"):
        if given.get(name):
            raise NotServed(f"a server's {name}")
    zone, host = _destination(call, given)
    image_id, mappings = given.get("imageRef", ""), given.get("block_device_mapping_v2", [])
    if not (image_id or mappings):
        raise ApiError(400, "Missing imageRef attribute")
    flavor = flavors.fetch(call, given["flavorRef"], 400)
    image = disks.usable_image(call, image_id) if image_id else None
    group_names = [group["name"] for group in given.get("security_groups", ()) if group] or ["default"]
    group_ids = _security_group_ids(call, group_names)
    check_key_name(call, given.get("key_name"))
    check_metadata(call, given.get("metadata", {}))
    check_personality(call, given.get("personality", []))
    count = _count(call, given, flavor)
    networks = _networks(call, given.get("networks"), count)
    planned = disks.plan(call, mappings, image_id, flavor)
    if image:
        disks.check_fit(flavor, image, on_volume=planned[0]["destination_type"] == "volume")
    if group_id := hints.get("group"):
        members = len(call.store.find(SERVERS, "group_id", groups.fetch(call, group_id, 400)["id"]))
        check_limit(call, "server_group_members", members + count, "Quota exceeded, too many servers in group")

    common = _record(call, given, flavor) | image_facts(image, flavor)
    common |= {"zone": zone or "", "pinned_zone": zone, "group_id": group_id}
    common["hints"] = {name: value if isinstance(value, list) else [value] for name, value in hints.items()}
    common["local_devices"] = [disk["device"] for disk in planned if disk["destination_type"] == "local"]
    servers = []
    for index in range(count):
        id, name = new_id(), given["name"] + (f"-{index + 1}" if count > 1 else "")
        own = {"id": id, "name": name, "hostname": given.get("hostname", "").lower() or _hostname(name, id)}
        own |= {"launch_index": index, "number": call.store.next_number("instance")}
        servers.append(call.store.put(SERVERS, common | own))
        history.note(call, servers[-1], "create")
        disks.reserve_existing(call, servers[-1], planned)
        call.later("server.build", id=id, host=host, networks=networks, group_ids=group_ids, planned=planned)

    if truthy(given.get("return_reservation_id")):
        return Reply(202, pick(common, ["reservation_id"]))
    view = pick(views.summary(call, servers[0]) | common, ("id", "links", DISK_CONFIG))
    view |= {"security_groups": [{"name": name} for name in group_names], "adminPass": admin_password(given)}
    return Reply(202, {"server": view}, {"Location": view["links"][0]["href"]})


def fail(context: Context, server: Json, message: str) -> None:
    fault = {"code": 500, "created": context.timestamp(), "message": message}
    save(context, server, vm_state="error", task_state=None, fault=fault)


@routes.step("server.build")
def build(
    context: Context, id: str, host: str | None, networks: list[Json], group_ids: list[str], planned: list[Json]
) -> None:
    if not ((server := context.store.get(SERVERS, id)) and server["task_state"] == "scheduling"):
        return
    try:
        with context.store.transaction():
            chosen = groups.choose_host(context, server, host)
            save(context, server, host=chosen, zone=groups.HOSTS[chosen])
            for network in networks:
                interfaces.plug(context, server, network, group_ids)
            disks.build(context, server, planned)
            save(context, server, vm_state="active", task_state=None, launched_at=context.timestamp(MICROSECONDS))
    except ApiError as error:
        reason = error.message
        if error.status in (403, 409) or (error.kind and error.status != 400):
            reason = "Failed to allocate the network(s), not rescheduling."
        message = f"Build of instance {id} aborted: {reason}" if server["host"] else reason
        fail(context, context.store.load(SERVERS, id), message)
