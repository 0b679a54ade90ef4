"""Volumes."""

import asyncio
from functools import partial

from berm.diagnostics import failure
from berm.provider import checks
from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    KEPT,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    UNREAD,
    WHOLE_BODY,
    Data,
    Field,
    Fields,
    block_set,
    boolean,
    integer,
    string,
    string_list,
    string_map,
)
from berm.provider.planning import Draft
from berm.provider.proofs import Marker
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import SERVERS, VOLUME_TYPES, VOLUMES
from berm.providers.openstack.rest import REGION, TEN_MINUTES, RestResource, current, looks_like_id, scheduler_hints

_ONLINE_RESIZE = (3, 42)
_FROM_BACKUP = (3, 47)
_SOURCES = ("snapshot_id", "source_vol_id", "image_id", "backup_id")
_AT_REST = ("available", "in-use")
_HINT = OPTIONAL | REPLACE
_HINTS: Fields = {
    "different_host": string_list(_HINT),
    "same_host": string_list(_HINT),
    "local_to_instance": string(_HINT),
    "query": string(_HINT),
    "additional_properties": string_map(_HINT, wire=WHOLE_BODY, encode=dict),
}


def _source(name: str, flags: int = 0, wire: str = "") -> Field:
    others = tuple(other for other in _SOURCES if other != name)
    return string(OPTIONAL | REPLACE | flags, wire=wire, conflicts_with=others)


def _only_cinders_keys(present: Data | None, wanted: Data) -> bool:
    """Cinder shows two keys of its own once a volume is attached."""
    added = {key: value for key, value in (present or {}).items() if key in ("attached_mode", "readonly")}
    return added | wanted == present


def unsettled(volume: Data) -> str | None:
    status = str(volume.get("status"))
    if status.startswith("error"):
        advice = '"openstack volume message list" may tell why.'
        raise CallError(f"The cloud put the volume {volume.get('id')} in status {status}. {advice}")
    return None if status in _AT_REST else f"The volume {volume.get('id')} is still in status {status}."


def attached_servers(volume: Data) -> list[str]:
    return [each["server_id"] for each in volume.get("attachments") or () if each.get("server_id")]


async def detach(op: Op, server: str, volume: str) -> None:
    """Asks Nova, which may first have to finish with the server or with the volume."""

    def passes(refusal: Refusal) -> bool:
        return server_is_busy(refusal) or (refusal.status == 400 and "status" in refusal.message)

    call = partial(op.api[SERVERS].write, "DELETE", server, "os-volume_attachments", volume)
    await unless_missing(op.deadline.retrying(call, passes))


async def wait_until_detached(op: Op, id: str, servers: list[str]) -> None:
    def pending(volume: Data | None) -> str | None:
        if volume and (volume.get("status") == "detaching" or set(servers) & set(attached_servers(volume))):
            return f"The volume {id} is still attached, in status {volume.get('status')}."
        return None

    await op.deadline.until(lambda: op.api[VOLUMES].fetch(id), pending)


