terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

variable "name" { type = string }
variable "image" { type = string }
variable "flavor" { type = string }
variable "pool" { type = string }
variable "network_id" { type = string }
variable "subnet_id" { type = string }
variable "security_group_id" { type = string }

resource "openstack_networking_port_v2" "this" {
  name               = var.name
  network_id         = var.network_id
  security_group_ids = [var.security_group_id]

  fixed_ip {
    subnet_id = var.subnet_id
  }
}

resource "openstack_compute_instance_v2" "this" {
  name        = var.name
  image_name  = var.image
  flavor_name = var.flavor
  user_data   = "#cloud-config\n${yamlencode({ hostname = var.name, packages = ["nginx"] })}"

  network {
    port = openstack_networking_port_v2.this.id
  }
}

resource "openstack_blockstorage_volume_v3" "data" {
  name = "${var.name}-data"
  size = 1
}

resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = openstack_compute_instance_v2.this.id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}

resource "openstack_networking_floatingip_v2" "this" {
  pool    = var.pool
  port_id = openstack_networking_port_v2.this.id
}

output "address" {
  value = openstack_networking_floatingip_v2.this.address
}
