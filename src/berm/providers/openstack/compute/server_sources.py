"""A server's flavor and image."""

from collections.abc import Awaitable, Callable

from berm.diagnostics import failure
from berm.provider.errors import Refusal
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.compute.flavors import flavor_id
from berm.providers.openstack.images.searches import image_id

# What Go providers store, and so what state must hold.
NO_IMAGE = "Attempt to boot from volume - no image supplied"
IMAGE_GONE = "Image not found"


async def _chosen(op: Op, what: str, look_up: Callable[[Cloud, str], Awaitable[str]]) -> str:
    """The ID of the flavor or image. Arguments come before variables, and IDs before names."""
    id, name = op[f"{what}_id"], op[f"{what}_name"]
    if not id and not name:
        id, name = (op.api.variables.get(f"OS_{what}_{key}".upper()) for key in ("id", "name"))
    if not id and not name:
        other = ", or boot from a block_device" * (what == "image")
        raise failure(f"No {what} is given", f'Set "{what}_id" or "{what}_name"{other}.')
    op[f"{what}_id"] = id or await look_up(op.api, name)
    return str(op[f"{what}_id"])


async def chosen_flavor(op: Op) -> str:
    return await _chosen(op, "flavor", flavor_id)


async def chosen_image(op: Op) -> str:
    local = [
        each["uuid"]
        for each in op["block_device"]
        if (each["source_type"], each["destination_type"]) == ("image", "local")
    ]
    if local and not op["image_id"] and not op["image_name"]:
        op["image_id"] = local[0]
    return await _chosen(op, "image", image_id)


async def observe_source(op: Op, what: str, kind: Kind, server: Data, when_gone: str) -> None:
    """A name is looked up only for a new ID: renaming or retiring a flavor or an image does not change a server."""
    shown = server.get(what)
    if not isinstance(shown, dict) or not shown.get("id"):
        return
    id = str(shown["id"])
    if id != op[f"{what}_id"] or not op[f"{what}_name"]:
        op[f"{what}_id"] = id
        try:
            op[f"{what}_name"] = (await op.api[kind].get(id) or {}).get("name", when_gone)
        except Refusal as refusal:
            if refusal.status not in (403, 404):
                raise
            op[f"{what}_name"] = when_gone
