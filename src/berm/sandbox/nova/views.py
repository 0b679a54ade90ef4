"""A server as each microversion shows it."""

import hashlib

from ..api import Call, Context, pick
from ..store import Json
from ..tables import ATTACHMENTS, FLOATING_IPS, NETWORKS, PORTS, SECURITY_GROUPS, SERVER_GROUPS
from ..validation import since
from ..versioned import bookmark, links
from .states import power_state, status

EXTRA = "OS-EXT-SRV-ATTR"
WITH_PROGRESS = ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE")


def ports_of(context: Context, server: Json) -> list[Json]:
    """In the order of attachment."""
    order = {id: position for position, id in enumerate(server["ports"])}
    ports = context.store.find(PORTS, "device_id", server["id"])
    return sorted(ports, key=lambda port: order.get(port["id"], len(order)))


def attachments_of(context: Context, server: Json) -> list[Json]:
    attachments = context.store.find(ATTACHMENTS, "server_id", server["id"])
    return sorted(attachments, key=lambda attachment: (len(attachment["device"]), attachment["device"]))


def addresses(context: Context, ports: list[Json], *, extended: bool) -> dict[str, list[Json]]:
    networks: dict[str, list[Json]] = {}
    for port in ports:
        found = [(ip["ip_address"], "fixed") for ip in port["fixed_ips"]]
        found += [
            (ip["floating_ip_address"], "floating") for ip in context.store.find(FLOATING_IPS, "port_id", port["id"])
        ]
        listed = networks.setdefault(context.store.load(NETWORKS, port["network_id"])["name"], [])
        for address, type in found:
            extras = {"OS-EXT-IPS:type": type, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]} if extended else {}
            listed.append({"version": 6 if ":" in address else 4, "addr": address, **extras})
    return networks


def summary(call: Call, server: Json) -> Json:
    return {"id": server["id"], "name": server["name"], "links": links(call, "v2.1", f"servers/{server['id']}")}


def _flavor(call: Call, flavor: Json) -> Json:
    if call.version < 47:
        return {"id": flavor["id"], "links": [bookmark(call, f"flavors/{flavor['id']}")]}
    return pick(flavor, ("vcpus", "ram", "disk", "ephemeral", "swap", "extra_specs")) | {
        "original_name": flavor["name"]
    }


def _image(call: Call, server: Json) -> Json | str:
    if not (id := server["image_id"]):
        return ""
    return {
        "id": id,
        "links": [bookmark(call, f"images/{id}")],
        **since(call, 98, properties=server["image_properties"]),
    }


def _basics(call: Call, server: Json, ports: list[Json], *, extended: bool) -> Json:
    host_id = hashlib.sha224((server["project_id"] + server["host"]).encode()).hexdigest() if server["host"] else ""
    view = {
        **summary(call, server),
        **pick(server, ("accessIPv4", "accessIPv6", "metadata", "user_id", "OS-DCF:diskConfig")),
        "addresses": addresses(call, ports, extended=extended),
        "status": status(server),
        "tenant_id": server["project_id"],
        "hostId": host_id,
        "flavor": _flavor(call, server["flavor"]),
        "image": _image(call, server),
        "created": server["created_at"],
        "updated": server["updated_at"],
        **since(call, 9, locked=server["locked"]),
        **since(call, 19, description=server["description"]),
        **since(call, 26, tags=server["tags"]),
        **since(call, 63, trusted_image_certificates=None),
        **since(call, 73, locked_reason=server["locked_reason"]),
    }
    if view["status"] in WITH_PROGRESS:
        view["progress"] = 0
    if view["status"] == "ERROR" and server["fault"]:
        view["fault"] = server["fault"]
    return view


def _for_administrators(call: Call, server: Json) -> Json:
    view = {
        "host": server["host"],
        "hypervisor_hostname": server["host"],
        "instance_name": f"instance-{server['number']:08x}",
    }
    if call.version >= 3:
        view |= pick(server, ("hostname", "launch_index", "reservation_id", "user_data"))
        view |= {"kernel_id": "", "ramdisk_id": "", "root_device_name": "/dev/sda"}
    host_status = since(call, 16, host_status="UP" if server["host"] else "")
    return {f"{EXTRA}:{name}": value for name, value in view.items()} | host_status


def detail(call: Call, server: Json) -> Json:
    """As in a list."""
    ports = ports_of(call, server)
    view = _basics(call, server, ports, extended=True) | {
        **pick(server, ("config_drive", "key_name")),
        "OS-EXT-AZ:availability_zone": server["zone"],
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": None,
        "OS-EXT-STS:task_state": server["task_state"],
        "OS-EXT-STS:vm_state": server["vm_state"],
        "OS-EXT-STS:power_state": power_state(server),
        "os-extended-volumes:volumes_attached": [
            {"id": attachment["volume_id"], **since(call, 3, delete_on_termination=attachment["delete_on_termination"])}
            for attachment in attachments_of(call, server)
        ],
        **since(call, 90, **{f"{EXTRA}:hostname": server["hostname"]}),
        **since(call, 96, pinned_availability_zone=server["pinned_zone"]),
        **since(call, 100, scheduler_hints=server["hints"]),
    }
    if ids := [id for port in ports for id in port["security_groups"]]:  # once for each port that has it
        view["security_groups"] = [{"name": call.store.load(SECURITY_GROUPS, id)["name"]} for id in ids]
    return view | (_for_administrators(call, server) if call.caller.admin else {})


def _groups(call: Call, server: Json) -> Json:
    exists = call.store.get(SERVER_GROUPS, server["group_id"] or "")
    return since(call, 71, server_groups=[server["group_id"]] if exists else [])


def single(call: Call, server: Json) -> Json:
    return detail(call, server) | _groups(call, server)


def changed(call: Call, server: Json) -> Json:
    """As in the reply to an update or a rebuild."""
    if call.version >= 75:
        return single(call, server)
    return _basics(call, server, ports_of(call, server), extended=False) | _groups(call, server)
