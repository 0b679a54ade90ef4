locals {
  api = "image/images/${openstack_images_image_v2.it.id}"
}

resource "openstack_images_image_v2" "it" {
  name             = "${var.prefix}-${var.edited ? "b" : "a"}"
  local_file_path  = "${var.files}/disk.raw"
  container_format = "bare"
  disk_format      = "raw"
  min_disk_gb      = var.edited ? null : 1
  min_ram_mb       = var.edited ? 64 : null
  protected        = !var.edited
  hidden           = var.edited
  visibility       = var.edited ? "community" : null
  tags             = var.edited ? [] : ["one", var.prefix]
  properties       = var.edited ? { os_distro = "debian", "a/b" = "" } : { os_distro = "ubuntu", gone = "soon" }
}

resource "openstack_images_image_v2" "second" {
  name             = "${var.prefix}-z"
  image_id         = uuidv5("url", "${var.prefix}${var.edited}")
  local_file_path  = "${var.files}/page.txt"
  container_format = "bare"
  disk_format      = "raw"
  verify_checksum  = true
  tags             = [var.prefix]
}

data "openstack_images_image_ids_v2" "all" {
  name_regex = "^${var.prefix}"
  tag        = var.prefix
  sort       = "name:desc"
  depends_on = [openstack_images_image_v2.it, openstack_images_image_v2.second]
}

output "expected" {
  value = {
    (local.api) = {
      status     = "active"
      checksum   = filemd5("${var.files}/disk.raw")
      name       = "${var.prefix}-${var.edited ? "b" : "a"}"
      min_disk   = var.edited ? 0 : 1
      min_ram    = var.edited ? 64 : 0
      protected  = !var.edited
      os_hidden  = var.edited
      visibility = var.edited ? "community" : "private"
      tags       = var.edited ? [] : ["one", var.prefix]
      os_distro  = var.edited ? "debian" : "ubuntu"
      gone       = var.edited ? null : "soon"
      "a/b"      = var.edited ? "" : null
    }
    "image/images/${uuidv5("url", "${var.prefix}${var.edited}")}" = { size = 20 }
  }
}

output "data_sources" {
  value = {
    "data.openstack_images_image_ids_v2.all" = { ids = [openstack_images_image_v2.second.id, openstack_images_image_v2.it.id] }
  }
}

output "replaced" {
  value = ["openstack_images_image_v2.second"]
}

output "drift" {
  value = { "openstack_images_image_v2.it" = [{ method = "PUT", path = "${local.api}/tags/stray" }] }
}
