"""Changes to a volume that take time, each waited for. A volume's resource, its attachment and its server use them."""

from functools import partial

from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import SERVERS, VOLUME_TYPES, VOLUMES
from berm.providers.openstack.rest import looks_like_id, wait_for
from berm.providers.openstack.service import Version

ONLINE_RESIZE = (3, 42)
MULTIATTACH = (2, 60)
_AT_REST = ("available", "in-use")


def has_failed(volume: Data) -> bool:
    return str(volume.get("status")).startswith("error")


def unsettled(volume: Data) -> str | None:
    status = str(volume.get("status"))
    if has_failed(volume):
        advice = '"openstack volume message list" may tell why.'
        raise CallError(f"The cloud put the volume {volume.get('id')} in status {status}. {advice}")
    return None if status in _AT_REST else f"The volume {volume.get('id')} is still in status {status}."


def in_motion(volume: Data | None) -> str | None:
    """Like `unsettled`, for a volume that may be broken or gone."""
    return None if volume is None or has_failed(volume) else unsettled(volume)


async def settled(op: Op, id: str) -> Data:
    return await wait_for(op, VOLUMES, id, unsettled)


def attached_servers(volume: Data) -> list[str]:
    return [each["server_id"] for each in volume.get("attachments") or () if each.get("server_id")]


async def attach(op: Op, server: str, attachment: Data, version: Version | None, *, shared: bool) -> Data:
    def passes(refusal: Refusal) -> bool:
        # A shared volume takes one new attachment at a time.
        return server_is_busy(refusal) or (shared and refusal.status == 400 and "status" in refusal.message)

    servers, body = op.api[SERVERS], {"volumeAttachment": attachment}
    async with servers.service.locks[server]:
        call = partial(servers.write, "POST", server, "os-volume_attachments", body=body, version=version)
        return dict((await op.deadline.retrying(call, passes)).get("volumeAttachment", {}))


async def wait_until_attached(op: Op, id: str, server: str) -> None:
    def pending(volume: Data) -> str | None:
        if volume.get("status") == "available":
            raise CallError(f'Nova gave up attaching the volume. "openstack server event list {server}" may tell why.')
        return unsettled(volume) or (None if server in attached_servers(volume) else "The volume is not attached yet.")

    await wait_for(op, VOLUMES, id, pending)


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


async def extend(op: Op, volume: Data, size: int) -> None:
    """`volume` is at rest. It may have that size already, from a run that was cut off."""
    if float(volume["size"]) >= size:
        return
    version = ONLINE_RESIZE if volume["status"] == "in-use" else None
    await op.api[VOLUMES].act(volume["id"], "os-extend", {"new_size": size}, version)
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
