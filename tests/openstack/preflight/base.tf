# What exists before each of the other files is planned. There, a comment that starts with "!" marks a line that must
# get an error, and gives words of it.

resource "openstack_networking_network_v2" "main" { name = "${var.prefix}-main" }

resource "openstack_networking_network_v2" "twin" {
  count = 2
  name  = "${var.prefix}-twin"
}

resource "openstack_networking_subnet_v2" "main" {
  network_id = openstack_networking_network_v2.main.id
  cidr       = "10.7.0.0/24"
}

resource "openstack_networking_port_v2" "held" {
  network_id = openstack_networking_network_v2.main.id
  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.main.id
    ip_address = "10.7.0.50"
  }
}

resource "openstack_networking_secgroup_v2" "web" { name = "${var.prefix}-web" }

resource "openstack_networking_secgroup_v2" "twin" {
  count = 2
  name  = "${var.prefix}-twin"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
}

resource "openstack_compute_keypair_v2" "mine" { name = "${var.prefix}-key" }

data "openstack_images_image_v2" "usual" { name = var.image }

data "openstack_images_image_v2" "hungry" { name = "${var.prefix}-hungry" }

locals {
  network = openstack_networking_network_v2.main.id
  subnet  = openstack_networking_subnet_v2.main.id
  group   = openstack_networking_secgroup_v2.web.id
  nothing = "00000000-0000-4000-8000-000000000000"
  key     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g test"
}
