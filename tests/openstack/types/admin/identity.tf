locals { name = var.edited ? "${var.prefix}-edited" : var.prefix }

resource "openstack_identity_project_v3" "domain" {
  name      = var.prefix
  is_domain = true
}

locals { domain = openstack_identity_project_v3.domain.id }

resource "openstack_identity_project_v3" "parent" {
  name      = "${var.prefix}-parent"
  domain_id = local.domain
}

resource "openstack_identity_project_v3" "it" {
  name        = local.name
  description = var.edited ? null : "project"
  domain_id   = local.domain
  parent_id   = openstack_identity_project_v3.parent.id
  enabled     = !var.edited
  tags        = var.edited ? [] : [var.prefix, "b"]
}

resource "openstack_identity_user_v3" "it" {
  name                                  = local.name
  description                           = var.edited ? null : "user"
  domain_id                             = local.domain
  default_project_id                    = openstack_identity_project_v3.it.id
  password                              = "${local.name}-password"
  extra                                 = var.edited ? { email = "b@example.com" } : { email = "a@example.com", desk = "4" }
  ignore_change_password_upon_first_use = true
  ignore_lockout_failure_attempts       = var.edited
  ignore_password_expiry                = var.edited ? null : true
  multi_factor_auth_enabled             = !var.edited
  dynamic "multi_factor_auth_rule" {
    for_each = var.edited ? [] : [["password", "totp"], ["token"]]
    content { rule = multi_factor_auth_rule.value }
  }
}

resource "openstack_identity_user_v3" "bare" { name = "${var.prefix}-bare" }

resource "openstack_identity_group_v3" "it" {
  name        = local.name
  description = var.edited ? "group" : null
  domain_id   = local.domain
}

resource "openstack_identity_user_membership_v3" "it" {
  user_id  = openstack_identity_user_v3.it.id
  group_id = openstack_identity_group_v3.it.id
}

resource "openstack_identity_role_v3" "it" { name = local.name }

resource "openstack_identity_role_v3" "of_domain" {
  name      = var.prefix
  domain_id = local.domain
}

resource "openstack_identity_role_assignment_v3" "user" {
  user_id    = openstack_identity_user_v3.it.id
  project_id = openstack_identity_project_v3.parent.id
  role_id    = openstack_identity_role_v3.it.id
}

resource "openstack_identity_role_assignment_v3" "group" {
  group_id  = openstack_identity_group_v3.it.id
  domain_id = local.domain
  role_id   = openstack_identity_role_v3.of_domain.id
}

# It differs from the assignment above only in being inherited.
resource "openstack_identity_inherit_role_assignment_v3" "user" {
  user_id    = openstack_identity_user_v3.it.id
  project_id = openstack_identity_project_v3.parent.id
  role_id    = openstack_identity_role_v3.it.id
}

resource "openstack_identity_inherit_role_assignment_v3" "group" {
  group_id  = openstack_identity_group_v3.it.id
  domain_id = local.domain
  role_id   = openstack_identity_role_v3.it.id
}

resource "openstack_identity_service_v3" "it" {
  name        = var.prefix
  type        = var.prefix
  description = var.edited ? "service" : null
  enabled     = var.edited
}

resource "openstack_identity_endpoint_v3" "it" {
  name            = var.edited ? null : var.prefix
  service_id      = openstack_identity_service_v3.it.id
  endpoint_region = "RegionOne"
  interface       = var.edited ? "internal" : null
  url             = "https://${local.name}.invalid"
}

resource "openstack_identity_registered_limit_v3" "used" {
  service_id    = openstack_identity_service_v3.it.id
  resource_name = "widgets"
  default_limit = 0
}

resource "openstack_identity_registered_limit_v3" "it" {
  service_id    = openstack_identity_service_v3.it.id
  resource_name = var.edited ? "gizmos" : "gadgets"
  default_limit = var.edited ? -1 : 10
  description   = var.edited ? null : "registered"
}

# It does not refer to its registered limit: berm itself must put that first.
resource "openstack_identity_limit_v3" "it" {
  service_id     = openstack_identity_service_v3.it.id
  project_id     = openstack_identity_project_v3.parent.id
  resource_name  = "widgets"
  resource_limit = var.edited ? 5 : 0
  description    = var.edited ? "limit" : null
}

data "openstack_identity_project_v3" "by_name" {
  name      = upper(openstack_identity_project_v3.parent.name)
  domain_id = local.domain
}

data "openstack_identity_project_v3" "by_id" { project_id = openstack_identity_project_v3.it.id }

data "openstack_identity_project_v3" "domain" {
  name      = openstack_identity_project_v3.domain.name
  is_domain = true
}

data "openstack_identity_project_ids_v3" "by_regex" {
  domain_id  = openstack_identity_project_v3.it.domain_id
  name_regex = "-parent$"
}

data "openstack_identity_project_ids_v3" "by_tags" {
  tags       = [var.prefix]
  depends_on = [openstack_identity_project_v3.it]
}

data "openstack_identity_user_v3" "it" {
  name      = openstack_identity_user_v3.it.name
  domain_id = local.domain
  enabled   = true
}

data "openstack_identity_group_v3" "it" { name = openstack_identity_group_v3.it.name }

data "openstack_identity_role_v3" "it" {
  name      = openstack_identity_role_v3.of_domain.name
  domain_id = local.domain
}

data "openstack_identity_service_v3" "it" {
  type    = openstack_identity_service_v3.it.type
  enabled = var.edited
}

data "openstack_identity_endpoint_v3" "it" {
  service_type    = var.prefix
  endpoint_region = "RegionOne"
  interface       = openstack_identity_endpoint_v3.it.interface
}

