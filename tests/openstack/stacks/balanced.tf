# Only what the Go provider 1.31 has too.

resource "openstack_networking_network_v2" "it" {
  name = var.prefix
}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.72.0.0/24"
}

resource "openstack_lb_loadbalancer_v2" "it" {
  name          = "${var.prefix}${var.edited}"
  vip_subnet_id = openstack_networking_subnet_v2.it.id
}

resource "openstack_lb_listener_v2" "it" {
  loadbalancer_id  = openstack_lb_loadbalancer_v2.it.id
  protocol         = "HTTP"
  protocol_port    = 80
  connection_limit = var.edited ? 10 : null
}

resource "openstack_lb_pool_v2" "it" {
  listener_id = openstack_lb_listener_v2.it.id
  protocol    = "HTTP"
  lb_method   = var.edited ? "SOURCE_IP" : "ROUND_ROBIN"

  persistence {
    type = "HTTP_COOKIE"
  }
}

resource "openstack_lb_pool_v2" "spare" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.it.id
  protocol        = "HTTP"
  lb_method       = "ROUND_ROBIN"
}

resource "openstack_lb_member_v2" "it" {
  pool_id       = openstack_lb_pool_v2.it.id
  address       = var.edited ? "10.72.0.21" : "10.72.0.20"
  protocol_port = 80
}

resource "openstack_lb_members_v2" "it" {
  pool_id = openstack_lb_pool_v2.spare.id

  member {
    address       = var.edited ? "10.72.0.31" : "10.72.0.30"
    protocol_port = 80
    subnet_id     = openstack_networking_subnet_v2.it.id
  }
}

resource "openstack_lb_monitor_v2" "it" {
  pool_id     = openstack_lb_pool_v2.it.id
  type        = "HTTP"
  delay       = var.edited ? 20 : 10
  timeout     = 5
  max_retries = 3
}

resource "openstack_lb_l7policy_v2" "it" {
  listener_id  = openstack_lb_listener_v2.it.id
  action       = "REDIRECT_TO_URL"
  redirect_url = "https://example.com/${var.edited}"
}

resource "openstack_lb_l7rule_v2" "it" {
  l7policy_id  = openstack_lb_l7policy_v2.it.id
  type         = "PATH"
  compare_type = "STARTS_WITH"
  value        = "/${var.edited}"
}
