terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

provider "openstack" {
  delayed_auth = true
}

resource "terraform_data" "later" {}

resource "openstack_compute_instance_v2" "new" {
  name       = "new"
  admin_pass = "hunter2"
  metadata   = { role = "web", "größe" = terraform_data.later.id }
  network {
    uuid = terraform_data.later.id
  }
  network {
    name = "second"
  }
  scheduler_hints {
    group = "g"
  }
  vendor_options {}
}

resource "openstack_compute_instance_v2" "no_network" {
  name = "bare"
}

resource "openstack_compute_instance_v2" "edited" {
  name            = "edited"
  admin_pass      = "new password"
  security_groups = ["a", "c", "d"]
  metadata        = { kept = "1", changed = "b", added = "", secret = sensitive("s") }
  network {
    uuid = "n1"
  }
}

resource "openstack_compute_instance_v2" "replaced" {
  name     = "replaced"
  key_pair = terraform_data.later.id
  network {
    uuid = "n1"
  }
  network {
    uuid = "n3"
  }
  scheduler_hints {
    group = "other"
  }
}

resource "openstack_compute_secgroup_v2" "rules" {
  name        = "rules"
  description = "two\nlines"
  dynamic "rule" {
    for_each = [22, 443]
    content {
      from_port   = rule.value
      to_port     = rule.value
      ip_protocol = "tcp"
      cidr        = "192.0.2.0/24"
    }
  }
}

resource "openstack_compute_secgroup_v2" "secret_rules" {
  name        = "secret"
  description = jsonencode({ a = 1, b = [2] })
  rule {
    from_port   = 22
    to_port     = 22
    ip_protocol = "tcp"
    cidr        = sensitive("192.0.2.0/24")
  }
}

resource "openstack_networking_subnet_v2" "lists" {
  network_id      = "n1"
  cidr            = "192.0.2.0/24"
  dns_nameservers = ["a", "b", "c", "x", "e", "f", "g", terraform_data.later.id]
  tags            = ["one", "two"]
}

resource "random_pet" "keepers" {
  keepers = { a = "1", b = null, c = "3" }
}

resource "tls_cert_request" "subject" {
  private_key_pem = "key"
  dns_names       = []
  subject {
    common_name    = "new"
    street_address = ["x"]
  }
}
