"""A project's quotas in one service. They always exist, so a create only sets them, and a delete only forgets them."""

from typing import ClassVar

from msgspec import structs

from berm.provider import checks
from berm.provider.errors import Refusal
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, REPLACE, REQUIRED, Data, Fields, integer, string
from berm.provider.resource import DataSource, Resource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.rest import REGION

PROJECT: Fields = {"region": REGION, "project_id": string(REQUIRED | REPLACE | LOCAL)}
LIMIT = integer(DEFAULTED, check=checks.between(-1))
SHOWN_LIMIT = integer(COMPUTED)


def quota_kind(kind: Kind) -> Kind:
    """Quotas exist for any project ID in any cloud. So, as with a key pair, finding them vouches for nothing."""
    return structs.replace(kind, cloud_wide=True, per_user=True)


def project_in_region(op: Op) -> str:
    return f"{op['project_id']}/{op['region']}"


async def _show(op: Op, kind: Kind) -> Data:
    path = (*kind.parent, kind.path, op["project_id"])
    document = await op.api.service(kind.service).call("GET", path, headers=dict(kind.headers))
    body: Data = document.get(kind.key, {}) if kind.key else document
    return body


class QuotaSet(Resource[Cloud]):
    kind: ClassVar[Kind]
    id_form = "{project_id}/{region}"
    timeouts = {"create": 600, "update": 600, "delete": 600}

    def identify(self, id: str) -> Data:
        project, _, region = id.partition("/")
        return {"id": id, "project_id": project, "region": region or None}

    def kind_for(self, op: Op) -> Kind:
        return self.kind

    def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)

    async def create(self, op: Op) -> None:
        op.changed = {name for name, value in op.values.items() if value is not None}  # zero is a limit too
        await self.update(op)
        op["id"] = project_in_region(op)

    async def read(self, op: Op) -> bool:
        try:
            self.observe(op, await _show(op, self.kind_for(op)))
        except Refusal as refusal:
            if refusal.status == 400 and "not a valid project" in refusal.message:
                return False
            raise
        return True

    async def update(self, op: Op) -> None:
        if limits := op.update_body():
            kind = self.kind_for(op)
            await op.api[kind].write(kind.update_method, op["project_id"], body=kind.wrapped(limits))
        await self.read(op)

    async def delete(self, op: Op) -> None:
        """The limits stay as they are."""


class QuotaSetSearch(DataSource[Cloud]):
    kind: ClassVar[Kind]

    async def read(self, op: Op) -> None:
        op.absorb(await _show(op, self.kind))
        op["id"] = project_in_region(op)
