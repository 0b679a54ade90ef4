resource "openstack_images_image_v2" "it" {
  name             = var.prefix
  local_file_path  = "setup.tf"
  container_format = "bare"
  disk_format      = "raw"
  tags             = ["one"]
  properties       = { colour = var.edited ? "red" : "green" }
}

resource "openstack_compute_flavor_v2" "it" {
  name        = var.prefix
  ram         = 64
  vcpus       = 1
  disk        = 1
  extra_specs = { edited = var.edited }
}

resource "openstack_compute_flavor_access_v2" "it" {
  flavor_id = openstack_compute_flavor_v2.it.id
  tenant_id = openstack_images_image_v2.it.owner
}

resource "openstack_objectstorage_container_v1" "it" {
  name           = var.prefix
  container_read = var.edited ? ".r:*" : "a:b"
  metadata       = { Temp-URL-Key = "key" }
}

resource "openstack_objectstorage_object_v1" "it" {
  container_name = openstack_objectstorage_container_v1.it.name
  name           = "a/b.txt"
  content        = "edited: ${var.edited}"
  metadata       = { colour = "green" }
}

resource "openstack_objectstorage_tempurl_v1" "it" {
  container = openstack_objectstorage_container_v1.it.name
  object    = openstack_objectstorage_object_v1.it.name
  ttl       = 3600
}

resource "openstack_keymanager_secret_v1" "it" {
  name                 = var.prefix
  payload              = "hush\n"
  payload_content_type = "text/plain"
  metadata             = { edited = var.edited }
  acl {
    read {
      users = [var.edited ? "user2" : "user1"]
    }
  }
}

resource "openstack_keymanager_container_v1" "it" {
  name = var.prefix
  type = "generic"
  secret_refs {
    name       = "one"
    secret_ref = openstack_keymanager_secret_v1.it.secret_ref
  }
}
