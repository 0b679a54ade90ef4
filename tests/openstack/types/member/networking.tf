locals {
  n    = var.edited ? 2 : 1
  name = "${var.prefix} #${local.n} /&?ü"
  tags = ["same", "tag${local.n}"]
  told = { name = local.name, description = "text ${local.n}", tags = local.tags }
}

data "openstack_networking_network_v2" "outside" {
  name     = var.external_network
  external = true
}

resource "openstack_networking_network_v2" "main" {
  name = var.prefix
}

resource "openstack_networking_network_v2" "full" {
  name                  = local.name
  description           = local.told.description
  tags                  = local.tags
  admin_state_up        = var.edited
  port_security_enabled = var.edited
  mtu                   = 1300 + local.n
  dns_domain            = "zone${local.n}.example."
  shared                = false
  external              = false
}

resource "openstack_networking_subnet_v2" "main" {
  network_id = openstack_networking_network_v2.main.id
  cidr       = "10.71.0.0/24"

  # Neutron picks addresses at random, and must not pick one that a port asks for later.
  allocation_pool {
    start = "10.71.0.100"
    end   = "10.71.0.254"
  }
}

resource "openstack_networking_subnet_v2" "full" {
  network_id           = openstack_networking_network_v2.full.id
  name                 = local.name
  description          = local.told.description
  tags                 = local.tags
  cidr                 = "10.72.0.0/24"
  gateway_ip           = "10.72.0.${local.n}"
  enable_dhcp          = var.edited
  dns_nameservers      = var.edited ? [] : ["192.0.2.2", "192.0.2.1"]
  dns_publish_fixed_ip = var.edited
  service_types        = var.edited ? ["network:router_interface"] : ["compute:nova"]

  allocation_pool {
    start = "10.72.0.${local.n}0"
    end   = "10.72.0.99"
  }
}

resource "openstack_networking_subnet_v2" "loses_gateway" {
  network_id = openstack_networking_network_v2.full.id
  cidr       = "10.73.0.0/24"
  no_gateway = var.edited
}

resource "openstack_networking_subnet_v2" "gains_gateway" {
  network_id = openstack_networking_network_v2.full.id
  cidr       = "10.74.0.0/24"
  no_gateway = !var.edited

  allocation_pool {
    start = "10.74.0.10"
    end   = "10.74.0.20"
  }
}

resource "openstack_networking_network_v2" "six" {}

resource "openstack_networking_subnet_v2" "six" {
  network_id        = openstack_networking_network_v2.six.id
  cidr              = "fd00:AB::/64"
  ip_version        = 6
  ipv6_address_mode = "slaac"
  ipv6_ra_mode      = "slaac"
}

resource "openstack_networking_network_v2" "pooled" {}

resource "openstack_networking_subnetpool_v2" "it" {
  name     = var.prefix
  prefixes = ["10.75.0.0/16"]
}

resource "openstack_networking_subnet_v2" "pooled" {
  network_id    = openstack_networking_network_v2.pooled.id
  subnetpool_id = openstack_networking_subnetpool_v2.it.id
  prefix_length = 27
}

resource "openstack_networking_router_v2" "main" {
  name                = local.name
  description         = local.told.description
  tags                = local.tags
  external_network_id = data.openstack_networking_network_v2.outside.id
}

resource "openstack_networking_router_v2" "gains_gateway" {
  admin_state_up      = var.edited
  external_network_id = var.edited ? data.openstack_networking_network_v2.outside.id : null
}

resource "openstack_networking_router_v2" "late_gateway" {
  tags                = ["mine"]
  external_network_id = data.openstack_networking_network_v2.outside.id

  vendor_options {
    set_router_gateway_after_create = true
  }
}

resource "openstack_networking_router_interface_v2" "by_subnet" {
  router_id     = openstack_networking_router_v2.main.id
  subnet_id     = openstack_networking_subnet_v2.main.id
  force_destroy = var.edited
}

resource "openstack_networking_port_v2" "for_router" {
  network_id = openstack_networking_subnet_v2.pooled.network_id
}

