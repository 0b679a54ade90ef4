locals { name = var.edited ? "${var.prefix}-edited" : var.prefix }

resource "openstack_identity_project_v3" "it" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

locals { projects = openstack_identity_project_v3.it[*].id }

resource "openstack_networking_quota_v2" "it" {
  project_id = local.projects[0]
  floatingip = 0
  network    = var.edited ? 8 : 7
  router     = var.edited ? 0 : -1
}

resource "openstack_networking_address_group_v2" "it" {
  name        = local.name
  description = var.edited ? null : "offices"
  project_id  = local.projects[0]
  addresses   = ["192.0.2.7/24", var.edited ? "2001:DB8::/64" : "198.51.100.1/32"]
}

resource "openstack_networking_addressscope_v2" "it" {
  name       = local.name
  project_id = local.projects[0]
  shared     = var.edited
}

resource "openstack_networking_subnetpool_v2" "it" {
  name              = local.name
  description       = "pool"
  project_id        = local.projects[0]
  tags              = [var.prefix]
  prefixes          = var.edited ? ["10.94.0.0/24", "10.92.0.0/24"] : ["10.93.0.0/24", "10.92.1.0/24", "10.92.0.0/24"]
  address_scope_id  = var.edited ? null : openstack_networking_addressscope_v2.it.id
  default_quota     = var.edited ? null : 512
  default_prefixlen = var.edited ? 27 : 26
  min_prefixlen     = 25
  max_prefixlen     = 30
}

resource "openstack_networking_qos_policy_v2" "it" {
  name        = local.name
  description = var.prefix
  project_id  = local.projects[0]
  is_default  = var.edited
  tags        = [var.edited ? "after" : "before"]
}

resource "openstack_networking_qos_bandwidth_limit_rule_v2" "it" {
  qos_policy_id  = openstack_networking_qos_policy_v2.it.id
  max_kbps       = var.edited ? 4000 : 3000
  max_burst_kbps = var.edited ? null : 300
  direction      = var.edited ? "ingress" : null
}

resource "openstack_networking_qos_minimum_bandwidth_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_policy_v2.it.id
  min_kbps      = var.edited ? 200 : 100
}

resource "openstack_networking_qos_dscp_marking_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_policy_v2.it.id
  dscp_mark     = var.edited ? 26 : 0
}

resource "openstack_networking_network_v2" "it" { name = var.prefix }

resource "openstack_networking_rbac_policy_v2" "it" {
  action        = "access_as_shared"
  object_type   = "network"
  object_id     = openstack_networking_network_v2.it.id
  target_tenant = local.projects[var.edited ? 1 : 0]
}

resource "openstack_networking_segment_v2" "it" {
  name             = local.name
  description      = var.edited ? "rack" : null
  network_id       = openstack_networking_network_v2.it.id
  network_type     = "VLAN"
  physical_network = "physnet1"
  segmentation_id  = 1 + parseint(substr(var.prefix, -3, 3), 16) % 4000
}

data "openstack_networking_quota_v2" "it" { project_id = openstack_networking_quota_v2.it.project_id }

data "openstack_networking_addressscope_v2" "it" {
  name       = openstack_networking_addressscope_v2.it.name
  ip_version = 4
  shared     = var.edited
}

data "openstack_networking_subnetpool_v2" "it" {
  tags          = openstack_networking_subnetpool_v2.it.tags
  min_prefixlen = 25
  is_default    = false
}

data "openstack_networking_qos_policy_v2" "it" {
  description = openstack_networking_qos_policy_v2.it.description
  is_default  = var.edited
  shared      = false
}

data "openstack_networking_qos_bandwidth_limit_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_policy_v2.it.id
  max_kbps      = openstack_networking_qos_bandwidth_limit_rule_v2.it.max_kbps
}

data "openstack_networking_qos_minimum_bandwidth_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_minimum_bandwidth_rule_v2.it.qos_policy_id
}

data "openstack_networking_qos_dscp_marking_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_dscp_marking_rule_v2.it.qos_policy_id
}

data "openstack_networking_segment_v2" "it" {
  network_id   = openstack_networking_segment_v2.it.network_id
  network_type = "vlan"
}

locals {
  quota   = "network/quotas/${local.projects[0]}"
  group   = "network/address-groups/${openstack_networking_address_group_v2.it.id}"
  scope   = "network/address-scopes/${openstack_networking_addressscope_v2.it.id}"
  pool    = "network/subnetpools/${openstack_networking_subnetpool_v2.it.id}"
  policy  = "network/qos/policies/${openstack_networking_qos_policy_v2.it.id}"
  limit   = "${local.policy}/bandwidth_limit_rules/${basename(openstack_networking_qos_bandwidth_limit_rule_v2.it.id)}"
  minimum = "${local.policy}/minimum_bandwidth_rules/${basename(openstack_networking_qos_minimum_bandwidth_rule_v2.it.id)}"
  mark    = "${local.policy}/dscp_marking_rules/${basename(openstack_networking_qos_dscp_marking_rule_v2.it.id)}"
  rbac    = "network/rbac-policies/${openstack_networking_rbac_policy_v2.it.id}"
  segment = "network/segments/${openstack_networking_segment_v2.it.id}"
}