locals {
  project    = "identity/projects/${openstack_identity_project_v3.it.id}"
  user       = "identity/users/${openstack_identity_user_v3.it.id}"
  group      = "identity/groups/${openstack_identity_group_v3.it.id}"
  role       = "identity/roles/${openstack_identity_role_v3.it.id}"
  service    = "identity/services/${openstack_identity_service_v3.it.id}"
  endpoint   = "identity/endpoints/${openstack_identity_endpoint_v3.it.id}"
  registered = "identity/registered_limits/${openstack_identity_registered_limit_v3.it.id}"
  limit      = "identity/limits/${openstack_identity_limit_v3.it.id}"
  membership = "${local.group}/users/${basename(local.user)}"
  of_user    = "projects/${openstack_identity_project_v3.parent.id}/users/${basename(local.user)}/roles/${basename(local.role)}"
  of_group   = "domains/${local.domain}/groups/${basename(local.group)}/roles"
  inherited  = "identity/OS-INHERIT/${local.of_group}/${basename(local.role)}/inherited_to_projects"
}

output "expected" {
  value = {
    "identity/domains/${local.domain}" = { name = var.prefix, enabled = true }
    (local.project)                    = { name = local.name, description = var.edited ? "" : "project", enabled = !var.edited, tags = var.edited ? [] : [var.prefix, "b"] }
    (local.user) = {
      name  = local.name
      email = var.edited ? "b@example.com" : "a@example.com"
      desk  = var.edited ? null : "4"
      options = {
        ignore_change_password_upon_first_use = true
        ignore_lockout_failure_attempts       = var.edited ? true : null
        ignore_password_expiry                = !var.edited
        multi_factor_auth_enabled             = !var.edited
        multi_factor_auth_rules               = var.edited ? null : [["password", "totp"], ["token"]]
      }
    }
    (local.group)      = { name = local.name, description = var.edited ? "group" : "", domain_id = local.domain }
    (local.role)       = { name = local.name, domain_id = null }
    (local.service)    = { type = var.prefix, description = var.edited ? "service" : "", enabled = var.edited }
    (local.endpoint)   = { name = var.edited ? "" : var.prefix, interface = var.edited ? "internal" : "public", url = "https://${local.name}.invalid" }
    (local.registered) = { resource_name = var.edited ? "gizmos" : "gadgets", default_limit = var.edited ? -1 : 10 }
    (local.limit)      = { resource_limit = var.edited ? 5 : 0 }

    (local.membership)                                                      = { text = "" }
    "identity/${local.of_user}"                                             = { text = "" }
    "identity/OS-INHERIT/${local.of_user}/inherited_to_projects"            = { text = "" }
    "identity/${local.of_group}/${openstack_identity_role_v3.of_domain.id}" = { text = "" }
    (local.inherited)                                                       = { text = "" }
  }
}

output "data_sources" {
  value = {
    "data.openstack_identity_project_v3.by_name"      = { project_id = openstack_identity_project_v3.parent.id, parent_id = local.domain }
    "data.openstack_identity_project_v3.by_id"        = { name = var.prefix, description = "project", tags = [var.prefix, "b"] }
    "data.openstack_identity_project_v3.domain"       = { id = local.domain }
    "data.openstack_identity_project_ids_v3.by_regex" = { ids = [openstack_identity_project_v3.parent.id] }
    "data.openstack_identity_project_ids_v3.by_tags"  = { ids = [basename(local.project)] }
    "data.openstack_identity_user_v3.it"              = { id = basename(local.user), description = "user", password_expires_at = "0001-01-01T00:00:00Z" }
    "data.openstack_identity_group_v3.it"             = { id = basename(local.group), domain_id = local.domain }
    "data.openstack_identity_role_v3.it"              = { id = openstack_identity_role_v3.of_domain.id }
    "data.openstack_identity_service_v3.it"           = { id = basename(local.service), name = var.prefix }
    "data.openstack_identity_endpoint_v3.it"          = { id = basename(local.endpoint), service_name = var.prefix, url = "https://${var.prefix}.invalid" }
  }
}

output "drift" {
  value = {
    "openstack_identity_project_v3.it"                    = [{ method = "PATCH", path = local.project, body = { project = { tags = ["other"] } } }]
    "openstack_identity_user_v3.it"                       = [{ method = "PATCH", path = local.user, body = { user = { email = "c@example.com", phone = "1" } } }]
    "openstack_identity_group_v3.it"                      = [{ method = "PATCH", path = local.group, body = { group = { description = "other" } } }]
    "openstack_identity_role_v3.it"                       = [{ method = "PATCH", path = local.role, body = { role = { name = "${var.prefix}-other" } } }]
    "openstack_identity_service_v3.it"                    = [{ method = "PATCH", path = local.service, body = { service = { enabled = false } } }]
    "openstack_identity_endpoint_v3.it"                   = [{ method = "PATCH", path = local.endpoint, body = { endpoint = { url = "https://other.invalid" } } }]
    "openstack_identity_registered_limit_v3.it"           = [{ method = "DELETE", path = local.registered }]
    "openstack_identity_limit_v3.it"                      = [{ method = "PATCH", path = local.limit, body = { limit = { resource_limit = 99 } } }]
    "openstack_identity_user_membership_v3.it"            = [{ method = "DELETE", path = local.membership }]
    "openstack_identity_role_assignment_v3.user"          = [{ method = "DELETE", path = "identity/${local.of_user}" }]
    "openstack_identity_inherit_role_assignment_v3.group" = [{ method = "DELETE", path = local.inherited }]
  }
}
