locals {
  api     = "load-balancer/lbaas"
  profile = "${local.api}/flavorprofiles/${openstack_lb_flavorprofile_v2.it.id}"
  flavor  = "${local.api}/flavors/${openstack_lb_flavor_v2.it.id}"
  quota   = "${local.api}/quotas/${md5(var.prefix)}"
  name    = "${var.prefix}-${var.edited ? "b" : "a"}"
}

resource "openstack_lb_flavorprofile_v2" "it" {
  name          = local.name
  provider_name = "lab"
  flavor_data   = "{ \"topology\": \"SINGLE\", \"size\": 1 }"
}

resource "openstack_lb_flavor_v2" "it" {
  name              = local.name
  description       = var.edited ? null : "first"
  flavor_profile_id = openstack_lb_flavorprofile_v2.it.id
  enabled           = var.edited
}

resource "openstack_lb_quota_v2" "it" {
  project_id     = md5(var.prefix)
  loadbalancer   = var.edited ? 0 : 3
  health_monitor = 4
  l7_policy      = var.edited ? -1 : 5
}

data "openstack_lb_flavorprofile_v2" "it" {
  name          = openstack_lb_flavorprofile_v2.it.name
  provider_name = "lab"
}

data "openstack_lb_flavor_v2" "it" {
  name = openstack_lb_flavor_v2.it.name
}

data "openstack_loadbalancer_flavor_v2" "it" {
  flavor_id = openstack_lb_flavor_v2.it.id
}

output "expected" {
  value = {
    (local.profile) = { name = local.name, flavor_data = jsonencode({ size = 1, topology = "SINGLE" }) }
    (local.flavor)  = { name = local.name, description = var.edited ? "" : "first", enabled = var.edited }
    (local.quota)   = { loadbalancer = var.edited ? 0 : 3, healthmonitor = 4, l7policy = var.edited ? -1 : 5 }
  }
}

output "data_sources" {
  value = {
    "data.openstack_lb_flavorprofile_v2.it"    = { flavorprofile_id = openstack_lb_flavorprofile_v2.it.id }
    "data.openstack_lb_flavor_v2.it"           = { flavor_id = openstack_lb_flavor_v2.it.id, enabled = false }
    "data.openstack_loadbalancer_flavor_v2.it" = { name = local.name, description = "first" }
  }
}

output "drift" {
  value = {
    "openstack_lb_flavorprofile_v2.it" = [{ method = "PUT", path = local.profile, body = { flavorprofile = { name = "${var.prefix}-x" } } }]
    "openstack_lb_flavor_v2.it"        = [{ method = "PUT", path = local.flavor, body = { flavor = { enabled = false } } }]
    "openstack_lb_quota_v2.it"         = [{ method = "PUT", path = local.quota, body = { quota = { healthmonitor = 9 } } }]
  }
}

output "destroyed" {
  value = { (local.quota) = { healthmonitor = 4 } }
}
