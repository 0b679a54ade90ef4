"""Servers."""

import asyncio
from collections.abc import Awaitable, Iterator

from berm.diagnostics import Diagnostic, warning
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    Data,
)
from berm.provider.notes import UNCOMPARED
from berm.provider.planning import Draft
from berm.provider.proofs import Marker
from berm.provider.wire import leniently
from berm.providers.openstack.block_storage.volume_actions import wait_until_detached
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute import server_actions as actions
from berm.providers.openstack.compute.server_boot import boot
from berm.providers.openstack.compute.server_changes import change_server
from berm.providers.openstack.compute.server_disk_changes import abandon_added_disk, set_deletion
from berm.providers.openstack.compute.server_disk_plans import plan_disks
from berm.providers.openstack.compute.server_disks import (
    attached_volumes,
    check_device,
    imported_devices,
    locate,
    note_volumes,
)
from berm.providers.openstack.compute.server_fields import FIELDS
from berm.providers.openstack.compute.server_floating_ips import (
    associate_floating_ips,
    floating_addresses,
    observe_floating_ips,
)
from berm.providers.openstack.compute.server_keys import fetch_key
from berm.providers.openstack.compute.server_limits import LIMIT_RULES
from berm.providers.openstack.compute.server_nic_changes import release_ports, warn_of_order
from berm.providers.openstack.compute.server_nic_plans import plan_nics
from berm.providers.openstack.compute.server_nics import observe_nics
from berm.providers.openstack.compute.server_restating import restate
from berm.providers.openstack.compute.server_review import CHANGE_RULES
from berm.providers.openstack.compute.server_security import (
    group_separate_ports,
    observe_groups,
    warn_of_unapplied_groups,
)
from berm.providers.openstack.compute.server_sources import (
    IMAGE_GONE,
    NO_IMAGE,
    observe_source,
)
from berm.providers.openstack.compute.user_data import USER_DATA
from berm.providers.openstack.kinds import FLAVORS, IMAGES, SERVERS, VOLUMES
from berm.providers.openstack.preflight.servers import SERVER_RULES
from berm.providers.openstack.rest import (
    RestResource,
    current,
)

_SHOWN_STATES = (
    *actions.POWER_STATES,
    *actions.MID_RESIZE,
    *("shelved", "suspended", "rescue", "error", "migrating", "build"),
)


class Server(RestResource):
    noun = "server"
    kind = SERVERS
    proof = Marker("metadata")
    timeouts = {"create": 1800, "update": 1800, "delete": 1800}
    fields = FIELDS
    restated = ("network", "block_device", "security_groups", "flavor_name", "image_name")
    hashed = (USER_DATA,)
    review = (*CHANGE_RULES, *LIMIT_RULES, *SERVER_RULES)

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
        if draft.prior["image_id"] == NO_IMAGE:
            draft.keep("image_id", "image_name")  # the server boots from a volume, and uses no image
        if draft.prior["power_state"] == "build":
            draft.keep("network", "security_groups")
        plan_disks(draft)
        plan_nics(draft)

    async def restate(self, op: Op) -> None:
        await restate(op)

    async def text_key(self, op: Op) -> str:
        return await fetch_key(op)

    async def post(self, op: Op) -> Data:
        return await boot(op)

    async def ready(self, op: Op, body: Data) -> Data:
        return await actions.at_rest(op)

    async def complete(self, op: Op, body: Data) -> None:
        await note_volumes(op, body)
        if await group_separate_ports(op):
            body = await current(op, SERVERS, op["id"])
        await self.observe(op, await actions.set_power(op, body, op["power_state"].upper()))
        await associate_floating_ips(op, set())
        warn_of_unapplied_groups(op)

    async def discard(self, op: Op) -> None:
        """The volumes that Nova made for it go too, and all others stay, whatever `delete_on_termination` says."""
        server = await self.wait(op, lambda body: "It is still being built." if body.get("status") == "BUILD" else None)
        devices, volumes = (op.prior or op.values)["block_device"], await attached_volumes(op.api, server)
        located = zip(locate(server, devices, volumes, {}), devices, strict=True)
        made = [id for id, device in located if id and device["source_type"] != "volume"]
        for volume in volumes:
            if volume["id"] not in made and volume.get("delete_on_termination") is not False:
                await _spare(op, volume["id"])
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
            op["image_id"] = NO_IMAGE

        async def take_in(part: Awaitable[None]) -> None:
            with leniently():
                await part

        parts = (
            observe_nics(op, body),
            observe_groups(op, body),
            observe_source(op, "flavor", FLAVORS, body, ""),
            observe_source(op, "image", IMAGES, body, IMAGE_GONE),
        )
        await asyncio.gather(*map(take_in, parts))
        if op.action == "read":
            await take_in(observe_floating_ips(op, body))

    async def update(self, op: Op) -> None:
        op.notes.pop(UNCOMPARED, None)
        floating = floating_addresses(op.prior)
        await change_server(op)
        server = await current(op, SERVERS, op["id"])
        await self.observe(op, server)
        if op.changes("floating_ip", "network"):
            await associate_floating_ips(op, floating)
        if op.changes("network"):
            warn_of_order(op, server)

    async def delete(self, op: Op) -> None:
        servers, id = op.api[SERVERS], op["id"]
        if op["stop_before_destroy"] and (await servers.fetch(id, op["name"]) or {}).get("status") == "ACTIVE":
            try:
                await actions.set_power(op, await actions.at_rest(op), "SHUTOFF")
            except CallError as problem:
                op.warnings.append(warning("The server was deleted without being stopped", problem.detail))
        await abandon_added_disk(op, detach=False)
        await release_ports(op)
        await unless_missing(actions.act(op, "forceDelete") if op["force_delete"] else servers.delete(id))
        await op.deadline.until(lambda: servers.fetch(id, op["name"]), actions.undeleted)


async def _spare(op: Op, volume: str) -> None:
    try:
        await set_deletion(op, volume, False)
    except CallError as problem:
        raise CallError(
            f"The surplus server {op['id']} would delete the volume {volume} with it, and berm cannot turn that off. "
            f"Detach or copy the volume, delete that server, and run berm again.\n\n{problem.detail}"
        ) from None
