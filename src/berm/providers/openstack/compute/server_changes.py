"""The steps of changing a server that exists."""

from functools import partial

from berm.provider.errors import unless_missing
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.compute.server_disks import root_volume
from berm.providers.openstack.compute.server_sources import chosen_flavor, chosen_image
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import PORTS, SERVERS
from berm.providers.openstack.rest import current

POWER_STATES = ("active", "shutoff", "shelved_offloaded", "paused")


async def change_machine(op: Op) -> None:
    """The changes that need the server to be in a certain state."""
    flavor = await chosen_flavor(op) if op.changes("flavor_id", "flavor_name") else None
    image = await chosen_image(op) if op.changes("image_id", "image_name") else None
    broken = op.prior["power_state"] == "error"
    server = await (current(op, SERVERS, op["id"]) if broken else actions.at_rest(op))
    present_image = (server.get("image") or {}).get("id")
    resizing = flavor not in (None, str(server["flavor"].get("id")))
    rebuilding = op.changes("personality") or image not in (None, present_image)
    new_password = op.changes("admin_pass") and op["admin_pass"]
    if new_password or ((resizing or rebuilding) and server["status"] not in (*actions.CHANGEABLE, "ERROR")):
        server = await actions.set_power(op, server, "ACTIVE")
    if new_password:
        await actions.act(op, "changePassword", {"adminPass": op["admin_pass"]})
    if rebuilding:
        arguments = {key: value for key, value in op.create_body().items() if key in ("personality", "adminPass")}
        if not (image or present_image):
            root = await root_volume(op, server)
            image = (root[0].get("volume_image_metadata") or {}).get("image_id") if root else ""
        await actions.act(op, "rebuild", arguments | {"imageRef": image or present_image})
        server = await actions.at_rest(op, *actions.CHANGEABLE)
        # No read shows personality, so a failure from here on would otherwise wipe the disk a second time.
        await op.record("personality", "image_id", "image_name")
    if flavor and resizing:
        server = await actions.resize(op, flavor)
    if op["power_state"].lower() in POWER_STATES:
        await actions.set_power(op, server, op["power_state"].upper())


async def detach_port(op: Op, port: str) -> None:
    call = partial(op.api[SERVERS].write, "DELETE", op["id"], "os-interface", port)
    await unless_missing(op.deadline.retrying(call, server_is_busy))
    await op.deadline.until(
        lambda: op.api[PORTS].fetch(port),
        lambda body: f"The port {port} is still attached." if body and body.get("device_id") == op["id"] else None,
    )
