resource "openstack_identity_project_v3" "it" {
  name = var.prefix
  tags = ["a"]
}

resource "openstack_identity_user_v3" "it" {
  name                   = var.prefix
  password               = "${var.prefix}-password"
  extra                  = { email = "a@example.com" }
  ignore_password_expiry = true
  multi_factor_auth_rule { rule = ["password", "totp"] }
}

resource "openstack_identity_role_v3" "it" { name = var.prefix }

resource "openstack_identity_role_assignment_v3" "it" {
  user_id    = openstack_identity_user_v3.it.id
  project_id = openstack_identity_project_v3.it.id
  role_id    = openstack_identity_role_v3.it.id
}

resource "openstack_identity_service_v3" "it" {
  name = var.prefix
  type = var.prefix
}

resource "openstack_identity_endpoint_v3" "it" {
  name            = var.prefix
  service_id      = openstack_identity_service_v3.it.id
  endpoint_region = "RegionOne"
  url             = "https://service.invalid"
}

resource "openstack_identity_application_credential_v3" "it" {
  name       = var.prefix
  expires_at = "2099-01-01T12:00:00Z"
}

resource "openstack_networking_addressscope_v2" "it" { name = var.prefix }

resource "openstack_networking_subnetpool_v2" "it" {
  name     = var.prefix
  prefixes = ["10.97.0.0/16"]
}

resource "openstack_networking_qos_policy_v2" "it" { name = var.prefix }

resource "openstack_networking_qos_bandwidth_limit_rule_v2" "it" {
  qos_policy_id = openstack_networking_qos_policy_v2.it.id
  max_kbps      = 3000
}

resource "openstack_networking_network_v2" "it" {
  name = var.prefix

  # An administrator's state has them, as under provider 3.4.0. The older one here would take them for a change.
  lifecycle { ignore_changes = [segments] }
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.98.0.0/24"
}

resource "openstack_networking_subnet_route_v2" "it" {
  subnet_id        = openstack_networking_subnet_v2.it.id
  destination_cidr = "172.20.0.0/24"
  next_hop         = "10.98.0.5"
}

resource "openstack_networking_port_v2" "it" { network_id = openstack_networking_subnet_v2.it.network_id }

resource "openstack_networking_trunk_v2" "it" {
  port_id        = openstack_networking_port_v2.it.id
  admin_state_up = true
}

resource "openstack_networking_rbac_policy_v2" "it" {
  action        = "access_as_shared"
  object_type   = "network"
  object_id     = openstack_networking_network_v2.it.id
  target_tenant = openstack_identity_project_v3.it.id
}
