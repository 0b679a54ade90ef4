# The arguments that need an administrator.

locals {
  n    = var.edited ? 2 : 1
  qos  = openstack_networking_qos_policy_v2.it[local.n - 1].id
  vlan = 100 + parseint(substr(md5(var.prefix), 0, 4), 16) % 3900
}

resource "openstack_networking_qos_policy_v2" "it" {
  count  = 2
  name   = var.prefix
  shared = true
}

resource "openstack_blockstorage_volume_type_v3" "it" {
  count       = 3
  name        = "${var.prefix}-${count.index}"
  is_public   = true
  extra_specs = count.index == 2 ? { multiattach = "<is> True" } : null
}

resource "openstack_networking_network_v2" "full" {
  tenant_id     = var.member.project
  shared        = var.edited
  external      = var.edited
  qos_policy_id = local.qos

  segments {
    network_type     = "vlan"
    physical_network = "physnet1"
    segmentation_id  = local.vlan + local.n
  }
}

resource "openstack_networking_network_v2" "two_segments" {
  segments {
    network_type = "vxlan"
  }

  segments {
    network_type     = "vlan"
    physical_network = "physnet1"
    segmentation_id  = local.vlan
  }
}

resource "openstack_networking_network_v2" "outside" {
  name     = "${var.prefix}-outside"
  external = true
}

resource "openstack_networking_subnet_v2" "full" {
  network_id  = openstack_networking_network_v2.outside.id
  cidr        = "10.91.0.0/24"
  enable_dhcp = false

  allocation_pool {
    start = "10.91.0.9"
    end   = "10.91.0.9"
  }
}

resource "openstack_networking_subnet_v2" "roomy" {
  network_id  = openstack_networking_network_v2.outside.id
  cidr        = "10.92.0.0/24"
  enable_dhcp = false

  allocation_pool {
    start = "10.92.0.100"
    end   = "10.92.0.200"
  }
}

resource "openstack_networking_floatingip_v2" "chosen" {
  pool       = openstack_networking_network_v2.outside.name
  tenant_id  = var.member.project
  address    = "10.91.0.9"
  subnet_id  = openstack_networking_subnet_v2.full.id
  dns_name   = "host"
  dns_domain = "zone.example."
}

resource "openstack_networking_floatingip_v2" "overflowing" {
  pool       = openstack_networking_floatingip_v2.chosen.pool
  subnet_ids = [openstack_networking_subnet_v2.full.id, openstack_networking_subnet_v2.roomy.id]
}

resource "openstack_networking_router_v2" "overflowing" {
  external_network_id = openstack_networking_network_v2.outside.id
  external_subnet_ids = [openstack_networking_floatingip_v2.chosen.subnet_id, openstack_networking_subnet_v2.roomy.id]
  enable_snat         = var.edited
}

resource "openstack_networking_router_v2" "full" {
  tenant_id              = var.member.project
  external_network_id    = openstack_networking_network_v2.outside.id
  external_qos_policy_id = local.qos
  enable_snat            = false

  external_fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.roomy.id
    ip_address = "10.92.0.${local.n}0"
  }
}

resource "openstack_networking_network_v2" "plain" {
  tenant_id = var.member.project
}

resource "openstack_networking_subnet_v2" "theirs" {
  tenant_id  = var.member.project
  network_id = openstack_networking_network_v2.plain.id
  cidr       = "10.93.0.0/24"
}

resource "openstack_networking_port_v2" "bound" {
  tenant_id     = var.member.project
  network_id    = openstack_networking_subnet_v2.theirs.network_id
  qos_policy_id = local.qos

  binding {
    host_id = "host${local.n}"
  }
}

resource "openstack_networking_secgroup_v2" "theirs" {
  tenant_id = var.member.project
  name      = var.prefix
}

resource "openstack_networking_secgroup_rule_v2" "theirs" {
  tenant_id         = var.member.project
  security_group_id = openstack_networking_secgroup_v2.theirs.id
  direction         = "ingress"
  ethertype         = "IPv4"
}

resource "openstack_compute_keypair_v2" "theirs" {
  name    = var.prefix
  user_id = var.member.user
}

resource "openstack_blockstorage_volume_v3" "retyped" {
  size                 = 1
  availability_zone    = "az2"
  volume_type          = var.edited ? openstack_blockstorage_volume_type_v3.it[1].id : openstack_blockstorage_volume_type_v3.it[0].name
  volume_retype_policy = var.edited ? "on-demand" : "never"
}

