"""A create's reply is lost, with berm alive or dead."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.crashes.inventory import assert_same, in_cloud, plant_look_alikes
from tests.crashes.mishaps import (
    ADDRESS,
    FIRST,
    MARKED,
    NETWORK,
    SERVER,
    deliver,
    ids,
    is_create,
    kill_at,
    without_server_group,
)
from tests.plugins.conftest import toy  # noqa: F401
from tests.support.clouds import eventually
from tests.support.proxy import DROP, Reply

UNIQUE = ["/security-group-rules", "/add_router_interface", "/os-volume_attachments", "/os-keypairs"]
DOOMED = """
resource "openstack_networking_secgroup_v2" "it" { name = var.prefix }

resource "openstack_networking_secgroup_rule_v2" "it" {
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
}
"""
ROUTER = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }
"""
GROUP = 'resource "openstack_compute_servergroup_v2" "it" {\nname = var.prefix\npolicies = ["affinity"]\n}'
KEY = 'resource "openstack_compute_keypair_v2" "it" {\nname = var.prefix\n%s\n}'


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
