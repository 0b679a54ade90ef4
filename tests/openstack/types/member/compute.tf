locals {
  n      = var.edited ? 2 : 1
  flavor = var.edited ? var.bigger_flavor : var.flavor
}

data "openstack_images_image_v2" "os" {
  name = var.image
}

resource "openstack_images_image_v2" "second" {
  name             = "${var.prefix}:second"
  local_file_path  = "${var.files}/disk.raw"
  container_format = "bare"
  disk_format      = "raw"
}

data "openstack_compute_flavor_v2" "size" {
  name = local.flavor
}

resource "openstack_networking_network_v2" "net" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_networking_subnet_v2" "four" {
  count      = 2
  network_id = openstack_networking_network_v2.net[count.index].id
  cidr       = "10.8${count.index}.0.0/24"
}

resource "openstack_networking_network_v2" "six" {
  name = "${var.prefix}-six"
}

resource "openstack_networking_subnet_v2" "six" {
  network_id = openstack_networking_network_v2.six.id
  cidr       = "fd00:80::/64"
  ip_version = 6
}

resource "openstack_networking_secgroup_v2" "group" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_networking_port_v2" "own" {
  network_id = openstack_networking_subnet_v2.four[0].network_id

  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.four[0].id
    ip_address = "10.80.0.60"
  }
}

resource "openstack_compute_keypair_v2" "given" {
  name       = "${var.prefix} given"
  public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIAkPJ3mCBvAoUn3Zw0b8TvJ7fD8QeN0oYqk1c5xW2Lp test\n"
}

resource "openstack_compute_keypair_v2" "generated" {
  name = "${var.prefix}-generated"
}

data "openstack_compute_keypair_v2" "it" { name = openstack_compute_keypair_v2.generated.name }

resource "openstack_compute_servergroup_v2" "soft" {
  name     = var.prefix
  policies = ["soft-anti-affinity"]
}

resource "openstack_compute_servergroup_v2" "limited" {
  name     = var.prefix
  policies = ["anti-affinity"]

  rules {
    max_server_per_host = 3
  }
}

resource "openstack_compute_instance_v2" "full" {
  name                = "${var.prefix}-full-${local.n}"
  image_name          = var.edited ? openstack_images_image_v2.second.name : var.image
  flavor_name         = local.flavor
  key_pair            = openstack_compute_keypair_v2.given.name
  security_groups     = [openstack_networking_secgroup_v2.group[local.n - 1].name]
  admin_pass          = "password-${local.n}"
  config_drive        = true
  tags                = ["same", "tag${local.n}"]
  metadata            = { same = "x", changed = local.n, "only in ${local.n}" = "y" }
  stop_before_destroy = var.edited

  network {
    name           = openstack_networking_network_v2.net[1].name
    fixed_ip_v4    = "10.81.0.50"
    access_network = !var.edited
  }

  network {
    uuid           = openstack_networking_subnet_v2.four[1].network_id
    fixed_ip_v4    = "10.81.0.40"
    access_network = var.edited
  }

  network {
    uuid        = openstack_networking_subnet_v2.six.network_id
    fixed_ip_v6 = "fd00:80::50"
  }

  lifecycle {
    postcondition {
      condition     = self.access_ip_v4 == (var.edited ? "10.81.0.40" : "10.81.0.50")
      error_message = "The address must be that of the access network."
    }
  }
}

resource "openstack_compute_instance_v2" "from_volume" {
  name         = "${var.prefix}-from-volume"
  flavor_id    = data.openstack_compute_flavor_v2.size.id
  power_state  = var.edited ? "shutoff" : "active"
  force_delete = var.edited

  block_device {
    source_type           = "image"
    destination_type      = "volume"
    uuid                  = data.openstack_images_image_v2.os.id
    volume_size           = data.openstack_images_image_v2.os.min_disk_gb + 2
    delete_on_termination = true
  }

  network {
    port = openstack_networking_port_v2.own.id
  }

  vendor_options {
    detach_ports_before_destroy = true
  }
}

