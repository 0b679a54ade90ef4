"""The request that makes a server."""

from functools import partial

from berm.provider.comparison import is_known
from berm.provider.errors import Refusal
from berm.provider.fields import (
    Data,
)
from berm.provider.survey import values_at
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_disks import (
    boots_from_volume,
    is_root,
)
from berm.providers.openstack.compute.server_keys import create_with_key
from berm.providers.openstack.compute.server_nics import requested_nics
from berm.providers.openstack.compute.server_sources import chosen_flavor, chosen_image
from berm.providers.openstack.compute.user_data import encode_user_data
from berm.providers.openstack.rest import (
    scheduler_hints,
)
from berm.providers.openstack.service import Version

_NETWORKS_REQUIRED = (2, 37)
_PORT_RESOURCES = (2, 72)


async def boot(op: Op) -> Data:
    body: Data = op.create_body() | {"flavorRef": await chosen_flavor(op)}
    from_volume = boots_from_volume(op["block_device"])
    body["imageRef"] = "" if from_volume else await chosen_image(op)
    if op["block_device"] and not any(map(is_root, op["block_device"])):
        # Once it is told of any disk, Nova wants to be told of the root disk too.
        root = {"source_type": "image", "destination_type": "local", "boot_index": 0, "delete_on_termination": True}
        body["block_device_mapping_v2"].insert(0, root | {"uuid": body["imageRef"]})
    extras = {
        "user_data": encode_user_data(op.config["user_data"]) if op.config["user_data"] else None,
        "availability_zone": op["availability_zone"] or op["availability_zone_hints"],
        "hypervisor_hostname": op["hypervisor_hostname"],
        "networks": (op["network_mode"] or "").lower() or await requested_nics(op),
        "tags": op["tags"],
    }
    body |= {key: value for key, value in extras.items() if value}
    op.secrets += [body.get("user_data"), *(file["contents"] for file in body.get("personality", ()))]
    # The oldest that can say everything, since later ones drop features and older clouds lack them.
    version = max(versions_to_create(op.values), default=None)
    if version and version >= _NETWORKS_REQUIRED:
        body.setdefault("networks", "auto")
    hints = scheduler_hints(op)
    create = partial(create_with_key, op, body, {"os:scheduler_hints": hints} if hints else None)
    try:
        return await create(version)
    except Refusal as refusal:
        # Neutron shows only administrators whether a port asks for resources, such as a minimum bandwidth.
        if refusal.status != 400 or "until microversion 2.72" not in refusal.message:
            raise
    return await create(_PORT_RESOURCES)


def versions_to_create(values: Data) -> dict[Version, str]:
    """The microversions that a new server's known arguments need, each with such an argument."""
    needs = {
        _NETWORKS_REQUIRED: "network_mode",
        (2, 52): "tags",
        (2, 60): "block_device.multiattach",
        (2, 67): "block_device.volume_type",
        (2, 74): "hypervisor_hostname",
    }
    return {
        version: pattern
        for version, pattern in needs.items()
        if any(is_known(value) for _, value in values_at(values, pattern))
    }
