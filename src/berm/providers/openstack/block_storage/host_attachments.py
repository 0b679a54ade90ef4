"""Attachments of volumes to hosts that are not Nova's servers."""

from berm.provider import checks
from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    COMPUTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    SPARSE,
    UNREAD,
    Data,
    boolean,
    string,
    string_list,
    string_map,
)
from berm.provider.proofs import NoProof
from berm.provider.recovery import Recoverable
from berm.providers.openstack.block_storage.volume_actions import unsettled
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import VOLUMES
from berm.providers.openstack.preflight.catalogs import VOLUME
from berm.providers.openstack.rest import REGION, TEN_MINUTES, wait_for

_NO_DEVICE = "na"  # Cinder's own word for it
_CONNECTOR = OPTIONAL | REPLACE | UNREAD


def _texts(data: Data) -> Data:
    return {key: value for key, value in data.items() if isinstance(value, str)}


def _attachments(volume: Data | None) -> list[Data]:
    """Those to hosts, under the IDs that this resource has."""
    listed = volume.get("attachments") or () if volume else ()
    return [
        {"id": f"{each.get('volume_id')}/{each.get('attachment_id')}", "name": each.get("host_name")}
        for each in listed
        if not each.get("server_id")
    ]


class HostAttachment(Recoverable[Cloud]):
    """Exports a volume to a host outside Nova, and gives the details for connecting to it."""

    noun = "volume attachment"
    kind = VOLUMES
    proof = NoProof()
    id_form = ""
    timeouts = TEN_MINUTES
    review = (VOLUME.id_in("volume_id"),)
    fields = {
        "region": REGION,
        "volume_id": string(REQUIRED | REPLACE | LOCAL),
        "device": string(OPTIONAL | REPLACE | LOCAL),
        "attach_mode": string(OPTIONAL | REPLACE | LOCAL, check=checks.one_of("ro", "rw")),
        "host_name": string(REQUIRED | REPLACE | UNREAD, wire="host"),
        "ip_address": string(_CONNECTOR, wire="ip"),
        **dict.fromkeys(("initiator", "os_type", "platform"), string(_CONNECTOR)),
        "multipath": boolean(_CONNECTOR | SPARSE),
        "wwnn": string(_CONNECTOR, wire="wwnns", encode=lambda name: [name]),
        "wwpn": string_list(_CONNECTOR, wire="wwpns"),
        "data": string_map(COMPUTED | SENSITIVE, decode=_texts),
        "driver_volume_type": string(COMPUTED),
        "mount_point_base": string(COMPUTED),
    }

    async def create(self, op: Op) -> None:
        connect = {"os-initialize_connection": {"connector": op.create_body()}}
        op.absorb((await op.api[VOLUMES].write("POST", op["volume_id"], "action", body=connect))["connection_info"])
        await super().create(op)

    async def candidates(self, op: Op) -> list[Data]:
        """Only an administrator sees the names of hosts."""
        found = _attachments(await op.api[VOLUMES].fetch(op["volume_id"]))
        return [each for each in found if each["name"] in (None, op["host_name"])]

    async def post(self, op: Op) -> Data:
        """The reply does not name the attachment, so a volume gets one at a time."""
        volumes = op.api[VOLUMES]
        request = {
            "host_name": op["host_name"],
            "mountpoint": op["device"] or _NO_DEVICE,
            "mode": op["attach_mode"] or "rw",
        }
        async with volumes.service.locks[op["volume_id"]]:
            before = await self.candidates(op)
            await volumes.write("POST", op["volume_id"], "action", body={"os-attach": request})
            await wait_for(op, VOLUMES, op["volume_id"], unsettled)
            new = [each for each in await self.candidates(op) if each not in before]
        if len(new) != 1:
            raise CallError(f"Cinder shows {len(new)} new attachments. Is the volume attached to this host already?")
        return new[0]

    async def look(self, op: Op) -> Data | None:
        return next((each for each in await self.candidates(op) if each["id"] == op["id"]), None)

    async def read(self, op: Op) -> bool:
        return any(each["id"] == op["id"] for each in _attachments(await op.api[VOLUMES].get(op["volume_id"])))

    async def delete(self, op: Op) -> None:
        volumes, volume = op.api[VOLUMES], op["volume_id"]
        if await self.look(op):
            await unless_missing(volumes.act(volume, "os-terminate_connection", {"connector": op.create_body()}))
            await unless_missing(volumes.act(volume, "os-detach", {"attachment_id": op["id"].partition("/")[2]}))
            await op.deadline.until(lambda: self.look(op), lambda left: "It is still attached." if left else None)
