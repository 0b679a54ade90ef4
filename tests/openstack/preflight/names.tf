resource "openstack_compute_instance_v2" "misspelt" {
  count             = 3
  name              = "x"
  image_name        = "${var.image}s"      # ! No such image ... Did you mean ... holds for 2 more objects
  flavor_name       = "${var.flavor}y"     # ! No such flavor ... Did you mean
  key_pair          = "${var.prefix}-keys" # ! No such key pair ... -key"?
  security_groups   = ["default", "wbe"]   # ! No such security group ... named "wbe"
  availability_zone = "moon"               # ! No such availability zone ... The cloud has ... "nova"
  network {
    uuid = local.network
  }
  network {
    name = "${var.prefix}-mian" # ! No such network ... -main"
  }
}

resource "openstack_compute_instance_v2" "mixed_up" {
  name            = "x"
  image_name      = data.openstack_images_image_v2.usual.id # ! That is an ID; use "image_id"
  flavor_id       = var.flavor                              # ! That is a name; use "flavor_name"
  security_groups = ["${var.prefix}-twin"]                  # ! More than one security group
  network {
    name = "${var.prefix}-twin" # ! More than one network ... -twin ( ... -twin (
  }
  network {
    uuid = "${var.prefix}-main" # ! No such network ... That is a name; its ID is
  }
  network {
    port = local.nothing # ! No such port
  }
}

resource "openstack_compute_instance_v2" "disks" {
  name         = "x"
  flavor_name  = var.flavor
  network_mode = "none"
  block_device {
    source_type      = "image"
    destination_type = "volume"
    volume_size      = 1
    uuid             = local.nothing # ! No such image
    volume_type      = "papyrus"     # ! No such volume type
  }
  block_device {
    source_type      = "volume"
    destination_type = "volume"
    boot_index       = -1
    uuid             = local.nothing # ! No such volume
  }
}

resource "openstack_compute_instance_v2" "bare" { # ! No flavor is given ... No image is given
  name         = "x"
  network_mode = "none"
}

resource "openstack_blockstorage_volume_v3" "it" {
  size              = 1
  volume_type       = "papyrus" # ! No such volume type ... The cloud has
  availability_zone = "moon"    # ! No such availability zone
}

resource "openstack_networking_floatingip_v2" "misspelt" {
  pool = "${var.external_network}t" # ! No such network ... Did you mean
}

resource "openstack_networking_floatingip_v2" "inside" {
  pool = "${var.prefix}-main" # ! Not a pool of floating IPs
}

resource "openstack_networking_floatingip_associate_v2" "it" {
  floating_ip = "192.0.2.9" # ! No such floating IP
  port_id     = openstack_networking_port_v2.held.id
}

resource "openstack_networking_router_v2" "it" {
  external_network_id = local.nothing # ! No such network
}

resource "openstack_networking_port_v2" "it" {
  network_id         = local.network
  security_group_ids = [local.group, "${var.prefix}-web"] # ! No such security group ... That is a name
}
