"""Ports, and what hangs on them: router interfaces, trunks and floating IPs."""

import asyncio
import re
from collections import Counter
from functools import partial

from berm.provider.fields import Data
from berm.providers.openstack.compute.server_nics import addresses_of
from berm.providers.openstack.discovery.project import Project, Ref, named
from berm.providers.openstack.discovery.security import is_default
from berm.providers.openstack.kinds import FLOATING_IPS, NETWORKS, PORTS, ROUTERS, SECURITY_GROUPS, SERVERS, SUBNETS
from berm.providers.openstack.load_balancing.kinds import BALANCERS
from berm.providers.openstack.network.port_forwardings import PortForwarding
from berm.providers.openstack.network.trunks import TRUNKS

_INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
_OCTAVIAS = re.compile(r"(octavia-lb|ovn-lb-vip|ovn-lb-hm)-")


def is_separate(project: Project, port: Data, server: Data) -> bool:
    """Whether someone made the port and gave it to the server. Nova makes its own later, and leaves them bare."""
    if any(port.get(name) for name in ("name", "description", "tags", "allowed_address_pairs", "trunk_details")):
        return True
    made, booted = (str(time or "")[:19] for time in (port.get("created_at"), server.get("created")))
    return "" < made < booted or project.stored("networking_port_v2", port["id"]) is not None


def is_octavias(port: Data) -> bool:
    return bool(_OCTAVIAS.match(port.get("name") or ""))


async def find_ports(project: Project) -> None:
    kinds = (PORTS, SERVERS, ROUTERS, NETWORKS, SUBNETS, SECURITY_GROUPS, BALANCERS, TRUNKS)
    ports, servers, routers, networks, subnets, groups, balancers, trunks = await asyncio.gather(
        *map(project.own, kinds)
    )
    default = [id for id, group in groups.items() if is_default(group)]
    users = {each.get("vip_port_id"): each for each in balancers.values()}
    on_network = Counter((port.get("device_id"), port["network_id"]) for port in ports.values())
    for id, port in ports.items():
        owner, device = port.get("device_owner") or "", port.get("device_id") or ""
        if is_octavias(port):
            adopted = False
        elif device in servers:
            users[id] = servers[device]
            adopted = is_separate(project, port, servers[device])
            if not adopted:
                search = {"device_id": device, "network_id": port["network_id"]}
                if on_network[device, port["network_id"]] > 1:
                    search["mac_address"] = port["mac_address"]
                project.stand_ins[id] = named(servers[device]), search
        elif device in routers and owner in _INTERFACES:
            adopted = _add_interface(project, routers[device], port, subnets, networks.get(port["network_id"]))
        else:
            adopted = id in users or owner == "trunk:subport" or not (device or owner.startswith("network:"))
        if adopted:
            user = users.get(id) or routers.get(device)
            label = named(port) or named(user or networks.get(port["network_id"]), "port")
            project.add("networking_port_v2", port, label, within=[user], shape=partial(_shape_port, default, user))
    for balancer in balancers.values():
        if (id := balancer.get("vip_port_id") or "") not in project.by_id:
            project.stand_ins[id] = Ref(id, balancer["id"], "vip_port_id")
    for trunk in trunks.values():
        project.add("networking_trunk_v2", trunk)
    addresses = (await project.own(FLOATING_IPS)).values()
    await asyncio.gather(
        *(_add_floating_ip(project, each, ports, users.get(each.get("port_id"))) for each in addresses)
    )


def _add_interface(project: Project, router: Data, port: Data, subnets: dict[str, Data], network: Data | None) -> bool:
    """True if the port must be a resource too, because naming a subnet would give the router another address."""
    (address, *others) = port.get("fixed_ips") or [{}]
    subnet = subnets.get(address.get("subnet_id", ""))
    by_port = bool(others or not address or (subnet and subnet.get("gateway_ip") != address["ip_address"]))
    place = {"port_id": port["id"]} if by_port else {"subnet_id": address["subnet_id"]}
    label = named(router, named(subnet) or network)
    arguments = {"router_id": router["id"], **place}
    project.add("networking_router_interface_v2", port, label, within=[router], arguments=arguments)
    stored = project.stored("networking_router_interface_v2", port["id"]) or {}
    return by_port and not (others and stored.get("subnet_id"))


def _shape_port(default_groups: list[str], user: Data | None, values: Data) -> None:
    if values["dns_name"] == re.sub("[ _.]", "-", named(user).lower()):  # Nova gave it its server's host name
        values["dns_name"] = None
    if values["security_group_ids"] == default_groups:
        values["security_group_ids"] = None
    if not values["port_security_enabled"]:
        values["no_security_groups"] = None
    for binding in values["binding"] or ():
        binding["host_id"] = None
        if binding["vnic_type"] == "normal" and binding["profile"] in ("", "{}", None):
            values["binding"] = None


async def _add_floating_ip(project: Project, body: Data, ports: dict[str, Data], user: Data | None) -> None:
    id, address = body["id"], body["floating_ip_address"]
    port = ports.get(body.get("port_id") or "")
    label = named(user) or named(port) or body.get("description") or f"ip {address}"
    as_itself = [("networking_floatingip_v2", id), ("compute_floatingip_v2", id)]
    project.add("networking_floatingip_v2", body, label, within=[user, port], covered_by=as_itself)
    if body.get("port_id"):
        arguments = {"floating_ip": Ref(address, id, "address"), "port_id": body["port_id"]}
        if port and sum(":" not in each for each in addresses_of(port)) > 1:
            arguments["fixed_ip"] = body["fixed_ip_address"]
        # The block of a floating IP that is managed already may name the port itself.
        retired = (f"{address}/{(user or {}).get('id')}/{fixed}" for fixed in ("", body.get("fixed_ip_address")))
        covered_by = [*as_itself, *(("compute_floatingip_associate_v2", each) for each in retired)]
        project.add(
            "networking_floatingip_associate_v2",
            body,
            label,
            within=[user, port],
            covered_by=covered_by,
            arguments=arguments,
        )
    if body.get("port_forwardings") and project.wants("networking_portforwarding_v2"):
        for rule in (await project.own(PortForwarding.kind.under(FLOATING_IPS.path, id))).values():
            if rule.get("external_port") and rule.get("internal_port"):  # the type has no arguments for a range
                name = named(label, rule["protocol"], rule["external_port"])
                project.add("networking_portforwarding_v2", rule, name, within=[body], import_id=f"{id}/{rule['id']}")
