# Applied to the sandbox, and then adopted from another folder.
data "openstack_networking_network_v2" "outside" { name = "ext-net" }
data "openstack_networking_secgroup_v2" "default" { name = "default" }
data "openstack_images_image_v2" "cirros" { name = "cirros" }

resource "openstack_networking_network_v2" "app" {
  name = "app"
  tags = ["prod", "eu"]
}
resource "openstack_networking_subnet_v2" "app" {
  network_id = openstack_networking_network_v2.app.id
  cidr       = "10.1.0.0/24"
}
resource "openstack_networking_subnet_v2" "six" {
  name              = "six"
  network_id        = openstack_networking_network_v2.app.id
  cidr              = "fd00:1::/64"
  ip_version        = 6
  ipv6_address_mode = "slaac"
  ipv6_ra_mode      = "slaac"
}
resource "openstack_networking_network_v2" "raw" {
  name                  = "raw"
  admin_state_up        = false
  port_security_enabled = false
}
resource "openstack_networking_subnet_v2" "raw" {
  name        = "raw"
  network_id  = openstack_networking_network_v2.raw.id
  cidr        = "10.2.0.0/24"
  no_gateway  = true
  enable_dhcp = false
}
resource "openstack_networking_subnet_route_v2" "app" {
  subnet_id        = openstack_networking_subnet_v2.app.id
  destination_cidr = "10.9.0.0/16"
  next_hop         = "10.1.0.9"
}
resource "openstack_networking_router_v2" "edge" {
  name                = "edge"
  external_network_id = data.openstack_networking_network_v2.outside.id
}
resource "openstack_networking_router_interface_v2" "app" {
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.app.id
}
resource "openstack_networking_port_v2" "second_leg" {
  network_id = openstack_networking_network_v2.raw.id
  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.raw.id
    ip_address = "10.2.0.77"
  }
}
resource "openstack_networking_router_interface_v2" "raw" {
  router_id = openstack_networking_router_v2.edge.id
  port_id   = openstack_networking_port_v2.second_leg.id
}
resource "openstack_networking_router_route_v2" "edge" {
  router_id        = openstack_networking_router_interface_v2.app.router_id
  destination_cidr = "10.8.0.0/16"
  next_hop         = "10.1.0.9"
}

resource "openstack_networking_secgroup_v2" "web" { name = "web" }
resource "openstack_networking_secgroup_v2" "twin" {
  count                = 2
  name                 = "twin"
  delete_default_rules = true
}
resource "openstack_networking_secgroup_rule_v2" "mutual" {
  count             = 2
  security_group_id = openstack_networking_secgroup_v2.twin[count.index].id
  remote_group_id   = openstack_networking_secgroup_v2.twin[1 - count.index].id
  direction         = "ingress"
  ethertype         = "IPv4"
}
resource "openstack_networking_secgroup_rule_v2" "way_out" {
  security_group_id = openstack_networking_secgroup_v2.twin[0].id
  direction         = "egress"
  ethertype         = "IPv4"
}
resource "openstack_networking_secgroup_rule_v2" "ping" {
  security_group_id = data.openstack_networking_secgroup_v2.default.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "icmp"
  port_range_min    = 8
  port_range_max    = 0
}

