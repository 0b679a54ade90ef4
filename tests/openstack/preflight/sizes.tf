resource "openstack_compute_instance_v2" "local" {
  name         = "x"
  image_id     = data.openstack_images_image_v2.hungry.id
  flavor_name  = var.flavor # ! too small for the image ... 500 GB of disk ... 900000 MB of RAM
  network_mode = "none"
}

resource "openstack_compute_instance_v2" "on_a_volume" {
  name         = "x"
  flavor_name  = var.flavor # ! too small for the image ... 900000 MB of RAM
  network_mode = "none"
  block_device {
    source_type      = "image"
    destination_type = "volume"
    uuid             = data.openstack_images_image_v2.hungry.id
    volume_size      = 10 # ! needs 500 GB, and the volume has 10 GB
  }
}

resource "openstack_blockstorage_volume_v3" "it" {
  image_id = data.openstack_images_image_v2.hungry.id
  size     = 499 # ! needs 500 GB
}

resource "openstack_blockstorage_volume_v3" "by_name" {
  image_id = data.openstack_images_image_v2.hungry.name
  size     = 1 # ! needs 500 GB
}
