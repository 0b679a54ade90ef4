"""The `floating_ip` of a server, or of one of its network blocks, as early providers had it."""

from berm.diagnostics import failure
from berm.provider.fields import Data
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.compute.server_nics import addresses_of
from berm.providers.openstack.kinds import FLOATING_IPS, PORTS


def _holders(values: Data) -> list[Data]:
    return [holder for holder in (values, *(values.get("network") or ())) if holder.get("floating_ip")]


async def _look_up(op: Op, address: str) -> Data:
    return next(iter(await op.api[FLOATING_IPS].having("floating_ip_address", address)), {})


async def observe_floating_ips(op: Op, server: Data) -> None:
    """Nova learns of an association late, so only Neutron's word shows that one is gone."""
    shown = {each.get("addr") for entries in (server.get("addresses") or {}).values() for each in entries}
    for holder in _holders(op.values):
        if holder["floating_ip"] not in shown:
            ports = [port["id"] for port in await op.api[PORTS].having("device_id", op["id"])]
            if (await _look_up(op, holder["floating_ip"])).get("port_id") not in ports:
                holder["floating_ip"] = ""


async def associate_floating_ips(op: Op, before: set[str]) -> None:
    """`op.values` holds the NICs as they are now. An address that has moved to another server is left there."""
    wanted = {each["floating_ip"]: each.get("fixed_ip_v4", op["access_ip_v4"]) for each in _holders(op.values)}
    if not (wanted or before):
        return
    ports = await op.api[PORTS].having("device_id", op["id"])
    for address in sorted(before - wanted.keys()):
        if (found := await _look_up(op, address)).get("port_id") in [port["id"] for port in ports]:
            await op.api[FLOATING_IPS].update(found["id"], {"port_id": None})
    for address, fixed in wanted.items():
        port = next((port["id"] for port in ports if fixed in addresses_of(port)), None)
        if not (found := await _look_up(op, address)):
            raise failure("No such floating IP", f'This project has no floating IP with the address "{address}".')
        if port is None:
            raise failure("Cannot associate the floating IP", f"The server has no IPv4 address for {address}.")
        if (found.get("port_id"), found.get("fixed_ip_address")) != (port, fixed):
            await op.api[FLOATING_IPS].update(found["id"], {"port_id": port, "fixed_ip_address": fixed})


def floating_addresses(values: Data) -> set[str]:
    return {holder["floating_ip"] for holder in _holders(values)}