resource "openstack_compute_instance_v2" "power" {
  for_each = {
    a = ["paused", "shelved_offloaded"]
    b = ["shelved_offloaded", "active"]
    c = ["SHUTOFF", "paused"]
  }
  name        = "${var.prefix}-${each.key}"
  image_id    = var.edited && each.key == "b" ? openstack_images_image_v2.second.id : data.openstack_images_image_v2.os.id
  flavor_name = var.flavor
  power_state = each.value[local.n - 1]
  # By ID, although Nova shows names.
  security_groups = [openstack_networking_secgroup_v2.group[0].id]
  depends_on      = [openstack_networking_port_v2.own]

  network {
    uuid = openstack_networking_subnet_v2.four[0].network_id
  }
}

resource "openstack_compute_instance_v2" "alone" {
  name         = "${var.prefix}-alone"
  image_name   = var.image
  flavor_name  = var.flavor
  network_mode = "none"
  user_data    = "#cloud-config\n"

  scheduler_hints {
    group = openstack_compute_servergroup_v2.soft.id
  }
}

resource "openstack_blockstorage_volume_v3" "full" {
  name                 = "${var.prefix}-${local.n}"
  description          = var.edited ? null : "text"
  size                 = local.n
  metadata             = { "only in ${local.n}" = "x" }
  enable_online_resize = true
}

resource "openstack_blockstorage_volume_v3" "from_image" {
  size     = data.openstack_images_image_v2.os.min_disk_gb + local.n
  image_id = data.openstack_images_image_v2.os.id
}

resource "openstack_blockstorage_volume_v3" "source" {
  size = 1
}

resource "openstack_blockstorage_volume_v3" "clone" {
  size          = 1
  source_vol_id = openstack_blockstorage_volume_v3.source.id
}

resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = openstack_compute_instance_v2.alone.id
  volume_id   = openstack_blockstorage_volume_v3.full.id
}

resource "openstack_compute_volume_attach_v2" "placed" {
  instance_id = openstack_compute_instance_v2.alone.id
  volume_id   = openstack_blockstorage_volume_v3.clone.id
  device      = "/dev/vdf"

  vendor_options {
    ignore_volume_confirmation = false
  }
}

