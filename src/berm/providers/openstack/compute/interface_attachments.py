"""NICs that are added to a running server."""

from collections.abc import Iterable
from functools import partial

from berm.diagnostics import Diagnostic, error
from berm.provider.errors import unless_missing
from berm.provider.fields import DEFAULTED, LOCAL, REPLACE, REQUIRED, UNREAD, Data, string
from berm.provider.proofs import NoProof
from berm.provider.recovery import Recoverable
from berm.provider.rules import holds, needs
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.compute.server_ports import detach_port
from berm.providers.openstack.faults import server_is_busy
from berm.providers.openstack.kinds import PORTS, SERVERS
from berm.providers.openstack.preflight.catalogs import NETWORK, PORT, SERVER
from berm.providers.openstack.rest import REGION, TEN_MINUTES, address_form

_INTERFACES = "os-interface"
_NOT_WITH_PORT = ("port_id",)


def _as_interface(port: Data) -> Data:
    return {"port_id": port["id"], "net_id": port.get("network_id"), "fixed_ips": port.get("fixed_ips")}


class InterfaceAttachment(Recoverable[Cloud]):
    """Adds a port, or a new one on a network, to a server."""

    noun = "NIC attachment"
    kind = SERVERS
    proof = NoProof()
    id_form = "{instance_id}/{port_id}"
    timeouts = TEN_MINUTES
    review = (
        SERVER.id_in("instance_id"),
        NETWORK.id_in("network_id"),
        PORT.id_in("port_id"),
        needs("subnet", "network_id"),
        holds("attached port", "port_id"),
    )
    fields = {
        "region": REGION,
        "instance_id": string(REQUIRED | REPLACE | LOCAL),
        "port_id": string(DEFAULTED | REPLACE, conflicts_with=("network_id",)),
        "network_id": string(DEFAULTED | REPLACE, wire="net_id", conflicts_with=_NOT_WITH_PORT),
        "fixed_ip": string(
            DEFAULTED | REPLACE | UNREAD,
            wire="fixed_ips",
            encode=lambda address: [{"ip_address": address}],
            canonical=address_form,
            conflicts_with=_NOT_WITH_PORT,
        ),
    }

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        if config["port_id"] is None and config["network_id"] is None:
            yield error("Missing required argument", 'Set "network_id" or "port_id".')

    async def candidates(self, op: Op) -> list[Data]:
        key, wanted = ("id", op["port_id"]) if op["port_id"] else ("network_id", op["network_id"])
        ports = await op.api[PORTS].having("device_id", op["instance_id"])
        return [port | _as_interface(port) for port in ports if port.get(key) == wanted]

    async def post(self, op: Op) -> Data:
        servers, body = op.api[SERVERS], {"interfaceAttachment": op.create_body()}
        async with servers.service.locks[op["instance_id"]]:
            call = partial(servers.write, "POST", op["instance_id"], _INTERFACES, body=body)
            attachment: Data = (await op.deadline.retrying(call, server_is_busy))["interfaceAttachment"]
        return attachment

    def take(self, op: Op, body: Data) -> None:
        op["port_id"] = body["port_id"]
        op["id"] = f"{op['instance_id']}/{op['port_id']}"

    async def complete(self, op: Op, body: Data) -> None:
        op.absorb(body)
        addresses = [each["ip_address"] for each in body.get("fixed_ips") or ()]
        if address_form(op["fixed_ip"] or "") not in map(address_form, addresses):
            op["fixed_ip"] = addresses[0] if addresses else ""

    async def look(self, op: Op) -> Data | None:
        path = (SERVERS.path, op["instance_id"], _INTERFACES, op["port_id"])
        reply = await unless_missing(op.api.service("compute").call("GET", path))
        return reply and reply.get("interfaceAttachment", {})

    async def read(self, op: Op) -> bool:
        """Neutron answers for many at once. Only Nova can say that one is gone."""
        ports = await op.api[PORTS].having("device_id", op["instance_id"])
        body = next((_as_interface(port) for port in ports if port["id"] == op["port_id"]), None) or await self.look(op)
        if body is not None:
            await self.complete(op, body)
        return body is not None

    async def delete(self, op: Op) -> None:
        async with op.api[SERVERS].service.locks[op["instance_id"]]:
            await detach_port(op, op["instance_id"], op["port_id"])
