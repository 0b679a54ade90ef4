"""A server's ports and security groups, which Nova keeps in Neutron."""

from ..api import Call, Context, Reply, Routes, is_uuid, pick
from ..errors import ApiError
from ..neutron.addresses import contains, holder, subnets_of
from ..neutron.fields import ip_address
from ..neutron.kind import visible
from ..neutron.ports import PORT
from ..neutron.security import default_group
from ..store import Json
from ..tables import EVERYONE, NETWORKS, PORTS, RULES, SECURITY_GROUPS, SERVERS
from ..validation import IP_ADDRESS, NAME, UUID, array, body, record, since
from . import history, views
from .states import fetch, require_ready, save

routes = Routes("/v2.1/servers/{id}")

ATTACHABLE = ("active", "paused", "stopped")
NEEDS_PORT_SECURITY = "Network requires port_security_enabled and subnet associated in order to apply security groups."


def usable_port(context: Context, id: str, missing: int = 400) -> Json:
    if not (port := visible(context, PORTS, id)):
        raise ApiError(missing, f"Port id {id} could not be found.")
    if port["device_id"]:
        raise ApiError(409, f"Port {id} is still in use.")
    if not port["fixed_ips"]:
        raise ApiError(400, f"Port {id} requires a FixedIP in order to be used.")
    return port


def check_request(context: Context, asked: Json) -> None:
    """One entry of a new server's `networks`."""
    if asked.get("port"):
        if asked.get("fixed_ip"):
            message = f"Specified Fixed IP '{asked['fixed_ip']}' cannot be used with port '{asked['port']}'"
            raise ApiError(400, f"{message}: the two cannot be specified together.")
        usable_port(context, asked["port"])
        return
    if not is_uuid(id := asked.get("uuid", "")):
        raise ApiError(400, f"Bad networks format: network uuid is not in proper format ({id})")
    if asked.get("fixed_ip") and (port := holder(context, id, ip_address(asked["fixed_ip"]))):
        raise ApiError(400, f"Fixed IP address {asked['fixed_ip']} is already in use on instance {port['device_id']}.")
    if not visible(context, NETWORKS, id):
        raise ApiError(400, f"Network {id} could not be found.")
    if not subnets_of(context, id):
        raise ApiError(400, f"Network {id} requires a subnet in order to boot instances on.")


def only_network(context: Context, project_id: str, ambiguous: int = 409) -> list[Json]:
    """The request to make when no network is named: empty if the project has none."""
    seen = context.store.walk(NETWORKS, "audience", [project_id, EVERYONE])
    usable = (network for network in seen if network["shared"] or network["project_id"] == project_id)
    first = next(usable, None)
    if next(usable, None):
        raise ApiError(ambiguous, "Multiple possible networks found, use a Network ID to be more specific.")
    return [{"uuid": first["id"]}] if first else []


def security_group(context: Context, project_id: str, reference: str) -> Json | None:
    """A group given by ID or by name."""
    default_group(context, project_id)
    if group := visible(context, SECURITY_GROUPS, reference):
        return group
    named = context.store.find(SECURITY_GROUPS, "name", reference.lower())
    matches = [group for group in named if group["project_id"] == project_id and group["name"] == reference]
    if len(matches) > 1:
        raise ApiError(409, f"Multiple security groups found matching '{reference}'. Use an ID to be more specific.")
    return matches[0] if matches else None


