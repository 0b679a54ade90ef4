# An administrator sets another project's quota and keeps a zone for it, and takes over a zone of its own.
locals {
  other  = md5(var.prefix)
  sudo   = { X-Auth-Sudo-Project-ID = local.other }
  accept = "dns/zones/tasks/transfer_accepts/${openstack_dns_transfer_accept_v2.it.id}"
}

resource "openstack_dns_quota_v2" "it" {
  project_id      = local.other
  zones           = var.edited ? 3 : 2
  api_export_size = 0
}

resource "openstack_dns_zone_v2" "theirs" {
  project_id = openstack_dns_quota_v2.it.project_id
  name       = "${var.prefix}-theirs.test."
  email      = "a@example.com"
}

resource "openstack_dns_recordset_v2" "theirs" {
  project_id = local.other
  zone_id    = openstack_dns_zone_v2.theirs.id
  name       = openstack_dns_zone_v2.theirs.name
  type       = "TXT"
  records    = [var.edited ? "\"b c\"" : "a"]
}

resource "openstack_dns_zone_v2" "it" {
  name  = "${var.prefix}.test."
  email = "a@example.com"
}

resource "openstack_dns_transfer_request_v2" "it" {
  zone_id = openstack_dns_zone_v2.it.id
}

resource "openstack_dns_transfer_accept_v2" "it" {
  zone_transfer_request_id = openstack_dns_transfer_request_v2.it.id
  key                      = openstack_dns_transfer_request_v2.it.key
}

data "openstack_dns_zone_v2" "theirs" {
  name         = openstack_dns_zone_v2.theirs.name
  all_projects = true
}

output "expected" {
  value = { (local.accept) = { status = "COMPLETE", zone_id = openstack_dns_zone_v2.it.id } }
}

output "data_sources" {
  value = { "data.openstack_dns_zone_v2.theirs" = { id = openstack_dns_zone_v2.theirs.id, project_id = local.other } }
}

output "drift" {
  value = {
    "openstack_dns_quota_v2.it"           = [{ method = "PATCH", path = "dns/quotas/${local.other}", body = { zones = 9 }, headers = local.sudo }]
    "openstack_dns_transfer_accept_v2.it" = [{ method = "DELETE", path = "dns/zones/tasks/transfer_requests/${openstack_dns_transfer_request_v2.it.id}" }]
  }
}

output "import_ids" {
  value = {
    "openstack_dns_zone_v2.theirs"      = "${openstack_dns_zone_v2.theirs.id}:${local.other}"
    "openstack_dns_recordset_v2.theirs" = "${local.other}/${openstack_dns_recordset_v2.theirs.id}"
  }
}
