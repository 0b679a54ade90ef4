a run:
  - write:
      main.tf: |
        variable "cidr" {}
        resource "openstack_networking_network_v2" "main" {}
        resource "openstack_networking_subnet_v2" "main" {
          network_id = openstack_networking_network_v2.main.id
          cidr       = var.cidr
        }
  - save: makes_a_subnet
    to: tests/network.tftest.hcl
  - berm: -sandbox test
  - prints: 1 passed, 0 failed

mocks and overrides:
  - write:
      network/main.tf: 'output "id" { value = "real" }'
      main.tf: |
        module "network" { source = "./network" }
        data "openstack_images_image_v2" "os" { name = "cirros" }
        resource "openstack_compute_instance_v2" "web" {
          name        = "web"
          image_id    = data.openstack_images_image_v2.os.id
          flavor_name = "m1.tiny"
          network { uuid = module.network.id }
        }
        locals { web = openstack_compute_instance_v2.web }
  - save: mock_provider "openstack"
    to: tests/mocked.tftest.hcl
    inside: |
      BLOCK
      run "mocked" {
        assert {
          condition     = [local.web.image_id, local.web.access_ip_v4, local.web.network[0].uuid] == ["image", "10.0.0.5", "network"]
          error_message = "A stand-in was not used."
        }
      }
  - berm: test
  - prints: 1 passed, 0 failed
