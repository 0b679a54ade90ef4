"""Whole stacks on a cloud that is awkward in each way that a client can ride out.

BERM_TEST_QUIRKS=NAME,NAME runs the provider's other tests under those quirks too.
"""

import pytest

from berm.sandbox import QUIRKS, Sandbox
from tests.support.clouds import Client

RIDEABLE = [name for name in QUIRKS if name != "server-errors"]
LISTS = (
    *(f"network/{kind}" for kind in ("networks", "subnets", "ports", "routers", "floatingips", "security-groups")),
    *("compute/servers", "compute/os-keypairs", "compute/os-server-groups", "block-storage/volumes"),
)
MORE = """
resource "openstack_compute_keypair_v2" "it" { name = var.prefix }

resource "openstack_networking_port_v2" "more" {
  count      = 3
  network_id = openstack_networking_subnet_v2.it.network_id
}

resource "openstack_compute_instance_v2" "more" {
  name        = var.edited ? "renamed" : var.prefix
  image_name  = var.image
  flavor_name = var.edited ? var.bigger_flavor : var.flavor
  key_pair    = openstack_compute_keypair_v2.it.name
  metadata    = { edited = var.edited }
  power_state = var.edited ? "shutoff" : "active"

  dynamic "network" {
    for_each = openstack_networking_port_v2.more
    content { port = network.value.id }
  }
}

resource "openstack_blockstorage_volume_v3" "it" { size = var.edited ? 2 : 1 }
resource "openstack_blockstorage_volume_v2" "it" { size = 1 }

resource "openstack_compute_volume_attach_v2" "it" {
  instance_id = openstack_compute_instance_v2.it.id
  volume_id   = openstack_blockstorage_volume_v2.it.id
}
"""
SLOW = """
resource "openstack_blockstorage_volume_v3" "it" {
  count = 4
  size  = 1
}
resource "openstack_networking_network_v2" "it" {}
resource "openstack_networking_router_v2" "it" {}
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.1.0.0/24"
}
resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}
resource "openstack_networking_router_route_v2" "it" {
  router_id        = openstack_networking_router_v2.it.id
  destination_cidr = "10.99.0.0/24"
  next_hop         = "10.1.0.9"
}
"""


def census(folder):
    """Taken on the same data without the quirk."""
    with Sandbox(folder) as cloud:
        client = Client(cloud.environment())
        return {path: len(client.get(path)) for path in LISTS}


@pytest.mark.parametrize("quirks", [*RIDEABLE, ",".join(RIDEABLE)])
def test_a_whole_stack(start, tmp_path, impatient, quirks):
    with Sandbox(tmp_path / "cloud", quirks=quirks.split(",")) as cloud:
        project = start("retired.tf", cloud.environment()).write(MORE, "more.tf")
        project.apply()
        project.assert_no_changes()
        assert set(project.actions("-var=edited=true").values()) == {"update"}
        project.apply("-var=edited=true")
        project.assert_no_changes("-var=edited=true")
        project.destroy("-var=edited=true")
    seeded = {"network/networks": 1, "network/security-groups": 1}  # the external network and the default group
    left = census(tmp_path / "cloud")
    assert {path: count for path, count in left.items() if count and path != "network/subnets"} == seeded


def test_work_that_takes_time_and_edits_that_name_a_revision(start, tmp_path, impatient):
    with Sandbox(tmp_path / "cloud", quirks=["floats", "lost-replies"], build_time=0.3) as cloud:
        project = start(SLOW, cloud.environment())
        project.apply()
        project.destroy()
