"""Finding flavors."""

from berm.provider import wire
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    Data,
    boolean,
    integer,
    number,
    string,
    string_map,
)
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import FLAVORS
from berm.providers.openstack.rest import id_of

_EXACT = ("name", "description", "ram", "vcpus", "disk", "swap", "rx_tx_factor")
_ALSO_PRIVATE = ("is_public", "None")
_NOT_WITH_ID = ("flavor_id",)


async def flavor_id(cloud: Cloud, name: str) -> str:
    return await id_of(cloud, FLAVORS, "flavor", name, await cloud[FLAVORS].listed(_ALSO_PRIVATE), ("flavor_name",))


class FlavorSearch(DataSource[Cloud]):
    noun = "flavor"
    kind = FLAVORS
    fields = {
        "region": string(DEFAULTED | LOCAL),
        "flavor_id": string(OPTIONAL | REPLACE, wire="id", conflicts_with=("name", "min_ram", "min_disk")),
        "name": string(OPTIONAL | REPLACE, conflicts_with=_NOT_WITH_ID),
        "description": string(OPTIONAL | REPLACE),
        **dict.fromkeys(("ram", "vcpus", "disk", "swap"), integer(OPTIONAL | REPLACE)),
        **dict.fromkeys(("min_ram", "min_disk"), integer(OPTIONAL | REPLACE | LOCAL, conflicts_with=_NOT_WITH_ID)),
        "rx_tx_factor": number(OPTIONAL | REPLACE, wire="rxtx_factor"),
        "is_public": boolean(OPTIONAL | REPLACE, wire="os-flavor-access:is_public"),
        "extra_specs": string_map(COMPUTED),
    }

    async def read(self, op: Op) -> None:
        flavors = op.api[FLAVORS]
        if op["flavor_id"]:
            candidates = list(filter(None, [await flavors.get(op["flavor_id"])]))
        else:
            candidates = await flavors.listed(_ALSO_PRIVATE)
        body = only_one([each for each in candidates if self._matches(op, each)], self.noun)
        if "extra_specs" not in body:
            body = body | await flavors.service.call("GET", (FLAVORS.path, body["id"], "os-extra_specs"))
        op.absorb(body)
        op["id"] = op["flavor_id"]

    def _matches(self, op: Op, body: Data) -> bool:
        flavor: Data = {}
        wire.absorb(self.fields, flavor, body, fill=True)
        return (
            all(flavor[name] == op[name] for name in _EXACT if op[name])
            and op["is_public"] in (None, flavor["is_public"])
            and flavor["ram"] >= (op["min_ram"] or 0)
            and flavor["disk"] >= (op["min_disk"] or 0)
        )
