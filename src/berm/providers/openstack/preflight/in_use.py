"""Deletes that are bound to fail, because a port or server of the same configuration goes on using the object.

By the time that apply found out, it would have deleted the group's rules or the subnet's router interface.
"""

from collections.abc import Callable

from berm.provider.fields import Data
from berm.provider.listings import in_sentence
from berm.provider.rules import examining
from berm.provider.survey import values_at
from berm.providers.openstack.kinds import PORTS
from berm.providers.openstack.preflight.catalogs import PORT, SERVER, Planned

# Neutron takes such addresses off their ports by itself.
_AUTOMATIC_MODES = ("slaac", "dhcpv6-stateless")


async def group_is_let_go(item: Planned) -> None:
    if _is_examined(item):
        await _refuse_if_held(item, ("security_groups", item.before["id"]), "security_groups", _keeps_group)


async def subnet_is_let_go(item: Planned) -> None:
    if _is_examined(item) and item.before["ipv6_address_mode"] not in _AUTOMATIC_MODES:
        filter = "fixed_ips", f"subnet_id={item.before['id']}"
        await _refuse_if_held(item, filter, "fixed_ips.subnet_id", _keeps_subnet)


def _is_examined(item: Planned) -> bool:
    return item.survey.checks and item.deletes and not item.subject.tentative and bool(item.before["id"])


def _unchanged(user: Planned, name: str) -> bool:
    return bool(user.after[name] == user.before[name])


def _keeps(item: Planned, user: Planned, pattern: str) -> bool:
    """An update that needs the replacement's ID comes too late, unless the replacement is made first."""
    new = item.survey.key(item.after["id"]) if item.subject.action == "delete-create" else None
    return (new is not None and new in user.keys(pattern)) or _unchanged(user, pattern.partition(".")[0])


def _keeps_group(item: Planned, user: Planned) -> bool:
    association = "openstack_networking_port_secgroup_associate_v2"
    if item.survey.deletes(association) or item.survey.writes(association):
        return False
    if user.subject.type in SERVER.made_by:
        return _unchanged(user, "network") and _keeps(item, user, "security_groups")
    return bool(user.wanted["security_group_ids"]) and _keeps(item, user, "security_group_ids")


def _keeps_subnet(item: Planned, user: Planned) -> bool:
    if user.subject.type in SERVER.made_by:
        return _unchanged(user, "network")
    return _keeps(item, user, "fixed_ip.subnet_id")


def _user_of(item: Planned, port: Data) -> Planned | None:
    """The port's own resource, or the server for which Nova made it."""
    if ports := PORT.managed(item, "id", port["id"]):
        return ports[0]
    for server in SERVER.managed(item, "id", port.get("device_id") or ""):
        if any(nic["mac"] == port.get("mac_address") for nic in server.before.get("network") or ()):
            return server
    return None


async def _refuse_if_held(
    item: Planned, filter: tuple[str, str], pattern: str, keeps: Callable[[Planned, Planned], bool]
) -> None:
    async def any_stays() -> bool:
        users = (each for type in (*PORT.made_by, *SERVER.made_by) for each in item.survey.by_type.get(type, ()))
        return any(each.before and not each.deletes for each in users)

    if not await item.survey.once("a port or server stays", any_stays):
        return
    with examining(item):
        ports = await (await item.api())[PORTS].sample(filter)
        holding = (port for port in ports if any(id == item.before["id"] for _, id in values_at(port, pattern)))
        users = (_user_of(item, port) for port in holding if not str(port.get("device_owner")).startswith("network:"))
        held = sorted({user.subject.address for user in users if user and not user.deletes and keeps(item, user)})
        if held:
            listing = in_sentence(held)
            detail = f"The cloud will not delete it while these use it: {listing}. It is to go because {item.fate}."
            advice = "Move them to another one, which the same apply may create, or replace them too."
            item.fail("The object is still in use", f"{detail}\n\n{advice}")
