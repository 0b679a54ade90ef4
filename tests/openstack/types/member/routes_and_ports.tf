data "openstack_networking_network_v2" "outside" { name = var.external_network }

resource "openstack_networking_network_v2" "it" { name = var.prefix }

resource "openstack_networking_subnet_v2" "it" {
  count      = 2
  name       = "${var.prefix}-${count.index}"
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.91.${count.index}.0/24"
}

resource "openstack_networking_router_v2" "it" {
  count               = 2
  name                = var.prefix
  external_network_id = count.index == 0 ? data.openstack_networking_network_v2.outside.id : null
}

# Nothing refers to these: berm itself must put them before the routes and the forwarding.
resource "openstack_networking_router_interface_v2" "it" {
  count     = 2
  router_id = openstack_networking_router_v2.it[count.index].id
  subnet_id = openstack_networking_subnet_v2.it[count.index].id
}

locals {
  hops   = ["10.91.0.50", "10.91.0.51", var.edited ? "10.91.0.53" : "10.91.0.52"]
  routes = [for number, hop in local.hops : { destination = "172.20.${number}.0/24", nexthop = hop }]
  table  = [for number in var.edited ? [1, 2] : [0, 1] : { destination = "172.21.${number}.0/24", nexthop = "10.91.1.9" }]
}

resource "openstack_networking_router_route_v2" "it" {
  count            = 3
  router_id        = openstack_networking_router_v2.it[0].id
  destination_cidr = local.routes[count.index].destination
  next_hop         = local.routes[count.index].nexthop
}

resource "openstack_networking_subnet_route_v2" "it" {
  count            = 3
  subnet_id        = openstack_networking_subnet_v2.it[0].id
  destination_cidr = local.routes[count.index].destination
  next_hop         = local.routes[count.index].nexthop
}

resource "openstack_networking_router_routes_v2" "it" {
  router_id = openstack_networking_router_v2.it[1].id
  dynamic "routes" {
    for_each = local.table
    content {
      destination_cidr = routes.value.destination
      next_hop         = routes.value.nexthop
    }
  }
}

resource "openstack_networking_port_v2" "it" {
  count       = 6
  name        = "${var.prefix}-${count.index}"
  description = count.index < 2 ? "first" : "rest"
  tags        = [var.prefix]
  network_id  = openstack_networking_network_v2.it.id
  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.it[0].id
    ip_address = "10.91.0.${100 + count.index}"
  }
  allowed_address_pairs { ip_address = "10.91.9.${count.index}" }
}

resource "openstack_networking_secgroup_v2" "it" {
  count = 3
  name  = "${var.prefix}-${count.index}"
}

data "openstack_networking_secgroup_v2" "default" {
  name       = "default"
  depends_on = [openstack_networking_network_v2.it]
}

locals {
  ports  = openstack_networking_port_v2.it[*].id
  groups = openstack_networking_secgroup_v2.it[*].id
}

resource "openstack_networking_port_secgroup_associate_v2" "shared" {
  count              = 2
  port_id            = local.ports[0]
  security_group_ids = [local.groups[count.index == 1 && var.edited ? 2 : count.index]]
}

resource "openstack_networking_port_secgroup_associate_v2" "enforced" {
  port_id            = local.ports[1]
  security_group_ids = slice(local.groups, 0, var.edited ? 1 : 2)
  enforce            = true
}

resource "openstack_networking_trunk_v2" "it" {
  name           = var.edited ? "${var.prefix}-edited" : var.prefix
  description    = "trunk"
  tags           = [var.edited ? "after" : "before"]
  admin_state_up = var.edited ? true : false
  port_id        = local.ports[2]
  sub_port {
    port_id           = local.ports[3]
    segmentation_type = "vlan"
    segmentation_id   = 3
  }
  sub_port {
    port_id           = local.ports[4]
    segmentation_type = "vlan"
    segmentation_id   = var.edited ? 40 : 4
  }
}

resource "openstack_networking_trunk_v2" "bare" { port_id = local.ports[5] }

resource "openstack_networking_floatingip_v2" "it" {
  pool        = var.external_network
  description = var.prefix
}

resource "openstack_networking_portforwarding_v2" "it" {
  count               = 2
  floatingip_id       = openstack_networking_floatingip_v2.it.id
  description         = var.edited ? null : "forwarded"
  protocol            = var.edited ? "udp" : "tcp"
  external_port       = (var.edited ? 9000 : 8000) + count.index
  internal_port       = (var.edited ? 90 : 80) + count.index
  internal_port_id    = local.ports[var.edited ? 1 : 0]
  internal_ip_address = var.edited ? "10.91.0.101" : "10.91.0.100"
}

data "openstack_networking_port_v2" "by_address" {
  network_id = openstack_networking_network_v2.it.id
  fixed_ip   = openstack_networking_port_v2.it[3].all_fixed_ips[0]
}

data "openstack_networking_port_v2" "by_groups" {
  name               = "${var.prefix}-1"
  security_group_ids = openstack_networking_port_secgroup_associate_v2.enforced.security_group_ids
}

data "openstack_networking_port_ids_v2" "it" {
  description    = "first"
  tags           = [var.prefix]
  sort_key       = "name"
  sort_direction = "DESC"
  depends_on     = [openstack_networking_port_v2.it]
}

data "openstack_networking_port_ids_v2" "none" { name = "${var.prefix}-none" }

data "openstack_networking_subnet_ids_v2" "it" {
  network_id = openstack_networking_subnet_v2.it[1].network_id
  name_regex = "-1$"
  ip_version = 4
  sort_key   = "name"
}

