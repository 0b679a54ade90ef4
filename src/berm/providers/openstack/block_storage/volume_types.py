"""Volume types, and who may use them."""

from berm.provider.fields import DEFAULTED, REQUIRED, Data, boolean, string, string_map
from berm.provider.proofs import UniqueKey
from berm.provider.rules import holds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.extra_specs import write_extra_specs
from berm.providers.openstack.kinds import VOLUME_TYPES
from berm.providers.openstack.links import PlainLink
from berm.providers.openstack.preflight.catalogs import VOLUME_TYPE
from berm.providers.openstack.rest import REGION, RestResource, current


class VolumeType(RestResource):
    """A class of storage that volumes can ask for. It is private unless `is_public` is true."""

    noun = "volume type"
    kind = VOLUME_TYPES
    proof = UniqueKey()
    review = (VOLUME_TYPE.made, holds("volume type name", "name"))
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "description": string(DEFAULTED),
        "is_public": boolean(DEFAULTED),
        "extra_specs": string_map(DEFAULTED),
    }

    async def candidates(self, op: Op) -> list[Data]:
        return [each for each in await op.api[self.kind].search([("is_public", "None")]) if each["name"] == op["name"]]

    async def post(self, op: Op) -> Data:
        body = op.create_body()
        body["os-volume-type-access:is_public"] = body.pop("is_public", False)
        return await op.api[self.kind].create(body)

    async def update(self, op: Op) -> None:
        if changes := {key: value for key, value in op.update_body().items() if key != "extra_specs"}:
            await op.api[self.kind].update(op["id"], changes)
        await write_extra_specs(op, self.kind, "extra_specs", op.prior["extra_specs"] or {})
        await self.observe(op, await current(op, self.kind, op["id"]))


class VolumeTypeAccess(PlainLink):
    """Lets a project use a private volume type."""

    noun = "volume type access"
    kind = VOLUME_TYPES
    ends = ("volume_type_id", "project_id")
    listing = ("os-volume-type-access", "volume_type_access", "project_id")
    review = (VOLUME_TYPE.id_in("volume_type_id"),)
    actions = ("addProjectAccess", "removeProjectAccess", "project")
