"""Limits on a volume's speed, and the volume types that they apply to."""

from berm.provider import checks
from berm.provider.errors import unless_missing
from berm.provider.fields import OPTIONAL, REPLACE, REQUIRED, Data, string, string_map
from berm.provider.proofs import UniqueKey
from berm.provider.rules import holds, loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.links import PlainLink
from berm.providers.openstack.preflight.catalogs import VOLUME_TYPE, Catalog
from berm.providers.openstack.rest import REGION, RestResource, current

QOS_SPECS = Kind("block-storage", "qos-specs", "qos_specs", list_key="qos_specs", cloud_wide=True)
_QOS = Catalog(QOS_SPECS, "QoS spec", ("blockstorage_qos_v3",))
_USUAL_CONSUMER = "back-end"


def _attributes(op: Op) -> Data:
    return {**(op["specs"] or {}), "consumer": op["consumer"] or _USUAL_CONSUMER}


class Qos(RestResource):
    """Limits on the speed of volumes, for volume types to use."""

    noun = "QoS spec"
    kind = QOS_SPECS
    proof = UniqueKey()
    review = (holds("QoS spec name", "name"), loses('Every volume type that uses "{name}" loses its limits'))
    fields = {
        "region": REGION,
        "name": string(REQUIRED | REPLACE),
        "consumer": string(
            check=checks.one_of("front-end", "back-end", "both"),
            suppress=lambda old, new: old == _USUAL_CONSUMER and not new,
        ),
        "specs": string_map(OPTIONAL),
    }

    async def candidates(self, op: Op) -> list[Data]:
        return [each for each in await op.api[self.kind].search() if each["name"] == op["name"]]

    async def post(self, op: Op) -> Data:
        return await op.api[self.kind].create(_attributes(op) | {"name": op["name"]})

    async def update(self, op: Op) -> None:
        specs = op.api[self.kind]
        await specs.write("PUT", op["id"], body={self.kind.key: _attributes(op)})
        if dropped := sorted(set(op.prior["specs"] or ()).difference(op["specs"] or ())):
            await specs.write("PUT", op["id"], "delete_keys", body={"keys": dropped})
        await self.observe(op, await current(op, self.kind, op["id"]))

    async def delete(self, op: Op) -> None:
        """Volume types that still use it lose it."""
        await unless_missing(op.api[self.kind].write("DELETE", op["id"], query=[("force", True)]))


class QosAssociation(PlainLink):
    """Applies a QoS spec to a volume type."""

    noun = "QoS association"
    kind = QOS_SPECS
    ends = ("qos_id", "volume_type_id")
    listing = ("associations", "qos_associations", "id")
    review = (_QOS.id_in("qos_id"), VOLUME_TYPE.id_in("volume_type_id"))

    async def join(self, op: Op, first: str, second: str) -> None:
        await op.api[self.kind].write("GET", first, "associate", query=[("vol_type_id", second)])

    async def part(self, op: Op, first: str, second: str) -> None:
        # Cinder would also take away a spec that has since replaced this one.
        if await self.look(op):
            await op.api[self.kind].write("GET", first, "disassociate", query=[("vol_type_id", second)])
