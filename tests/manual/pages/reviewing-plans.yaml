a changing stack:
  - cloud: {}
  - copy: {tests/views/changing_stack.tf: main.tf}
  - export: {TF_VAR_web: "12"}
  - berm: apply -auto-approve
  - write: {terraform.tfvars: next = true}
  - run: berm show -html
  - shows: At a glance
    vary: '\d+(?= update)'
  - sh: grep -q '<svg' plan.html && cat plan.md
  - prints: to destroy

user data:
  - write:
      main.tf: |
        variable "release" {}
        resource "openstack_compute_instance_v2" "db" {
          name         = "db"
          image_name   = "cirros"
          flavor_name  = "m1.tiny"
          network_mode = "none"
          user_data    = <<-EOT
            #cloud-config
            hostname: db
            timezone: UTC
            password: hunter2
            packages:
            - postgresql-${var.release}
          EOT
        }
  - berm: -sandbox apply -auto-approve -var=release=16
  - berm: -sandbox plan -var=release=17
  - shows: ~ user_data

the panel:
  - cloud: {}
  - copy: {tests/views/changing_stack.tf: main.tf}
  - export: {TF_VAR_web: "12", TERM: xterm, LINES: "10", COLUMNS: "100", LANG: C.UTF-8}
  - berm: apply -auto-approve -target=openstack_blockstorage_volume_v3.web -target=openstack_networking_subnet_v2.net
  - cloud: {build_time: 3600}
  - watch: apply -auto-approve
    until: 12x compute_volume_attach_v2.web for compute_instance_v2.web
  - shows: steps done
    vary: '[━╺╸]+ |\d+|openstack_\S+'
