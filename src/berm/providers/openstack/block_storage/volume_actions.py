"""Changes to a volume that take time, each waited for. A volume's resource, its attachment and its server use them."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from berm.provider.errors import CallError, Refusal, existing, unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import SERVERS, VOLUME_TYPES, VOLUMES
from berm.providers.openstack.rest import current, looks_like_id
from berm.providers.openstack.service import Version

T = TypeVar("T")

ONLINE_RESIZE = (3, 42)
VOLUMES_ATTACHED = "os-extended-volumes:volumes_attached"
MULTIATTACH = (2, 60)
_AT_REST = ("available", "in-use")
_WHILE_SHELVED = (2, 20)
# No wait within a change's time-out is likely to see the end of these.
_STUCK = {
    "awaiting-transfer": 'It is offered to another project. "openstack volume transfer request delete" withdraws that.',
    "maintenance": "The cloud's operator has locked it, as for a migration. Try again once that is over.",
}
# How long a volume may stay reserved for a server that berm is not attaching it to.
RESERVED_SECONDS = 60
# How long a volume that is gone may still count against the quota.
_REFUND_SECONDS = 10
# How long Nova may still hold a volume for a server that Cinder has freed it from.
_FORGETTING_SECONDS = 30


def has_failed(volume: Data) -> bool:
    return str(volume.get("status")).startswith("error")


def unsettled(volume: Data) -> str | None:
    status = str(volume.get("status"))
    if has_failed(volume):
        advice = '"openstack volume message list" may tell why.'
        raise CallError(f"The cloud put the volume {volume.get('id')} in status {status}. {advice}")
    if status in _STUCK:
        raise CallError(f"The volume {volume.get('id')} is in status {status}. {_STUCK[status]}")
    return None if status in _AT_REST else f"The volume {volume.get('id')} is still in status {status}."


def in_motion(volume: Data | None) -> str | None:
    """Like `unsettled`, for a volume that may be broken or gone."""
    return None if volume is None or has_failed(volume) else unsettled(volume)


def _reservation(volume: Data | None) -> str | None:
    if volume and volume.get("status") == "reserved":
        return f"The volume {volume.get('id')} is reserved for a server. If that is shelved, unshelve it first."
    return None


async def motionless(op: Op, id: str) -> Data | None:
    """The volume once it is at rest, broken or gone."""
    look = partial(op.api[VOLUMES].fetch, id)
    while _reservation(volume := await op.deadline.until(look, lambda v: None if _reservation(v) else in_motion(v))):
        await op.deadline.within(RESERVED_SECONDS).until(look, _reservation)
    return volume


async def settled(op: Op, id: str) -> Data:
    volume = existing(await motionless(op, id), "volume", id)
    unsettled(volume)
    return volume


def undeleted(volume: Data | None) -> str | None:
    """Cinder sets the status before it answers a delete, and sets it back if the back end finds the volume busy."""
    if volume and volume.get("status") == "available":
        advice = "Its storage may still hold a clone or a snapshot that depends on it."
        raise CallError(f"Cinder took the request to delete the volume {volume.get('id')}, but kept it. {advice}")
    return unsettled(volume) or f"The volume {volume.get('id')} still exists." if volume else None


async def once_refunded(op: Op, call: Callable[[], Awaitable[T]]) -> T:
    """For a call that takes quota. Cinder gives back a deleted volume's share only after the volume is gone."""
    return await op.deadline.within(_REFUND_SECONDS).retrying(
        call, lambda refusal: refusal.status == 413 and bool(op.api[VOLUMES].deleted)
    )


def attached_servers(volume: Data) -> list[str]:
    return [each["server_id"] for each in volume.get("attachments") or () if each.get("server_id")]


async def _ask_nova(op: Op, volume: str, call: Callable[[], Awaitable[Data]], *, patient: bool) -> Data:
    """Waits for a busy server and, if `patient`, for a volume whose status is one that passes."""

    def blames_volume(refusal: Refusal) -> bool:
        return patient and refusal.status == 400 and "status" in refusal.message

    async def attempt() -> Data:
        try:
            return await call()
        except Refusal as refusal:
            if blames_volume(refusal):
                unsettled(await current(op, VOLUMES, volume))
            raise

    return await op.deadline.retrying(attempt, lambda refusal: server_is_busy(refusal) or blames_volume(refusal))


def _is_shelved(refusal: Refusal) -> bool:
    return refusal.status == 409 and "vm_state shelved" in refusal.message


def _is_held(refusal: Refusal) -> bool:
    return refusal.status == 400 and "already attached to instances" in refusal.message


async def _once_forgotten(op: Op, volume: str, call: Callable[[], Awaitable[Data]]) -> Data:
    """Like `wait_until_forgotten`, for the server that takes a volume from one that it does not know."""
    try:
        return await call()
    except Refusal as refusal:
        if not _is_held(refusal) or (await current(op, VOLUMES, volume)).get("status") != "available":
            raise
    return await op.deadline.within(_FORGETTING_SECONDS).retrying(call, _is_held)


