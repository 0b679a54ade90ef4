"""The cloud carries out a create that berm had given up for lost."""

import pytest

from tests.crashes.inventory import assert_same
from tests.crashes.mishaps import (
    ADDRESS,
    FIRST,
    MARKED,
    NETWORK,
    SERVER,
    deliver,
    ids,
    kill_at,
    without_server_group,
)
from tests.support.clouds import eventually
from tests.support.proxy import Reply

DISKS = """
data "openstack_images_image_v2" "os" { name = var.image }

resource "openstack_blockstorage_volume_v3" "disk" {
  count = 2
  size  = 1
}
"""
BORROWER = """
resource "openstack_compute_instance_v2" "it" {
  name         = var.prefix
  flavor_name  = var.flavor
  image_id     = data.openstack_images_image_v2.os.id
  network_mode = "none"

  block_device {
    source_type           = "image"
    destination_type      = "local"
    uuid                  = data.openstack_images_image_v2.os.id
    delete_on_termination = true
  }
  block_device {
    source_type           = "volume"
    destination_type      = "volume"
    boot_index            = -1
    uuid                  = openstack_blockstorage_volume_v3.disk[%d].id
    delete_on_termination = %s
  }
}
"""


def await_status(site, path, status):
    eventually(lambda: site.client.get(path)["status"] == status)


def detach(site, disk):
    (server,) = ids(site, "instance")
    site.client.call("DELETE", f"compute/servers/{server}/os-volume_attachments/{disk}")
    await_status(site, f"block-storage/volumes/{disk}", "available")


@pytest.mark.parametrize("following", ["apply", "destroy"])
def test_a_request_that_outlasts_the_wait_leaves_no_twin(site, proxy, following):
    proxy.intercept("POST", "/servers", Reply(504))
    site.write(SERVER).apply()
    server, volumes = ids(site, "instance"), ids(site, "volume")
    twin = deliver(site, proxy.seen("POST", "/servers")[0])
    assert twin in site.run(following, "-auto-approve").text
    assert (ids(site, "instance"), ids(site, "volume")) == (server if following == "apply" else [], volumes)


@pytest.mark.parametrize("following", ["apply", "destroy"])
def test_a_request_that_outlasts_the_next_run_leaves_no_twin(site, proxy, following):
    request = kill_at(site.write(SERVER), proxy, "/servers", arrives=False)
    site.apply()
    server, volumes = ids(site, "instance"), ids(site, "volume")
    twin = deliver(site, request)
    assert twin in site.run(following, "-auto-approve").text
    assert (ids(site, "instance"), ids(site, "volume")) == (server if following == "apply" else [], volumes)


@pytest.mark.parametrize("ending", MARKED)
def test_a_request_that_arrives_between_plan_and_apply_leaves_no_twin(site, proxy, ending):
    request = kill_at(without_server_group(site), proxy, ending, "-parallelism=1", arrives=False)
    site.run("plan", "-out=plan")
    deliver(site, request)
    site.run("apply", "plan")
    assert_same(site.client, site)
    site.assert_no_changes()


def test_a_replacement_that_arrives_late_leaves_no_twin(site, proxy):
    site.write(NETWORK % FIRST).apply()
    request = kill_at(site, proxy, "/networks", f"-replace={ADDRESS}", arrives=False)
    site.apply(f"-replace={ADDRESS}")
    deliver(site, request)
    site.apply()
    assert ids(site, "network") == [site.attributes(ADDRESS)["id"]]


@pytest.mark.parametrize("crash", [True, False], ids=["crash", "lost reply"])
def test_a_late_server_deletes_no_volume_that_the_configuration_has_let_go_of(site, proxy, crash):
    site.write(DISKS).apply()
    volumes = ids(site, "volume")
    site.write(DISKS + BORROWER % (0, "false"))
    if crash:
        kill_at(site, proxy, "/servers", arrives=False)
    else:
        proxy.intercept("POST", "/servers", Reply(504))
        site.apply()
    site.write(DISKS + BORROWER % (1, "false")).apply()
    deliver(site, proxy.seen("POST", "/servers")[0])
    site.apply()
    assert ids(site, "volume") == volumes


