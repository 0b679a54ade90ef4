locals {
  api      = "load-balancer/lbaas"
  balancer = "${local.api}/loadbalancers/${openstack_lb_loadbalancer_v2.it.id}"
  listener = "${local.api}/listeners/${openstack_lb_listener_v2.it.id}"
  pool     = "${local.api}/pools/${openstack_lb_pool_v2.it.id}"
  spare    = "${local.api}/pools/${openstack_lb_pool_v2.spare.id}"
  member   = "${local.pool}/members/${openstack_lb_member_v2.it.id}"
  monitor  = "${local.api}/healthmonitors/${openstack_lb_monitor_v2.it.id}"
  policy   = "${local.api}/l7policies/${openstack_lb_l7policy_v2.it.id}"
  rule     = "${local.policy}/rules/${openstack_lb_l7rule_v2.it.id}"
  name     = "${var.prefix}-${var.edited ? "b" : "a"}"
}

resource "openstack_networking_network_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.71.0.0/24"
}

resource "openstack_networking_secgroup_v2" "it" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_lb_loadbalancer_v2" "it" {
  name               = local.name
  description        = var.edited ? null : "first"
  vip_subnet_id      = openstack_networking_subnet_v2.it.id
  vip_address        = "10.71.0.9"
  security_group_ids = [openstack_networking_secgroup_v2.it[var.edited ? 1 : 0].id]
  tags               = var.edited ? [] : ["one", "two"]
}

resource "openstack_lb_listener_v2" "it" {
  name                   = local.name
  loadbalancer_id        = openstack_lb_loadbalancer_v2.it.id
  protocol               = "HTTP"
  protocol_port          = 80
  connection_limit       = var.edited ? -1 : 100
  timeout_member_connect = var.edited ? 4000 : 0
  allowed_cidrs          = var.edited ? [] : ["192.0.2.0/24", "10.0.0.0/8"]
  insert_headers         = var.edited ? {} : { X-Forwarded-For = "true" }
  tags                   = [local.name]
}

resource "openstack_lb_pool_v2" "it" {
  name        = local.name
  listener_id = openstack_lb_listener_v2.it.id
  protocol    = "HTTP"
  lb_method   = var.edited ? "LEAST_CONNECTIONS" : "ROUND_ROBIN"
  tls_enabled = var.edited

  dynamic "persistence" {
    for_each = var.edited ? [] : [1]
    content {
      type        = "APP_COOKIE"
      cookie_name = "session"
    }
  }
}

resource "openstack_lb_pool_v2" "spare" {
  description     = "spare"
  loadbalancer_id = openstack_lb_loadbalancer_v2.it.id
  protocol        = "HTTP"
  lb_method       = "SOURCE_IP"
}

resource "openstack_lb_member_v2" "it" {
  pool_id         = openstack_lb_pool_v2.it.id
  subnet_id       = openstack_networking_subnet_v2.it.id
  address         = "10.71.0.20"
  protocol_port   = 8080
  weight          = var.edited ? 5 : 0
  backup          = var.edited
  monitor_address = var.edited ? null : "10.71.0.21"
  monitor_port    = var.edited ? null : 9000
}

resource "openstack_lb_members_v2" "it" {
  pool_id = openstack_lb_pool_v2.spare.id

  member {
    address       = "10.71.0.30"
    protocol_port = 80
    weight        = var.edited ? 0 : null
    monitor_port  = var.edited ? null : 81
  }
  member {
    name          = "second"
    address       = var.edited ? "10.71.0.32" : "10.71.0.31"
    protocol_port = 80
    subnet_id     = openstack_networking_subnet_v2.it.id
  }
}

resource "openstack_lb_monitor_v2" "it" {
  pool_id      = openstack_lb_pool_v2.it.id
  type         = "HTTP"
  delay        = var.edited ? 20 : 10
  timeout      = 5
  max_retries  = 3
  url_path     = var.edited ? "/ready" : null
  http_version = var.edited ? "1.0" : "1.1"
  domain_name  = var.edited ? null : "example.com"
}

resource "openstack_lb_l7policy_v2" "it" {
  listener_id        = openstack_lb_listener_v2.it.id
  position           = 1
  action             = "REDIRECT_PREFIX"
  redirect_prefix    = "https://${var.edited ? "b" : "a"}.example.com"
  redirect_http_code = 301
}

resource "openstack_lb_l7policy_v2" "second" {
  listener_id      = openstack_lb_listener_v2.it.id
  position         = 2
  action           = var.edited ? "redirect_to_pool" : "REDIRECT_TO_URL"
  redirect_url     = var.edited ? null : "https://example.com/moved"
  redirect_pool_id = var.edited ? openstack_lb_pool_v2.spare.id : null
}

resource "openstack_lb_l7rule_v2" "it" {
  l7policy_id  = openstack_lb_l7policy_v2.it.id
  type         = var.edited ? "PATH" : "HEADER"
  compare_type = "STARTS_WITH"
  key          = var.edited ? null : "X-Team"
  value        = var.edited ? "/api" : "blue"
  invert       = var.edited
}

data "openstack_lb_loadbalancer_v2" "it" {
  name       = local.name
  tags_not   = ["three"]
  depends_on = [openstack_lb_listener_v2.it]
}

