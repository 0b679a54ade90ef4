locals {
  project   = openstack_identity_project_v3.it.id
  flavor    = "compute/flavors/${openstack_compute_flavor_v2.it.id}"
  type      = "block-storage/types/${openstack_blockstorage_volume_type_v3.it.id}"
  qos       = "block-storage/qos-specs/${openstack_blockstorage_qos_v3.it.id}"
  aggregate = "compute/os-aggregates/${openstack_compute_aggregate_v2.it.id}"
  offered   = "image/images/${openstack_images_image_v2.it[0].id}/members/${local.project}"
  answered  = "image/images/${openstack_images_image_v2.it[1].id}/members/${local.project}"
}

resource "openstack_identity_project_v3" "it" {
  name = var.prefix
}

resource "openstack_compute_flavor_v2" "it" {
  name         = var.prefix
  flavor_id    = var.prefix
  ram          = 64
  vcpus        = 1
  disk         = 0
  swap         = 16
  ephemeral    = 1
  rx_tx_factor = 1.5
  description  = var.edited ? null : "small"
  extra_specs  = var.edited ? { "hw:cpu_cores" = "2" } : { "hw:cpu_cores" = "1", gone = "soon" }
}

resource "openstack_compute_flavor_v2" "plain" {
  name  = "${var.prefix}-plain"
  ram   = var.edited ? 128 : 64
  vcpus = 1
  disk  = 1
}

resource "openstack_compute_flavor_access_v2" "it" {
  flavor_id = openstack_compute_flavor_v2.it.id
  tenant_id = local.project
}

# A zone would show in other tests' lists if it had a host.
resource "openstack_compute_aggregate_v2" "it" {
  name     = "${var.prefix}-${var.edited}"
  hosts    = [var.edited ? "compute2" : "compute1"]
  metadata = var.edited ? { ssd = "no" } : { ssd = "yes", gone = "soon" }
}

resource "openstack_compute_aggregate_v2" "zone" {
  name = "${var.prefix}-zone"
  zone = "${var.prefix}-${var.edited}"
}

resource "openstack_blockstorage_volume_type_v3" "it" {
  name        = "${var.prefix}-${var.edited}"
  description = var.edited ? "second" : "first"
  extra_specs = var.edited ? { multiattach = "<is> True" } : { gone = "soon" }
}

resource "openstack_blockstorage_volume_type_v3" "public" {
  name      = "${var.prefix}-public"
  is_public = !var.edited
}

resource "openstack_blockstorage_volume_type_access_v3" "it" {
  volume_type_id = openstack_blockstorage_volume_type_v3.it.id
  project_id     = local.project
}

resource "openstack_blockstorage_qos_v3" "it" {
  name     = var.prefix
  consumer = var.edited ? null : "front-end"
  specs    = var.edited ? { read_iops_sec = "200" } : { read_iops_sec = "100", write_iops_sec = "50" }
}

resource "openstack_blockstorage_qos_association_v3" "it" {
  qos_id         = openstack_blockstorage_qos_v3.it.id
  volume_type_id = openstack_blockstorage_volume_type_v3.it.id
}

resource "openstack_images_image_v2" "it" {
  count            = 2
  name             = "${var.prefix}-${count.index}"
  local_file_path  = "${var.files}/disk.raw"
  container_format = "bare"
  disk_format      = "raw"
  visibility       = "shared"
  lifecycle {
    ignore_changes = [local_file_path]
  }
}

resource "openstack_images_image_access_v2" "offered" {
  image_id  = openstack_images_image_v2.it[0].id
  member_id = local.project
  status    = var.edited ? "rejected" : "accepted"
}

resource "openstack_images_image_access_v2" "answered" {
  image_id  = openstack_images_image_v2.it[1].id
  member_id = local.project
}

resource "openstack_images_image_access_accept_v2" "it" {
  image_id = openstack_images_image_access_v2.answered.image_id
  status   = var.edited ? "pending" : "accepted"
}

