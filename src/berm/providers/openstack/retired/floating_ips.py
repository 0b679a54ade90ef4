"""Nova's floating IPs. Nova only passed these calls on to Neutron, so the IDs are Neutron's."""

from berm.diagnostics import failure
from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import COMPUTED, DEFAULTED, LOCAL, OPTIONAL, REPLACE, REQUIRED, UNREAD, Data, boolean, string
from berm.provider.proofs import Marker, UniqueKey
from berm.provider.recovery import Recoverable
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import FLOATING_IPS, NETWORKS, PORTS, SERVERS
from berm.providers.openstack.network.base import NeutronResource, network_id
from berm.providers.openstack.network.floating_ips import floating_ip_at
from berm.providers.openstack.preflight.networks import POOL_RULES, SERVER_ASSOCIATION_RULES
from berm.providers.openstack.rest import REGION, current, looks_like_id

_FLOATING_IP = "floating_ip_id"  # the note on an association


async def _server_behind(op: Op, floating_ip: Data) -> str:
    if not floating_ip.get("port_id"):
        return ""
    port = floating_ip.get("port_details") or await op.api[PORTS].get(floating_ip["port_id"]) or {}
    return str(port.get("device_id") or "")


class ComputeFloatingIp(NeutronResource):
    noun = "floating IP"
    kind = FLOATING_IPS
    successor = "openstack_networking_floatingip_v2"
    proof = Marker("description")
    review = POOL_RULES
    fields = {
        "region": REGION,
        "pool": string(REQUIRED | REPLACE | LOCAL, env=("OS_POOL_NAME",)),
        "description": string(DEFAULTED),  # Nova had none, but the marker needs a place
        "address": string(COMPUTED, wire="floating_ip_address"),
        "fixed_ip": string(COMPUTED, wire="fixed_ip_address"),
        "instance_id": string(COMPUTED | UNREAD),
    }

    async def post(self, op: Op) -> Data:
        pool = op["pool"] if looks_like_id(op["pool"]) else await network_id(op.api, op["pool"], ("pool",))
        return await op.api[FLOATING_IPS].create(op.create_body() | {"floating_network_id": pool})

    async def observe(self, op: Op, body: Data) -> None:
        op.absorb(body)
        op["instance_id"] = await _server_behind(op, body)
        # An address never changes networks, so a network's new name is no reason to give the address up.
        if not op["pool"]:
            op["pool"] = (await op.api[NETWORKS].get(body["floating_network_id"]) or {}).get("name")


class ServerAssociation(Recoverable[Cloud]):
    """Its ID is ADDRESS/SERVER_ID/FIXED_IP, where the last part may be empty."""

    noun = "floating IP association"
    id_form = "{address}/{server_id}[/{fixed_ip}]"
    kind = SERVERS
    proof = UniqueKey()
    successor = "openstack_networking_floatingip_associate_v2"
    timeouts = {"create": 600}
    review = SERVER_ASSOCIATION_RULES
    fields = {
        "region": REGION,
        "floating_ip": string(REQUIRED | REPLACE),
        "instance_id": string(REQUIRED | REPLACE),
        "fixed_ip": string(OPTIONAL | REPLACE),
        "wait_until_associated": boolean(),
    }

    def identify(self, id: str) -> Data:
        address, server, fixed, *rest = [*id.split("/"), "", ""]
        if not (address and server) or any(rest):
            raise failure("Invalid import ID", "It must be ADDRESS/SERVER_ID or ADDRESS/SERVER_ID/FIXED_IP.")
        return {"id": f"{address}/{server}/{fixed}", "floating_ip": address, "instance_id": server, "fixed_ip": fixed}

    async def post(self, op: Op) -> Data:
        id = (await floating_ip_at(op))["id"]
        *others, last = await _targets(op)
        for target in others:
            try:
                return await op.api[FLOATING_IPS].update(id, target)
            except Refusal as refusal:
                if refusal.kind != "ExternalGatewayForFloatingIPNotFound":
                    raise
        return await op.api[FLOATING_IPS].update(id, last)

    def take(self, op: Op, body: Data) -> None:
        op.notes[_FLOATING_IP] = body["id"]
        op["fixed_ip"] = op["fixed_ip"] or ""
        op["id"] = f"{op['floating_ip']}/{op['instance_id']}/{op['fixed_ip']}"

    async def look(self, op: Op) -> Data | None:
        return await _associated(op)

    async def candidates(self, op: Op) -> list[Data]:
        return [body] if (body := await _associated(op)) else []

    async def complete(self, op: Op, body: Data) -> None:
        if op["wait_until_associated"]:
            waiting = f"Nova does not show {op['floating_ip']} on the server {op['instance_id']} yet."
            await op.deadline.until(
                lambda: current(op, SERVERS, op["instance_id"]),
                lambda server: None if op["floating_ip"] in _addresses(server) else waiting,
            )

    async def read(self, op: Op) -> bool:
        # By ID, the read is shared with that of the floating IP's own resource.
        known = await op.api[FLOATING_IPS].get(op.notes[_FLOATING_IP]) if _FLOATING_IP in op.notes else None
        if found := await _associated(op, known):
            op.notes[_FLOATING_IP] = found["id"]
        return found is not None

    async def delete(self, op: Op) -> None:
        if floating_ip := await _associated(op):
            await unless_missing(op.api[FLOATING_IPS].update(floating_ip["id"], {"port_id": None}))


async def _associated(op: Op, known: Data | None = None) -> Data | None:
    """The floating IP, unless it has moved elsewhere. Neutron knows that at once, and Nova only later."""
    for found in [known] if known else await op.api[FLOATING_IPS].having("floating_ip_address", op["floating_ip"]):
        same_address = not op["fixed_ip"] or op["fixed_ip"] == found.get("fixed_ip_address")
        if same_address and await _server_behind(op, found) == op["instance_id"]:
            return found
    return None


def _addresses(server: Data) -> list[str]:
    return [each.get("addr") for network in (server.get("addresses") or {}).values() for each in network]


async def _targets(op: Op) -> list[Data]:
    """Unless an address is given, the IPv4 ones in Nova's order, of which the first with a router is taken."""
    server = await current(op, SERVERS, op["instance_id"])
    ports = {
        each["ip_address"]: port["id"]
        for port in await op.api[PORTS].having("device_id", server["id"])
        for each in port.get("fixed_ips") or ()
        if ":" not in each["ip_address"]
    }
    address = op["fixed_ip"]
    usable = [each for each in dict.fromkeys([address] if address else (*_addresses(server), *ports)) if each in ports]
    if not usable:
        lack = f"does not have the address {address}. It has {', '.join(ports)}" if ports else "has no IPv4 address"
        raise CallError(f'The server "{server.get("name")}" ({server["id"]}) {lack}.')
    return [{"port_id": ports[each], "fixed_ip_address": each} for each in usable]
