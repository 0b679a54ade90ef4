"""Servers."""

import asyncio
import base64
import hashlib
import json
import re
from collections.abc import Awaitable, Iterator
from datetime import datetime
from typing import Any

from berm.diagnostics import Diagnostic, warning
from berm.provider import checks
from berm.provider.errors import CallError, unless_missing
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
    Data,
    Fields,
    block_list,
    block_set,
    boolean,
    string,
    string_list,
    string_map,
    string_set,
)
from berm.provider.planning import Draft
from berm.provider.proofs import Marker
from berm.provider.wire import leniently
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.compute.server_changes import POWER_STATES, change_machine, detach_port
from berm.providers.openstack.compute.server_disks import (
    BLOCK_DEVICE,
    VOLUMES_ATTACHED,
    boots_from_volume,
    check_device,
    imported_devices,
)
from berm.providers.openstack.compute.server_nics import NETWORK, observe_nics, requested_nics
from berm.providers.openstack.compute.server_security import change_groups, observe_groups
from berm.providers.openstack.compute.server_sources import chosen_flavor, chosen_image, observe_source
from berm.providers.openstack.compute.volumes import wait_until_detached
from berm.providers.openstack.kinds import FLAVORS, IMAGES, SERVERS, VOLUMES
from berm.providers.openstack.rest import (
    REGION,
    TAGS,
    UNSTATED_DEPENDENCY_SECONDS,
    RestResource,
    current,
    scheduler_hints,
    wanted_tags,
)
from berm.providers.openstack.service import Version

# What Go providers store, and so what state must hold.
_NO_IMAGE = "Attempt to boot from volume - no image supplied"
_IMAGE_GONE = "Image not found"

_TAGS = (2, 26)
_NETWORKS_REQUIRED = (2, 37)
_SHOWN_STATES = (*POWER_STATES, "shelved", "suspended", "error", "migrating", "build")
_FIXED = OPTIONAL | REPLACE


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _encode_user_data(text: str) -> str:
    """Text that is valid Base64 counts as encoded already."""
    joined = text.replace("\r", "").replace("\n", "")
    return joined if re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", joined) and len(joined) % 4 == 0 else _base64(text)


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


