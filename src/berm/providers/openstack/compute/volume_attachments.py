"""Attachments of volumes to servers."""

from berm.diagnostics import failure
from berm.provider.fields import (
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    UNREAD,
    Data,
    block_set,
    boolean,
    string,
)
from berm.provider.planning import Draft
from berm.provider.proofs import UniqueKey
from berm.provider.recovery import Recoverable
from berm.providers.openstack.block_storage.volume_actions import (
    MULTIATTACH,
    VOLUMES_ATTACHED,
    attach,
    attachment_of,
    detach,
    wait_until_attached,
    wait_until_detached,
    wait_until_forgotten,
)
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import SERVERS, VOLUMES
from berm.providers.openstack.preflight.storage import ATTACHMENT_RULES
from berm.providers.openstack.rest import REGION, TEN_MINUTES

_TAG = (2, 49)


async def _show(op: Op) -> Data | None:
    return await attachment_of(op, op["instance_id"], op["volume_id"])


class VolumeAttachment(Recoverable[Cloud]):
    noun = "volume attachment"
    id_form = "{server_id}/{volume_id}"
    kind = SERVERS
    proof = UniqueKey()
    timeouts = TEN_MINUTES
    review = ATTACHMENT_RULES
    fields = {
        "region": REGION,
        "instance_id": string(REQUIRED | REPLACE | LOCAL),
        "volume_id": string(REQUIRED | REPLACE, wire="volumeId"),
        "device": string(DEFAULTED),
        "tag": string(OPTIONAL | REPLACE | UNREAD | TRUSTED),
        # It only picks the API version that attaches, so it is no reason to replace an imported attachment.
        "multiattach": boolean(OPTIONAL | REPLACE | LOCAL, implied=lambda _: True),
        "vendor_options": block_set(
            OPTIONAL | REPLACE | LOCAL | TRUSTED,
            min_items=1,
            max_items=1,
            fields={"ignore_volume_confirmation": boolean(default=False)},
        ),
    }

    def identify(self, id: str) -> Data:
        server, _, volume = id.partition("/")
        if not server or not volume:
            raise failure("Invalid import ID", "A volume attachment's ID has the form SERVER_ID/VOLUME_ID.")
        return {"id": id, "instance_id": server, "volume_id": volume}

    def amend(self, draft: Draft) -> None:
        """Most hypervisors pick the device themselves, so it is compared with the one that was asked for."""
        if draft.changes("device") and not draft.replacing:
            wanted = draft.planned["device"]
            if draft.notes.get("device", wanted) == wanted:
                draft.keep("device")
            else:
                draft.forced.append(("device",))

    async def post(self, op: Op) -> Data:
        version = MULTIATTACH if op["multiattach"] else _TAG if op["tag"] else None
        return await attach(op, op["instance_id"], op.create_body(), version, shared=op["multiattach"])

    def take(self, op: Op, body: Data) -> None:
        op["id"] = f"{op['instance_id']}/{op['volume_id']}"
        op.notes["device"] = op["device"] or ""
        op.absorb(body)

    async def look(self, op: Op) -> Data | None:
        return await _show(op)

    async def is_leaving(self, op: Op, body: Data) -> bool:
        volume = await op.api[VOLUMES].fetch(op["volume_id"]) or {}
        return volume.get("status") in ("detaching", "available")

    async def candidates(self, op: Op) -> list[Data]:
        return [body] if (body := await _show(op)) else []

    async def complete(self, op: Op, body: Data) -> None:
        if not op.option("vendor_options", "ignore_volume_confirmation"):
            await wait_until_attached(op, op["volume_id"], op["instance_id"])

    async def read(self, op: Op) -> bool:
        server = await op.api[SERVERS].get(op["instance_id"])
        if server is None:
            return False
        if op["device"] and op["volume_id"] in [each.get("id") for each in server.get(VOLUMES_ATTACHED) or ()]:
            return True
        body = await _show(op)
        op.absorb(body or {})
        return body is not None

    async def delete(self, op: Op) -> None:
        await detach(op, op["instance_id"], op["volume_id"])
        if not op.option("vendor_options", "ignore_volume_confirmation"):
            await wait_until_detached(op, op["volume_id"], [op["instance_id"]])
        await wait_until_forgotten(op, op["volume_id"], op["instance_id"])