data "openstack_compute_aggregate_v2" "it" {
  name = "az2"
}

data "openstack_compute_hypervisor_v2" "it" {
  hostname = "compute1"
}

output "expected" {
  value = {
    (local.flavor) = {
      swap                         = 16
      rxtx_factor                  = 1.5
      "os-flavor-access:is_public" = false
      "OS-FLV-EXT-DATA:ephemeral"  = 1
      description                  = var.edited ? "" : "small"
      extra_specs                  = { "hw:cpu_cores" = var.edited ? "2" : "1", gone = var.edited ? null : "soon" }
    }
    "${local.flavor}/os-flavor-access" = [{ tenant_id = local.project }]
    (local.aggregate) = {
      name     = "${var.prefix}-${var.edited}"
      hosts    = [var.edited ? "compute2" : "compute1"]
      metadata = { ssd = var.edited ? "no" : "yes", gone = var.edited ? null : "soon" }
    }
    "compute/os-aggregates/${openstack_compute_aggregate_v2.zone.id}" = { availability_zone = "${var.prefix}-${var.edited}" }
    (local.type) = {
      name         = "${var.prefix}-${var.edited}"
      is_public    = false
      qos_specs_id = openstack_blockstorage_qos_v3.it.id
      extra_specs  = { multiattach = var.edited ? "<is> True" : null, gone = var.edited ? null : "soon" }
    }
    "${local.type}/os-volume-type-access"                                    = [{ project_id = local.project }]
    "block-storage/types/${openstack_blockstorage_volume_type_v3.public.id}" = { is_public = !var.edited }
    (local.qos) = {
      qos_specs = {
        consumer = var.edited ? "back-end" : "front-end"
        specs    = { read_iops_sec = var.edited ? "200" : "100", write_iops_sec = var.edited ? null : "50" }
      }
    }
    (local.offered)  = { status = var.edited ? "rejected" : "accepted" }
    (local.answered) = { status = var.edited ? "pending" : "accepted" }
  }
}

output "data_sources" {
  value = {
    "data.openstack_compute_aggregate_v2.it"  = { zone = "az2", hosts = ["compute2"], metadata = {} }
    "data.openstack_compute_hypervisor_v2.it" = { type = "fake", vcpus = 100000, state = "up" }
  }
}

output "replaced" {
  value = ["openstack_compute_flavor_v2.plain"]
}

output "drift" {
  value = {
    "openstack_compute_flavor_v2.it"        = [{ method = "POST", path = "${local.flavor}/os-extra_specs", body = { extra_specs = { gone = "back" } } }]
    "openstack_compute_flavor_access_v2.it" = [{ method = "POST", path = "${local.flavor}/action", body = { removeTenantAccess = { tenant = local.project } } }]
    "openstack_compute_aggregate_v2.it"     = [{ method = "POST", path = "${local.aggregate}/action", body = { remove_host = { host = "compute2" } } }]

    "openstack_blockstorage_volume_type_v3.it"        = [{ method = "PUT", path = local.type, body = { volume_type = { name = "${var.prefix}-stray" } } }]
    "openstack_blockstorage_volume_type_access_v3.it" = [{ method = "POST", path = "${local.type}/action", body = { removeProjectAccess = { project = local.project } } }]
    "openstack_blockstorage_qos_v3.it"                = [{ method = "PUT", path = local.qos, body = { qos_specs = { consumer = "both" } } }]
    "openstack_blockstorage_qos_association_v3.it"    = [{ method = "GET", path = "${local.qos}/disassociate_all" }]

    "openstack_images_image_access_v2.offered"   = [{ method = "DELETE", path = local.offered }]
    "openstack_images_image_access_accept_v2.it" = [{ method = "PUT", path = local.answered, body = { status = "rejected" } }]
  }
}

output "import_ids" {
  value = { "openstack_images_image_access_accept_v2.it" = openstack_images_image_v2.it[1].id }
}
