a refused request:
  - cloud: {}
  - write:
      main.tf: |
        resource "openstack_networking_network_v2" "web" { name = "web" }
        resource "openstack_networking_subnet_v2" "web" {
          network_id = openstack_networking_subnet_v2.first.network_id
          cidr       = "10.9.0.0/24"
        }
        resource "openstack_networking_subnet_v2" "first" {
          network_id = openstack_networking_network_v2.web.id
          cidr       = "10.9.0.0/16"
        }
  - berm: apply -auto-approve -preflight=false
    code: 1
  - shows: Cannot create the subnet
    vary: 'http\S+(?=/v2.0)|\w{8}(-\w{4}){3}-\w{12}'