data "openstack_lb_listener_v2" "it" {
  name            = local.name
  loadbalancer_id = openstack_lb_loadbalancer_v2.it.id
  protocol_port   = 80
  tags            = [local.name]
  depends_on      = [openstack_lb_pool_v2.it]
}

data "openstack_lb_pool_v2" "it" {
  pool_id    = openstack_lb_pool_v2.it.id
  lb_method  = openstack_lb_pool_v2.it.lb_method
  depends_on = [openstack_lb_member_v2.it, openstack_lb_monitor_v2.it]
}

output "expected" {
  value = {
    (local.balancer) = {
      provisioning_status = "ACTIVE"
      name                = local.name
      description         = var.edited ? "" : "first"
      vip_address         = "10.71.0.9"
      tags                = var.edited ? [] : ["one", "two"]
    }
    "network/ports/${openstack_lb_loadbalancer_v2.it.vip_port_id}" = {
      security_groups = [openstack_networking_secgroup_v2.it[var.edited ? 1 : 0].id]
    }
    (local.listener) = {
      admin_state_up         = true
      default_pool_id        = openstack_lb_pool_v2.it.id
      connection_limit       = var.edited ? -1 : 100
      timeout_member_connect = var.edited ? 4000 : 0
      allowed_cidrs          = var.edited ? null : ["10.0.0.0/8", "192.0.2.0/24"]
      insert_headers         = var.edited ? {} : { X-Forwarded-For = "true" }
    }
    (local.pool) = {
      description         = ""
      lb_algorithm        = var.edited ? "LEAST_CONNECTIONS" : "ROUND_ROBIN"
      session_persistence = var.edited ? null : { type = "APP_COOKIE", cookie_name = "session" }
      tls_enabled         = var.edited
    }
    (local.member) = { weight = var.edited ? 5 : 0, backup = var.edited, monitor_port = var.edited ? null : 9000 }
    "${local.spare}/members" = [
      { address = "10.71.0.30", weight = var.edited ? 0 : 1, monitor_port = var.edited ? null : 81 },
      { address = var.edited ? "10.71.0.32" : "10.71.0.31", name = "second" },
    ]
    (local.monitor) = {
      delay       = var.edited ? 20 : 10
      url_path    = var.edited ? "/ready" : "/"
      domain_name = var.edited ? null : "example.com"
    }
    (local.policy) = { position = 1, redirect_http_code = 301, description = "" }
    "${local.api}/l7policies/${openstack_lb_l7policy_v2.second.id}" = {
      position           = 2
      action             = var.edited ? "REDIRECT_TO_POOL" : "REDIRECT_TO_URL"
      redirect_http_code = var.edited ? null : 302
    }
    (local.rule) = { key = var.edited ? null : "X-Team", invert = var.edited, tags = [] }
  }
}

output "data_sources" {
  value = {
    "data.openstack_lb_loadbalancer_v2.it" = {
      id          = openstack_lb_loadbalancer_v2.it.id
      vip_address = "10.71.0.9"
      listeners   = [{ id = openstack_lb_listener_v2.it.id }]
      tags        = ["one", "two"]
    }
    "data.openstack_lb_listener_v2.it" = { id = openstack_lb_listener_v2.it.id, default_pool_id = openstack_lb_pool_v2.it.id }
    "data.openstack_lb_pool_v2.it" = {
      healthmonitor_id    = openstack_lb_monitor_v2.it.id
      members             = [{ id = openstack_lb_member_v2.it.id, address = "10.71.0.20" }]
      session_persistence = [{ type = "APP_COOKIE", cookie_name = "session" }]
    }
  }
}

output "drift" {
  value = {
    "openstack_lb_loadbalancer_v2.it" = [{ method = "PUT", path = local.balancer, body = { loadbalancer = { tags = ["x"] } } }]
    "openstack_lb_listener_v2.it"     = [{ method = "PUT", path = local.listener, body = { listener = { admin_state_up = false } } }]
    "openstack_lb_pool_v2.it"         = [{ method = "PUT", path = local.pool, body = { pool = { session_persistence = { type = "SOURCE_IP" } } } }]
    "openstack_lb_members_v2.it"      = [{ method = "POST", path = "${local.spare}/members", body = { member = { address = "10.71.0.40", protocol_port = 1 } } }]
    "openstack_lb_monitor_v2.it"      = [{ method = "PUT", path = local.monitor, body = { healthmonitor = { delay = 99 } } }]
    "openstack_lb_l7policy_v2.it"     = [{ method = "PUT", path = local.policy, body = { l7policy = { action = "REDIRECT_TO_URL", redirect_url = "https://example.com/x" } } }]
    "openstack_lb_l7rule_v2.it"       = [{ method = "PUT", path = local.rule, body = { rule = { invert = false } } }]
    "openstack_lb_member_v2.it"       = [{ method = "DELETE", path = local.member, slow = true }]
  }
}

output "import_ids" {
  value = {
    "openstack_lb_member_v2.it"  = "${openstack_lb_pool_v2.it.id}/${openstack_lb_member_v2.it.id}"
    "openstack_lb_l7rule_v2.it"  = "${openstack_lb_l7policy_v2.it.id}/${openstack_lb_l7rule_v2.it.id}"
    "openstack_lb_monitor_v2.it" = "${openstack_lb_monitor_v2.it.id}/${openstack_lb_pool_v2.it.id}"
  }
}
