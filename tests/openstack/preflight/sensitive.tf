resource "openstack_compute_instance_v2" "it" {
  name         = "x"
  image_name   = sensitive("${var.image}s") # ! No such image ... would show a sensitive value
  flavor_name  = var.flavor
  network_mode = "none"
}
