"""With the wrong project's credentials, berm refuses to plan."""

import json

import pytest

from berm.sandbox import Sandbox

VOLUMES = """
resource "openstack_blockstorage_volume_v3" "it" {
  count = 2
  name  = var.prefix
  size  = 1
}
"""
SERVER = """
resource "openstack_compute_instance_v2" "it" {
  name         = var.prefix
  image_name   = var.image
  flavor_name  = var.flavor
  network_mode = "none"
}
"""
KEY_PAIR = 'resource "openstack_compute_keypair_v2" "it" { name = var.prefix }\n'
NETWORK = 'resource "openstack_networking_network_v2" "it" { name = var.prefix }\n'
FLAVOR = """
resource "openstack_compute_flavor_v2" "it" {
  name      = var.prefix
  ram       = 64
  vcpus     = 1
  disk      = 1
  is_public = false
}
"""
CLOUD_WIDE = FLAVOR + 'resource "openstack_identity_project_v3" "it" { name = var.prefix }\n'


def drop_notes(project):
    """Leaves the state as a Go provider would have written it."""
    state = project.state()
    for resource in state["resources"]:
        for instance in resource["instances"]:
            instance.pop("private", None)
    project.state_path.write_text(json.dumps(state))


@pytest.mark.parametrize("notes", [True, False], ids=["berm's state", "a Go provider's state"])
@pytest.mark.parametrize("text", [NETWORK, VOLUMES, SERVER, KEY_PAIR], ids=["network", "volumes", "server", "key pair"])
def test_another_project_is_refused(start, users, stranger, text, notes):
    project = start(text, users["demo"])
    project.apply()
    if not notes:
        drop_notes(project)
    before = project.state()["resources"]
    for command in ("plan", "apply -auto-approve", "destroy -auto-approve", "destroy -auto-approve -refresh=false"):
        refusal = project.run(*command.split(), code=1, **stranger).text
        assert "Wrong OpenStack project" in refusal
        assert stranger["OS_PROJECT_NAME"] in refusal
        assert project.state()["resources"] == before
    project.assert_no_changes()


def test_one_object_vouches_for_the_rest(start, member):
    project = start(VOLUMES)
    project.apply()
    drop_notes(project)
    member.remove(f"block-storage/volumes/{project.attributes('openstack_blockstorage_volume_v3.it[0]')['id']}")
    assert project.actions() == {"openstack_blockstorage_volume_v3.it[0]": "create"}


def test_a_deleted_servers_history_vouches_for_it(start, member):
    project = start(SERVER)
    project.apply()
    drop_notes(project)
    member.remove(f"compute/servers/{project.attributes('openstack_compute_instance_v2.it')['id']}")
    assert project.actions() == {"openstack_compute_instance_v2.it": "create"}


def test_an_administrator_does_not_lock_the_owner_out(start, users):
    project = start(NETWORK + SERVER, users["demo"])
    project.apply()
    drop_notes(project)
    project.apply("-refresh-only", **users["admin"])
    project.assert_no_changes()


def test_an_administrator_manages_what_has_no_project_from_any_project(start, admin, users):
    project = start(CLOUD_WIDE, admin.environment)
    project.apply()
    elsewhere = admin.new_member("admin")
    assert project.run("plan", "-detailed-exitcode", **elsewhere).code == 0
    # To a member, a private flavor looks deleted.
    assert "Wrong OpenStack project" in project.run("plan", code=1, **users["demo"]).text
    project.run("destroy", "-auto-approve", **elsewhere)
    assert project.state()["resources"] == []


def test_another_clouds_administrator_is_refused(start, sandbox, tmp_path):
    project = start(CLOUD_WIDE, sandbox.environment("admin"))
    project.apply()
    with Sandbox(tmp_path / "other") as other:
        assert "Wrong OpenStack project" in project.run("plan", code=1, **other.environment("admin")).text


def test_a_public_flavor_vouches_for_no_project(start, admin, users, stranger, prefix):
    flavor = admin.make("compute/flavors", {"flavor": {"name": prefix, "ram": 64, "vcpus": 1, "disk": 1}})
    adopted = f'import {{\nto = openstack_compute_flavor_v2.it\nid = "{flavor["id"]}"\n}}\n'
    project = start(VOLUMES + adopted + FLAVOR.replace("false", "true"), users["demo"])
    project.apply()
    state = project.state_path.read_text()
    drop_notes(project)
    refusal = project.run("plan", code=None, **stranger).text
    project.state_path.write_text(state)
    project.run("state", "rm", "openstack_compute_flavor_v2.it")
    assert "Wrong OpenStack project" in refusal
