locals {
  password = "key-manager/secrets/${openstack_keymanager_secret_v1.password.id}"
  bundle   = "key-manager/containers/${openstack_keymanager_container_v1.bundle.id}"
}

resource "openstack_keymanager_secret_v1" "password" {
  name                 = "${var.prefix} pass+word%41"
  secret_type          = "passphrase"
  payload              = "öpen sesame\n"
  payload_content_type = "text/plain; charset=utf-8"
  expiration           = "2099-01-01T02:00:00+02:00"
  metadata             = var.edited ? { Stage = "two" } : { Stage = "one", gone = "soon" }
  acl {
    read {
      project_access = var.edited
      users          = var.edited ? ["user2", "user3"] : ["user1"]
    }
  }
}

resource "openstack_keymanager_secret_v1" "key" {
  name                     = "${var.prefix}-key"
  algorithm                = "aes"
  bit_length               = 128
  mode                     = "cbc"
  secret_type              = "symmetric"
  payload                  = "AAECAwQFBgcICQoLDA0O/w=="
  payload_content_type     = "application/octet-stream"
  payload_content_encoding = "base64"
}

resource "openstack_keymanager_secret_v1" "unnamed" {
  payload              = "not in base64"
  payload_content_type = "application/octet-stream"
}

resource "openstack_keymanager_container_v1" "bundle" {
  name = "${var.prefix}-bundle"
  type = "generic"
  secret_refs {
    name       = var.edited ? "renamed" : "key"
    secret_ref = openstack_keymanager_secret_v1.key.secret_ref
  }
  secret_refs {
    secret_ref = openstack_keymanager_secret_v1.unnamed.secret_ref
  }
  acl {
    read {
      users = var.edited ? [] : ["user1"]
    }
  }
}

resource "openstack_keymanager_container_v1" "certificate" {
  type = "certificate"
  secret_refs {
    name       = "certificate"
    secret_ref = var.edited ? openstack_keymanager_secret_v1.unnamed.secret_ref : openstack_keymanager_secret_v1.key.secret_ref
  }
}

# The key outlasts its order, so it is made to expire.
resource "openstack_keymanager_order_v1" "key" {
  type = "key"
  meta {
    name                 = "${var.prefix}-ordered"
    algorithm            = "aes"
    bit_length           = 256
    mode                 = "cbc"
    payload_content_type = "application/octet-stream"
    expiration           = timeadd(plantimestamp(), "1h")
  }
  lifecycle {
    ignore_changes = [meta[0].expiration]
  }
}

data "openstack_keymanager_secret_v1" "password" {
  name              = "${var.prefix} pass+word%41"
  expiration_filter = "gt:2098-01-01T00:00:00Z"
  depends_on        = [openstack_keymanager_secret_v1.password]
}

data "openstack_keymanager_secret_v1" "key" {
  name        = "${var.prefix}-key"
  algorithm   = "aes"
  bit_length  = 128
  mode        = "cbc"
  secret_type = "symmetric"
  depends_on  = [openstack_keymanager_secret_v1.key]
}

data "openstack_keymanager_container_v1" "bundle" {
  name       = "${var.prefix}-bundle"
  depends_on = [openstack_keymanager_container_v1.bundle]
}

output "expected" {
  value = {
    (local.password)             = { expiration = "2099-01-01T00:00:00" }
    "${local.password}/metadata" = { stage = var.edited ? "two" : "one", gone = var.edited ? null : "soon" }
    "${local.password}/acl"      = { project-access = var.edited, users = var.edited ? ["user2", "user3"] : ["user1"] }
    (local.bundle)               = { secret_refs = [{ name = var.edited ? "renamed" : "key" }, { name = null }] }
    "${local.bundle}/acl"        = { users = var.edited ? [] : ["user1"] }

    "key-manager/secrets/${openstack_keymanager_secret_v1.key.id}"               = { algorithm = "aes", bit_length = 128 }
    "key-manager/containers/${openstack_keymanager_container_v1.certificate.id}" = { type = "certificate" }
    "key-manager/orders/${openstack_keymanager_order_v1.key.id}" = {
      secret_ref = openstack_keymanager_order_v1.key.secret_ref
      status     = "ACTIVE"
    }
  }
}

output "data_sources" {
  value = {
    "data.openstack_keymanager_secret_v1.password" = {
      payload    = "öpen sesame\n"
      expiration = "2099-01-01T00:00:00Z"
      metadata   = { stage = "one" }
      acl        = [{ read = [{ users = ["user1"], project_access = false }] }]
    }
    "data.openstack_keymanager_secret_v1.key" = {
      payload    = "AAECAwQFBgcICQoLDA0O/w=="
      secret_ref = openstack_keymanager_secret_v1.key.secret_ref
    }
    "data.openstack_keymanager_container_v1.bundle" = { type = "generic", secret_refs = [{ name = "key" }, { name = "" }] }
  }
}

output "replaced" {
  value = ["openstack_keymanager_container_v1.certificate"]
}

output "drift" {
  value = {
    "openstack_keymanager_secret_v1.password" = [
      { method = "PUT", path = "${local.password}/metadata", body = { metadata = { stage = "none" } } },
      { method = "DELETE", path = "${local.password}/acl" },
    ]
    "openstack_keymanager_container_v1.bundle" = [{
      method = "POST"
      path   = "${local.bundle}/secrets"
      body   = { name = "stray", secret_ref = openstack_keymanager_secret_v1.key.secret_ref }
    }]
    "openstack_keymanager_order_v1.key" = [{ method = "DELETE", path = "key-manager/orders/${openstack_keymanager_order_v1.key.id}" }]
  }
}
