"""Creates of images, secrets and an administrator's objects whose replies are lost."""

import hashlib

import pytest

from tests.support.clouds import Client
from tests.support.proxy import DROP

IMAGE = """
resource "openstack_images_image_v2" "it" {
  name             = var.prefix
  local_file_path  = "main.tf"
  container_format = "bare"
  disk_format      = "raw"
  visibility       = "shared"
}
"""
OFFERINGS = """
resource "openstack_compute_flavor_v2" "it" {
  name        = var.prefix
  ram         = 64
  vcpus       = 1
  disk        = 1
  extra_specs = { a = "b" }
}
resource "openstack_compute_flavor_access_v2" "it" {
  flavor_id = openstack_compute_flavor_v2.it.id
  tenant_id = var.project
}
resource "openstack_compute_aggregate_v2" "it" {
  name     = var.prefix
  metadata = { a = "b" }
}
resource "openstack_blockstorage_volume_type_v3" "it" { name = var.prefix }
resource "openstack_blockstorage_qos_v3" "it" { name = var.prefix }
resource "openstack_blockstorage_volume_type_access_v3" "it" {
  volume_type_id = openstack_blockstorage_volume_type_v3.it.id
  project_id     = var.project
}
resource "openstack_images_image_access_v2" "it" {
  image_id  = openstack_images_image_v2.it.id
  member_id = var.project
}
"""


def lose_first_replies(proxy):
    lost = set()

    def tamper(request, forward):
        reply, key = forward(), (request.method, request.url, request.body)
        if request.method not in ("POST", "PUT") or "auth/tokens" in request.url or key in lost:
            return reply
        lost.add(key)
        return DROP

    proxy.tamper = tamper
    return lost


def test_an_image_is_made_once(watched, proxy, sandbox, prefix):
    project, lost = watched(IMAGE), lose_first_replies(proxy)
    project.apply()
    (image,) = Client(sandbox.environment()).get(f"image/images?name={prefix}")["images"]
    assert image["checksum"] == hashlib.md5((project.directory / "main.tf").read_bytes()).hexdigest()
    assert len(lost) == 2


@pytest.mark.parametrize("arrives", [True, False])
def test_the_next_run_finishes_an_image(watched, proxy, sandbox, prefix, arrives):
    def kill_at_upload(request, forward):
        if not request.matches("PUT", "/file"):
            return forward()
        if arrives:
            forward()
        process.kill()
        return DROP

    project, proxy.tamper = watched(IMAGE), kill_at_upload
    process = project.start("apply", "-auto-approve")
    process.communicate()
    proxy.tamper = lambda request, forward: forward()
    assert "0 destroyed" in project.apply().text
    project.assert_no_changes()
    (image,) = Client(sandbox.environment()).get(f"image/images?name={prefix}")["images"]
    assert (image["status"], len(proxy.seen("POST", "/images"))) == ("active", 1)


def test_objects_with_unique_names_are_found(lab, proxy, start):
    environment = lab["admin"] | {"HTTP_PROXY": proxy.url}
    project = start(IMAGE + OFFERINGS, environment, project=Client(lab["demo"]).project_id)
    lost = lose_first_replies(proxy)
    project.apply()
    project.assert_no_changes()
    assert len(project.instances()) == 8 <= len(lost)


def test_a_secret_without_proof_is_shown_and_not_taken(lab, proxy, start, prefix):
    client, environment = Client(lab["demo"]), lab["demo"] | {"HTTP_PROXY": proxy.url}
    project = start('resource "openstack_keymanager_secret_v1" "it" { name = var.prefix }', environment)
    lose_first_replies(proxy)
    shown = project.apply(code=1).text
    (secret,) = client.get(f"key-manager/secrets?name={prefix}")["secrets"]
    id = secret["secret_ref"].rpartition("/")[2]
    client.remove(f"key-manager/secrets/{id}")
    project.state_path.unlink()
    assert f"{prefix} ({id})" in shown
