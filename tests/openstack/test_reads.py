"""Reads are batched and lenient, and only the service's own 404 means that an object is gone."""

import json
import re

import pytest

from berm.sandbox import Sandbox
from tests.support.proxy import Reply

NETWORKS = 'resource "openstack_networking_network_v2" "it" {\ncount = 3\nname = var.prefix\nmtu = 1400\n}'
VOLUMES = 'resource "openstack_blockstorage_volume_v3" "it" {\ncount = 2\nsize = 1\n}'


def objects(document):
    """Those of a reply that holds one, or a list."""
    for key, held in document.items():
        if key not in ("token", "images", "flavors", "flavor"):
            yield from (each for each in (held if isinstance(held, list) else [held]) if isinstance(each, dict))


@pytest.mark.parametrize("servers", [20, 100])
def test_a_plan_takes_few_requests_however_many_servers(watched, proxy, servers):
    project = watched("fleet.tf", servers=servers)
    project.apply()
    proxy.requests.clear()
    project.assert_no_changes()
    assert len(proxy.requests) <= 15, [request.url for request in proxy.requests]


def test_searches_for_the_ports_of_servers_share_a_list(watched, proxy):
    project = watched("""
        resource "openstack_networking_network_v2" "it" { count = 2 }
        resource "openstack_networking_subnet_v2" "it" {
          count      = 2
          network_id = openstack_networking_network_v2.it[count.index].id
          cidr       = "10.62.${count.index}.0/24"
        }
        resource "openstack_compute_instance_v2" "it" {
          count       = 30
          name        = var.prefix
          image_name  = var.image
          flavor_name = var.flavor
          network { uuid = openstack_networking_subnet_v2.it[0].network_id }
          network { uuid = openstack_networking_subnet_v2.it[1].network_id }
        }
        data "openstack_networking_port_v2" "by_network" {
          count      = 30
          device_id  = openstack_compute_instance_v2.it[count.index].id
          network_id = openstack_networking_network_v2.it[1].id
        }
        data "openstack_networking_port_v2" "by_mac" {
          count       = 30
          device_id   = openstack_compute_instance_v2.it[count.index].id
          mac_address = upper(openstack_compute_instance_v2.it[count.index].network[0].mac)
        }
        output "found" {
          value = [data.openstack_networking_port_v2.by_mac[*].all_fixed_ips[0],
                   data.openstack_networking_port_v2.by_network[*].all_fixed_ips[0]]
        }
        output "held" { value = [for nic in [0, 1] : openstack_compute_instance_v2.it[*].network[nic].fixed_ip_v4] }
    """)
    project.apply()
    outputs = project.state()["outputs"]
    assert outputs["found"]["value"] == outputs["held"]["value"]
    proxy.requests.clear()
    project.assert_no_changes()
    assert len(proxy.requests) <= 15, [request.url for request in proxy.requests]


def test_a_small_stack_does_not_list_a_large_project(start, tmp_path):
    with Sandbox(tmp_path / "cloud", page_size=25) as cloud:
        crowd = start(VOLUMES.replace("count = 2", "count = 120"), cloud.environment())
        project = start(VOLUMES + "\n" + NETWORKS, cloud.environment())
        project.apply()
        crowd.apply()
        cloud.requests.clear()
        project.assert_no_changes()
        paths = [request.path for request in cloud.requests]
        assert sum("/volumes/detail" in path for path in paths) == 2
        assert [path.count("id=") for path in paths if "/networks" in path] == [3]

        cloud.requests.clear()
        crowd.assert_no_changes()
        assert len(cloud.requests) == 6  # the login, and five pages
        for each in (crowd, project):
            each.state_path.unlink()


@pytest.mark.parametrize("list_reply", [Reply.of(200, {"networks": []}), Reply(400), Reply(404, b"Not Found")])
def test_absence_from_a_list_proves_nothing(watched, proxy, list_reply):
    project = watched(NETWORKS)
    project.apply()
    proxy.intercept("GET", "/networks", list_reply)
    project.assert_no_changes()
    assert (
        len(
            [
                request
                for request in proxy.requests
                if re.search("^GET .*/networks/.", f"{request.method} {request.url}")
            ]
        )
        == 3
    )