@pytest.mark.parametrize(("deletes", "next_disk"), [("false", 1), ("true", 0), ("true", 1)])
def test_a_late_server_deletes_no_volume_that_was_detached_by_hand(site, proxy, deletes, next_disk):
    site.write(DISKS).apply()
    volumes, disk = ids(site, "volume"), site.attributes("openstack_blockstorage_volume_v3.disk[0]")["id"]
    proxy.intercept("POST", "/servers", Reply(504))
    site.write(DISKS + BORROWER % (0, deletes)).apply()
    detach(site, disk)
    twin = deliver(site, proxy.seen("POST", "/servers")[0])
    site.write(DISKS + BORROWER % (next_disk, deletes)).apply()
    assert twin not in ids(site, "instance")
    assert ids(site, "volume") == volumes


def test_a_late_server_deletes_no_volume_that_was_attached_to_it_by_hand(site, proxy):
    proxy.intercept("POST", "/servers", Reply(504))
    site.write(SERVER).apply()
    disk = site.client.call("POST", "block-storage/volumes", {"volume": {"size": 1}})["id"]
    before = ids(site, "instance"), ids(site, "volume")
    twin = f"compute/servers/{deliver(site, proxy.seen('POST', '/servers')[0])}"
    await_status(site, twin, "ACTIVE")
    await_status(site, f"block-storage/volumes/{disk}", "available")
    site.client.call("POST", f"{twin}/os-volume_attachments", {"volumeAttachment": {"volumeId": disk}})
    await_status(site, f"block-storage/volumes/{disk}", "in-use")
    site.apply()
    assert (ids(site, "instance"), ids(site, "volume")) == before


@pytest.mark.parametrize("words", [[], [f"-target={ADDRESS}"]], ids=["all", "targeted"])
def test_a_late_object_that_was_imported_stays(site, proxy, words):
    proxy.intercept("POST", "/networks", Reply(504))
    site.write(NETWORK % "").apply()
    twin = deliver(site, proxy.seen("POST", "/networks")[0])
    site.write(NETWORK % "" + 'resource "openstack_networking_network_v2" "late" {}')
    site.run("import", "openstack_networking_network_v2.late", twin)
    site.apply(*words)
    assert twin in ids(site, "network")
    assert ADDRESS not in site.actions()


def test_a_late_server_that_took_the_volume_is_taken_over(site, proxy):
    site.write(DISKS).apply()
    volumes = ids(site, "volume")
    request = kill_at(site.write(DISKS + BORROWER % (0, "true")), proxy, "/servers", arrives=False)
    site.run("plan", "-out=plan")
    late = deliver(site, request)
    site.run("apply", "plan")
    assert (ids(site, "instance"), ids(site, "volume")) == ([late], volumes)
    site.assert_no_changes()


def test_a_refusal_after_a_crash_is_reported_at_once(site, proxy):
    kill_at(site.write(NETWORK % ""), proxy, "/networks", arrives=False)
    proxy.intercept("POST", "/networks", Reply(403))
    site.apply(code=1)
    assert site.instances() == {}


def test_a_request_is_still_looked_for_when_the_next_run_fails_too(site, proxy):
    request = kill_at(site.write(NETWORK % ""), proxy, "/networks", arrives=False)
    proxy.intercept("POST", "/networks", *[Reply(500)] * 3)
    site.apply(code=1)
    late = deliver(site, request)
    site.apply()
    assert ids(site, "network") == [late] == [site.attributes(ADDRESS)["id"]]


@pytest.mark.parametrize("sandbox_options", [{"quirks": ["no-microversions"]}])
def test_an_old_cloud_keeps_a_late_server_that_would_take_a_volume_along(site, proxy):
    site.write(DISKS).apply()
    volumes, disk = ids(site, "volume"), site.attributes("openstack_blockstorage_volume_v3.disk[0]")["id"]
    proxy.intercept("POST", "/servers", Reply(504))
    site.write(DISKS + (BORROWER % (0, "true")).replace('network_mode = "none"', "")).apply()
    detach(site, disk)
    twin = deliver(site, proxy.seen("POST", "/servers")[0])
    assert f"The surplus server {twin} would delete the volume {disk} with it" in site.apply(code=1).text
    assert twin in ids(site, "instance")
    assert ids(site, "volume") == volumes