class Volume(RestResource):
    noun = "volume"
    kind = VOLUMES
    proof = Marker("metadata")
    timeouts = TEN_MINUTES
    fields = {
        "region": REGION,
        "name": string(),
        "description": string(),
        "size": integer(REQUIRED),
        "enable_online_resize": boolean(OPTIONAL | LOCAL),
        "availability_zone": string(DEFAULTED | REPLACE),
        "metadata": string_map(DEFAULTED, suppress=_only_cinders_keys),
        "snapshot_id": _source("snapshot_id", KEPT),
        "source_vol_id": _source("source_vol_id", KEPT, "source_volid"),
        "image_id": _source("image_id", UNREAD, "imageRef"),
        "backup_id": _source("backup_id", UNREAD),
        "consistency_group_id": string(
            OPTIONAL | REPLACE | UNREAD,
            wire="consistencygroup_id",
            implied=lambda body: body.get("consistencygroup_id"),
        ),
        "source_replica": string(OPTIONAL | REPLACE | UNREAD),
        "volume_type": string(DEFAULTED),
        "volume_retype_policy": string(
            OPTIONAL | LOCAL, default="never", check=checks.one_of("never", "on-demand", ignore_case=True)
        ),
        "scheduler_hints": block_set(OPTIONAL | LOCAL, fields=_HINTS),
        "attachment": block_set(
            COMPUTED,
            wire="attachments",
            fields={
                "id": string(COMPUTED),
                "instance_id": string(COMPUTED, wire="server_id"),
                "device": string(COMPUTED),
            },
        ),
    }

    def amend(self, draft: Draft) -> None:
        size = draft.planned["size"]
        if draft.prior and isinstance(size, int) and size < (draft.prior["size"] or 0) and not draft.replacing:
            detail = (
                f"The volume has {draft.prior['size']} GB, and Cinder can only grow it. "
                'To start over with a smaller, empty one, mark it with "berm taint".'
            )
            raise failure("A volume cannot shrink", detail, path=("size",))

    async def post(self, op: Op) -> Data:
        hints = scheduler_hints(op)
        return await op.api[VOLUMES].create(
            op.create_body(),
            {"OS-SCH-HNT:scheduler_hints": hints} if hints else None,
            _FROM_BACKUP if op["backup_id"] else None,
        )

    async def ready(self, op: Op, body: Data) -> Data:
        return await self.wait(op, unsettled)

    async def observe(self, op: Op, body: Data) -> None:
        given_type = op["volume_type"]
        op.absorb(body)
        if given_type and given_type != op["volume_type"] and await _type_name(op, given_type) == op["volume_type"]:
            op["volume_type"] = given_type
        if op.importing and not op["snapshot_id"] and not op["source_vol_id"]:
            op.values["image_id"] = (body.get("volume_image_metadata") or {}).get("image_id")

    async def update(self, op: Op) -> None:
        volumes, id = op.api[VOLUMES], op["id"]
        if op.changes("size"):
            await self._extend(op)
        if op.changes("volume_type"):
            await self._retype(op)
        if changes := {key: value for key, value in op.update_body().items() if key not in ("size", "volume_type")}:
            await volumes.update(id, changes)
        await self.observe(op, await current(op, VOLUMES, id))

    async def _extend(self, op: Op) -> None:
        in_use = (await self.wait(op, unsettled))["status"] == "in-use"
        if in_use and not op["enable_online_resize"]:
            detail = 'The volume is attached to a server. Set "enable_online_resize" to true, or detach it first.'
            raise failure("Cannot extend the volume", detail, path=("size",))
        await op.api[VOLUMES].act(op["id"], "os-extend", {"new_size": op["size"]}, _ONLINE_RESIZE if in_use else None)
        if (size := (await self.wait(op, unsettled)).get("size")) == op.prior["size"]:
            raise CallError(f"Cinder took the request to extend the volume, but left it at {size} GB.")

    async def _retype(self, op: Op) -> None:
        wanted = await _type_name(op, op["volume_type"])
        if (await self.wait(op, unsettled)).get("volume_type") == wanted:
            return
        policy = op["volume_retype_policy"].lower()
        await op.api[VOLUMES].act(op["id"], "os-retype", {"new_type": op["volume_type"], "migration_policy": policy})
        if (await self.wait(op, unsettled)).get("volume_type") != wanted:
            advice = ' If that needs a migration, set "volume_retype_policy" to "on-demand".' * (policy == "never")
            raise CallError(f"Cinder took the request to change the volume's type, but did not change it.{advice}")

    async def delete(self, op: Op) -> None:
        volumes, id = op.api[VOLUMES], op["id"]

        def moving(volume: Data | None) -> str | None:
            return None if volume is None or str(volume.get("status")).startswith("error") else unsettled(volume)

        def remaining(volume: Data | None) -> str | None:
            return (unsettled(volume) or f"The volume {id} still exists.") if volume else None

        volume = await op.deadline.until(lambda: volumes.fetch(id), moving)
        if volume is None:
            return
        if servers := attached_servers(volume):
            await asyncio.gather(*(detach(op, server, id) for server in servers))
            await wait_until_detached(op, id, servers)
        await volumes.delete(id)
        await op.deadline.until(lambda: volumes.fetch(id), remaining)


async def _type_name(op: Op, name_or_id: str) -> str:
    """A volume shows its type's name, even if it was given by ID."""
    if not looks_like_id(name_or_id):
        return name_or_id
    return str((await op.api[VOLUME_TYPES].get(name_or_id) or {}).get("name", name_or_id))
