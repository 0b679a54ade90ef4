"""Carries out a change to a server's block devices. After each step, the journal holds the disks as they then are."""

import os

from berm.diagnostics import warning
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.notes import BEGUN
from berm.providers.openstack.block_storage import volume_actions as volumes
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_actions import HANDOVER_SECONDS
from berm.providers.openstack.compute.server_disk_edits import CHANGE_DELETION, DiskEdits, version_to_attach
from berm.providers.openstack.compute.server_disks import ADJUSTABLE, VOLUME_IDS, origin, spell_volume
from berm.providers.openstack.kinds import SERVERS, VOLUMES
from berm.providers.openstack.rest import current

# The note on a disk that is being added: its "block", the unique "name" of the volume if berm makes one, and whether
# that may have been "used" by the server.
ADDING_DISK = f"{BEGUN}disk"


async def change_disks(op: Op, edits: DiskEdits) -> None:
    pairing = edits.pairing
    # By old index, and for an added disk by the new one, made negative.
    held = {index: (dict(device), edits.ids[index]) for index, device in enumerate(pairing.old)}

    async def record() -> None:
        op.prior["block_device"] = [device for device, _ in held.values()]
        op.notes[VOLUME_IDS] = [id for _, id in held.values()]
        await op.record()

    begun = op.notes.get(ADDING_DISK)
    resumed = [index for index in edits.arriving if begun and _same_disk(begun["block"], pairing.new[index])][:1]
    if not resumed:
        await abandon_added_disk(op)
    for index, before in pairing.origins.items():
        if edited := edits.edited(index):
            await _adjust(op, edits.volume(before) or {}, pairing.new[index], edited)
            held[before][0].update({name: pairing.new[index][name] for name in edited})
            await record()
    for before in edits.leaving:
        if volume := edits.volume(before):
            await _detach(op, volume["id"])
        del held[before]
        await record()
    for index in dict.fromkeys(resumed + edits.arriving):
        held[~index] = pairing.new[index], await _add(op, pairing.new[index])
        del op.notes[ADDING_DISK]
        await record()
    keys = [pairing.origins.get(index, ~index) for index in range(len(pairing.new))]
    held = {key: (device, held[key][1] if key in held else "") for key, device in zip(keys, pairing.new, strict=True)}
    await record()


def _same_disk(first: Data, second: Data) -> bool:
    return origin(first) == origin(second) and all(
        (first[name] or None) == (second[name] or None) for name in ADJUSTABLE
    )


async def set_deletion(op: Op, id: str, deletes: bool) -> None:
    body = {"volumeAttachment": {"volumeId": id, "delete_on_termination": deletes}}
    await op.api[SERVERS].write("PUT", op["id"], "os-volume_attachments", id, body=body, version=CHANGE_DELETION)


async def _adjust(op: Op, volume: Data, device: Data, edited: list[str]) -> None:
    id, deletes = volume["id"], device["delete_on_termination"]
    if "delete_on_termination" in edited and deletes != volume.get("delete_on_termination"):
        await set_deletion(op, id, deletes)
    if "volume_size" in edited:
        await volumes.extend(op, await volumes.settled(op, id), device["volume_size"])
    if "volume_type" in edited:
        await volumes.retype(op, id, device["volume_type"], "on-demand")


async def _detach(op: Op, id: str) -> None:
    await volumes.detach(op, op["id"], id)
    await volumes.wait_until_detached(op, id, [op["id"]])
    await volumes.wait_until_forgotten(op, id, op["id"])


async def _add(op: Op, device: Data) -> str:
    if ADDING_DISK not in op.notes:
        # Like Nova's own names for the volumes that it makes, but unique, so that a lost reply loses nothing.
        name = f"{op['id']}-{device['source_type']}-vol-{os.urandom(4).hex()}"
        op.notes[ADDING_DISK] = {"block": device, "name": None if device["source_type"] == "volume" else name}
        await op.record()
    begun = op.notes[ADDING_DISK]
    id = await _begun_volume(op) or await _new_volume(op, device)
    volume = await volumes.settled(op, id)
    if op["id"] in volumes.attached_servers(volume):
        return id
    if volumes.attached_servers(volume) and not device["multiattach"]:
        await _wait_for_handover(op, id)
    begun["used"] = True
    await op.record()
    attachment = {"volumeId": id} | ({"delete_on_termination": True} if device["delete_on_termination"] else {})
    try:
        await volumes.attach(op, op["id"], attachment, version_to_attach(device), shared=device["multiattach"])
    except CallError as problem:
        if not problem.uncertain or (await current(op, VOLUMES, id)).get("status") == "available":
            raise
    await volumes.wait_until_attached(op, id, op["id"])
    return id


async def _new_volume(op: Op, device: Data) -> str:
    try:
        made = await volumes.once_refunded(op, lambda: _make_volume(op, device, op.notes[ADDING_DISK]["name"]))
        return str(made["id"])
    except CallError as problem:
        if problem.uncertain and (id := await _begun_volume(op)):
            return id
        raise


async def _wait_for_handover(op: Op, id: str) -> None:
    def pending(volume: Data) -> str | None:
        holders = ", ".join(volumes.attached_servers(volume))
        return f"The volume {id} is attached to the server {holders}." if holders else volumes.unsettled(volume)

    await op.deadline.within(HANDOVER_SECONDS).until(lambda: current(op, VOLUMES, id), pending)


async def _begun_volume(op: Op) -> str | None:
    """The volume of the disk that is being added, if it exists. One that Cinder failed to make is deleted."""
    begun = op.notes[ADDING_DISK]
    if not begun["name"]:
        return str(begun["block"]["uuid"])
    for volume in await op.api[VOLUMES].named(begun["name"]):
        if volume.get("status") == "error" and not begun.get("used"):
            await op.api[VOLUMES].delete(volume["id"])
        elif volume.get("status") != "deleting":
            return str(volume["id"])
    return None


async def _make_volume(op: Op, device: Data, name: str) -> Data:
    source = {"image": "imageRef", "snapshot": "snapshot_id"}.get(device["source_type"])
    given = {"name": name, "size": device["volume_size"], "volume_type": device["volume_type"]}
    body = {key: value for key, value in given.items() if value} | ({source: device["uuid"]} if source else {})
    if op["availability_zone"] and source != "snapshot_id":
        # Some clouds attach only within a zone. In others, Cinder has zones of its own.
        try:
            return await op.api[VOLUMES].create(body | {"availability_zone": op["availability_zone"].partition(":")[0]})
        except Refusal as refusal:
            if refusal.status != 400 or "zone" not in refusal.message.lower():
                raise
    return await op.api[VOLUMES].create(body)


async def abandon_added_disk(op: Op, *, detach: bool = True) -> None:
    """Undoes an addition that was cut off and is no longer wanted. Only a volume that was never attached is deleted."""
    if (begun := op.notes.get(ADDING_DISK)) is None:
        return
    id = await _begun_volume(op)
    volume = await volumes.motionless(op, id) if id else None
    attached = volume is not None and op["id"] in volumes.attached_servers(volume)
    if volume and attached and detach:
        await _detach(op, volume["id"])
    if volume and begun["name"] and not begun.get("used"):
        await op.api[VOLUMES].delete(volume["id"])
    elif volume and begun["name"] and (detach or not attached or not begun["block"]["delete_on_termination"]):
        detail = f"An earlier run made the volume {spell_volume(volume)}. It may hold data, so it is kept."
        op.warnings.append(warning("A volume is no longer managed", detail))
    del op.notes[ADDING_DISK]
    await op.record()
