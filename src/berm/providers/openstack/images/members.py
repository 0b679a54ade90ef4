"""Sharing an image with another project, from both sides."""

from berm.diagnostics import failure
from berm.provider import checks
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REPLACE, REQUIRED, Data, string
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import IMAGES
from berm.providers.openstack.links import Link
from berm.providers.openstack.preflight.catalogs import IMAGE
from berm.providers.openstack.rest import REGION

_STATUS = checks.one_of("accepted", "rejected", "pending")
_MEMBER = {
    "region": REGION,
    "image_id": string(REQUIRED | REPLACE | LOCAL),
    **dict.fromkeys(("created_at", "schema"), string(COMPUTED)),
    "updated_at": string(COMPUTED, follows=("status",)),
}


class _Membership(Link):
    kind = IMAGES
    id_form = "{image_id}/{member_id}"
    ends = ("image_id", "member_id")
    listing = ("members", "members", "member_id")

    async def answer(self, op: Op, status: str) -> Data:
        return await op.api[IMAGES].write("PUT", op["image_id"], "members", op["member_id"], body={"status": status})

    async def update(self, op: Op) -> None:
        op.absorb(await self.answer(op, op["status"]))


class ImageAccess(_Membership):
    """Offers a shared image to another project. Only an administrator can set `status`."""

    noun = "image member"
    review = (IMAGE.id_in("image_id"),)
    fields = {
        **_MEMBER,
        "member_id": string(REQUIRED | REPLACE | LOCAL),
        "status": string(DEFAULTED, check=_STATUS),
    }

    async def join(self, op: Op, first: str, second: str) -> None:
        await op.api[IMAGES].write("POST", first, "members", body={"member": second})

    async def complete(self, op: Op, body: Data) -> None:
        await (self.update(op) if op["status"] not in (None, "", "pending") else super().complete(op, body))

    async def part(self, op: Op, first: str, second: str) -> None:
        await op.api[IMAGES].write("DELETE", first, "members", second)


class ImageAcceptance(_Membership):
    """Accepts or rejects an image that another project offers. Destroying the resource rejects it."""

    noun = "answer to the offered image"
    fields = {
        **_MEMBER,
        "member_id": string(DEFAULTED | REPLACE | LOCAL),
        "status": string(REQUIRED, check=_STATUS),
    }

    def identify(self, id: str) -> Data:
        return super().identify(id) if "/" in id else {"id": id, "image_id": id}

    async def candidates(self, op: Op) -> list[Data]:
        if not op["member_id"]:
            members = [each.get("member_id") for each in await self.entries(op)]
            if not members:
                raise failure("The image is not offered", "Its owner must first share it with this project.")
            if len(members) > 1:
                raise failure("The image has several members", 'Say with "member_id" which one this is for.')
            op["member_id"] = members[0]
            op.values["id"] = op["id"] and f"{op['image_id']}/{members[0]}"
        return await super().candidates(op)

    async def join(self, op: Op, first: str, second: str) -> None:
        await self.answer(op, op["status"])

    async def part(self, op: Op, first: str, second: str) -> None:
        await self.answer(op, "rejected")
