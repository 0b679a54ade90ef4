resource "openstack_networking_secgroup_rule_v2" "respelt" { # ! Duplicate ... secgroup_rule_v2.ssh allows the same
  security_group_id = local.group
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "6"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "unmanaged" { # ! The group already has this rule
  security_group_id = local.group
  direction         = "egress"
  ethertype         = "IPv6"
}

resource "openstack_networking_secgroup_v2" "new" { name = "new" }

resource "openstack_networking_secgroup_rule_v2" "default" { # ! in every new group ... delete_default_rules
  security_group_id = openstack_networking_secgroup_v2.new.id
  direction         = "egress"
  ethertype         = "IPv4"
}

resource "openstack_networking_secgroup_rule_v2" "twice" { # ! twice[0] allows the same
  count             = 2
  security_group_id = openstack_networking_secgroup_v2.new.id
  remote_group_id   = openstack_networking_secgroup_v2.new.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "udp"
  port_range_min    = count.index
  port_range_max    = count.index * 65535
}
