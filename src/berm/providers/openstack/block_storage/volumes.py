"""Volumes."""

import asyncio
from functools import partial

from berm.diagnostics import BermError, Diagnostic, error, warning
from berm.provider import checks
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
from berm.provider.notes import UNCOMPARED
from berm.provider.planning import Draft
from berm.provider.proofs import Marker
from berm.provider.rules import check
from berm.providers.openstack.block_storage import volume_actions as actions
from berm.providers.openstack.block_storage.volume_actions import (
    attached_servers,
    detach,
    unsettled,
    wait_until_detached,
)
from berm.providers.openstack.blockers import naming_snapshots
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import VOLUME_TYPES, VOLUMES
from berm.providers.openstack.preflight.catalogs import Planned
from berm.providers.openstack.preflight.storage import VOLUME_RULES
from berm.providers.openstack.rest import REGION, TEN_MINUTES, RestResource, current, scheduler_hints

_FROM_BACKUP = (3, 47)
_SOURCES = ("snapshot_id", "source_vol_id", "image_id", "backup_id")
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


async def _is_shareable(op: Op) -> bool:
    """Whether the volume's type grants multiattach. Today's Cinder refuses a request that asks for it outright."""
    return any(
        op["volume_type"] in (each.get("id"), each.get("name"))
        and "True" in (each.get("extra_specs") or {}).get("multiattach", "")
        for each in await op.api[VOLUME_TYPES].listed()
    )


def _loss(item: Planned) -> None:
    if item.deletes:
        name = f'"{item.show("name")}"' if item.before["name"] else item.before["id"]
        item.lose(f"The volume {name} ({item.show('size')} GB) is deleted, because {item.fate}.")


def _resize_problem(old: int, new: int, *, barred: bool) -> Diagnostic | None:
    if new < old:
        detail = (
            f'It has {old} GB, and Cinder can only grow it. To keep it and its data, set "size" to {old}. '
            "To start over with a smaller, empty one, use -replace."
        )
        return error("A volume cannot shrink", detail, path=("size",))
    detail = 'The volume is attached to a server. Set "enable_online_resize" to true, or detach it first.'
    return error("Cannot extend the volume", detail, path=("size",)) if barred else None


async def _can_be_resized(item: Planned) -> None:
    size = item.after["size"]
    if item.creates or not isinstance(size, int) or size == item.before["size"]:
        return
    # Whatever holds the volume may let go of it first.
    holders = [
        *item.survey.having("openstack_compute_volume_attach_v2", "volume_id", item.before["id"]),
        *item.survey.having("openstack_compute_instance_v2", "block_device.uuid", item.before["id"]),
    ]
    online = bool(item.before["attachment"]) and not any(holder.deletes for holder in holders)
    if problem := _resize_problem(
        item.before["size"] or 0, size, barred=online and not item.after["enable_online_resize"]
    ):
        item.fail(problem.summary, problem.detail, problem.path)
    elif online and (shortfall := await (await item.api())[VOLUMES].service.shortfall(actions.ONLINE_RESIZE)):
        item.fail("The cloud is too old to grow an attached volume", f"{shortfall} Detach it first.", ("size",))


class Volume(RestResource):
    noun = "volume"
    kind = VOLUMES
    proof = Marker("metadata")
    timeouts = TEN_MINUTES
    restated = ("volume_type",)
    review = (_loss, check(_can_be_resized), *VOLUME_RULES)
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
        "multiattach": boolean(OPTIONAL | LOCAL, retired='Choose a "volume_type" that allows it instead.'),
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
        if draft.changes("multiattach") and draft.planned["multiattach"] and not draft.replacing:
            detail = '"multiattach" acts only on a new volume. For this one, its "volume_type" decides.'
            draft.warnings.append(warning("The volume stays as it is", detail, path=("multiattach",)))

    async def restate(self, op: Op) -> None:
        wanted = op.config["volume_type"]
        if isinstance(wanted, str) and await actions.type_name(op, wanted) == await actions.type_name(
            op, op["volume_type"] or ""
        ):
            op["volume_type"] = wanted
        if op.notes.pop(UNCOMPARED, None):
            op.take_configured("enable_online_resize", "volume_retype_policy", "scheduler_hints")

    async def post(self, op: Op) -> Data:
        hints = scheduler_hints(op)
        create = partial(
            op.api[VOLUMES].create,
            op.create_body() | ({"multiattach": True} if op["multiattach"] and not await _is_shareable(op) else {}),
            {"OS-SCH-HNT:scheduler_hints": hints} if hints else None,
            _FROM_BACKUP if op["backup_id"] else None,
        )
        return await actions.once_refunded(op, create)

    async def ready(self, op: Op, body: Data) -> Data:
        return await self.wait(op, unsettled)

    async def observe(self, op: Op, body: Data) -> None:
        given_type = op["volume_type"]
        op.absorb(body)
        if (
            given_type
            and given_type != op["volume_type"]
            and await actions.type_name(op, given_type) == op["volume_type"]
        ):
            op["volume_type"] = given_type
        if op.importing and not op["snapshot_id"] and not op["source_vol_id"]:
            op.values["image_id"] = (body.get("volume_image_metadata") or {}).get("image_id")

    async def update(self, op: Op) -> None:
        volumes, id = op.api[VOLUMES], op["id"]
        if op.changes("size"):
            await self._extend(op)
        if op.changes("volume_type"):
            await actions.retype(op, id, op["volume_type"], op["volume_retype_policy"].lower())
        if changes := {key: value for key, value in op.update_body().items() if key not in ("size", "volume_type")}:
            await volumes.update(id, changes)
        await self.observe(op, await current(op, VOLUMES, id))

    async def _extend(self, op: Op) -> None:
        volume = await actions.settled(op, op["id"])
        barred = volume["status"] == "in-use" and not op["enable_online_resize"]
        if problem := _resize_problem(op.prior["size"] or 0, op["size"], barred=barred):
            raise BermError(problem)
        await actions.extend(op, volume, op["size"])

    async def delete(self, op: Op) -> None:
        volumes, id = op.api[VOLUMES], op["id"]
        volume = await actions.motionless(op, id)
        if volume is None:
            return
        if servers := attached_servers(volume):
            await asyncio.gather(*(detach(op, server, id) for server in servers))
            await wait_until_detached(op, id, servers)
        async with naming_snapshots(op):
            await volumes.delete(id)
        await op.deadline.until(lambda: volumes.fetch(id), actions.undeleted)
