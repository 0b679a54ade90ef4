a moved volume stays:
  - write: {main.tf: 'resource "openstack_blockstorage_volume_v2" "data" { size = 1 }'}
  - berm: -sandbox apply -auto-approve
  - write: {main.tf: 'resource "openstack_blockstorage_volume_v3" "data" { size = 1 }'}
  - save: moved {
    to: moved.tf
  - berm: -sandbox apply -auto-approve
  - prints: 0 added, 0 changed, 0 destroyed
