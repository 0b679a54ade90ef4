locals {
  secrets = { for name, secret in openstack_keymanager_secret_v1.it : name => secret.secret_ref }
  # What the edit takes away.
  authority = var.edited ? null : local.secrets.authority
  revoked   = var.edited ? null : local.secrets.revoked
  policy    = var.edited ? null : openstack_networking_qos_policy_v2.it.id
  versions  = var.edited ? ["TLSv1.2"] : ["TLSv1.2", "TLSv1.3"]
}

resource "openstack_keymanager_secret_v1" "it" {
  for_each                 = var.certificates
  name                     = "${var.prefix}-${each.key}"
  secret_type              = "opaque"
  payload                  = each.value
  payload_content_type     = "application/octet-stream"
  payload_content_encoding = "base64"
}

resource "openstack_networking_network_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.73.0.0/24"
}

resource "openstack_networking_port_v2" "it" {
  network_id = openstack_networking_subnet_v2.it.network_id
}

resource "openstack_networking_qos_policy_v2" "it" {
  name = var.prefix
}

resource "openstack_lb_flavorprofile_v2" "it" {
  name          = var.prefix
  provider_name = "lab"
  flavor_data   = "{}"
}

resource "openstack_lb_flavor_v2" "it" {
  name              = var.prefix
  flavor_profile_id = openstack_lb_flavorprofile_v2.it.id
}

resource "openstack_lb_loadbalancer_v2" "it" {
  vip_port_id           = openstack_networking_port_v2.it.id
  vip_qos_policy_id     = local.policy
  flavor_id             = openstack_lb_flavor_v2.it.id
  loadbalancer_provider = "lab"
}

resource "openstack_lb_listener_v2" "it" {
  loadbalancer_id             = openstack_lb_loadbalancer_v2.it.id
  protocol                    = "TERMINATED_HTTPS"
  protocol_port               = 443
  default_pool_id             = openstack_lb_pool_v2.it.id
  default_tls_container_ref   = local.secrets.bundle
  sni_container_refs          = var.edited ? [] : [local.secrets.bundle]
  client_authentication       = var.edited ? null : "MANDATORY"
  client_ca_tls_container_ref = local.authority
  client_crl_container_ref    = local.revoked
  hsts_max_age                = var.edited ? null : 600
  hsts_preload                = var.edited ? null : true
  alpn_protocols              = ["h2"]
  tls_versions                = local.versions
}

resource "openstack_lb_pool_v2" "it" {
  loadbalancer_id      = openstack_lb_loadbalancer_v2.it.id
  protocol             = "HTTP"
  lb_method            = "ROUND_ROBIN"
  tls_enabled          = true
  tls_container_ref    = var.edited ? null : local.secrets.bundle
  ca_tls_container_ref = local.authority
  crl_container_ref    = local.revoked
  tls_versions         = local.versions
}

output "expected" {
  value = {
    "loadbalancers/${openstack_lb_loadbalancer_v2.it.id}" = {
      vip_port_id       = openstack_networking_port_v2.it.id
      vip_qos_policy_id = local.policy
      flavor_id         = openstack_lb_flavor_v2.it.id
      description       = ""
    }
    "listeners/${openstack_lb_listener_v2.it.id}" = {
      default_pool_id             = openstack_lb_pool_v2.it.id
      sni_container_refs          = var.edited ? [] : [local.secrets.bundle]
      client_authentication       = var.edited ? "NONE" : "MANDATORY"
      client_ca_tls_container_ref = local.authority
      client_crl_container_ref    = local.revoked
      hsts_max_age                = var.edited ? null : 600
      hsts_preload                = !var.edited
      alpn_protocols              = ["h2"]
      tls_versions                = local.versions
    }
    "pools/${openstack_lb_pool_v2.it.id}" = {
      tls_container_ref    = var.edited ? null : local.secrets.bundle
      ca_tls_container_ref = local.authority
      crl_container_ref    = local.revoked
      tls_versions         = local.versions
    }
  }
}
