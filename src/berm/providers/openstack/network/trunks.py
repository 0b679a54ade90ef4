"""Trunks."""

from berm.provider.errors import CallError, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    UNSENT,
    Data,
    Fields,
    block_list,
    block_set,
    boolean,
    integer,
    string,
)
from berm.provider.proofs import UniqueKey
from berm.provider.quotas import uses
from berm.provider.rules import holds
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.network.base import BY_ID, NAMED, SEARCHABLE, NeutronResource
from berm.providers.openstack.preflight.catalogs import PORT
from berm.providers.openstack.preflight.limits import NetworkQuota
from berm.providers.openstack.rest import current
from berm.providers.openstack.search import Search

TRUNKS = Kind("network", "trunks", "trunk")


def _sub_port(flags: int) -> Fields:
    return {"port_id": string(flags), "segmentation_type": string(flags), "segmentation_id": integer(flags)}


class Trunk(NeutronResource):
    """Carries the traffic of several ports over one, each under a VLAN tag."""

    noun = "trunk"
    kind = TRUNKS
    proof = UniqueKey()
    timeouts = {"create": 300, "delete": 300}
    review = (
        PORT.id_in("port_id"),
        PORT.id_in("sub_port.port_id"),
        holds("trunked port", "port_id", "sub_port.port_id"),
        uses(NetworkQuota("trunks", "trunk")),
    )
    fields = {
        **NAMED,
        "port_id": string(REQUIRED | REPLACE),
        # Leaving it out is no wish to shut the trunk down.
        "admin_state_up": boolean(suppress=lambda old, new: new is None),
        "sub_port": block_set(wire="sub_ports", fields=_sub_port(REQUIRED)),
    }

    async def candidates(self, op: Op) -> list[Data]:
        found = await self.objects(op).having("port_id", op["port_id"])
        return [each for each in found if each.get("name") == (op["name"] or "")]

    async def put(self, op: Op, changes: Data) -> Data:
        if "sub_ports" in changes:
            # Only a trunk that is up takes changes to its subports.
            if changes.get("admin_state_up"):
                await super().put(op, {"admin_state_up": changes.pop("admin_state_up")})
            await self._set_sub_ports(op, changes.pop("sub_ports"))
        return await super().put(op, changes) if changes else await current(op, TRUNKS, op["id"])

    async def delete(self, op: Op) -> None:
        """Neutron deletes only a trunk that is up. One that stays after all is shut down again."""
        if op["admin_state_up"] is not False:
            await super().delete(op)
        elif await unless_missing(self.put(op, {"admin_state_up": True})):
            try:
                await super().delete(op)
            except CallError:
                await self.put(op, {"admin_state_up": False})
                raise

    async def _set_sub_ports(self, op: Op, wanted: list[Data]) -> None:
        """Those that stay as they are keep their traffic."""
        shown = (await current(op, TRUNKS, op["id"]))["sub_ports"]
        present, coming = (
            {tuple(port[name] for name in _sub_port(0)): port for port in ports} for ports in (shown, wanted)
        )
        for action, ports in (
            ("remove_subports", [{"port_id": port["port_id"]} for key, port in present.items() if key not in coming]),
            ("add_subports", [port for key, port in coming.items() if key not in present]),
        ):
            if ports:
                await self.objects(op).write("PUT", op["id"], action, body={"sub_ports": ports})


class TrunkSearch(Search):
    """Finds a trunk."""

    noun = "trunk"
    kind = TRUNKS
    fields = {
        **{name: field for name, field in SEARCHABLE.items() if name != "tenant_id"},
        "region": string(DEFAULTED | LOCAL),
        "trunk_id": BY_ID,
        "project_id": string(DEFAULTED),
        "port_id": string(),
        "status": string(OPTIONAL | UNSENT),
        "admin_state_up": boolean(OPTIONAL | UNSENT),
        "sub_port": block_list(COMPUTED, wire="sub_ports", fields=_sub_port(COMPUTED)),
    }
