# Web servers on a private network, each with a data volume and a public address.

terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

data "openstack_networking_network_v2" "external" {
  name = var.external_network
}

resource "openstack_networking_network_v2" "web" {
  name = var.name
}

resource "openstack_networking_subnet_v2" "web" {
  name       = var.name
  network_id = openstack_networking_network_v2.web.id
  cidr       = "10.0.0.0/24"
}

resource "openstack_networking_router_v2" "web" {
  name                = var.name
  external_network_id = data.openstack_networking_network_v2.external.id
}

resource "openstack_networking_router_interface_v2" "web" {
  router_id = openstack_networking_router_v2.web.id
  subnet_id = openstack_networking_subnet_v2.web.id
}

resource "openstack_networking_secgroup_v2" "web" {
  name        = var.name
  description = "HTTP and HTTPS from anywhere"
}

resource "openstack_networking_secgroup_rule_v2" "web" {
  for_each = { http = 80, https = 443 }

  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value
  port_range_max    = each.value
  remote_ip_prefix  = "0.0.0.0/0"
}

module "server" {
  source = "./server"
  count  = var.servers

  name              = "${var.name}-${count.index + 1}"
  image             = var.image
  flavor            = var.flavor
  pool              = var.external_network
  network_id        = openstack_networking_network_v2.web.id
  subnet_id         = openstack_networking_router_interface_v2.web.subnet_id
  security_group_id = openstack_networking_secgroup_v2.web.id
}

output "addresses" {
  description = "The public address of each server."
  value       = module.server[*].address
}
