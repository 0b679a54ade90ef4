"""An object that stays gives up what is deleted or handed on, in the same apply."""

import pytest

from tests.support.proxy import Reply

PORT = "openstack_networking_port_v2"
GROUP = "openstack_networking_secgroup_v2"
SERVER = "openstack_compute_instance_v2"
ROUTER = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }
"""


def block(type, label, *lines):
    return "\n".join([f'resource "{type}" "{label}" {{', *lines, "}\n"])


def subnet(label, network, number):
    parent = f"network_id = openstack_networking_network_v2.{network}.id"
    return block("openstack_networking_subnet_v2", label, parent, f'cidr = "10.{number}.0.0/24"')


def network(label="a", number=1, suffix=""):
    made = block("openstack_networking_network_v2", label, f'name = "${{var.prefix}}-{label}{suffix}"')
    return made + subnet(label, label, number)


def interface(label):
    ends = "router_id = openstack_networking_router_v2.it.id", f"subnet_id = openstack_networking_subnet_v2.{label}.id"
    return block("openstack_networking_router_interface_v2", label, *ends)


def port(label, *lines):
    return block(PORT, label, "network_id = openstack_networking_network_v2.a.id", *lines)


def address(subnet="a", host=None):
    ip = f'ip_address = "10.1.0.{host}"' if host else ""
    return f"fixed_ip {{\nsubnet_id = openstack_networking_subnet_v2.{subnet}.id\n{ip}\n}}"


def server(*lines):
    return block(SERVER, "it", "name = var.prefix", "image_name = var.image", "flavor_name = var.flavor", *lines)


def nic(label="a", by="uuid"):
    return f"network {{ {by} = openstack_networking_network_v2.{label}.{'id' if by == 'uuid' else by} }}"


def guarded(label, *lines):
    return (
        network()
        + block(GROUP, label, f'name = "${{var.prefix}}-{label}"', *lines)
        + port("it", f"security_group_ids = [{GROUP}.{label}.id]")
        + server(nic(), f"security_groups = [{GROUP}.{label}.name]")
    )


def addressed(*hosts):
    return network() + "".join(port(f"p{n}", address(host=host)) for n, host in enumerate(hosts))


def floating(*targets):
    made = (
        block(
            "openstack_networking_floatingip_v2", f"f{n}", "pool = var.external_network", f"port_id = {PORT}.p{to}.id"
        )
        for n, to in enumerate(targets)
    )
    return addressed(10, 11, 12) + ROUTER + interface("a") + "".join(made)


def booted_on_port(*lines):
    return network() + port("it", address(host=10)) + server(f"network {{ port = {PORT}.it.id }}", *lines)


def trading(shift):
    other = f"(count.index + {shift}) % 2"
    disk = f"uuid = openstack_blockstorage_volume_v3.it[{other}].id", 'source_type = "volume"', "boot_index = -1"
    return (
        network()
        + port("it", "count = 2")
        + block("openstack_blockstorage_volume_v3", "it", "count = 2", "size = 1")
        + server(
            "count = 2",
            f"network {{ port = {PORT}.it[{other}].id }}",
            "\n".join(["block_device {", *disk, 'destination_type = "volume"', "}"]),
        )
    )


WORKING = {
    "a server's new port takes the old one's address": (
        booted_on_port(),
        network() + port("new", address(host=10)) + server(f"network {{ port = {PORT}.new.id }}"),
    ),
    "a server's old port makes way for the new one": (
        booted_on_port(),
        network()
        + port("it", address(host=11))
        + port("new", address(host=10))
        + server(f"network {{ port = {PORT}.new.id }}"),
    ),
    "servers trade ports and volumes": (trading(0), trading(1)),
    "another security group": (guarded("old"), guarded("new")),
    "another subnet": (network() + subnet("b", "a", 2) + port("it", address("b")), network() + port("it", address())),
    "addresses move up": (addressed(10, 11, 12), addressed(11, 12, 13)),
    "floating IPs move up": (floating(0, 1), floating(1, 2)),
    "floating IPs trade ports": (floating(0, 1, 2), floating(1, 2, 0)),
    "a router's range goes to another subnet": (
        ROUTER + network() + interface("a"),
        ROUTER + network("b") + interface("b"),
    ),
    "a renamed network": (network() + server(nic(by="name")), network(suffix="2") + server(nic(by="name"))),
}
DOOMED = {
    "a replaced group": (guarded("it"), guarded("it", "delete_default_rules = true"), f"{SERVER}.it, {PORT}.it."),
    "a replaced subnet": (
        network() + server(nic()) + port("it", address()),
        network(number=2) + server(nic()) + port("it", address()),
        f"will not delete it while these use it: {SERVER}.it, {PORT}.it.",
    ),
    "ports trade addresses": (addressed(10, 11), addressed(11, 10), "gives up 10.1.0.11 only after this change"),
    "a port takes the address of its server's NIC": (
        network() + server('network {\nuuid = openstack_networking_network_v2.a.id\nfixed_ip_v4 = "10.1.0.10"\n}'),
        booted_on_port(),
        "gives up 10.1.0.10 only after this change",
    ),
    "two servers on one port": (
        booted_on_port(),
        booted_on_port('user_data = "new"', "lifecycle { create_before_destroy = true }"),
        "the old server still has this port",
    ),
}


@pytest.mark.parametrize("name", WORKING)
def test_one_apply_is_enough(start, name):
    before, after = WORKING[name]
    project = start(before)
    project.apply()
    project.write(after).run("plan", "-out=saved")
    assert "is released" not in project.run("show", "saved").text
    project.run("apply", "saved")
    project.assert_no_changes()


@pytest.mark.parametrize("name", DOOMED)
def test_what_cannot_work_fails_at_plan(start, monkeypatch, name):
    monkeypatch.setattr("berm.providers.openstack.blockers._SETTLING_SECONDS", 0.2)
    before, after, words = DOOMED[name]
    project = start(before)
    project.apply()
    assert words in project.write(after).run("plan", code=1).text
    project.apply("-preflight=false", code=1)


def test_a_volume_is_taken_once_nova_has_forgotten_its_last_server(watched, proxy):
    project = watched(trading(0))
    project.apply()
    stale = Reply.of(400, {"badRequest": {"message": "Invalid volume: volume it is already attached to instances: a"}})
    proxy.intercept("POST", "/os-volume_attachments", stale, stale)
    project.write(trading(1)).apply()
    assert len(proxy.seen("POST", "/os-volume_attachments")) == 4
    project.assert_no_changes()


def test_a_volume_that_another_server_keeps_is_refused_at_once(watched, proxy):
    project = watched(trading(0))
    project.apply()
    ends = f"instance_id = {SERVER}.it[0].id", "volume_id = openstack_blockstorage_volume_v3.it[1].id"
    project.write(trading(0) + block("openstack_compute_volume_attach_v2", "it", *ends))
    assert "already attached to instances" in project.apply("-preflight=false", code=1).text
    assert len(proxy.seen("POST", "/os-volume_attachments")) == 1


def test_a_server_leaves_a_network_with_its_floating_ip(start):
    def on(label, number):
        pool = block("openstack_networking_floatingip_v2", "it", "pool = var.external_network")
        ends = "floating_ip = openstack_networking_floatingip_v2.it.address", f"instance_id = {SERVER}.it.id"
        tie = block("openstack_compute_floatingip_associate_v2", "it", *ends, "wait_until_associated = true")
        return ROUTER + network(label, number) + interface(label) + server(nic(label)) + pool + tie

    project = start(on("a", 1))
    project.apply()
    floating = project.attributes("openstack_networking_floatingip_v2.it")["address"]
    assert f"The floating IP {floating} no longer leads to the server" in project.write(on("b", 2)).apply().text


@pytest.mark.parametrize("on_port", ["it", "other", None])
def test_a_separate_port_gets_the_servers_groups_unless_it_has_its_own(start, member, on_port):
    project = start(
        network()
        + block(GROUP, "it", "name = var.prefix")
        + block(GROUP, "other", 'name = "${var.prefix}-other"')
        + port("it", f"security_group_ids = [{GROUP}.{on_port}.id]" * bool(on_port))
        + server(f"network {{ port = {PORT}.it.id }}", f"security_groups = [{GROUP}.it.name]")
    )
    assert ("The server is not in its security groups" in project.apply().text) == (on_port == "other")
    groups = member.get(f"network/ports/{project.attributes(f'{PORT}.it')['id']}")["security_groups"]
    assert groups == [project.attributes(f"{GROUP}.{on_port or 'it'}")["id"]]
    if on_port != "other":
        project.assert_no_changes()
