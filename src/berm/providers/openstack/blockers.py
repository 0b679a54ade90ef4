"""What keeps the cloud from deleting an object."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address, ip_network

from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.listings import MOST_LINES, as_lines
from berm.provider.waiting import company
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.compute.server_ports import detach_leaving_nics
from berm.providers.openstack.faults import is_in_use
from berm.providers.openstack.kinds import FLOATING_IPS, NETWORKS, PORTS, ROUTERS, SECURITY_GROUPS, SERVERS, SUBNETS

# Neutron deletes these along with what they are on.
_AUTOMATIC = ("network:dhcp", "network:distributed", "network:floatingip_agent_gateway", "network:router_ha_interface")
_SNAPSHOTS = Kind("block-storage", "snapshots", "snapshot")
_SETTLING_SECONDS = 2  # for the cloud to clear up after what the apply has just deleted

Finder = Callable[[Op], Awaitable[list[str]]]


async def delete_once_unused(op: Op, delete: Callable[[], Awaitable[object]], find: Finder | None) -> None:
    """Waits while the rest of the apply may yet remove what is in the way. Then names that, if it can."""
    await detach_leaving_nics(op)
    others, waiting = company.get(), ExitStack()
    stalled = False

    async def attempt() -> None:
        nonlocal stalled
        alone = others.idle_seconds > _SETTLING_SECONDS
        try:
            await delete()
        except Refusal as refusal:
            if not stalled:
                stalled = True
                waiting.enter_context(others.counting(-1))
            if find and alone and is_in_use(refusal):
                with suppress(Refusal):
                    _name(await find(op), refusal)
            raise

    with waiting:
        await op.deadline.retrying(attempt, is_in_use)


@asynccontextmanager
async def naming_snapshots(op: Op) -> AsyncIterator[None]:
    """Cinder refuses to delete a volume with one sentence that lists every possible reason."""
    try:
        yield
    except Refusal as refusal:
        with suppress(Refusal):
            found = await op.api[_SNAPSHOTS].sample(("volume_id", op["id"])) if refusal.status == 400 else []
            _name([f"the snapshot {_spell(each)}" for each in found if each.get("volume_id") == op["id"]], refusal)
        raise


def _spell(body: Data) -> str:
    return f'"{body["name"]}" ({body.get("id")})' if body.get("name") else str(body.get("id"))


def _name(blockers: list[str], refusal: Refusal) -> None:
    if blockers:
        advice = "This apply does not remove them. Delete or move them, and try again."
        raise CallError("\n".join(["These still use it:", *as_lines(blockers), "", advice, "", refusal.detail]))


def describe_port(port: Data, owner: str = "") -> str:
    owner = owner or " ".join(filter(None, (port.get("device_owner"), port.get("device_id"))))
    return f"the port {_spell(port)}" + (f" of {owner}" if owner else "")


def describe_route(route: Data) -> str:
    return f"the route to {route['destination']} by {route['nexthop']}"


async def _ports(filter: str, value: str, op: Op) -> list[str]:
    ports = await op.api[PORTS].sample((filter, value.format(op["id"])))
    automatic = (*_AUTOMATIC, "network:router_gateway") if filter == "device_id" else _AUTOMATIC
    lines = []
    for port in [each for each in ports if each.get("device_owner") not in automatic][: MOST_LINES + 1]:
        owner = ""
        if str(port.get("device_owner")).startswith("compute:") and port.get("device_id"):
            server = await op.api[SERVERS].fetch(port["device_id"])
            owner = f"the server {_spell(server)}" if server else ""
        addresses = ", ".join(str(each.get("ip_address")) for each in port.get("fixed_ips") or ())
        lines.append(describe_port(port, owner) + (f", at {addresses}" if addresses else ""))
    return lines


USERS: dict[Kind, Finder] = {
    NETWORKS: partial(_ports, "network_id", "{}"),
    SUBNETS: partial(_ports, "fixed_ips", "subnet_id={}"),
    ROUTERS: partial(_ports, "device_id", "{}"),
    SECURITY_GROUPS: partial(_ports, "security_groups", "{}"),
}


async def users_of_interface(op: Op) -> list[str]:
    """The floating IPs and routes that lead through it."""
    subnet = await op.api[SUBNETS].get(op["subnet_id"]) if op["subnet_id"] else None
    if not subnet:
        return []
    network = ip_network(subnet["cidr"])
    router = await op.api[ROUTERS].fetch(op["router_id"]) or {}
    return [
        f"the floating IP {each.get('floating_ip_address')} ({each['id']}), which leads to {each['fixed_ip_address']}"
        for each in await op.api[FLOATING_IPS].search([("router_id", op["router_id"])])
        if each.get("fixed_ip_address") and ip_address(each["fixed_ip_address"]) in network
    ] + [describe_route(each) for each in router.get("routes") or () if ip_address(each["nexthop"]) in network]
