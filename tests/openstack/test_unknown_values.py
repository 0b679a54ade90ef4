"""A data source that waits for apply makes arguments unknown, and they then turn out unchanged."""

STACK = """
resource "openstack_networking_network_v2" "it" {
  name        = var.prefix
  description = var.edited ? "new" : "old"
}
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.1.0.0/24"
  allocation_pool { # so that the server cannot draw the port's address
    start = "10.1.0.100"
    end   = "10.1.0.199"
  }
}
data "openstack_networking_subnet_v2" "it" {
  subnet_id  = openstack_networking_subnet_v2.it.id
  depends_on = [openstack_networking_network_v2.it]
}
locals { found = data.openstack_networking_subnet_v2.it }

resource "openstack_networking_port_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  fixed_ip {
    subnet_id  = local.found.id
    ip_address = cidrhost(local.found.cidr, 9)
  }
  allowed_address_pairs { ip_address = local.found.cidr }
}
resource "openstack_compute_secgroup_v2" "it" {
  name        = var.prefix
  description = "inside"
  rule {
    from_port   = 1
    to_port     = 2
    ip_protocol = "tcp"
    cidr        = local.found.cidr
  }
}
resource "openstack_compute_instance_v2" "it" {
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  network { uuid = local.found.network_id }
  scheduler_hints { group = [openstack_compute_servergroup_v2.it.id][local.found.ip_version - 4] }
}
resource "openstack_compute_servergroup_v2" "it" {
  name     = var.prefix
  policies = ["affinity"]
}
"""


def test_nothing_else_changes(start):
    project = start(STACK)
    project.apply()
    assert "0 added, 1 changed, 0 destroyed" in project.apply("-var=edited=true").text
    project.assert_no_changes("-var=edited=true")