def _new_port(context: Context, server: Json, asked: Json, group_ids: list[str]) -> Json:
    id, address = asked["uuid"], asked.get("fixed_ip")
    if not (network := visible(context, NETWORKS, id)):
        raise ApiError(404, f"Network {id} could not be found.")
    if not (network["shared"] or context.caller.owns(network)):
        raise ApiError(403, f"It is not allowed to create an interface on external network {id}")
    if address and not any(contains(subnet, address) for subnet in subnets_of(context, id)):
        raise ApiError(400, f"Invalid input received: Fixed IP {address} is not a valid ip address for network {id}.")
    if address and holder(context, id, ip_address(address)):
        raise ApiError(409, f"Fixed IP {address} is already in use.")
    if group_ids and not network["port_security_enabled"]:
        raise ApiError(400, NEEDS_PORT_SECURITY)
    port: Json = {"network_id": id, "project_id": server["project_id"]}
    port |= {"fixed_ips": [{"ip_address": address}]} if address else {}
    port |= {"security_groups": group_ids} if group_ids else {}
    return PORT.create(context, port)


def plug(context: Context, server: Json, asked: Json, group_ids: list[str]) -> Json:
    """Bind the port that was asked for, or a new one. The caller saves the server."""
    if asked.get("port"):
        port = usable_port(context, asked["port"], missing=404)
        if port["project_id"] != server["project_id"]:
            raise ApiError(400, f"Port {port['id']} not usable for instance {server['id']}.")
        if port["dns_name"] not in ("", server["hostname"]):
            raise ApiError(
                400,
                f"Port {port['id']} not usable for instance {server['id']}. Value {port['dns_name']} assigned to "
                f"dns_name attribute does not match instance's hostname {server['hostname']}",
            )
    else:
        port = _new_port(context, server, asked, group_ids)
    server["ports"][port["id"]] = {"tag": asked.get("tag"), "made": not asked.get("port")}
    binding = {
        "device_id": server["id"],
        "device_owner": f"compute:{server['zone']}",
        "binding:host_id": server["host"],
    }
    return PORT.update(context.as_admin(), port["id"], binding | {"dns_name": server["hostname"]})


def unplug(context: Context, server: Json, port: Json) -> None:
    """A port that Nova made is deleted, and any other is given back. The caller saves the server."""
    if server["ports"].pop(port["id"], {}).get("made"):
        PORT.delete(context.as_admin(), port["id"])
        return
    unbound = {"device_id": "", "device_owner": "", "binding:host_id": ""}
    keeps_name = context.store.load(NETWORKS, port["network_id"])["dns_domain"]
    PORT.update(context.as_admin(), port["id"], unbound | ({} if keeps_name else {"dns_name": ""}))


