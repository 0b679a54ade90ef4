# A configuration as it was written for provider 1.x.
data "openstack_networking_network_v2" "outside" {
  name = var.external_network
}

resource "openstack_networking_network_v2" "it" {
  name           = var.prefix
  admin_state_up = "true"
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.77.0.0/24"

  allocation_pools {
    start = "10.77.0.100"
    end   = var.edited ? "10.77.0.150" : "10.77.0.120"
  }

  allocation_pools {
    start = "10.77.0.10"
    end   = "10.77.0.20"
  }

  host_routes {
    destination_cidr = "10.78.0.0/24"
    next_hop         = var.edited ? "10.77.0.3" : "10.77.0.2"
  }
}

resource "openstack_networking_router_v2" "it" {
  name             = var.prefix
  external_gateway = data.openstack_networking_network_v2.outside.id
}

resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}

resource "openstack_compute_secgroup_v2" "peers" {
  name        = "${var.prefix}-peers"
  description = "No rules"
}

resource "openstack_compute_secgroup_v2" "it" {
  name        = var.prefix
  description = var.edited ? "After" : "Before"

  rule {
    ip_protocol = "tcp"
    from_port   = var.edited ? 2222 : 22
    to_port     = var.edited ? 2222 : 22
    cidr        = "0.0.0.0/0"
  }

  rule {
    ip_protocol = "icmp"
    from_port   = -1
    to_port     = -1
    cidr        = "10.0.0.0/8"
  }

  rule {
    ip_protocol = "udp"
    from_port   = 1
    to_port     = 65535
    self        = true
  }

  rule {
    ip_protocol   = "tcp"
    from_port     = 80
    to_port       = 81
    from_group_id = openstack_compute_secgroup_v2.peers.id
  }
}

resource "openstack_compute_instance_v2" "it" {
  name            = var.prefix
  image_name      = var.image
  flavor_name     = var.flavor
  security_groups = [openstack_compute_secgroup_v2.it.name]
  depends_on      = [openstack_networking_router_interface_v2.it]

  network {
    uuid = openstack_networking_network_v2.it.id
  }
}

resource "openstack_compute_floatingip_v2" "it" {
  pool = var.external_network
}

resource "openstack_compute_floatingip_associate_v2" "it" {
  floating_ip           = openstack_compute_floatingip_v2.it.address
  instance_id           = openstack_compute_instance_v2.it.id
  wait_until_associated = true
}