resource "openstack_networking_port_v2" "db" {
  name               = "db"
  network_id         = openstack_networking_subnet_v2.app.network_id
  security_group_ids = [openstack_networking_secgroup_v2.twin[0].id]
  allowed_address_pairs { ip_address = "10.1.0.200" }
  depends_on = [openstack_networking_subnet_v2.six]
}
resource "openstack_networking_port_v2" "bare" {
  name               = "bare"
  network_id         = openstack_networking_network_v2.app.id
  no_fixed_ip        = true
  no_security_groups = true
}
resource "openstack_compute_keypair_v2" "deploy" { name = "deploy" }
resource "openstack_compute_servergroup_v2" "spread" {
  name     = "spread"
  policies = ["soft-anti-affinity"]
}
resource "openstack_blockstorage_volume_v3" "data" {
  name     = "data"
  size     = 2
  metadata = { tier = "gold" }
}
resource "openstack_blockstorage_volume_v3" "root" {
  name     = "db-root"
  size     = 1
  image_id = data.openstack_images_image_v2.cirros.id
  metadata = { luks_passphrase = "hunter2", tier = "gold" }
}
resource "openstack_compute_instance_v2" "web" {
  name            = "web"
  image_name      = "cirros"
  flavor_name     = "m1.tiny"
  key_pair        = openstack_compute_keypair_v2.deploy.name
  security_groups = [openstack_networking_secgroup_v2.web.name, openstack_networking_secgroup_v2.twin[1].id]
  user_data       = "password: hunter2"
  admin_pass      = "hunter2"
  config_drive    = true
  metadata        = { role = "web", admin_pass = "hunter2", url = "postgres://app:hunter2@db/app" }
  tags            = ["prod"]
  network { uuid = openstack_networking_port_v2.db.network_id }
  scheduler_hints { group = openstack_compute_servergroup_v2.spread.id }
}
resource "openstack_compute_instance_v2" "worker" {
  name        = "worker"
  flavor_name = "m1.tiny"
  power_state = "shutoff"
  network { uuid = openstack_networking_port_v2.db.network_id }
  network { uuid = openstack_networking_port_v2.db.network_id }
  block_device {
    source_type           = "image"
    destination_type      = "volume"
    uuid                  = data.openstack_images_image_v2.cirros.id
    volume_size           = 1
    delete_on_termination = true
  }
  block_device {
    source_type      = "blank"
    destination_type = "volume"
    volume_size      = 3
    boot_index       = -1
  }
}
resource "openstack_compute_instance_v2" "db" {
  name        = "db"
  flavor_name = "m1.tiny"
  network { port = openstack_networking_port_v2.db.id }
  block_device {
    source_type      = "volume"
    destination_type = "volume"
    uuid             = openstack_blockstorage_volume_v3.root.id
  }
}
resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = openstack_compute_instance_v2.db.id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}
data "openstack_networking_port_v2" "web" { device_id = openstack_compute_instance_v2.web.id }
resource "openstack_networking_floatingip_v2" "web" {
  pool       = "ext-net"
  port_id    = data.openstack_networking_port_v2.web.id
  depends_on = [openstack_networking_router_interface_v2.app]
}

resource "openstack_lb_loadbalancer_v2" "shop" {
  name          = "shop"
  vip_subnet_id = openstack_networking_router_interface_v2.app.subnet_id
}
resource "openstack_networking_floatingip_v2" "shop" {
  pool    = "ext-net"
  port_id = openstack_lb_loadbalancer_v2.shop.vip_port_id
}
resource "openstack_lb_pool_v2" "shared" {
  name            = "shared"
  loadbalancer_id = openstack_lb_loadbalancer_v2.shop.id
  protocol        = "HTTP"
  lb_method       = "ROUND_ROBIN"
}
resource "openstack_lb_listener_v2" "sharing" {
  count           = 2
  loadbalancer_id = openstack_lb_loadbalancer_v2.shop.id
  protocol        = "HTTP"
  protocol_port   = 8080 + count.index
  default_pool_id = openstack_lb_pool_v2.shared.id
}
resource "openstack_lb_listener_v2" "http" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.shop.id
  protocol        = "HTTP"
  protocol_port   = 80
}
resource "openstack_lb_pool_v2" "web" {
  listener_id = openstack_lb_listener_v2.http.id
  protocol    = "HTTP"
  lb_method   = "SOURCE_IP"
  persistence { type = "HTTP_COOKIE" }
}
resource "openstack_lb_members_v2" "web" {
  pool_id = openstack_lb_pool_v2.web.id
  member {
    address       = "10.1.0.50"
    protocol_port = 80
    weight        = 0
  }
}
resource "openstack_lb_monitor_v2" "web" {
  pool_id     = openstack_lb_pool_v2.web.id
  type        = "HTTP"
  delay       = 5
  timeout     = 3
  max_retries = 2
}
resource "openstack_lb_l7policy_v2" "api" {
  listener_id      = openstack_lb_listener_v2.http.id
  action           = "REDIRECT_TO_POOL"
  redirect_pool_id = openstack_lb_pool_v2.shared.id
}
resource "openstack_lb_l7rule_v2" "api" {
  l7policy_id  = openstack_lb_l7policy_v2.api.id
  type         = "PATH"
  compare_type = "STARTS_WITH"
  value        = "/api"
}
