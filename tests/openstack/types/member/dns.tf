locals {
  zone    = "dns/zones/${openstack_dns_zone_v2.it.id}"
  records = "${local.zone}/recordsets/${split("/", openstack_dns_recordset_v2.it.id)[1]}"
  offer   = "dns/zones/tasks/transfer_requests/${openstack_dns_transfer_request_v2.it.id}"
  share   = "${local.zone}/shares/${openstack_dns_zone_share_v2.it.id}"
  guest   = md5("${var.prefix}${var.edited}")
}

resource "openstack_dns_zone_v2" "it" {
  name        = "${var.prefix}.test."
  email       = var.edited ? "b@example.com" : "a@example.com"
  description = var.edited ? null : "first"
  ttl         = var.edited ? 600 : null
}

resource "openstack_dns_recordset_v2" "it" {
  zone_id     = openstack_dns_zone_v2.it.id
  name        = "www.${openstack_dns_zone_v2.it.name}"
  type        = "A"
  records     = var.edited ? ["192.0.2.3"] : ["192.0.2.2", "192.0.2.1"]
  ttl         = var.edited ? 0 : 60
  description = var.edited ? "second" : null
}

resource "openstack_dns_recordset_v2" "wildcard" {
  zone_id              = openstack_dns_zone_v2.it.id
  name                 = "*.${openstack_dns_zone_v2.it.name}"
  type                 = "AAAA"
  records              = ["[2001:db8::1]"]
  disable_status_check = !var.edited
}

resource "openstack_dns_zone_share_v2" "it" {
  zone_id           = openstack_dns_zone_v2.it.id
  target_project_id = local.guest
}

resource "openstack_dns_zone_v2" "offered" {
  name  = "${var.prefix}-offered.test."
  email = "a@example.com"
}

resource "openstack_dns_transfer_request_v2" "it" {
  zone_id           = openstack_dns_zone_v2.offered.id
  target_project_id = md5(var.prefix)
  description       = var.edited ? "second" : "first"
}

data "openstack_dns_zone_v2" "it" {
  name       = "${var.prefix}.te*"
  depends_on = [openstack_dns_zone_v2.it]
}

data "openstack_dns_zone_share_v2" "it" {
  zone_id           = openstack_dns_zone_share_v2.it.zone_id
  target_project_id = local.guest
}

output "expected" {
  value = {
    (local.zone) = {
      email       = var.edited ? "b@example.com" : "a@example.com"
      description = var.edited ? null : "first"
      ttl         = var.edited ? 600 : 3600
    }
    (local.records) = {
      records     = var.edited ? ["192.0.2.3"] : ["192.0.2.2", "192.0.2.1"]
      ttl         = var.edited ? null : 60
      description = var.edited ? "second" : null
    }
    "${local.zone}/recordsets/${split("/", openstack_dns_recordset_v2.wildcard.id)[1]}" = { records = ["2001:db8::1"] }

    (local.share) = { target_project_id = local.guest }
    (local.offer) = { description = var.edited ? "second" : "first", key = openstack_dns_transfer_request_v2.it.key }
  }
}

output "data_sources" {
  value = {
    "data.openstack_dns_zone_v2.it" = {
      id             = openstack_dns_zone_v2.it.id
      name           = "${var.prefix}.test."
      project_id     = openstack_dns_zone_v2.it.project_id
      ttl            = 3600
      transferred_at = "0001-01-01T00:00:00Z"
    }
    "data.openstack_dns_zone_share_v2.it" = { share_id = openstack_dns_zone_share_v2.it.id }
  }
}

output "replaced" {
  value = ["openstack_dns_zone_share_v2.it"]
}

output "drift" {
  value = {
    "openstack_dns_zone_v2.it"             = [{ method = "PATCH", path = local.zone, body = { ttl = 5 } }]
    "openstack_dns_recordset_v2.it"        = [{ method = "PUT", path = local.records, body = { records = ["192.0.2.9"] } }]
    "openstack_dns_zone_share_v2.it"       = [{ method = "DELETE", path = local.share }]
    "openstack_dns_transfer_request_v2.it" = [{ method = "PATCH", path = local.offer, body = { description = "x" } }]
  }
}

output "import_ids" {
  value = { "openstack_dns_zone_share_v2.it" = "${openstack_dns_zone_v2.it.id}/${openstack_dns_zone_share_v2.it.id}" }
}