async def attach(op: Op, server: str, attachment: Data, version: Version | None, *, shared: bool) -> Data:
    """A shared volume takes one new attachment at a time."""
    servers = op.api[SERVERS]
    post = partial(servers.write, "POST", server, "os-volume_attachments", body={"volumeAttachment": attachment})

    async def call() -> Data:
        try:
            return await post(version=version)
        except Refusal as refusal:
            if version or not _is_shelved(refusal):
                raise
        return await post(version=_WHILE_SHELVED)

    volume = attachment["volumeId"]
    async with servers.service.locks[server]:
        reply = await _once_forgotten(op, volume, partial(_ask_nova, op, volume, call, patient=shared))
    return dict(reply.get("volumeAttachment", {}))


async def attachment_of(op: Op, server: str, volume: str) -> Data | None:
    """As Nova has it."""
    path = (SERVERS.path, server, "os-volume_attachments", volume)
    reply = await unless_missing(op.api.service("compute").call("GET", path))
    return reply and reply.get("volumeAttachment", {})


async def wait_until_attached(op: Op, id: str, server: str) -> None:
    async def look() -> Data:
        volume = await current(op, VOLUMES, id)
        # A shared volume is in use either way, so only Nova can tell.
        elsewhere = volume.get("status") == "in-use" and server not in attached_servers(volume)
        if volume.get("status") == "available" or (elsewhere and await attachment_of(op, server, id) is None):
            raise _given_up("attaching", server)
        return volume

    def pending(volume: Data) -> str | None:
        return unsettled(volume) or (None if server in attached_servers(volume) else "The volume is not attached yet.")

    await op.deadline.until(look, pending)


def _given_up(what: str, server: str) -> CallError:
    return CallError(f'Nova gave up {what} the volume. "openstack server event list {server}" may tell why.')


async def detach(op: Op, server: str, volume: str) -> None:
    """Asks Nova, which may first have to finish with the server or with the volume."""
    delete = partial(op.api[SERVERS].write, "DELETE", server, "os-volume_attachments", volume)

    async def call() -> Data:
        try:
            return await delete()
        except Refusal as refusal:
            if not _is_shelved(refusal):
                raise
        held = (await current(op, SERVERS, server)).get(VOLUMES_ATTACHED) or ()
        if any(each.get("id") == volume and each.get("delete_on_termination") for each in held):
            raise CallError(
                f"Nova would delete the volume {volume} on detaching it from a shelved server, since its "
                f"delete_on_termination is set. Unshelve the server {server} first."
            )
        return await delete(version=_WHILE_SHELVED)

    await unless_missing(_ask_nova(op, volume, call, patient=True))


async def wait_until_detached(op: Op, id: str, servers: list[str]) -> None:
    """If the guest does not let go, Nova gives the volume its old status back."""
    begun = False

    def pending(volume: Data | None) -> str | None:
        nonlocal begun
        if volume is None:
            return None
        detaching, holders = volume.get("status") == "detaching", sorted(set(servers) & set(attached_servers(volume)))
        if begun and holders and not detaching and not volume.get("multiattach"):
            raise _given_up("detaching", holders[0])
        begun |= detaching
        return f"The volume {id} is still attached, in status {volume.get('status')}." if detaching or holders else None

    await op.deadline.until(lambda: op.api[VOLUMES].fetch(id), pending)


async def wait_until_forgotten(op: Op, id: str, server: str) -> None:
    """Nova drops its record of an attachment after Cinder does. Until then it lists the volume, and refuses it anew."""
    await op.deadline.until(
        lambda: attachment_of(op, server, id), lambda body: None if body is None else "The volume is still attached."
    )


async def extend(op: Op, volume: Data, size: int) -> None:
    """`volume` is at rest. It may have that size already, from a run that was cut off."""
    if float(volume["size"]) >= size:
        return
    version = ONLINE_RESIZE if volume["status"] == "in-use" else None
    await once_refunded(op, partial(op.api[VOLUMES].act, volume["id"], "os-extend", {"new_size": size}, version))
    if float(left := (await settled(op, volume["id"]))["size"]) < size:
        raise CallError(f"Cinder took the request to extend the volume {volume['id']}, but left it at {left} GB.")


async def retype(op: Op, id: str, type: str, policy: str) -> None:
    wanted = await type_name(op, type)
    if (await settled(op, id)).get("volume_type") == wanted:
        return
    await op.api[VOLUMES].act(id, "os-retype", {"new_type": type, "migration_policy": policy})
    if (await settled(op, id)).get("volume_type") != wanted:
        advice = ' If that needs a migration, set "volume_retype_policy" to "on-demand".' * (policy == "never")
        raise CallError(
            f"Cinder took the request to change the type of the volume {id}, but did not change it.{advice}"
        )


async def type_name(op: Op, name_or_id: str) -> str:
    """A volume shows its type's name, even if it was given by ID."""
    if not looks_like_id(name_or_id):
        return name_or_id
    return str((await op.api[VOLUME_TYPES].get(name_or_id) or {}).get("name", name_or_id))