resource "openstack_networking_router_interface_v2" "by_port" {
  router_id = openstack_networking_router_v2.late_gateway.id
  port_id   = openstack_networking_port_v2.for_router.id
}

resource "openstack_networking_secgroup_v2" "full" {
  name                 = local.name
  description          = local.told.description
  tags                 = local.tags
  stateful             = var.edited
  delete_default_rules = true
}

resource "openstack_networking_secgroup_v2" "plain" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.plain[0].id
  description       = "SSH"
  direction         = "ingress"
  ethertype         = "IPv6"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 23
  remote_ip_prefix  = "2001:DB8::/32"
}

resource "openstack_networking_secgroup_rule_v2" "peers" {
  security_group_id = openstack_networking_secgroup_v2.plain[0].id
  direction         = "egress"
  ethertype         = "IPv4"
  protocol          = "112"
  remote_group_id   = openstack_networking_secgroup_v2.plain[1].id
}

resource "openstack_networking_port_v2" "full" {
  network_id         = openstack_networking_network_v2.main.id
  name               = local.name
  description        = local.told.description
  tags               = local.tags
  admin_state_up     = var.edited
  mac_address        = "FA:16:3E:00:00:AA"
  device_id          = var.prefix
  device_owner       = "berm:test"
  dns_name           = "host${local.n}"
  security_group_ids = [openstack_networking_secgroup_v2.plain[local.n - 1].id]

  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.main.id
    ip_address = "10.71.0.${local.n}0"
  }

  allowed_address_pairs {
    ip_address = "10.71.1.${local.n}"
  }

  allowed_address_pairs {
    ip_address  = "10.71.2.0/24"
    mac_address = "fa:16:3e:00:00:bb"
  }

  extra_dhcp_option {
    name  = var.edited ? "tftp-server" : "bootfile-name"
    value = "boot"
  }

  extra_dhcp_option {
    name       = "domain-search"
    value      = "zone${local.n}.example"
    ip_version = 6
  }

  binding {
    vnic_type = var.edited ? "macvtap" : "direct"
  }

  depends_on = [openstack_networking_router_interface_v2.by_subnet]
}

resource "openstack_networking_port_v2" "stripped" {
  network_id            = openstack_networking_subnet_v2.main.network_id
  no_fixed_ip           = var.edited
  no_security_groups    = var.edited
  port_security_enabled = !var.edited
  depends_on            = [openstack_networking_port_v2.full]
}

resource "openstack_networking_port_v2" "bare" {
  network_id         = openstack_networking_subnet_v2.main.network_id
  no_fixed_ip        = true
  no_security_groups = true
}

resource "openstack_networking_port_v2" "target" {
  count      = 4
  network_id = openstack_networking_network_v2.main.id
  depends_on = [openstack_networking_port_v2.full]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.main.id
  }

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.main.id
  }
}

resource "openstack_networking_floatingip_v2" "full" {
  pool        = var.external_network
  description = local.told.description
  tags        = local.tags
  port_id     = openstack_networking_port_v2.target[local.n - 1].id
  fixed_ip    = sort(openstack_networking_port_v2.target[local.n - 1].all_fixed_ips)[1]
}

resource "openstack_networking_floatingip_v2" "plain" {
  pool = var.external_network
}

resource "openstack_networking_floatingip_associate_v2" "moves" {
  floating_ip = openstack_networking_floatingip_v2.plain.address
  port_id     = openstack_networking_port_v2.target[local.n + 1].id
  fixed_ip    = sort(openstack_networking_port_v2.target[local.n + 1].all_fixed_ips)[1]
}

data "openstack_networking_subnet_v2" "it" { subnet_id = openstack_networking_subnet_v2.main.id }

data "openstack_networking_router_v2" "it" { name = openstack_networking_router_v2.main.name }

data "openstack_networking_secgroup_v2" "it" { name = openstack_networking_secgroup_v2.plain[0].name }

