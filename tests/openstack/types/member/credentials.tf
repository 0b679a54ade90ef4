data "openstack_identity_auth_scope_v3" "it" { name = "me" }

data "openstack_identity_auth_scope_v3" "with_token" {
  name         = "token"
  set_token_id = true

  lifecycle {
    postcondition {
      condition     = length(self.token_id) > 100
      error_message = "The token is missing."
    }
  }
}

# A member may not list projects.
data "openstack_identity_project_v3" "own" { name = data.openstack_identity_auth_scope_v3.it.project_name }

resource "openstack_identity_application_credential_v3" "bare" {
  name        = "${var.prefix}-bare"
  description = var.edited ? "edited" : null

  lifecycle {
    postcondition {
      condition     = length(self.roles) > 0
      error_message = "It must have the user's roles."
    }
  }
}

resource "openstack_identity_application_credential_v3" "it" {
  name         = var.prefix
  secret       = "${var.prefix}-secret"
  roles        = ["member"]
  unrestricted = true
  expires_at   = "2099-01-01T14:00:00+02:00"
  dynamic "access_rules" {
    for_each = ["GET", "POST"]
    content {
      method  = access_rules.value
      path    = "/v2.0/${var.prefix}"
      service = "network"
    }
  }
}

resource "openstack_identity_ec2_credential_v3" "it" { count = 2 }

locals {
  me         = data.openstack_identity_auth_scope_v3.it
  credential = "identity/users/${local.me.user_id}/application_credentials/${openstack_identity_application_credential_v3.it.id}"
  keys       = [for each in openstack_identity_ec2_credential_v3.it : "identity/users/${local.me.user_id}/credentials/OS-EC2/${each.access}"]
}

output "expected" {
  sensitive = true
  value = merge(
    { for number, path in local.keys : path => { secret = openstack_identity_ec2_credential_v3.it[number].secret, tenant_id = local.me.project_id } },
    { (local.credential) = { unrestricted = true, expires_at = "2099-01-01T12:00:00.000000", access_rules = [{ method = "GET" }, { method = "POST" }] } },
    { for rule in openstack_identity_application_credential_v3.it.access_rules : "identity/users/${local.me.user_id}/access_rules/${rule.id}" => { method = rule.method } },
  )
}

output "data_sources" {
  value = {
    "data.openstack_identity_auth_scope_v3.it" = { id = "me", user_name = "demo", project_name = "demo", project_domain_id = "default", domain_id = "", token_id = null }
    "data.openstack_identity_project_v3.own"   = { id = local.me.project_id }
  }
}

output "replaced" {
  value = ["openstack_identity_application_credential_v3.bare"]
}

output "drift" {
  value = {
    "openstack_identity_application_credential_v3.it" = [{ method = "DELETE", path = local.credential }]
    "openstack_identity_ec2_credential_v3.it[0]"      = [{ method = "DELETE", path = local.keys[0] }]
  }
}