resource "openstack_blockstorage_volume_v3" "shared" {
  size        = 1
  volume_type = openstack_blockstorage_volume_type_v3.it[2].name
}

resource "openstack_compute_instance_v2" "zoned" {
  name              = "${var.prefix}-zoned"
  image_name        = var.image
  flavor_name       = var.flavor
  network_mode      = "none"
  availability_zone = "az2"
  user_data         = "#!/bin/sh\necho ü\n"
}

resource "openstack_compute_instance_v2" "hinted" {
  name                    = "${var.prefix}-hinted"
  image_name              = var.image
  flavor_name             = var.flavor
  network_mode            = "none"
  availability_zone_hints = "az2"
  hypervisor_hostname     = openstack_compute_instance_v2.zoned.hypervisor_hostname
  user_data               = base64encode("encoded already")
}

resource "openstack_compute_volume_attach_v2" "shared" {
  for_each    = { a = openstack_compute_instance_v2.zoned.id, b = openstack_compute_instance_v2.hinted.id }
  instance_id = each.value
  volume_id   = openstack_blockstorage_volume_v3.shared.id
  multiattach = true
}

output "expected" {
  value = {
    "network/networks/${openstack_networking_network_v2.full.id}" = {
      project_id                  = var.member.project
      shared                      = var.edited
      "router:external"           = var.edited
      qos_policy_id               = local.qos
      "provider:network_type"     = "vlan"
      "provider:physical_network" = "physnet1"
      "provider:segmentation_id"  = local.vlan + local.n
    }
    "network/networks/${openstack_networking_network_v2.two_segments.id}" = {
      segments = [{ "provider:network_type" = "vxlan" }, { "provider:segmentation_id" = local.vlan }]
    }
    "network/floatingips/${openstack_networking_floatingip_v2.chosen.id}" = {
      project_id          = var.member.project
      floating_ip_address = "10.91.0.9"
    }
    "network/floatingips/${openstack_networking_floatingip_v2.overflowing.id}" = {
      floating_ip_address = "10.92.0.${split(".", openstack_networking_floatingip_v2.overflowing.address)[3]}"
    }
    "network/routers/${openstack_networking_router_v2.overflowing.id}" = {
      external_gateway_info = { enable_snat = var.edited, external_fixed_ips = [{ subnet_id = openstack_networking_subnet_v2.roomy.id }] }
    }
    "network/routers/${openstack_networking_router_v2.full.id}" = {
      project_id            = var.member.project
      external_gateway_info = { enable_snat = false, qos_policy_id = local.qos, external_fixed_ips = [{ ip_address = "10.92.0.${local.n}0" }] }
    }
    "network/subnets/${openstack_networking_subnet_v2.theirs.id}" = { project_id = var.member.project }
    "network/ports/${openstack_networking_port_v2.bound.id}" = {
      project_id        = var.member.project
      qos_policy_id     = local.qos
      "binding:host_id" = "host${local.n}"
    }
    "network/security-groups/${openstack_networking_secgroup_v2.theirs.id}"           = { project_id = var.member.project }
    "network/security-group-rules/${openstack_networking_secgroup_rule_v2.theirs.id}" = { project_id = var.member.project }
    "compute/os-keypairs/${var.prefix}?user_id=${var.member.user}"                    = { user_id = var.member.user }
    "block-storage/volumes/${openstack_blockstorage_volume_v3.retyped.id}" = {
      availability_zone = "az2"
      volume_type       = openstack_blockstorage_volume_type_v3.it[local.n - 1].name
    }
    "block-storage/volumes/${openstack_blockstorage_volume_v3.shared.id}" = {
      attachments = [for each in openstack_compute_volume_attach_v2.shared : { server_id = each.instance_id }]
    }
    "compute/servers/${openstack_compute_instance_v2.zoned.id}" = {
      "OS-EXT-AZ:availability_zone" = "az2"
      "OS-EXT-SRV-ATTR:user_data"   = base64encode("#!/bin/sh\necho ü\n")
    }
    "compute/servers/${openstack_compute_instance_v2.hinted.id}" = {
      "OS-EXT-AZ:availability_zone"         = "az2"
      "OS-EXT-SRV-ATTR:hypervisor_hostname" = openstack_compute_instance_v2.zoned.hypervisor_hostname
      "OS-EXT-SRV-ATTR:user_data"           = base64encode("encoded already")
    }
  }
}

output "import_ids" {
  value = { "openstack_compute_keypair_v2.theirs" = null }
}
