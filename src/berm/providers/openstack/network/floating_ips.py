"""Floating IPs, and their association with ports."""

from berm.diagnostics import failure, warning
from berm.provider.errors import Refusal, unless_missing
from berm.provider.fields import (
    DEFAULTED,
    KEPT,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    TRUSTED,
    UNSENT,
    Data,
    string,
    string_list,
)
from berm.provider.notes import ERRANDS, UNFINISHED
from berm.provider.planning import Draft
from berm.provider.proofs import Marker, UniqueKey
from berm.provider.resource import only_one
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.kinds import FLOATING_IPS, NETWORKS
from berm.providers.openstack.network.base import OWNED, NeutronResource, network_id, on_first_subnet_with_room
from berm.providers.openstack.network.networks import DNS_DOMAIN
from berm.providers.openstack.preflight.networks import ASSOCIATION_RULES, FLOATING_IP_RULES
from berm.providers.openstack.rest import (
    REGION,
    TAGS,
    TEN_MINUTES,
    VALUE_SPECS,
    RestResource,
    current,
)

_ASSOCIATION = ("port_id", "fixed_ip_address")
_FIXED_IP = string(DEFAULTED, wire="fixed_ip_address", follows=("port_id",))


async def floating_ip_at(op: Op) -> Data:
    """The one that an association names."""
    found = await op.api[FLOATING_IPS].having("floating_ip_address", op["floating_ip"])
    if not found:
        detail = f'This project has no floating IP with the address "{op["floating_ip"]}".'
        raise failure("No such floating IP", detail, path=("floating_ip",))
    return only_one(found, "floating IP")


async def _associate(op: Op, id: str, changes: Data) -> Data:
    for errand in op.notes.pop(ERRANDS, ()):
        leaving = await op.api[FLOATING_IPS].fetch(errand["floating_ip"]) or {}
        if leaving.get("port_id") == errand["port"] == op["port_id"]:
            await op.api[FLOATING_IPS].update(leaving["id"], {"port_id": None})
    if "fixed_ip_address" in changes or "port_id" in changes:
        changes = (
            changes | {"port_id": op["port_id"]} | ({"fixed_ip_address": op["fixed_ip"]} if op["fixed_ip"] else {})
        )
    return await op.api[FLOATING_IPS].update(id, changes)


async def _describe(op: Op, present: Data, changes: Data) -> Data:
    """Neutron associates anew on every update, and refuses one that does not say which of a port's addresses it is."""
    association = {key: present[key] for key in _ASSOCIATION if present.get(key)}
    return await op.api[FLOATING_IPS].update(op["id"], changes | association)


