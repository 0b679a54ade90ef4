locals {
  server = "compute/servers/${openstack_compute_instance_v2.it.id}"
  volume = "block-storage/volumes/${openstack_blockstorage_volume_v3.it.id}"
}

resource "openstack_networking_network_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.9.0.0/24"

  # Neutron picks the port's address at random, and must not pick one that the server asks for.
  allocation_pool {
    start = "10.9.0.10"
    end   = "10.9.0.99"
  }
}

resource "openstack_networking_port_v2" "it" {
  network_id = openstack_networking_subnet_v2.it.network_id
}

resource "openstack_compute_servergroup_v2" "it" {
  name     = var.prefix
  policies = ["anti-affinity"]
  rules {
    max_server_per_host = 2
  }
}

resource "openstack_compute_instance_v2" "it" {
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  metadata    = { role = "web" }
  tags        = ["one"]
  network {
    uuid        = openstack_networking_subnet_v2.it.network_id
    fixed_ip_v4 = "10.9.0.200"
  }
}

data "openstack_compute_instance_v2" "it" {
  id = openstack_compute_instance_v2.it.id
}

resource "openstack_compute_interface_attach_v2" "by_port" {
  instance_id = data.openstack_compute_instance_v2.it.id
  port_id     = openstack_networking_port_v2.it.id
}

resource "openstack_compute_interface_attach_v2" "by_network" {
  instance_id = data.openstack_compute_instance_v2.it.id
  network_id  = openstack_networking_network_v2.it.id
  fixed_ip    = var.edited ? "10.9.0.202" : "10.9.0.201"
}

resource "openstack_blockstorage_volume_v3" "it" {
  name     = var.prefix
  size     = 1
  metadata = { role = "data" }
}

resource "openstack_blockstorage_volume_attach_v3" "it" {
  volume_id   = openstack_blockstorage_volume_v3.it.id
  host_name   = "elsewhere"
  device      = var.edited ? null : "/dev/sdb"
  attach_mode = var.edited ? null : "rw"
  ip_address  = "192.0.2.1"
  initiator   = "iqn.2020-01.com.example:host"
  os_type     = "linux2"
  platform    = "x86_64"
  multipath   = true
  wwnn        = "20000000c9000001"
  wwpn        = ["10000000c9000001"]
}

data "openstack_blockstorage_volume_v3" "it" {
  name       = var.prefix
  metadata   = { role = "data" }
  depends_on = [openstack_blockstorage_volume_attach_v3.it]
}

data "openstack_compute_servergroup_v2" "it" {
  name       = var.prefix
  depends_on = [openstack_compute_servergroup_v2.it]
}

data "openstack_compute_availability_zones_v2" "it" {}

data "openstack_blockstorage_availability_zones_v3" "it" {}

output "expected" {
  value = {
    "${local.server}/os-interface/${openstack_networking_port_v2.it.id}" = { net_id = openstack_networking_network_v2.it.id }
    "${local.server}/os-interface/${openstack_compute_interface_attach_v2.by_network.port_id}" = {
      fixed_ips = [{ ip_address = var.edited ? "10.9.0.202" : "10.9.0.201" }]
    }
    (local.volume) = {
      status      = "in-use"
      attachments = [{ attachment_id = basename(openstack_blockstorage_volume_attach_v3.it.id) }]
    }
  }
}

output "data_sources" {
  value = {
    "data.openstack_compute_instance_v2.it" = {
      name            = var.prefix
      image_name      = var.image
      flavor_name     = var.flavor
      access_ip_v4    = "10.9.0.200"
      power_state     = "active"
      metadata        = { role = "web" }
      tags            = ["one"]
      security_groups = ["default"]
      network         = [{ name = var.prefix, fixed_ip_v4 = "10.9.0.200" }]
    }
    "data.openstack_blockstorage_volume_v3.it" = { size = 1, status = "in-use", attachment = [{ device = "/dev/sdb" }] }
    "data.openstack_compute_servergroup_v2.it" = { policies = ["anti-affinity"], rules = [{ max_server_per_host = 2 }] }

    "data.openstack_compute_availability_zones_v2.it"      = { names = ["az2", "nova"] }
    "data.openstack_blockstorage_availability_zones_v3.it" = { names = ["az2", "nova"] }
  }
}

output "replaced" {
  value = ["openstack_compute_interface_attach_v2.by_network", "openstack_blockstorage_volume_attach_v3.it"]
}

output "drift" {
  value = {
    "openstack_compute_interface_attach_v2.by_port" = [{
      method = "DELETE"
      path   = "${local.server}/os-interface/${openstack_networking_port_v2.it.id}"
      slow   = true
    }]
    "openstack_blockstorage_volume_attach_v3.it" = [{
      method = "POST"
      path   = "${local.volume}/action"
      body   = { os-detach = { attachment_id = basename(openstack_blockstorage_volume_attach_v3.it.id) } }
    }]
  }
}

output "import_ids" {
  value = { "openstack_compute_instance_v2.it" = null, "openstack_blockstorage_volume_attach_v3.it" = null }
}
