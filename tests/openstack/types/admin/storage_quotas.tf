locals {
  project = openstack_identity_project_v3.it.id
  compute = "compute/os-quota-sets/${local.project}"
  limits  = "compute/limits?tenant_id=${local.project}"
  storage = "block-storage/os-quota-sets/${local.project}"
}

resource "openstack_identity_project_v3" "it" {
  name = var.prefix
}

resource "openstack_compute_quotaset_v2" "it" {
  project_id     = local.project
  instances      = var.edited ? 3 : 0
  cores          = var.edited ? 0 : -1
  ram            = 4096
  injected_files = 2
  floating_ips   = 5
}

resource "openstack_blockstorage_quotaset_v3" "it" {
  project_id        = local.project
  volumes           = var.edited ? 3 : 0
  gigabytes         = 50
  volume_type_quota = { volumes___DEFAULT__ = var.edited ? 2 : 0 }
}

data "openstack_compute_quotaset_v2" "it" {
  project_id = openstack_compute_quotaset_v2.it.project_id
}

data "openstack_compute_limits_v2" "it" {
  project_id = openstack_compute_quotaset_v2.it.project_id
}

data "openstack_blockstorage_quotaset_v3" "it" {
  project_id = openstack_blockstorage_quotaset_v3.it.project_id
}

output "expected" {
  value = {
    (local.limits) = {
      absolute = { maxTotalInstances = var.edited ? 3 : 0, maxTotalCores = var.edited ? 0 : -1, maxTotalRAMSize = 4096 }
    }
    (local.storage) = { volumes = var.edited ? 3 : 0, gigabytes = 50, volumes___DEFAULT__ = var.edited ? 2 : 0 }
  }
}

output "data_sources" {
  value = {
    "data.openstack_compute_quotaset_v2.it"      = { instances = 0, injected_files = 2, id = "${local.project}/RegionOne" }
    "data.openstack_compute_limits_v2.it"        = { max_total_ram_size = 4096, total_cores_used = 0 }
    "data.openstack_blockstorage_quotaset_v3.it" = { gigabytes = 50, volume_type_quota = { volumes___DEFAULT__ = "0" } }
  }
}

output "drift" {
  value = {
    "openstack_compute_quotaset_v2.it"      = [{ method = "PUT", path = local.compute, body = { quota_set = { ram = 1 } } }]
    "openstack_blockstorage_quotaset_v3.it" = [{ method = "PUT", path = local.storage, body = { quota_set = { volumes___DEFAULT__ = 9 } } }]
  }
}

output "destroyed" {
  value = { (local.storage) = { gigabytes = 50 }, (local.limits) = { absolute = { maxTotalRAMSize = 4096 } } }
}