class Server(RestResource):
    noun = "server"
    kind = SERVERS
    proof = Marker("metadata")
    timeouts = {"create": 1800, "update": 1800, "delete": 1800}
    fields = {
        "region": REGION,
        **TAGS,
        "name": string(REQUIRED),
        "image_id": string(DEFAULTED | LOCAL, follows=("image_name",)),
        "image_name": string(DEFAULTED | LOCAL, follows=("image_id",)),
        "flavor_id": string(DEFAULTED | LOCAL, follows=("flavor_name",)),
        "flavor_name": string(DEFAULTED | LOCAL, follows=("flavor_id",)),
        "user_data": string(_FIXED | LOCAL, stored=_sha1, canonical=lambda hash: hash != _sha1("") and hash),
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
        "network": block_list(DEFAULTED | REPLACE | LOCAL, fields=NETWORK),
        "network_mode": string(
            _FIXED | LOCAL,
            conflicts_with=("network",),
            check=checks.one_of("auto", "none", ignore_case=True),
            implied=lambda body: "auto" if body.get("addresses") else "none",
        ),
        "access_ip_v4": string(COMPUTED | LOCAL, follows=("network",)),
        "access_ip_v6": string(COMPUTED | LOCAL, follows=("network",)),
        "block_device": block_list(
            OPTIONAL | UNREAD,
            wire="block_device_mapping_v2",
            fields=BLOCK_DEVICE,
            encode=lambda devices: [{"boot_index": 0} | device for device in devices],
        ),
        "metadata": string_map(OPTIONAL | UNREAD),
        "all_metadata": string_map(COMPUTED, wire="metadata", follows=("metadata",)),
        "personality": block_set(
            OPTIONAL | UNREAD,
            conflicts_with=("hypervisor_hostname",),
            encode=lambda files: [{"contents": ""} | file for file in files],
            fields={
                "file": string(REQUIRED, wire="path"),
                "content": string(REQUIRED, wire="contents", encode=_base64),
            },
        ),
        "scheduler_hints": block_set(OPTIONAL | LOCAL, fields=_HINTS),
        "power_state": string(
            OPTIONAL | LOCAL,
            default="active",
            check=checks.one_of(*POWER_STATES, ignore_case=True),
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

    def validate(self, config: Data) -> Iterator[Diagnostic]:
        for index, device in enumerate(config["block_device"] if isinstance(config["block_device"], list) else ()):
            if isinstance(device, dict):
                yield from check_device(device, index)

    def upgrade(self, values: Data) -> None:
        for holder in (values, *(values["network"] or ())):
            for name in holder.keys() & {"access_ip_v6", "fixed_ip_v6"}:
                holder[name] = holder[name] and holder[name].strip("[]")  # as providers before 2.0 wrote them

    def amend(self, draft: Draft) -> None:
        if draft.prior is None:
            return
        if draft.prior["image_id"] == _NO_IMAGE:
            draft.keep("image_id", "image_name")  # the server boots from a volume, and uses no image
        if draft.prior["power_state"] == "build":
            draft.keep("network", "security_groups")

    async def post(self, op: Op) -> Data:
        body: Data = op.create_body() | {"flavorRef": await chosen_flavor(op)}
        from_volume = boots_from_volume(op["block_device"])
        body["imageRef"] = "" if from_volume else await chosen_image(op)
        extras = {
            "user_data": _encode_user_data(op.config["user_data"]) if op.config["user_data"] else None,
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
        return await op.deadline.within(UNSTATED_DEPENDENCY_SECONDS).retrying(
            lambda: op.api[SERVERS].create(body, {"os:scheduler_hints": hints} if hints else None, version),
            lambda refusal: refusal.status == 400 and "requires a subnet" in refusal.message,
        )

    async def ready(self, op: Op, body: Data) -> Data:
        return await actions.at_rest(op)

    async def complete(self, op: Op, body: Data) -> None:
        await self.observe(op, await actions.set_power(op, body, op["power_state"].upper()))

    async def discard(self, op: Op) -> None:
        """Nova may have made volumes for it that would outlast it."""
        server = await self.wait(op, lambda body: "It is still being built." if body.get("status") == "BUILD" else None)
        given = {device["uuid"] for device in op["block_device"]}
        made = [each["id"] for each in server.get(VOLUMES_ATTACHED) or () if each["id"] not in given]
        await self.delete(op)
        for id in made:
            await wait_until_detached(op, id, [op["id"]])
            if (await op.api[VOLUMES].fetch(id) or {}).get("status") == "available":
                await op.api[VOLUMES].delete(id)

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        if (state := str(body.get("status")).lower()) in _SHOWN_STATES:
            op["power_state"] = state
        op["hypervisor_hostname"] = body.get("OS-EXT-SRV-ATTR:hypervisor_hostname") or op["hypervisor_hostname"]
        if op.importing:
            op["metadata"] = op["all_metadata"]
            op["block_device"] = await imported_devices(op, body)
        elif op["metadata"] and isinstance(body.get("metadata"), dict):
            op["metadata"] = {key: op["all_metadata"][key] for key in op["metadata"] if key in op["all_metadata"]}
        if "image" in body and not body["image"]:
            op["image_id"] = _NO_IMAGE

        async def take_in(part: Awaitable[None]) -> None:
            with leniently():
                await part

        parts = (
            observe_nics(op, body),
            observe_groups(op, body),
            observe_source(op, "flavor", FLAVORS, body, ""),
            observe_source(op, "image", IMAGES, body, _IMAGE_GONE),
        )
        await asyncio.gather(*map(take_in, parts))

    async def update(self, op: Op) -> None:
        servers, id = op.api[SERVERS], op["id"]
        if op.changes("name"):
            await servers.update(id, {"name": op["name"]})
        if op.changes("metadata"):
            for key in (op.prior["metadata"] or {}).keys() - (op["metadata"] or {}).keys():
                await unless_missing(servers.write("DELETE", id, "metadata", key))
            if op["metadata"]:
                await servers.write("POST", id, "metadata", body={"metadata": op["metadata"]})
        if op.changes("tags"):
            tags = wanted_tags(op, (await current(op, SERVERS, id)).get("tags") or [])
            await servers.write("PUT", id, "tags", body={"tags": tags}, version=_TAGS)
        if op.changes("security_groups"):
            await change_groups(op)
        if op.changes("power_state", "admin_pass", "flavor_id", "flavor_name", "image_id", "image_name", "personality"):
            await change_machine(op)
        await self.observe(op, await current(op, SERVERS, id))

    async def delete(self, op: Op) -> None:
        servers, id = op.api[SERVERS], op["id"]
        if op["stop_before_destroy"] and (await servers.fetch(id, op["name"]) or {}).get("status") == "ACTIVE":
            try:
                await actions.set_power(op, await actions.at_rest(op), "SHUTOFF")
            except CallError as problem:
                op.warnings.append(warning("The server was deleted without being stopped", problem.detail))
        if op.option("vendor_options", "detach_ports_before_destroy"):
            for port in filter(None, (nic["port"] for nic in op["network"])):
                await detach_port(op, port)
        await unless_missing(actions.act(op, "forceDelete") if op["force_delete"] else servers.delete(id))

        def remaining(server: Data | None) -> str | None:
            if server is None or server.get("status") in ("DELETED", "SOFT_DELETED"):
                return None
            return f"The server {id} still exists, in status {server.get('status')}."

        await op.deadline.until(lambda: servers.fetch(id, op["name"]), remaining)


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