def _view(call: Call, server: Json, port: Json) -> Json:
    return {
        "net_id": port["network_id"],
        "port_id": port["id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
        "fixed_ips": port["fixed_ips"],
        **since(call, 70, tag=server["ports"].get(port["id"], {}).get("tag")),
    }


@routes("GET", "/os-interface")
def index(call: Call, id: str) -> Json:
    server = fetch(call, id)
    return {"interfaceAttachments": [_view(call, server, port) for port in call.store.find(PORTS, "device_id", id)]}


@routes("GET", "/os-interface/{port}")
def show(call: Call, id: str, port_id: str) -> Json:
    server = fetch(call, id)
    if not (port := visible(call, PORTS, port_id)):
        raise ApiError(404, f"Port id {port_id} could not be found.")
    if port["device_id"] != id:
        raise ApiError(404, f"Instance {id} does not have a port with id {port_id}")
    return {"interfaceAttachment": _view(call, server, port)}


@routes("POST", "/os-interface")
def attach(call: Call, id: str) -> Json:
    fixed_ips = array(record({"ip_address": IP_ADDRESS}, "ip_address"), minItems=1, maxItems=1)
    schema = record({"net_id": UUID, "port_id": UUID, "fixed_ips": fixed_ips, **since(call, 49, tag=NAME)})
    given, server = body(call, "interfaceAttachment", schema), fetch(call, id)
    if "net_id" in given and "port_id" in given:
        raise ApiError(400, "Must not input both network_id and port_id")
    if "fixed_ips" in given and "net_id" not in given:
        raise ApiError(400, "Must input network_id when request IP address")
    require_ready(call, server, "attach_interface", *ATTACHABLE)
    asked = {"uuid": given.get("net_id"), "port": given.get("port_id"), "tag": given.get("tag")}
    asked["fixed_ip"] = given.get("fixed_ips", [{}])[0].get("ip_address")
    if not (asked["uuid"] or asked["port"]):
        if not (only := only_network(call, server["project_id"], ambiguous=400)):
            raise ApiError(
                400, f"No specific network was requested and none are available for project '{server['project_id']}'."
            )
        asked |= only[0]
    port = plug(call, server, asked, [])
    history.note(call, server, "attach_interface")
    return {"interfaceAttachment": _view(call, save(call, server), port)}


@routes("DELETE", "/os-interface/{port}")
def detach(call: Call, id: str, port_id: str) -> Reply:
    require_ready(call, server := fetch(call, id), "detach_interface", *ATTACHABLE)
    history.note(call, server, "detach_interface")
    call.later("server.unplug", id=id, port_id=port_id, request_id=call.request_id)
    return Reply(202)


@routes.step("server.unplug")
def finish_detach(context: Context, id: str, port_id: str, request_id: str = "") -> None:
    if (
        (port := context.store.get(PORTS, port_id))
        and port["device_id"] == id
        and (server := context.store.get(SERVERS, id))
    ):
        unplug(context, server, port)
        save(context, server)
    else:
        history.note_failure(context, id, request_id)


@routes("GET", "/ips")
def ips(call: Call, id: str) -> Json:
    return {"addresses": views.addresses(call, views.ports_of(call, fetch(call, id)), extended=False)}


def _legacy_rule(call: Call, rule: Json) -> Json:
    remote = call.store.get(SECURITY_GROUPS, rule["remote_group_id"] or "")
    low, high = rule["port_range_min"], rule["port_range_max"]
    if rule["protocol"] and low is None and high is None:
        low, high = (1, 65535) if rule["protocol"] in ("tcp", "udp") else (-1, -1)
    return {
        "id": rule["id"],
        "parent_group_id": rule["security_group_id"],
        "ip_protocol": rule["protocol"],
        "from_port": low,
        "to_port": high,
        "group": pick(remote or {}, ("name", "tenant_id")),
        "ip_range": {} if remote else {"cidr": rule["remote_ip_prefix"] or "0.0.0.0/0"},
    }


@routes("GET", "/os-security-groups")
def security_groups(call: Call, id: str) -> Json:
    def view(group_id: str) -> Json:
        rules = call.store.find(RULES, "security_group_id", group_id)
        inbound = [_legacy_rule(call, rule) for rule in rules if rule["direction"] == "ingress"]
        return pick(call.store.load(SECURITY_GROUPS, group_id), ("id", "name", "description", "tenant_id")) | {
            "rules": inbound
        }

    ports = views.ports_of(call, fetch(call, id))
    return {"security_groups": [view(group_id) for port in ports for group_id in port["security_groups"]]}


def _named_group(call: Call, server: Json, name: str) -> Json:
    if not (group := security_group(call, server["project_id"], name)):
        raise ApiError(404, f"Security group {name} is not found for project {server['project_id']}")
    return group


def add_security_group(call: Call, server: Json, given: Json) -> None:
    group = _named_group(call, server, given["name"])
    for port in views.ports_of(call, server):
        if not (port["port_security_enabled"] and port["fixed_ips"]):
            raise ApiError(400, NEEDS_PORT_SECURITY)
        PORT.update(call, port["id"], {"security_groups": [*port["security_groups"], group["id"]]})


def remove_security_group(call: Call, server: Json, given: Json) -> None:
    id = _named_group(call, server, given["name"])["id"]
    if not (ports := [port for port in views.ports_of(call, server) if id in port["security_groups"]]):
        raise ApiError(404, f"Security group {given['name']} not associated with the instance {server['id']}")
    for port in ports:
        PORT.update(call, port["id"], {"security_groups": [kept for kept in port["security_groups"] if kept != id]})
