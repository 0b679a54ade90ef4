# Servers that each have a port and a floating IP.

data "openstack_networking_network_v2" "outside" {
  name = var.external_network
}

resource "openstack_networking_network_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.61.0.0/24"
}

resource "openstack_networking_router_v2" "it" {
  name                = var.prefix
  external_network_id = data.openstack_networking_network_v2.outside.id
}

resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}

resource "openstack_networking_secgroup_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_secgroup_rule_v2" "it" {
  count             = 6
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 8000 + count.index
  port_range_max    = 8000 + count.index
}

resource "openstack_compute_keypair_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_port_v2" "it" {
  count              = var.servers
  network_id         = openstack_networking_subnet_v2.it.network_id
  security_group_ids = [openstack_networking_secgroup_v2.it.id]
}

resource "openstack_compute_instance_v2" "it" {
  count       = var.servers
  name        = "${var.prefix}-${count.index}"
  image_name  = var.image
  flavor_name = var.flavor
  key_pair    = openstack_compute_keypair_v2.it.name

  network {
    port = openstack_networking_port_v2.it[count.index].id
  }
}

resource "openstack_networking_floatingip_v2" "it" {
  count      = var.servers
  pool       = var.external_network
  port_id    = openstack_networking_port_v2.it[count.index].id
  depends_on = [openstack_networking_router_interface_v2.it]
}
