# Applied as it is and then planned with -var=next=true, this has each kind of change.

variable "next" { default = false }
variable "web" { default = 3 }
variable "cache_name" { default = "cache" }
variable "secret" {
  default   = "hush-hush-name"
  sensitive = true
}

data "openstack_networking_network_v2" "external" { name = "ext-net" }

resource "openstack_networking_network_v2" "net" {
  for_each = toset(var.next ? ["front", "back", "storage"] : ["front", "back"])
  name     = each.key
}

resource "openstack_networking_subnet_v2" "net" {
  for_each   = openstack_networking_network_v2.net
  network_id = each.value.id
  cidr       = "10.${length(each.key)}.0.0/16"
}

resource "openstack_networking_router_v2" "edge" {
  name                = "edge"
  external_network_id = data.openstack_networking_network_v2.external.id
}

resource "openstack_networking_router_interface_v2" "net" {
  for_each  = toset(var.next ? ["front", "storage"] : ["front", "back"])
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.net[each.key].id
}

resource "openstack_networking_port_v2" "web" {
  count      = var.web + (var.next ? 1 : 0)
  network_id = openstack_networking_subnet_v2.net["front"].network_id
}

resource "openstack_compute_instance_v2" "web" {
  count       = length(openstack_networking_port_v2.web)
  name        = "web-${count.index}"
  image_name  = "cirros"
  flavor_name = "m1.tiny"
  metadata    = { release = var.next && count.index % 3 > 0 ? "two" : "one" }
  network { port = openstack_networking_port_v2.web[count.index].id }
}

resource "openstack_networking_floatingip_v2" "web" {
  pool    = "ext-net"
  port_id = openstack_networking_port_v2.web[0].id
}

resource "openstack_blockstorage_volume_v3" "web" {
  count = length(openstack_networking_port_v2.web)
  name  = "web-${count.index}-logs"
  size  = 1
}

resource "openstack_compute_volume_attach_v2" "web" {
  count       = length(openstack_networking_port_v2.web)
  instance_id = openstack_compute_instance_v2.web[count.index].id
  volume_id   = openstack_blockstorage_volume_v3.web[count.index].id
}

resource "terraform_data" "db_user_data" {
  input = "#cloud-config\npackages:\n- postgresql-${var.next ? 17 : 16}\n- rsync\n"
}

resource "openstack_compute_instance_v2" "db" {
  name        = var.secret
  image_name  = "cirros"
  flavor_name = "m1.tiny"
  user_data   = terraform_data.db_user_data.input
  network { uuid = openstack_networking_subnet_v2.net["back"].network_id }
  network { uuid = openstack_networking_subnet_v2.net[var.next ? "storage" : "front"].network_id }
}

resource "openstack_compute_instance_v2" "cache" {
  count       = var.next ? 0 : 1
  name        = var.cache_name
  image_name  = "cirros"
  flavor_name = "m1.tiny"
  network { name = openstack_networking_network_v2.net["back"].name }
}

resource "openstack_blockstorage_volume_v3" "spare" {
  name = "spare"
  size = var.next ? 2 : 1
}

output "servers" { value = openstack_compute_instance_v2.web[*].name }
output "secret" {
  value     = "${var.secret}-${var.next}"
  sensitive = true
}