output "expected" {
  value = {
    (local.quota) = { floatingip = 0, network = var.edited ? 8 : 7, router = var.edited ? 0 : -1, port = 500 }
    (local.group) = {
      name        = local.name
      description = var.edited ? "" : "offices"
      project_id  = local.projects[0]
      addresses   = ["192.0.2.0/24", var.edited ? "2001:db8::/64" : "198.51.100.1/32"]
    }
    (local.scope) = { name = local.name, shared = var.edited, ip_version = 4 }
    (local.pool) = {
      description       = "pool"
      prefixes          = var.edited ? ["10.92.0.0/24", "10.94.0.0/24"] : ["10.92.0.0/23", "10.93.0.0/24"]
      address_scope_id  = var.edited ? null : openstack_networking_addressscope_v2.it.id
      default_quota     = var.edited ? 0 : 512
      default_prefixlen = var.edited ? "27" : "26"
    }
    (local.policy)  = { name = local.name, is_default = var.edited, tags = [var.edited ? "after" : "before"] }
    (local.limit)   = { max_kbps = var.edited ? 4000 : 3000, max_burst_kbps = var.edited ? 0 : 300, direction = var.edited ? "ingress" : "egress" }
    (local.minimum) = { min_kbps = var.edited ? 200 : 100 }
    (local.mark)    = { dscp_mark = var.edited ? 26 : 0 }
    (local.rbac)    = { target_tenant = local.projects[var.edited ? 1 : 0] }
    (local.segment) = { name = local.name, description = var.edited ? "rack" : "", network_type = "vlan" }
  }
}

output "data_sources" {
  value = {
    "data.openstack_networking_quota_v2.it"                      = { id = "${local.projects[0]}/RegionOne", network = 7, floatingip = 0 }
    "data.openstack_networking_addressscope_v2.it"               = { id = basename(local.scope), project_id = local.projects[0] }
    "data.openstack_networking_subnetpool_v2.it"                 = { prefixes = ["10.92.0.0/23", "10.93.0.0/24"], default_prefixlen = 26 }
    "data.openstack_networking_qos_policy_v2.it"                 = { id = basename(local.policy), all_tags = ["before"] }
    "data.openstack_networking_qos_bandwidth_limit_rule_v2.it"   = { id = openstack_networking_qos_bandwidth_limit_rule_v2.it.id, max_burst_kbps = 300 }
    "data.openstack_networking_qos_minimum_bandwidth_rule_v2.it" = { min_kbps = 100, direction = "egress" }
    "data.openstack_networking_qos_dscp_marking_rule_v2.it"      = { id = openstack_networking_qos_dscp_marking_rule_v2.it.id, dscp_mark = 0 }
    "data.openstack_networking_segment_v2.it"                    = { segment_id = basename(local.segment), physical_network = "physnet1" }
  }
}

output "drift" {
  value = {
    "openstack_networking_quota_v2.it"                      = [{ method = "PUT", path = local.quota, body = { quota = { floatingip = 3 } } }]
    "openstack_networking_address_group_v2.it"              = [{ method = "PUT", path = "${local.group}/add_addresses", body = { addresses = ["0.0.0.0/0"] } }]
    "openstack_networking_addressscope_v2.it"               = [{ method = "PUT", path = local.scope, body = { address_scope = { name = "other" } } }]
    "openstack_networking_subnetpool_v2.it"                 = [{ method = "PUT", path = "${local.pool}/add_prefixes", body = { prefixes = ["10.95.0.0/24"] } }]
    "openstack_networking_qos_policy_v2.it"                 = [{ method = "PUT", path = local.policy, body = { policy = { is_default = false } } }]
    "openstack_networking_qos_bandwidth_limit_rule_v2.it"   = [{ method = "PUT", path = local.limit, body = { bandwidth_limit_rule = { max_kbps = 9000 } } }]
    "openstack_networking_qos_minimum_bandwidth_rule_v2.it" = [{ method = "DELETE", path = local.minimum }]
    "openstack_networking_qos_dscp_marking_rule_v2.it"      = [{ method = "PUT", path = local.mark, body = { dscp_marking_rule = { dscp_mark = 8 } } }]
    "openstack_networking_rbac_policy_v2.it"                = [{ method = "DELETE", path = local.rbac }]
    "openstack_networking_segment_v2.it"                    = [{ method = "PUT", path = local.segment, body = { segment = { name = "other" } } }]
  }
}

output "destroyed" {
  value = { (local.quota) = { floatingip = 0 } }
}
