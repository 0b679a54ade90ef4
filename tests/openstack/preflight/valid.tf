# All that is named in plain text is made by this same plan, and nothing says in which order.

resource "openstack_compute_instance_v2" "by_name" {
  name            = var.prefix
  image_name      = var.image
  flavor_name     = var.flavor
  key_pair        = "${var.prefix}-new"
  security_groups = ["default", "${var.prefix}-new", local.group]
  network {
    name        = "${var.prefix}-new"
    fixed_ip_v4 = "10.7.0.50" # taken only on another network
  }
}

resource "openstack_compute_instance_v2" "names_that_do_not_count" {
  name        = var.prefix
  image_name  = "unused"
  flavor_name = var.flavor
  block_device {
    source_type           = "image"
    destination_type      = "volume"
    uuid                  = data.openstack_images_image_v2.usual.id
    volume_size           = 1
    delete_on_termination = true
  }
  network {
    uuid        = local.network
    fixed_ip_v4 = "10.17.0.9"
  }
}

resource "openstack_compute_keypair_v2" "new" {
  name       = "${var.prefix}-new"
  public_key = "${local.key}\n"
}

resource "openstack_networking_network_v2" "new" { name = "${var.prefix}-new" }

resource "openstack_networking_subnet_v2" "new" {
  network_id = openstack_networking_network_v2.new.id
  cidr       = "10.7.0.0/24"
}

resource "openstack_networking_subnet_v2" "second" {
  network_id = local.network
  cidr       = "10.17.0.0/24"
}

resource "openstack_networking_secgroup_v2" "new" {
  count                = 2
  name                 = "${var.prefix}-${count.index == 0 ? "new" : "other"}"
  delete_default_rules = true
}

resource "openstack_networking_secgroup_rule_v2" "in_each_group" {
  count             = 2
  security_group_id = element(openstack_networking_secgroup_v2.new[*].id, count.index)
  direction         = "egress"
  ethertype         = "IPv4"
}

resource "openstack_networking_secgroup_rule_v2" "from_each_group" {
  count             = 4
  security_group_id = openstack_networking_secgroup_v2.new[floor(count.index / 2)].id
  remote_group_id   = lower(openstack_networking_secgroup_v2.new[count.index % 2].id)
  direction         = "ingress"
  ethertype         = "IPv4"
}
