"""A server's arguments and attributes."""

import json
import re
from datetime import datetime
from typing import Any

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    UNREAD,
    UNSENT,
    WHOLE_BODY,
    Fields,
    block_list,
    block_set,
    boolean,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.compute.server_disks import (
    BLOCK_DEVICE,
)
from berm.providers.openstack.compute.server_nics import FLOATING_IP, NETWORK
from berm.providers.openstack.compute.user_data import sha1, to_base64
from berm.providers.openstack.rest import (
    REGION,
    TAGS,
)

_FIXED = OPTIONAL | REPLACE


def _go_time(text: str) -> str:
    return f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M:%S} +0000 UTC"


def _same_zone(old: str | None, new: Any) -> bool:
    """A zone may be given as ZONE:HOST:NODE, but is shown alone."""
    return isinstance(new, str) and ":" in new and new.partition(":")[0] in (old, "")


_HINTS: Fields = {
    "group": string(_FIXED),
    "different_host": string_list(_FIXED),
    "same_host": string_list(_FIXED),
    "query": string_list(_FIXED, encode=json.dumps),
    "target_cell": string(_FIXED),
    "different_cell": string_list(_FIXED),
    "build_near_host_ip": string(
        _FIXED,
        wire=WHOLE_BODY,
        encode=lambda text: dict(zip(("build_near_host_ip", "cidr"), re.split("(?=/)", text), strict=False)),
    ),
    "additional_properties": string_map(_FIXED, wire=WHOLE_BODY, encode=dict),
}


FIELDS: Fields = {
    "region": REGION,
    **TAGS,
    "name": string(REQUIRED),
    "image_id": string(DEFAULTED | LOCAL, follows=("image_name",)),
    "image_name": string(DEFAULTED | LOCAL, follows=("image_id",)),
    "flavor_id": string(DEFAULTED | LOCAL, follows=("flavor_name",)),
    "flavor_name": string(DEFAULTED | LOCAL, follows=("flavor_id",)),
    "user_data": string(_FIXED | LOCAL, stored=sha1, canonical=lambda hash: hash != sha1("") and hash),
    "key_pair": string(_FIXED, wire="key_name"),
    "admin_pass": string(OPTIONAL | SENSITIVE | UNREAD, wire="adminPass"),
    "config_drive": boolean(
        _FIXED | UNREAD, implied=lambda body: str(body.get("config_drive")).lower() in ("true", "1")
    ),
    "security_groups": string_set(DEFAULTED | UNREAD, encode=lambda names: [{"name": name} for name in names]),
    "availability_zone": string(
        DEFAULTED | REPLACE | UNSENT,
        wire="OS-EXT-AZ:availability_zone",
        conflicts_with=("availability_zone_hints",),
        suppress=_same_zone,
    ),
    "availability_zone_hints": string(
        _FIXED | LOCAL,
        conflicts_with=("availability_zone",),
        implied=lambda body: body.get("OS-EXT-AZ:availability_zone"),
    ),
    "hypervisor_hostname": string(DEFAULTED | REPLACE | LOCAL, conflicts_with=("personality",)),
    "network": block_list(DEFAULTED | LOCAL, fields=NETWORK),
    "network_mode": string(
        OPTIONAL | LOCAL,
        conflicts_with=("network",),
        check=checks.one_of("auto", "none", ignore_case=True),
        canonical=str.lower,
        implied=lambda body: "auto" if body.get("addresses") else "none",
    ),
    "floating_ip": FLOATING_IP,
    "access_ip_v4": string(COMPUTED | LOCAL, follows=("network",)),
    "access_ip_v6": string(COMPUTED | LOCAL, follows=("network",)),
    "block_device": block_list(
        OPTIONAL | UNREAD,
        wire="block_device_mapping_v2",
        fields=BLOCK_DEVICE,
        encode=lambda devices: [{"boot_index": 0} | device for device in devices],
    ),
    "volume": block_set(
        OPTIONAL | LOCAL,
        retired="Use openstack_compute_volume_attach_v2 or a block_device instead.",
        check=lambda _: "no longer attaches a volume. Use openstack_compute_volume_attach_v2 or a block_device.",
        fields=dict.fromkeys(("id", "volume_id", "device"), string()),
    ),
    "metadata": string_map(OPTIONAL | UNREAD),
    "all_metadata": string_map(COMPUTED, wire="metadata", follows=("metadata",)),
    "personality": block_set(
        OPTIONAL | UNREAD,
        conflicts_with=("hypervisor_hostname",),
        encode=lambda files: [{"contents": ""} | file for file in files],
        fields={
            "file": string(REQUIRED, wire="path"),
            "content": string(REQUIRED, wire="contents", encode=to_base64),
        },
    ),
    "scheduler_hints": block_set(OPTIONAL | LOCAL, fields=_HINTS),
    "power_state": string(
        OPTIONAL | LOCAL,
        default="active",
        check=checks.one_of(*actions.POWER_STATES, ignore_case=True),
        canonical=str.lower,
        suppress=lambda old, _: old in ("error", "migrating"),
    ),
    "stop_before_destroy": boolean(OPTIONAL | LOCAL, default=False),
    "force_delete": boolean(OPTIONAL | LOCAL, default=False),
    "vendor_options": block_set(
        OPTIONAL | LOCAL,
        min_items=1,
        max_items=1,
        fields=dict.fromkeys(("ignore_resize_confirmation", "detach_ports_before_destroy"), boolean(default=False)),
    ),
    "created": string(COMPUTED, decode=_go_time),
    "updated": string(COMPUTED, decode=_go_time),
}
