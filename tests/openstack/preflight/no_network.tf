resource "openstack_networking_network_v2" "new" {}

resource "openstack_compute_instance_v2" "it" { # ! More than one network is possible ... -main ( ... network_v2.new, which
  name        = "x"
  image_name  = var.image
  flavor_name = var.flavor
}
