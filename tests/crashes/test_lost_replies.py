"""A create's reply is lost, with berm alive or dead."""

import os
import re
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.crashes.inventory import assert_same, bodies, in_cloud, plant_look_alikes
from tests.plugins.conftest import toy  # noqa: F401
from tests.support.clouds import eventually
from tests.support.proxy import DROP, Reply

# Each type's create. Sent again by someone else without berm's marker, it makes a look-alike.
MARKED = ["/networks", "/subnets", "/routers", "/ports", "/security-groups", "/floatingips", "/servers", "/volumes"]
UNIQUE = ["/security-group-rules", "/add_router_interface", "/os-volume_attachments", "/os-keypairs"]
NETWORK = """
resource "openstack_networking_network_v2" "it" {
  name = var.prefix
  tags = ["mine"]
  %s
}
"""
DOOMED = """
resource "openstack_networking_secgroup_v2" "it" { name = var.prefix }

resource "openstack_networking_secgroup_rule_v2" "it" {
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
}
"""
SERVER = """
data "openstack_images_image_v2" "os" { name = var.image }

resource "openstack_compute_instance_v2" "it" {
  name         = var.prefix
  flavor_name  = var.flavor
  network_mode = "none"

  block_device {
    source_type      = "image"
    destination_type = "volume"
    uuid             = data.openstack_images_image_v2.os.id
    volume_size      = 1
  }
}
"""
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
ROUTER = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }
"""
GROUP = 'resource "openstack_compute_servergroup_v2" "it" {\nname = var.prefix\npolicies = ["affinity"]\n}'
KEY = 'resource "openstack_compute_keypair_v2" "it" {\nname = var.prefix\n%s\n}'
FIRST = "lifecycle { create_before_destroy = true }"
ADDRESS = "openstack_networking_network_v2.it"


@pytest.fixture
def site(in_sandbox, proxy):
    return in_sandbox


def without_server_group(site):
    """Nothing proves who made one."""
    text = (site.directory / "main.tf").read_text()
    return site.write(re.sub(r'(?s)resource "openstack_compute_servergroup.*?}', "", text))


def is_create(request, ending):
    return request.matches("POST", ending) or ("add_" in ending and request.matches("PUT", ending))


def kill_at(site, proxy, ending, *words, arrives=True, method=None):
    """Kills an apply while this request is on its way. Returns the request."""
    caught = []

    def tamper(request, forward):
        if caught or not (request.matches(method, ending) if method else is_create(request, ending)):
            return forward()
        caught.append(request)
        if arrives:
            forward()
        process.kill()
        return DROP

    proxy.tamper = tamper
    process = site.start("apply", "-auto-approve", *words)
    shown = process.communicate()[0]
    assert process.returncode == -signal.SIGKILL, shown
    return caught[0]


def deliver(site, request):
    """The cloud gets round to a request."""
    path = re.sub(r"^volume/v3/\w+", "block-storage", re.sub(r"/v2\.[01]", "", request.url.split("/", 3)[3]))
    version = {name: value for name, value in request.headers.items() if name == "OpenStack-API-Version"}
    return site.client.call("POST", path, request.json(), headers=version)["id"]


def await_status(site, path, status):
    eventually(lambda: site.client.get(path)["status"] == status)


def ids(site, kind):
    return sorted(id for type, id in bodies(site.client) if kind in type.split("_"))


@pytest.mark.parametrize("arrives", [True, False], ids=["made", "not made"])
@pytest.mark.parametrize("reply", [DROP, Reply(504), Reply(200, b"<html>")], ids=["no reply", "time-out", "a page"])
def test_every_create_loses_its_reply(site, proxy, reply, arrives):
    without_server_group(site)
    others = in_cloud(plant_look_alikes(site.client, site.variables))
    first = {}

    def tamper(request, forward):
        ending = next((each for each in MARKED + UNIQUE if is_create(request, each)), None)
        if ending is None or first.setdefault(ending, request) is not request:  # one step, as requests run in threads
            return forward()
        if arrives:
            forward()
        return reply

    proxy.tamper = tamper
    site.apply()
    assert set(first) == {*MARKED, *UNIQUE}
    assert_same(site.client, site, others)
    assert "PRIVATE KEY" in site.attributes("openstack_compute_keypair_v2.it")["private_key"]
    site.assert_no_changes()


def test_the_next_run_takes_the_object_over_and_finishes_it(site, proxy):
    kill_at(site.write(NETWORK % ""), proxy, "/networks")
    made = ids(site, "network")
    other = site.client.make("network/networks", {"network": {"name": site.variables["prefix"]}})
    assert "berm takes it over" in site.run("plan").text
    assert site.actions("-refresh=false") == {ADDRESS: "update"}
    site.write(NETWORK % 'description = "since"').apply()
    body = site.client.get(f"network/networks/{site.attributes(ADDRESS)['id']}")
    assert ([body["id"]], body["tags"], body["description"]) == (made, ["mine"], "since")
    assert_same(site.client, site, {("networking_network_v2", other["id"])})
    site.assert_no_changes()


def test_a_look_alike_is_not_taken_for_a_create_that_never_arrived(site, proxy):
    kill_at(site.write(NETWORK % ""), proxy, "/networks", arrives=False)
    other = site.client.make("network/networks", {"network": {"name": site.variables["prefix"]}})
    assert site.actions() == {ADDRESS: "create"}
    site.destroy()
    assert ids(site, "network") == [other["id"]]


def test_a_key_pair_of_the_same_name_with_another_key_is_not_taken(site, proxy):
    mine = site.client.call("POST", "compute/os-keypairs", {"keypair": {"name": "mine"}})["public_key"]
    kill_at(site.write(KEY % f'public_key = "{mine.strip()}"'), proxy, "/os-keypairs", arrives=False)
    site.client.call("POST", "compute/os-keypairs", {"keypair": {"name": site.variables["prefix"]}})
    site.destroy()
    assert len(ids(site, "keypair")) == 2


def test_a_request_that_is_still_at_work_is_waited_for(site, proxy, monkeypatch):
    request = kill_at(site.write(NETWORK % ""), proxy, "/networks", arrives=False)
    monkeypatch.setattr("berm.provider.recovery._PATIENCE", 60)
    made = []
    proxy.intercept("GET", "/networks", lambda reply: made.append(deliver(site, request)) or reply)
    site.apply()
    assert ids(site, "network") == made == [site.attributes(ADDRESS)["id"]]


@pytest.mark.parametrize("comes", [True, False], ids=["on its way", "never made"])
def test_a_routers_gateway_is_set_only_once_its_create_has_had_time(site, proxy, monkeypatch, comes):
    request = kill_at(site.write(ROUTER), proxy, "/routers", arrives=False)
    bare = request.json()["router"]
    gateway = {"router": {"external_gateway_info": bare.pop("external_gateway_info")}}
    id = site.client.call("POST", "network/routers", {"router": bare})["id"]
    if comes:
        monkeypatch.setattr("berm.provider.recovery._PATIENCE", 60)
        lacking = [lambda reply: reply] * 3
        proxy.intercept(
            "GET", id, *lacking, lambda reply: site.client.call("PUT", f"network/routers/{id}", gateway) and reply
        )
    site.apply()
    assert [each.json() for each in proxy.seen("PUT", id)].count(gateway) == (not comes)
    recorded = site.attributes("openstack_networking_router_v2.it")
    assert (recorded["id"], len(recorded["external_fixed_ip"])) == (id, 1)
    site.assert_no_changes()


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
    (server,) = ids(site, "instance")
    site.client.call("DELETE", f"compute/servers/{server}/os-volume_attachments/{disk}")
    await_status(site, f"block-storage/volumes/{disk}", "available")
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


def test_a_cloud_that_stays_away_is_asked_again_by_the_next_run(site, proxy):
    def tamper(request, forward):
        if not proxy.seen("POST", "/networks"):
            return forward()
        if request.method == "POST":
            forward()
        return DROP

    proxy.tamper = tamper
    site.write(NETWORK % "").apply(code=1)
    proxy.intercept("POST", "/networks", Reply(400))
    site.apply()
    assert_same(site.client, site)


def test_a_create_is_sent_three_times_at_most(site, proxy):
    proxy.intercept("POST", "/networks", *[Reply(500)] * 9)
    assert "will look again on its next run" in site.write(NETWORK % "").apply(code=1).text
    assert len(proxy.seen("POST", "/networks")) == 3


def test_a_refused_create_leaves_nothing_in_the_state(site, proxy):
    proxy.intercept("POST", "/networks", Reply(403))
    site.write(NETWORK % "").apply(code=1)
    assert site.instances() == {}


def test_a_cloud_without_descriptions(site, proxy):
    fault = {"type": "HTTPBadRequest", "message": "Unrecognized attribute(s) 'description'"}
    proxy.intercept("POST", "/networks", Reply.of(400, {"NeutronError": fault}))
    site.write(NETWORK % "").apply()
    assert_same(site.client, site)


@pytest.mark.parametrize("arrives", [True, False])
def test_the_old_object_stays_current_until_its_replacement_exists(site, proxy, arrives):
    site.write(NETWORK % FIRST).apply()
    (old,) = ids(site, "network")
    kill_at(site, proxy, "/networks", f"-replace={ADDRESS}", arrives=arrives)
    new = set(ids(site, "network")) - {old}
    assert site.actions() == ({ADDRESS: "update", f"{ADDRESS} (deposed)": "delete"} if arrives else {})
    assert site.attributes(ADDRESS)["id"] == old
    site.apply()
    assert set(ids(site, "network")) == (new or {old})
    assert_same(site.client, site)


def test_provisioners_that_never_ran_mean_a_replacement(site, proxy):
    kill_at(site.write(NETWORK % 'provisioner "local-exec" { command = "touch ran" }'), proxy, "/networks")
    assert site.actions() == {ADDRESS: "delete,create"}
    site.apply()
    assert (site.directory / "ran").exists()
    assert_same(site.client, site)


@pytest.mark.parametrize("sandbox_options", [{"quirks": ["server-errors"]}])
def test_an_object_in_error_is_replaced(site, proxy):
    kill_at(site.write(SERVER), proxy, "/servers")
    assert site.actions() == {"openstack_compute_instance_v2.it": "delete,create"}


def test_a_marker_left_by_a_crash_is_erased(site, proxy):
    kill_at(site.write(SERVER), proxy, "/metadata/berm-creating", method="DELETE", arrives=False)
    server = ids(site, "instance")
    site.apply()
    assert ids(site, "instance") == server
    assert_same(site.client, site)


def test_an_association_whose_port_is_replaced_before_it_is_finished(site, proxy):
    def tamper(request, forward):
        reply = forward()
        if request.method == "PUT" and request.json().get("floatingip", {}).get("port_id"):
            process.kill()
        return reply

    proxy.tamper = tamper
    process = site.start("apply", "-auto-approve", "-target=openstack_networking_floatingip_associate_v2.it")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    proxy.tamper = lambda request, forward: forward()
    site.apply("-var=generation=1")
    assert_same(site.client, site)


def test_a_delete_that_is_still_at_work_is_waited_for(site, proxy, monkeypatch):
    site.write(NETWORK % "").apply()
    (old,) = ids(site, "network")
    kill_at(site, proxy, old, "-destroy", method="DELETE", arrives=False)
    monkeypatch.setattr("berm.provider.recovery._PATIENCE", 60)
    proxy.intercept("GET", old, lambda reply: site.client.remove(f"network/networks/{old}") or reply)
    site.apply()
    assert len(ids(site, "network")) == 1
    assert_same(site.client, site)


def test_a_killed_destroys_own_deletes_are_no_drift(site, proxy):
    site.write(NETWORK % "" + DOOMED).apply()
    (network,) = ids(site, "network")
    group = "openstack_networking_secgroup_v2.it"
    kill_at(site, proxy, site.attributes(group)["id"], "-destroy", f"-target={group}", method="DELETE")
    assert "outside of berm" not in site.run("plan", "-refresh-only").text
    site.client.remove(f"network/networks/{network}")
    assert [change["address"] for change in site.plan_json()["resource_drift"]] == [ADDRESS]
    site.write(NETWORK % "").run("plan", "-out=plan")
    site.run("apply", "plan")
    assert_same(site.client, site)


def test_a_plugins_unfinished_create_stops_the_next_run_once(toy):  # noqa: F811
    toy.write('resource "toy_thing" "it" {\nname = "it"\nbehave = "hang"\n}')
    process = toy.start("apply", "-auto-approve")
    (helper,) = eventually(lambda: toy.noted("hanging"))
    process.kill()
    (toy.directory / "go").touch()
    with suppress(ProcessLookupError):
        os.kill(int(helper), signal.SIGKILL)
    process.communicate()
    shown = toy.write('resource "toy_thing" "it" { name = "it" }').apply(code=1).text
    assert "A create may have been cut short" in shown and "toy_thing.it" in shown
    toy.apply()


def test_taint_overrules_a_takeover(site, proxy):
    kill_at(site.write(NETWORK % ""), proxy, "/tags", method="PUT")
    site.run("taint", ADDRESS)
    assert site.actions() == {ADDRESS: "delete,create"}


def test_without_proof_the_candidates_are_listed_and_left_alone(site, proxy):
    group = {"server_group": {"name": site.variables["prefix"], "policy": "affinity"}}
    earlier = site.client.make("compute/os-server-groups", group)["id"]
    proxy.intercept("POST", "/os-server-groups", lambda _: DROP)
    shown = site.write(GROUP).apply(code=1).text
    (made,) = set(ids(site, "servergroup")) - {earlier}
    for text in (shown, site.apply(code=1).text):
        assert made in text and "openstack_compute_servergroup_v2.it" in text and earlier not in text
    assert len(proxy.seen("POST", "/os-server-groups")) == 1
    site.run("state", "rm", "openstack_compute_servergroup_v2.it")
    site.run("import", "openstack_compute_servergroup_v2.it", made)
    site.assert_no_changes()


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_a_peer_reads_a_state_with_an_unfinished_create(site, proxy, peer, request):
    tool = site.using(request.getfixturevalue(peer))
    site.write(NETWORK % FIRST).apply()
    kill_at(site, proxy, "/networks", f"-replace={ADDRESS}", arrives=False)
    site.write(NETWORK % FIRST + KEY % "")
    kill_at(site, proxy, "/os-keypairs", "-target=openstack_compute_keypair_v2.it", arrives=False)
    site.run("plan")
    assert len(site.instances()) == 3
    tool.run("init")
    assert tool.actions() == {"openstack_compute_keypair_v2.it": "create"}


def test_a_stored_unfinished_create_opens(site):
    marker = "berm-creating-0123456789abcdef01234567"
    made = site.client.call("POST", "network/networks", {"network": {"description": marker}})["id"]
    shutil.copy(Path(__file__).with_name("unfinished.tfstate"), site.state_path)
    site.write(NETWORK % "").apply()
    assert ids(site, "network") == [made] == [site.attributes(ADDRESS)["id"]]