output "expected" {
  value = merge(
    {
      "compute/os-keypairs/${openstack_compute_keypair_v2.given.id}"     = { public_key = openstack_compute_keypair_v2.given.public_key }
      "compute/os-keypairs/${openstack_compute_keypair_v2.generated.id}" = { fingerprint = openstack_compute_keypair_v2.generated.fingerprint }
      "compute/os-server-groups/${openstack_compute_servergroup_v2.soft.id}" = {
        policy  = "soft-anti-affinity"
        members = [openstack_compute_instance_v2.alone.id]
      }
      "compute/os-server-groups/${openstack_compute_servergroup_v2.limited.id}" = { rules = { max_server_per_host = 3 } }
      "compute/servers/${openstack_compute_instance_v2.full.id}" = {
        name            = "${var.prefix}-full-${local.n}"
        status          = "ACTIVE"
        image           = { id = var.edited ? openstack_images_image_v2.second.id : data.openstack_images_image_v2.os.id }
        flavor          = { original_name = local.flavor }
        key_name        = "${var.prefix} given"
        config_drive    = "True"
        tags            = ["same", "tag${local.n}"]
        metadata        = { same = "x", changed = tostring(local.n), "only in ${local.n}" = "y", "only in ${3 - local.n}" = null }
        security_groups = [for _ in range(3) : { name = "${var.prefix}-${local.n - 1}" }]
        addresses = {
          "${var.prefix}-1" = [
            { addr = "10.81.0.50", "OS-EXT-IPS-MAC:mac_addr" = openstack_compute_instance_v2.full.network[0].mac },
            { addr = "10.81.0.40", "OS-EXT-IPS-MAC:mac_addr" = openstack_compute_instance_v2.full.network[1].mac },
          ]
          "${var.prefix}-six" = [{ addr = openstack_compute_instance_v2.full.access_ip_v6 }]
        }
      }
      "compute/servers/${openstack_compute_instance_v2.from_volume.id}" = {
        status                                 = var.edited ? "SHUTOFF" : "ACTIVE"
        image                                  = ""
        flavor                                 = { original_name = local.flavor }
        addresses                              = { "${var.prefix}-0" = [{ addr = "10.80.0.60" }] }
        "os-extended-volumes:volumes_attached" = [{ delete_on_termination = true }]
      }
      "compute/servers/${openstack_compute_instance_v2.alone.id}" = { addresses = {} }
      "compute/servers/${openstack_compute_volume_attach_v2.placed.instance_id}/os-volume_attachments/${openstack_blockstorage_volume_v3.clone.id}" = {
        device = openstack_compute_volume_attach_v2.placed.device
      }
      "block-storage/volumes/${openstack_blockstorage_volume_v3.full.id}" = {
        name        = "${var.prefix}-${local.n}"
        description = var.edited ? "" : "text"
        size        = local.n
        metadata    = { "only in ${local.n}" = "x", "only in ${3 - local.n}" = null }
        attachments = [{ server_id = openstack_compute_instance_v2.alone.id }]
      }
      "block-storage/volumes/${openstack_blockstorage_volume_v3.from_image.id}" = {
        size                  = data.openstack_images_image_v2.os.min_disk_gb + local.n
        volume_image_metadata = { image_id = data.openstack_images_image_v2.os.id }
      }
      "block-storage/volumes/${openstack_blockstorage_volume_v3.clone.id}" = { source_volid = openstack_blockstorage_volume_v3.source.id }
    },
    {
      for key, server in openstack_compute_instance_v2.power : "compute/servers/${server.id}" => {
        status = upper({ a = ["paused", "shelved_offloaded"], b = ["shelved_offloaded", "active"], c = ["shutoff", "paused"] }[key][local.n - 1])
        image  = { id = var.edited && key == "b" ? openstack_images_image_v2.second.id : data.openstack_images_image_v2.os.id }
      }
    },
  )
}

output "data_sources" {
  value = {
    "data.openstack_images_image_v2.os"     = { name = var.image }
    "data.openstack_compute_flavor_v2.size" = { id = openstack_compute_instance_v2.full.flavor_id }
    "data.openstack_compute_keypair_v2.it"  = { fingerprint = openstack_compute_keypair_v2.generated.fingerprint }
  }
}

locals {
  full  = "compute/servers/${openstack_compute_instance_v2.full.id}"
  alone = "compute/servers/${openstack_compute_instance_v2.alone.id}"
}

output "drift" {
  value = {
    "openstack_compute_instance_v2.full" = [
      { method = "POST", path = "${local.full}/metadata", body = { metadata = { same = "y", theirs = "x" } } },
    ]
    "openstack_compute_instance_v2.from_volume" = [{
      method = "POST"
      path   = "compute/servers/${openstack_compute_instance_v2.from_volume.id}/action"
      body   = { os-start = null }
      until  = { "compute/servers/${openstack_compute_instance_v2.from_volume.id}" = { status = "ACTIVE" } }
    }]
    "openstack_compute_keypair_v2.generated" = [
      { method = "DELETE", path = "compute/os-keypairs/${openstack_compute_keypair_v2.generated.id}" },
    ]
    "openstack_compute_servergroup_v2.limited" = [
      { method = "DELETE", path = "compute/os-server-groups/${openstack_compute_servergroup_v2.limited.id}" },
    ]
    "openstack_blockstorage_volume_v3.full" = [
      { method = "PUT", path = "block-storage/volumes/${openstack_blockstorage_volume_v3.full.id}", body = { volume = { name = "x" } } },
    ]
    "openstack_compute_volume_attach_v2.placed" = [{
      method = "DELETE"
      path   = "${local.alone}/os-volume_attachments/${openstack_blockstorage_volume_v3.clone.id}"
      slow   = true
    }]
  }
}

output "kept" {
  value = { (local.full) = { metadata = { theirs = "x" } } }
}