@pytest.mark.parametrize(
    "reply",
    [
        Reply(404, b"<html><h1>404 Not Found</h1>nginx</html>", (("Content-Type", "text/html"),)),
        Reply.of(404, {"message": "no Route matched with those values"}),
        Reply.of(404, {"NeutronError": {"type": "HTTPNotFound", "message": "The resource could not be found."}}),
        Reply(200, b"<html>Please sign in</html>", (("Content-Type", "text/html"),)),
        Reply.of(200, {"network": {}}),
        Reply.of(403, {"NeutronError": {"type": "PolicyNotAuthorized", "message": "No."}}),
    ],
    ids=["a web server's page", "a gateway's JSON", "no such URL", "a portal", "no object", "forbidden"],
)
def test_only_the_services_own_404_means_gone(watched, proxy, reply):
    project = watched(NETWORKS)
    project.apply()
    proxy.tamper = lambda request, forward: reply if "/networks" in request.url else forward()
    assert "Cannot read the network" in project.apply(code=1).text
    if reply.status != 200:
        assert "Cannot delete the network" in project.destroy("-refresh=false", code=1).text
    assert len(project.instances()) == 3
    proxy.intercept("GET", "")


def as_floats(body):
    body.update({key: float(value) for key, value in body.items() if type(value) is int})


def as_strings(body):
    body.update({key: str(value) for key, value in body.items() if type(value) in (int, bool)})


def with_blank_numbers(body):
    body.update({key: "" for key, value in body.items() if type(value) is int})


def with_blanks_for_nothing(body):
    body.update({key: "" for key, value in body.items() if value in (None, {}, [])})


def with_duplicates(body):
    body.update({key: body[key] * 2 for key in ("security_groups", "tags") if key in body})


def with_novelties(body):
    body.update({"novel": {"x": [1]}, **({"status": "NOVEL"} if "status" in body else {})})


def with_only_an_id(body):
    for key in body.keys() - {"id"} if "id" in body else ():
        del body[key]


def with_nonsense(body):
    body.update({key: 7 for key, value in body.items() if isinstance(value, (list, dict)) and key != "keypair"})


def with_nonsense_inside(body):
    body.update({key: [None] for key, value in body.items() if value and isinstance(value, list)})
    body.update({key: {"net": None} for key in body.keys() & {"addresses"}})


def test_odd_replies_cause_no_change(watched, proxy):
    project = watched("every_type.tf")
    project.apply()
    oddities = (as_floats, as_strings, with_blank_numbers, with_blanks_for_nothing, with_duplicates, with_novelties)
    for oddity in (*oddities, with_only_an_id, with_nonsense, with_nonsense_inside):

        def edit(request, document, oddity=oddity):
            if "name=" not in request.url or "/servers" in request.url:  # not the data sources' searches
                for body in objects(document):
                    oddity(body)

        proxy.rewrite(edit)
        try:
            assert project.actions() == {}, oddity.__name__
        finally:
            proxy.intercept("GET", "")


def test_one_odd_flavor_does_not_hide_the_others(watched, proxy):
    project = watched('data "openstack_compute_flavor_v2" "it" { name = "m1.huge" }')

    def tamper(request, forward):
        reply = forward()
        if not request.matches("GET", "/flavors/detail"):
            return reply
        flavors = [{"id": "odd", "ram": {}, "swap": "much"}, "", *json.loads(reply.body)["flavors"]]
        return reply._replace(body=json.dumps({"flavors": flavors}).replace("1994752", "1.994752e+06").encode())

    proxy.tamper = tamper
    project.apply()
    flavor = project.attributes("data.openstack_compute_flavor_v2.it")
    assert (flavor["ram"], flavor["swap"]) == (1994752, 0)
