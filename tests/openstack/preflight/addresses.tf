resource "openstack_networking_port_v2" "old_network" {
  network_id = local.network
  fixed_ip {
    subnet_id  = local.subnet
    ip_address = "10.8.0.5" # ! outside its subnet: 10.7.0.0/24
  }
  fixed_ip {
    ip_address = "10.7.0.50" # ! belongs to openstack_networking_port_v2.held
  }
  fixed_ip {
    ip_address = "10.7.0.51"
  }
  fixed_ip {
    ip_address = "10.7.0.300" # ! is not an IP address
  }
}

resource "openstack_networking_network_v2" "new" { name = "${var.prefix}-new" }

resource "openstack_networking_subnet_v2" "new" {
  network_id = openstack_networking_network_v2.new.id
  cidr       = "10.9.0.0/24"
}

resource "openstack_networking_port_v2" "new_network" {
  count      = 2
  network_id = openstack_networking_network_v2.new.id
  fixed_ip {
    ip_address = "10.9.0.5" # ! new_network[0] asks for 10.9.0.5 too
  }
}

resource "openstack_compute_instance_v2" "it" {
  name        = "x"
  image_name  = var.image
  flavor_name = var.flavor
  network {
    name        = "${var.prefix}-new"
    fixed_ip_v4 = "10.7.0.5" # ! outside every subnet of its network: 10.9.0.0/24
  }
}
