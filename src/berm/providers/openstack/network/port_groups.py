"""The security groups of a port that something else made."""

from berm.provider.fields import (
    COMPUTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    Data,
    boolean,
    string,
    string_set,
)
from berm.provider.rules import holds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import PORTS
from berm.providers.openstack.network.common import edit
from berm.providers.openstack.preflight.catalogs import PORT, SECURITY_GROUP
from berm.providers.openstack.rest import REGION, RestResource


async def _exchange(op: Op, old: list[str], new: list[str]) -> Data:
    def change(port: Data) -> Data:
        present = set(port["security_groups"])
        wanted = set(new) if op["enforce"] else present.difference(old).union(new)
        return {} if wanted == present else {"security_groups": sorted(wanted)}

    return await edit(op, PORTS, op["port_id"], change)


def _claim(op: Op, ours: list[str]) -> None:
    op["security_group_ids"] = [id for id in op["all_security_group_ids"] if op["enforce"] or id in ours]


class PortGroupAssociation(RestResource):
    """Adds security groups to a port, or with `enforce` makes them its only ones."""

    noun = "security group association"
    kind = PORTS
    id_form = "{port_id}"
    review = (
        PORT.id_in("port_id"),
        SECURITY_GROUP.id_in("security_group_ids"),
        holds("group on a port", "security_group_ids"),
    )
    fields = {
        "region": REGION,
        "port_id": string(REQUIRED | REPLACE | LOCAL),
        "security_group_ids": string_set(REQUIRED | LOCAL),
        "enforce": boolean(OPTIONAL | LOCAL | TRUSTED, default=False),
        "all_security_group_ids": string_set(
            COMPUTED, wire="security_groups", follows=("security_group_ids", "enforce")
        ),
    }

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        if op.action == "read":
            _claim(op, op["security_group_ids"] or [])

    async def reconcile(self, op: Op) -> None:
        """The port does not tell which of its groups are this association's, but the configuration does."""
        await super().reconcile(op)
        if isinstance(wanted := op.config["security_group_ids"], list):
            _claim(op, wanted)

    async def post(self, op: Op) -> Data:
        return await _exchange(op, op.prior.get("security_group_ids") or [], op["security_group_ids"])

    async def update(self, op: Op) -> None:
        await self.observe(op, await self.post(op))

    async def delete(self, op: Op) -> None:
        await _exchange(op, op["security_group_ids"] or [], [])