class FloatingIp(NeutronResource):
    noun = "floating IP"
    kind = FLOATING_IPS
    proof = Marker("description")
    timeouts = TEN_MINUTES
    review = FLOATING_IP_RULES
    fields = {
        **OWNED,
        **TAGS,
        "description": string(),
        "pool": string(REQUIRED | REPLACE | LOCAL, env=("OS_POOL_NAME",)),
        "address": string(DEFAULTED | REPLACE, wire="floating_ip_address"),
        "port_id": string(DEFAULTED),
        "fixed_ip": _FIXED_IP,
        "subnet_id": string(DEFAULTED | LOCAL | TRUSTED),
        "subnet_ids": string_list(OPTIONAL | LOCAL | TRUSTED, conflicts_with=("subnet_id",)),
        "dns_name": string(DEFAULTED | REPLACE | KEPT, canonical=str.lower),
        "dns_domain": string(DEFAULTED | REPLACE | KEPT, check=DNS_DOMAIN, canonical=str.lower),
        "value_specs": VALUE_SPECS,
    }

    async def reconcile(self, op: Op) -> None:
        """A Neutron without a DNS service takes these and never shows them, which is no reason to lose the address."""
        await super().reconcile(op)
        op.take_on_trust(*(name for name in ("dns_name", "dns_domain") if not op[name]))

    def amend(self, draft: Draft) -> None:
        for name in ("subnet_id", "subnet_ids"):
            if draft.prior and draft.changes(name) and draft.planned[name] and not draft.replacing:
                detail = "A subnet is chosen only for a new floating IP. To get another address, use -replace."
                draft.warnings.append(warning("The floating IP keeps its address", detail, path=(name,)))

    async def post(self, op: Op) -> Data:
        """Without its port. The request that erases the marker would make Neutron associate it a second time."""
        body = {key: value for key, value in op.create_body().items() if not (op["port_id"] and key in _ASSOCIATION)}
        body["floating_network_id"] = await network_id(op.api, op["pool"], ("pool",))

        async def allocate(subnet: str | None) -> Data:
            wanted = body | ({"subnet_id": subnet} if subnet else {})
            made = await op.api[FLOATING_IPS].create(wanted)
            op.values["subnet_id"] = subnet
            return made

        return await on_first_subnet_with_room(op["subnet_ids"] or [op["subnet_id"]], allocate)

    async def erase_marker(self, op: Op, marker: Marker, body: Data) -> Data:
        changes = {marker.field: op[marker.field] or ""}
        return await (self._associate_new(op, changes) if op["port_id"] else _describe(op, body, changes))

    async def _associate_new(self, op: Op, changes: Data) -> Data:
        try:
            return await _associate(op, op["id"], changes | {"port_id": op["port_id"]})
        except Refusal:
            await self.discard(op)  # nothing has used it, and public addresses are scarce
            op.notes.pop(UNFINISHED, None)
            await op.journal(None)
            raise

    async def resume(self, op: Op) -> None:
        """The same apply may have deleted the port, so the association is left to the update that follows."""
        op.values["port_id"] = None
        await super().resume(op)

    async def finish(self, op: Op, body: Data) -> Data:
        if op["port_id"] and not body.get("port_id"):  # it was made without a marker
            body = await self._associate_new(op, {})
        if op["dns_name"] and not body.get("dns_name"):
            detail = "Neutron took it, but made no record. It does that where no DNS service is connected to it."
            op.warnings.append(warning("The cloud ignored the floating IP's DNS name", detail, path=("dns_name",)))
        return body

    async def put(self, op: Op, changes: Data) -> Data:
        if changes.keys().isdisjoint(_ASSOCIATION):
            return await _describe(op, await current(op, FLOATING_IPS, op["id"]), changes)
        return await _associate(op, op["id"], changes)

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        if op.action == "read" and (pool := body.get("floating_network_id")):
            op["pool"] = (await op.api[NETWORKS].get(pool) or {}).get("name", op["pool"])


class FloatingIpAssociation(RestResource):
    """Its ID is that of the floating IP."""

    noun = "floating IP association"
    kind = FLOATING_IPS
    proof = UniqueKey()
    review = ASSOCIATION_RULES
    fields = {
        "region": REGION,
        "floating_ip": string(REQUIRED | REPLACE | UNSENT, wire="floating_ip_address"),
        "port_id": string(REQUIRED),
        "fixed_ip": _FIXED_IP,
    }

    async def post(self, op: Op) -> Data:
        return await _associate(op, (await floating_ip_at(op))["id"], op.create_body())

    async def resume(self, op: Op) -> None:
        """The same apply may have deleted the port, and an update then follows."""
        del op.notes[UNFINISHED]
        await self.observe(op, await current(op, FLOATING_IPS, op["id"]))

    async def look(self, op: Op) -> Data | None:
        body = await super().look(op)
        return body if body and body.get("port_id") == op["port_id"] else None

    async def candidates(self, op: Op) -> list[Data]:
        found = await op.api[FLOATING_IPS].having("floating_ip_address", op["floating_ip"])
        return [body for body in found if body.get("port_id") == op["port_id"]]

    async def update(self, op: Op) -> None:
        await self.observe(op, await _associate(op, op["id"], op.update_body()))

    async def delete(self, op: Op) -> None:
        """An address that has moved to another port is no longer this association's to take away."""
        if await self.look(op):
            await unless_missing(op.api[FLOATING_IPS].update(op["id"], {"port_id": None}))
