"""Arguments that are only partly known at plan."""

import hashlib

from tests.support.project import Project

SERVER = r"""
variable "note" { default = "first" }
resource "terraform_data" "database" {
  input = { host = "db", note = var.note }
}
resource "openstack_networking_network_v2" "it" {}
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.0.0.0/24"
}
resource "openstack_compute_instance_v2" "it" {
  name        = "web"
  image_name  = "cirros"
  flavor_name = "m1.tiny"
  user_data   = "#!/bin/sh\necho ${terraform_data.database.output.host}"
  network { uuid = openstack_networking_subnet_v2.it.network_id }
}
"""


def test_user_data_from_a_template_with_an_unknown_part(tmp_path):
    project = Project(tmp_path, prefix=["-sandbox"]).write(SERVER)
    project.apply()
    server = project.attributes("openstack_compute_instance_v2.it")
    assert server["user_data"] == hashlib.sha1(b"#!/bin/sh\necho db").hexdigest()
    assert "may be replaced" in project.apply("-var=note=second").text
    assert project.attributes("openstack_compute_instance_v2.it")["id"] == server["id"]


def test_a_map_entry_that_turns_out_null(tmp_path):
    project = Project(tmp_path, prefix=["-sandbox"]).write("""
        resource "terraform_data" "owner" { input = { name = tostring(null) } }
        resource "openstack_blockstorage_volume_v3" "it" {
          size     = 1
          metadata = { role = "data", owner = terraform_data.owner.output.name }
        }
    """)
    project.apply()
    assert project.attributes("openstack_blockstorage_volume_v3.it")["metadata"] == {"role": "data"}
    project.assert_no_changes()
