"""The request that makes a server."""

from berm.provider.fields import (
    Data,
)
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_disks import (
    boots_from_volume,
)
from berm.providers.openstack.compute.server_fields import encode_user_data
from berm.providers.openstack.compute.server_nics import requested_nics
from berm.providers.openstack.compute.server_sources import chosen_flavor, chosen_image
from berm.providers.openstack.kinds import SERVERS
from berm.providers.openstack.rest import (
    scheduler_hints,
)
from berm.providers.openstack.service import Version

_NETWORKS_REQUIRED = (2, 37)


async def boot(op: Op) -> Data:
    body: Data = op.create_body() | {"flavorRef": await chosen_flavor(op)}
    from_volume = boots_from_volume(op["block_device"])
    body["imageRef"] = "" if from_volume else await chosen_image(op)
    extras = {
        "user_data": encode_user_data(op.config["user_data"]) if op.config["user_data"] else None,
        "availability_zone": op["availability_zone"] or op["availability_zone_hints"],
        "hypervisor_hostname": op["hypervisor_hostname"],
        "networks": (op["network_mode"] or "").lower() or await requested_nics(op),
        "tags": op["tags"],
    }
    body |= {key: value for key, value in extras.items() if value}
    op.secrets += [body.get("user_data"), *(file["contents"] for file in body.get("personality", ()))]
    version = _version_to_create(op)
    if version and version >= _NETWORKS_REQUIRED:
        body.setdefault("networks", "auto")
    hints = scheduler_hints(op)
    return await op.api[SERVERS].create(body, {"os:scheduler_hints": hints} if hints else None, version)


def _version_to_create(op: Op) -> Version | None:
    """The oldest that can say everything, since later ones drop features and older clouds lack them."""
    needs = {
        _NETWORKS_REQUIRED: op["network_mode"],
        (2, 52): op["tags"],
        (2, 60): any(device["multiattach"] for device in op["block_device"]),
        (2, 67): any(device["volume_type"] for device in op["block_device"]),
        (2, 74): op["hypervisor_hostname"],
    }
    return max((version for version, needed in needs.items() if needed), default=None)
