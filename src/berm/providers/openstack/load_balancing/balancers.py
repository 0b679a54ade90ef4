"""Load balancers."""

from collections.abc import Iterable

from berm.diagnostics import Diagnostic
from berm.provider import checks
from berm.provider.fields import DEFAULTED, LOCAL, OPTIONAL, REPLACE, Data, string, string_set
from berm.provider.proofs import Marker
from berm.provider.rules import holds, needs
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import PORTS
from berm.providers.openstack.load_balancing.kinds import BALANCERS, FLAVOR
from berm.providers.openstack.load_balancing.parts import COMMON, REFERENCE, TIMEOUTS, Part
from berm.providers.openstack.load_balancing.quotas import counts_among
from berm.providers.openstack.preflight.catalogs import NETWORK, PORT, SECURITY_GROUP, SUBNET, Planned
from berm.providers.openstack.rest import address_form

_PLACES = ("vip_network_id", "vip_subnet_id", "vip_port_id")


def _loses_address(item: Planned) -> None:
    if not item.deletes or not item.before["vip_address"] or PORT.managed(item, "id", item.before["vip_port_id"]):
        return
    if all(item.wanted.get(name) != item.before[name] for name in ("vip_address", "vip_port_id")):
        item.lose(f"The address {item.show('vip_address')} is released, because {item.fate}.")


class Balancer(Part):
    """A load balancer: one address, on which listeners take traffic."""

    noun = "load balancer"
    kind = BALANCERS
    proof = Marker("description")
    timeouts = TIMEOUTS | {"delete": 300}
    fields = {
        **COMMON,
        "name": string(),
        "description": string(),
        **dict.fromkeys(_PLACES, string(DEFAULTED | REPLACE)),
        "vip_address": string(DEFAULTED | REPLACE, canonical=address_form),
        "vip_qos_policy_id": REFERENCE,
        "flavor_id": string(DEFAULTED | REPLACE, formerly="flavor"),
        "flavor": string(DEFAULTED | LOCAL, retired='Use "flavor_id" instead.'),
        "loadbalancer_provider": string(DEFAULTED | REPLACE, wire="provider"),
        "availability_zone": string(OPTIONAL | REPLACE),
        # Octavia has a group of its own on the port, which an empty list is not meant to take away.
        "security_group_ids": string_set(DEFAULTED | LOCAL, suppress=lambda _, new: not new),
        "tags": string_set(),
    }
    review = (
        _loses_address,
        NETWORK.id_in("vip_network_id"),
        SUBNET.id_in("vip_subnet_id"),
        PORT.id_in("vip_port_id"),
        FLAVOR.id_in("flavor_id"),
        SECURITY_GROUP.id_in("security_group_ids"),
        needs("subnet", "vip_network_id"),
        holds("address", "vip_address"),
        counts_among("load balancers", BALANCERS),
    )

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        return checks.at_least_one(config, *_PLACES)

    async def balancer(self, op: Op) -> str:
        return str(op["id"] or "")

    async def complete(self, op: Op, body: Data) -> None:
        await self._secure(op, body)
        await self.observe(op, body)

    async def updated(self, op: Op) -> Data:
        body = await super().updated(op)
        if op.changes("security_group_ids"):
            await self._secure(op, body)
        return body

    async def _secure(self, op: Op, body: Data) -> None:
        if op["security_group_ids"]:
            await op.api[PORTS].update(body["vip_port_id"], {"security_groups": op["security_group_ids"]})

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        port = await op.api[PORTS].get(op["vip_port_id"]) if op["vip_port_id"] else None
        op["security_group_ids"] = (port or {}).get("security_groups", op["security_group_ids"]) or []