output "expected" {
  value = {
    "network/networks/${openstack_networking_network_v2.full.id}" = merge(local.told, {
      admin_state_up        = var.edited
      port_security_enabled = var.edited
      mtu                   = 1300 + local.n
      dns_domain            = "zone${local.n}.example."
    })
    "network/subnets/${openstack_networking_subnet_v2.full.id}" = merge(local.told, {
      cidr                 = "10.72.0.0/24"
      gateway_ip           = "10.72.0.${local.n}"
      enable_dhcp          = var.edited
      dns_nameservers      = var.edited ? [] : ["192.0.2.2", "192.0.2.1"]
      dns_publish_fixed_ip = var.edited
      service_types        = var.edited ? ["network:router_interface"] : ["compute:nova"]
      allocation_pools     = [{ start = "10.72.0.${local.n}0", end = "10.72.0.99" }]
    })
    "network/subnets/${openstack_networking_subnet_v2.loses_gateway.id}" = { gateway_ip = var.edited ? null : "10.73.0.1" }
    "network/subnets/${openstack_networking_subnet_v2.gains_gateway.id}" = { gateway_ip = var.edited ? "10.74.0.1" : null }
    "network/subnets/${openstack_networking_subnet_v2.six.id}" = {
      ip_version        = 6
      ipv6_address_mode = "slaac"
      ipv6_ra_mode      = "slaac"
    }
    "network/subnets/${openstack_networking_subnet_v2.pooled.id}" = { subnetpool_id = openstack_networking_subnetpool_v2.it.id, cidr = "10.75.0.0/27" }
    "network/routers/${openstack_networking_router_v2.main.id}" = merge(local.told, {
      external_gateway_info = { network_id = data.openstack_networking_network_v2.outside.id }
    })
    "network/routers/${openstack_networking_router_v2.gains_gateway.id}" = {
      admin_state_up        = var.edited
      external_gateway_info = var.edited ? { network_id = data.openstack_networking_network_v2.outside.id } : null
    }
    "network/routers/${openstack_networking_router_v2.late_gateway.id}" = {
      external_gateway_info = { network_id = data.openstack_networking_network_v2.outside.id }
    }
    "network/ports/${openstack_networking_router_interface_v2.by_subnet.id}" = {
      device_id = openstack_networking_router_v2.main.id
      fixed_ips = [{ ip_address = "10.71.0.1" }]
    }
    "network/ports/${openstack_networking_port_v2.for_router.id}" = { device_id = openstack_networking_router_v2.late_gateway.id }
    "network/security-groups/${openstack_networking_secgroup_v2.full.id}" = merge(local.told, {
      stateful             = var.edited
      security_group_rules = []
    })
    "network/security-group-rules/${openstack_networking_secgroup_rule_v2.ssh.id}" = {
      description      = "SSH"
      direction        = "ingress"
      ethertype        = "IPv6"
      protocol         = "tcp"
      port_range_min   = 22
      port_range_max   = 23
      remote_ip_prefix = "2001:db8::/32"
    }
    "network/security-group-rules/${openstack_networking_secgroup_rule_v2.peers.id}" = {
      direction       = "egress"
      protocol        = "112"
      remote_group_id = openstack_networking_secgroup_v2.plain[1].id
    }
    "network/ports/${openstack_networking_port_v2.full.id}" = merge(local.told, {
      admin_state_up      = var.edited
      mac_address         = "fa:16:3e:00:00:aa"
      device_id           = var.prefix
      device_owner        = "berm:test"
      dns_name            = "host${local.n}"
      security_groups     = [openstack_networking_secgroup_v2.plain[local.n - 1].id]
      fixed_ips           = [{ ip_address = "10.71.0.${local.n}0" }]
      "binding:vnic_type" = var.edited ? "macvtap" : "direct"
      allowed_address_pairs = [
        { ip_address = "10.71.1.${local.n}", mac_address = "fa:16:3e:00:00:aa" },
        { ip_address = "10.71.2.0/24", mac_address = "fa:16:3e:00:00:bb" },
      ]
      extra_dhcp_opts = [
        { opt_name = var.edited ? "tftp-server" : "bootfile-name", opt_value = "boot", ip_version = 4 },
        { opt_name = "domain-search", opt_value = "zone${local.n}.example", ip_version = 6 },
      ]
    })
    "network/ports/${openstack_networking_port_v2.stripped.id}" = merge(
      { port_security_enabled = !var.edited },
      { for key in ["fixed_ips", "security_groups"] : key => [] if var.edited },
    )
    "network/ports/${openstack_networking_port_v2.bare.id}" = { fixed_ips = [], security_groups = [] }
    "network/floatingips/${openstack_networking_floatingip_v2.full.id}" = {
      description      = local.told.description
      tags             = local.tags
      port_id          = openstack_networking_port_v2.target[local.n - 1].id
      fixed_ip_address = sort(openstack_networking_port_v2.target[local.n - 1].all_fixed_ips)[1]
    }
    "network/floatingips/${openstack_networking_floatingip_v2.plain.id}" = {
      port_id          = openstack_networking_port_v2.target[local.n + 1].id
      fixed_ip_address = sort(openstack_networking_port_v2.target[local.n + 1].all_fixed_ips)[1]
    }
  }
}

