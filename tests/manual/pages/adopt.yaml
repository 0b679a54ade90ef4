a project that was built elsewhere:
  - cloud: {}
  - copy: {examples/web-servers: built}
  - write:
      built/db.tf: |
        resource "openstack_networking_secgroup_v2" "db" { name = "db" }
        resource "openstack_networking_secgroup_rule_v2" "db" {
          security_group_id = openstack_networking_secgroup_v2.db.id
          remote_group_id   = openstack_networking_secgroup_v2.web.id
          direction         = "ingress"
          ethertype         = "IPv4"
          protocol          = "tcp"
          port_range_min    = 5432
          port_range_max    = 5432
        }
  - berm: -chdir=built apply -auto-approve
  - export: {OS_PASSWORD: wrong}
  - run: berm adopt
    answers: "yes\n"
  - prints: 21 to import, 0 to add, 0 to change, 0 to destroy.
  - sh: rm imports.tf; cat network.tf
  - shows: db_tcp_5432_from_web
  - berm: plan -detailed-exitcode
