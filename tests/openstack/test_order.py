"""The order that configurations leave out, and what stands in the way of a delete."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from berm.providers.openstack import blockers
from tests.support.clouds import eventually
from tests.support.proxy import Reply

UNSTATED = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_network_v2" "it" { name = var.prefix }
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.7.0.0/24"
}
resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}
resource "openstack_networking_port_v2" "it" { network_id = openstack_networking_network_v2.it.id }
resource "openstack_networking_floatingip_v2" "it" {
  pool    = var.external_network
  port_id = openstack_networking_port_v2.it.id
}
resource "openstack_networking_secgroup_v2" "it" { name = var.prefix }
resource "openstack_compute_instance_v2" "it" {
  name            = var.prefix
  image_name      = var.image
  flavor_name     = var.flavor
  security_groups = [var.prefix]
  network { name = var.prefix }
}
"""
PAIRS = [
    ("networking_subnet", "networking_port"),
    ("networking_subnet", "compute_instance"),
    ("networking_secgroup", "compute_instance"),
    ("networking_router_interface", "networking_floatingip"),
]
NETWORK = """
resource "openstack_networking_network_v2" "it" { name = var.prefix }
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.7.0.0/24"
}
"""
SERVER_ON_PORT = f"""{NETWORK}
resource "openstack_networking_port_v2" "it" {{ network_id = openstack_networking_network_v2.it.id }}
resource "openstack_compute_instance_v2" "it" {{
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  network {{ port = openstack_networking_port_v2.it.id }}
}}
"""


@pytest.fixture(autouse=True)
def short_settling(monkeypatch):
    monkeypatch.setattr(blockers, "_SETTLING_SECONDS", 0.2)


def test_creates_and_deletes_keep_the_unstated_order(start):
    project = start(UNSTATED)
    project.run("plan", "-out=saved")
    made, gone = project.run("apply", "saved").stdout, project.destroy().stdout
    for first, second in PAIRS:
        assert made.index(f"{first}_v2.it: Creation complete") < made.index(f"{second}_v2.it: Creating")
        assert gone.index(f"{second}_v2.it: Destruction complete") < gone.index(f"{first}_v2.it: Destroying")


@pytest.mark.parametrize(
    "server",
    [
        "openstack_compute_instance_v2.it[count.index % 2].id",
        "element(openstack_compute_instance_v2.it.*.id, count.index)",
        'lookup({ for n, each in openstack_compute_instance_v2.it : n => each.id }, count.index % 2, "")',
    ],
    ids=["index", "element", "lookup"],
)
def test_each_server_gets_its_volumes_in_turn(start, server):
    made = (
        start(f"""
        resource "openstack_compute_instance_v2" "it" {{
          count        = 2
          name         = var.prefix
          image_name   = var.image
          flavor_name  = var.flavor
          network_mode = "none"
        }}
        resource "openstack_blockstorage_volume_v3" "it" {{
          count = 4
          size  = 1
        }}
        resource "openstack_compute_volume_attach_v2" "it" {{
          count       = 4
          instance_id = {server}
          volume_id   = openstack_blockstorage_volume_v3.it[count.index].id
        }}
    """)
        .apply()
        .stdout
    )

    def when(index, what):
        return made.index(f"attach_v2.it[{index}]: Creat{what}")

    assert when(0, "ion complete") < when(2, "ing")
    assert when(1, "ion complete") < when(3, "ing")
    assert when(1, "ing") < when(0, "ion complete")


def test_a_port_of_someone_else_is_named(start, member, prefix):
    project = start(NETWORK + 'resource "openstack_networking_secgroup_v2" "it" { name = var.prefix }')
    project.apply()
    network, group = (
        project.attributes(f"openstack_networking_{each}_v2.it")["id"] for each in ("network", "secgroup")
    )
    port = member.make("network/ports", {"port": {"name": "stray", "network_id": network, "security_groups": [group]}})
    text = project.destroy(code=1).text
    member.remove(f"network/ports/{port['id']}")
    assert text.count(f'These still use it: - the port "stray" ({port["id"]}), at 10.7.0.') == 2
    assert "Gave up" not in text


def test_a_floating_ip_of_someone_else_is_named(start, member):
    project = start(UNSTATED.partition('resource "openstack_networking_floatingip_v2"')[0])
    project.apply()
    outside = project.attributes("data.openstack_networking_network_v2.outside")["id"]
    port = project.attributes("openstack_networking_port_v2.it")["id"]
    floating = member.make("network/floatingips", {"floatingip": {"floating_network_id": outside, "port_id": port}})
    text = project.destroy("-target=openstack_networking_router_interface_v2.it", code=1).text
    assert f"These still use it: - the floating IP {floating['floating_ip_address']}" in text
    # Deleting the port takes the floating IP off it.
    project.destroy()


def test_a_snapshot_of_someone_else_is_named(start, member):
    project = start('resource "openstack_blockstorage_volume_v3" "it" { size = 1 }')
    project.apply()
    volume = project.attributes("openstack_blockstorage_volume_v3.it")["id"]
    snapshot = member.make("block-storage/snapshots", {"snapshot": {"name": "nightly", "volume_id": volume}})
    path = f"block-storage/snapshots/{snapshot['id']}"
    eventually(lambda: member.get(path)["status"] == "available")
    text = project.destroy(code=1).text
    member.remove(path)
    assert f'These still use it: - the snapshot "nightly" ({snapshot["id"]})' in text


def test_a_port_is_replaced_under_a_server_that_stays(start):
    project = start(SERVER_ON_PORT)
    project.apply()
    text = project.apply("-replace=openstack_networking_port_v2.it").text
    assert "openstack_compute_instance_v2.it loses its interface with 10.7.0." in text
    assert "1 added, 1 changed, 1 destroyed" in text
    project.assert_no_changes()


def test_a_port_that_only_nova_may_take_away_is_detached_first(watched, proxy):
    project = watched(SERVER_ON_PORT)
    project.apply()
    port = project.attributes("openstack_networking_port_v2.it")["id"]
    proxy.intercept("DELETE", f"/ports/{port}", Reply.of(403, {"NeutronError": {"message": "Disallowed by policy"}}))
    project.apply("-replace=openstack_networking_port_v2.it")
    assert len(proxy.seen("DELETE", f"/os-interface/{port}")) == 1


def test_a_delete_waits_for_the_rest_of_the_apply(start, member):
    """Only a provisioner removes the port, and well after the first refusal."""
    project = start(NETWORK)
    project.apply()
    network = project.attributes("openstack_networking_network_v2.it")["id"]
    port = member.make("network/ports", {"port": {"network_id": network}})
    project.write("""
        resource "terraform_data" "tidy" {
          provisioner "local-exec" { command = "touch started; until [ -e tidied ]; do sleep 0.05; done" }
        }
    """)

    def tidy():
        eventually((project.directory / "started").exists)
        time.sleep(1)
        member.remove(f"network/ports/{port['id']}")
        (project.directory / "tidied").touch()

    with ThreadPoolExecutor() as pool:
        pool.submit(tidy)
        assert "2 destroyed" in project.apply().text