output "data_sources" {
  value = {
    "data.openstack_networking_network_v2.outside" = { name = var.external_network, external = true }
    "data.openstack_networking_subnet_v2.it"       = { cidr = "10.71.0.0/24", gateway_ip = "10.71.0.1" }
    "data.openstack_networking_router_v2.it"       = { id = openstack_networking_router_v2.main.id }
    "data.openstack_networking_secgroup_v2.it"     = { id = openstack_networking_secgroup_v2.plain[0].id }
  }
}

locals {
  edits = {
    network = { path = "network/networks/${openstack_networking_network_v2.full.id}", body = { network = { description = "x" } } }
    subnet  = { path = "network/subnets/${openstack_networking_subnet_v2.full.id}", body = { subnet = { dns_nameservers = ["192.0.2.9"] } } }
    router  = { path = "network/routers/${openstack_networking_router_v2.late_gateway.id}/tags", body = { tags = ["theirs"] } }
    group   = { path = "network/security-groups/${openstack_networking_secgroup_v2.full.id}", body = { security_group = { name = "x" } } }
    tie     = { path = "network/floatingips/${openstack_networking_floatingip_v2.plain.id}", body = { floatingip = { port_id = null } } }
    address = {
      path = "network/floatingips/${openstack_networking_floatingip_v2.full.id}"
      body = {
        floatingip = {
          description      = "x"
          port_id          = openstack_networking_floatingip_v2.full.port_id
          fixed_ip_address = openstack_networking_floatingip_v2.full.fixed_ip
        }
      }
    }
    port = {
      path = "network/ports/${openstack_networking_port_v2.full.id}"
      body = { port = { allowed_address_pairs = [], extra_dhcp_opts = [{ opt_name = "mtu", opt_value = "1400" }] } }
    }
    interface = {
      path = "network/routers/${openstack_networking_router_v2.late_gateway.id}/remove_router_interface"
      body = { port_id = openstack_networking_port_v2.for_router.id }
    }
  }
  put = { for name, edit in local.edits : name => [merge(edit, { method = "PUT" })] }
}

output "drift" {
  value = {
    "openstack_networking_network_v2.full"               = local.put.network
    "openstack_networking_subnet_v2.full"                = local.put.subnet
    "openstack_networking_router_v2.late_gateway"        = local.put.router
    "openstack_networking_router_interface_v2.by_port"   = local.put.interface
    "openstack_networking_secgroup_v2.full"              = local.put.group
    "openstack_networking_port_v2.full"                  = local.put.port
    "openstack_networking_floatingip_v2.full"            = local.put.address
    "openstack_networking_floatingip_associate_v2.moves" = local.put.tie
    "openstack_networking_secgroup_rule_v2.ssh" = [
      { method = "DELETE", path = "network/security-group-rules/${openstack_networking_secgroup_rule_v2.ssh.id}" },
    ]
  }
}

output "kept" {
  value = { "network/routers/${openstack_networking_router_v2.late_gateway.id}" = { tags = ["mine", "theirs"] } }
}
