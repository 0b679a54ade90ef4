# One of everything, in arguments that the Go provider has had since 1.31.

data "openstack_networking_network_v2" "outside" {
  name = var.external_network
}

data "openstack_images_image_v2" "os" {
  name = var.image
}

data "openstack_compute_flavor_v2" "size" {
  name = var.flavor
}

resource "openstack_networking_network_v2" "it" {
  name        = var.prefix
  description = ""
  tags        = []
}

resource "openstack_networking_subnet_v2" "it" {
  name            = var.prefix
  network_id      = openstack_networking_network_v2.it.id
  cidr            = "10.60.0.0/24"
  dns_nameservers = ["192.0.2.1"]
  gateway_ip      = ""
}

resource "openstack_networking_router_v2" "it" {
  name                = var.prefix
  external_network_id = data.openstack_networking_network_v2.outside.id
  tags                = ["mine"]
}

resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}

resource "openstack_networking_secgroup_v2" "it" {
  name                 = var.prefix
  delete_default_rules = true
}

resource "openstack_networking_secgroup_rule_v2" "it" {
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "icmp"
  remote_ip_prefix  = "192.0.2.0/24"
}

resource "openstack_networking_port_v2" "it" {
  network_id         = openstack_networking_network_v2.it.id
  security_group_ids = [openstack_networking_secgroup_v2.it.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.it.id
  }

  allowed_address_pairs {
    ip_address = "10.60.1.1"
  }

  extra_dhcp_option {
    name  = "bootfile-name"
    value = "boot"
  }
}

resource "openstack_networking_floatingip_v2" "it" {
  pool = var.external_network
}

resource "openstack_networking_floatingip_associate_v2" "it" {
  floating_ip = openstack_networking_floatingip_v2.it.address
  port_id     = openstack_networking_port_v2.it.id
  depends_on  = [openstack_networking_router_interface_v2.it]
}

resource "openstack_compute_keypair_v2" "it" {
  name = var.prefix
}

resource "openstack_compute_servergroup_v2" "it" {
  name     = var.prefix
  policies = ["affinity"]
}

resource "openstack_compute_instance_v2" "it" {
  name              = var.prefix
  image_name        = var.image
  flavor_name       = var.flavor
  key_pair          = openstack_compute_keypair_v2.it.name
  user_data         = "#cloud-config\nhostname: ü\n"
  availability_zone = ""
  metadata          = { role = "web" }

  network {
    port = openstack_networking_port_v2.it.id
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.it.id
  }

  timeouts {
    create = "5m"
  }
}

resource "openstack_compute_instance_v2" "from_volume" {
  name            = "${var.prefix}-from-volume"
  flavor_id       = data.openstack_compute_flavor_v2.size.id
  security_groups = [openstack_networking_secgroup_v2.it.name]
  user_data       = ""
  metadata        = {}
  tags            = ["mine"]

  block_device {
    source_type           = "image"
    destination_type      = "volume"
    uuid                  = data.openstack_images_image_v2.os.id
    volume_size           = data.openstack_images_image_v2.os.min_disk_gb + 1
    delete_on_termination = true
  }

  network {
    uuid = openstack_networking_subnet_v2.it.network_id
  }
}

resource "openstack_blockstorage_volume_v3" "it" {
  name = var.prefix
  size = 1
}

resource "openstack_compute_volume_attach_v2" "it" {
  instance_id = openstack_compute_instance_v2.it.id
  volume_id   = openstack_blockstorage_volume_v3.it.id
}
