# One of each type that has a create of its own. A new generation replaces most of them, in both orders.

variable "generation" { default = 0 }

data "openstack_networking_network_v2" "outside" {
  name = var.external_network
}

data "openstack_images_image_v2" "os" {
  name = var.image
}

resource "terraform_data" "generation" {
  input = var.generation
}

resource "openstack_networking_network_v2" "it" {
  name        = var.prefix
  description = "mine"
  tags        = ["mine"]
}

resource "openstack_networking_subnet_v2" "it" {
  name       = var.prefix
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.70.0.0/24"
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
  name                 = var.prefix
  delete_default_rules = true
}

resource "openstack_networking_secgroup_rule_v2" "it" {
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 8000 + var.generation
  port_range_max    = 8000 + var.generation
}

resource "openstack_networking_port_v2" "it" {
  name               = var.prefix
  network_id         = openstack_networking_subnet_v2.it.network_id
  security_group_ids = [openstack_networking_secgroup_v2.it.id]
  mac_address        = "fa:16:3e:00:00:0${var.generation}"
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
  name = "${var.prefix}-${var.generation}"
}

resource "openstack_compute_servergroup_v2" "it" {
  name     = var.prefix
  policies = ["affinity"]
}

resource "openstack_compute_instance_v2" "it" {
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  key_pair    = openstack_compute_keypair_v2.it.name
  metadata    = { role = "web" }

  network {
    port = openstack_networking_port_v2.it.id
  }
}

# Nova makes this one's port and root volume.
resource "openstack_compute_instance_v2" "from_volume" {
  name        = var.prefix
  flavor_name = var.flavor
  user_data   = "#cloud-config\n# ${var.generation}\n"
  power_state = "shutoff"

  block_device {
    source_type           = "image"
    destination_type      = "volume"
    uuid                  = data.openstack_images_image_v2.os.id
    volume_size           = 1
    delete_on_termination = true
  }

  network {
    uuid = openstack_networking_subnet_v2.it.network_id
  }

  lifecycle { create_before_destroy = true }
}

resource "openstack_blockstorage_volume_v3" "it" {
  name = var.prefix
  size = 1

  lifecycle { replace_triggered_by = [terraform_data.generation] }
}

resource "openstack_compute_volume_attach_v2" "it" {
  instance_id = openstack_compute_instance_v2.it.id
  volume_id   = openstack_blockstorage_volume_v3.it.id
}