data "openstack_networking_floatingip_v2" "it" {
  description = openstack_networking_floatingip_v2.it.description
}

data "openstack_networking_floatingip_v2" "in_pool" {
  pool    = var.external_network
  address = openstack_networking_floatingip_v2.it.address
}

data "openstack_networking_trunk_v2" "it" {
  port_id = openstack_networking_trunk_v2.it.port_id
}

locals {
  routers     = [for router in openstack_networking_router_v2.it : "network/routers/${router.id}"]
  subnet      = "network/subnets/${openstack_networking_subnet_v2.it[0].id}"
  trunk       = "network/trunks/${openstack_networking_trunk_v2.it.id}"
  forwardings = [for each in openstack_networking_portforwarding_v2.it : "network/floatingips/${each.floatingip_id}/port_forwardings/${each.id}"]
}

output "expected" {
  value = {
    (local.routers[0]) = { routes = local.routes }
    (local.routers[1]) = { routes = local.table }
    (local.subnet)     = { host_routes = local.routes }
    "network/ports/${local.ports[0]}" = {
      security_groups = [data.openstack_networking_secgroup_v2.default.id, local.groups[0], local.groups[var.edited ? 2 : 1]]
    }
    "network/ports/${local.ports[1]}"                         = { security_groups = slice(local.groups, 0, var.edited ? 1 : 2) }
    "network/trunks/${openstack_networking_trunk_v2.bare.id}" = { admin_state_up = true, sub_ports = [] }
    (local.trunk) = {
      name           = var.edited ? "${var.prefix}-edited" : var.prefix
      admin_state_up = var.edited
      tags           = [var.edited ? "after" : "before"]
      sub_ports = [
        { port_id = local.ports[3], segmentation_id = 3 },
        { port_id = local.ports[4], segmentation_id = var.edited ? 40 : 4 },
      ]
    }
    (local.forwardings[1]) = {
      description         = var.edited ? "" : "forwarded"
      protocol            = var.edited ? "udp" : "tcp"
      external_port       = var.edited ? 9001 : 8001
      internal_port       = var.edited ? 91 : 81
      internal_ip_address = var.edited ? "10.91.0.101" : "10.91.0.100"
    }
  }
}

output "data_sources" {
  value = {
    "data.openstack_networking_port_v2.by_address" = {
      id                    = local.ports[3]
      name                  = "${var.prefix}-3"
      all_tags              = [var.prefix]
      allowed_address_pairs = [{ ip_address = "10.91.9.3", mac_address = "" }]
      binding               = [{ vnic_type = "normal" }]
    }
    "data.openstack_networking_port_v2.by_groups"     = { port_id = local.ports[1], all_fixed_ips = ["10.91.0.101"] }
    "data.openstack_networking_port_ids_v2.it"        = { ids = [local.ports[1], local.ports[0]] }
    "data.openstack_networking_port_ids_v2.none"      = { ids = [], id = "0" }
    "data.openstack_networking_subnet_ids_v2.it"      = { ids = [openstack_networking_subnet_v2.it[1].id] }
    "data.openstack_networking_floatingip_v2.in_pool" = { id = openstack_networking_floatingip_v2.it.id }
    "data.openstack_networking_floatingip_v2.it" = {
      address = openstack_networking_floatingip_v2.it.address
      pool    = data.openstack_networking_network_v2.outside.id
    }
    "data.openstack_networking_trunk_v2.it" = {
      id       = openstack_networking_trunk_v2.it.id
      sub_port = [{ segmentation_id = 3 }, { segmentation_id = 4 }]
    }
  }
}

output "replaced" {
  value = ["openstack_networking_router_route_v2.it[2]", "openstack_networking_subnet_route_v2.it[2]"]
}

output "drift" {
  value = {
    "openstack_networking_router_route_v2.it[0]" = [
      { method = "PUT", path = local.routers[0], body = { router = { routes = slice(local.routes, 1, 3) } } },
    ]
    "openstack_networking_subnet_route_v2.it[0]" = [
      { method = "PUT", path = local.subnet, body = { subnet = { host_routes = slice(local.routes, 1, 3) } } },
    ]
    "openstack_networking_router_routes_v2.it" = [
      { method = "PUT", path = local.routers[1], body = { router = { routes = [{ destination = "172.22.0.0/24", nexthop = "10.91.1.8" }] } } },
    ]
    "openstack_networking_port_secgroup_associate_v2.shared[0]" = [
      { method = "PUT", path = "network/ports/${local.ports[0]}", body = { port = { security_groups = [data.openstack_networking_secgroup_v2.default.id] } } },
    ]
    "openstack_networking_port_secgroup_associate_v2.enforced" = [
      { method = "PUT", path = "network/ports/${local.ports[1]}", body = { port = { security_groups = local.groups } } },
    ]
    "openstack_networking_trunk_v2.it" = [
      { method = "PUT", path = "${local.trunk}/remove_subports", body = { sub_ports = [{ port_id = local.ports[3] }] } },
    ]
    "openstack_networking_portforwarding_v2.it[0]" = [{ method = "DELETE", path = local.forwardings[0] }]
    "openstack_networking_portforwarding_v2.it[1]" = [
      { method = "PUT", path = local.forwardings[1], body = { port_forwarding = { internal_port = 1 } } },
    ]
  }
}

output "import_ids" {
  value = {
    for number, each in openstack_networking_portforwarding_v2.it :
    "openstack_networking_portforwarding_v2.it[${number}]" => "${each.floatingip_id}/${each.id}"
  }
}
