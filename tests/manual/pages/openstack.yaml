a named cloud:
  - cloud: {}
  - export: {OS_PASSWORD: wrong}
  - write: {main.tf: 'resource "openstack_networking_network_v2" "it" {}'}
  - save: provider "openstack"
    to: provider.tf
    replace: {RegionTwo: RegionOne}
  - berm: apply -auto-approve
  - prints: 1 added
