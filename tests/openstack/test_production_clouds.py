"""What a production cloud does and the sandbox does not. A proxy plays the difference."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.proxy import Reply

ADDRESS = "openstack_compute_instance_v2.it"
SERVER = """
resource "openstack_compute_instance_v2" "it" {
  name         = var.edited ? "renamed" : var.prefix
  image_name   = var.image
  flavor_name  = var.flavor
  network_mode = "none"
  %s
}
"""
ZONES = 'data "openstack_blockstorage_availability_zones_v3" "it" { region = "%s" }\n'


def showing(changes, reply):
    """The reply, with these changes to each server in it."""
    if reply.status != 200 or not reply.body:
        return reply
    document = json.loads(reply.body)
    for server in document.get("servers") or [document.get("server", {})]:
        server.update(changes)
    return reply._replace(body=json.dumps(document).encode())


def rescue(proxy):
    """Gives the list of requests to end the rescue."""
    ended = []

    def tamper(request, forward):
        if request.matches("POST", "/action") and "unrescue" in request.json():
            ended.append(request)
            return Reply(202)
        return forward() if ended else showing({"status": "RESCUE"}, forward())

    proxy.tamper = tamper
    return ended


def test_a_rescue_is_shown_and_ended(watched, proxy):
    project = watched(SERVER % "")
    project.apply()
    ended = rescue(proxy)
    assert '"rescue" -> "active"' in project.run("plan").text
    project.apply()
    assert len(ended) == 1
    project.assert_no_changes()


def test_an_ignored_rescue_outlasts_other_changes(watched, proxy):
    project = watched(SERVER % "lifecycle { ignore_changes = [power_state] }")
    project.apply()
    ended = rescue(proxy)
    project.apply("-var=edited=true")
    assert [project.attributes(ADDRESS)[name] for name in ("name", "power_state")] == ["renamed", "rescue"]
    assert not ended


def test_a_delete_that_the_host_fails_is_reported_with_its_fault(watched, proxy):
    project = watched(SERVER % 'timeouts { delete = "10s" }')
    project.apply()
    failed = {"status": "ERROR", "OS-EXT-STS:task_state": None, "fault": {"message": "Disk-is-busy"}}
    proxy.tamper = lambda request, forward: Reply(204) if request.method == "DELETE" else showing(failed, forward())
    assert "Disk-is-busy" in project.destroy(code=1).text
    assert project.attributes(ADDRESS)["id"]
    proxy.tamper = lambda request, forward: forward()


def test_a_server_on_a_port_with_a_minimum_bandwidth_is_asked_for_with_a_later_version(watched, proxy):
    message = "Creating servers with ports having resource requests [...] is not supported until microversion 2.72."
    proxy.intercept("POST", "/servers", Reply.of(400, {"badRequest": {"message": message}}))
    watched(SERVER % "").apply()
    versions = [request.headers["OpenStack-API-Version"] for request in proxy.seen("POST", "/servers")]
    assert versions == ["compute 2.37", "compute 2.72"]


def test_regions_that_name_a_service_differently(watched, proxy):
    def edit(request, document):
        catalog = document.get("token", {}).get("catalog", [])
        for cinder in [each for each in catalog if each["type"] in ("block-storage", "volumev3")][:1]:
            catalog[:] = [each for each in catalog if each["type"] not in ("block-storage", "volumev3")]
            moved = [each | {"region": "Old", "region_id": "Old"} for each in cinder["endpoints"]]
            catalog += [cinder | {"type": "block-storage"}, cinder | {"type": "volumev3", "endpoints": moved}]

    proxy.rewrite(edit)
    watched(ZONES % "Old").run("plan")
    assert proxy.seen("GET", "/os-availability-zone")
    assert 'in region "Nowhere"' in " ".join(watched(ZONES % "Nowhere").run("plan", code=1).text.split())


@pytest.mark.parametrize(("links", "limit"), [("networks_links", "None"), ("network_links", "1")])
def test_odd_links_to_the_next_page(watched, proxy, links, limit):
    """As Octavia writes them when it has no page size, and as Cinder names them for volume types."""

    def tamper(request, forward):
        query = parse_qs(urlsplit(request.url).query)
        if not request.matches("GET", "/networks"):
            return forward()
        if query.get("limit") == ["None"]:
            return Reply(400)
        if "marker" in query:
            return Reply.of(200, {"networks": [{"id": "second", "name": "wanted"}]})
        following = {"rel": "next", "href": f"{request.url}&limit={limit}&marker=first"}
        return Reply.of(200, {"networks": [{"id": "first", "name": "other"}], links: [following]})

    proxy.tamper = tamper
    project = watched('data "openstack_networking_network_v2" "it" { name = "wanted" }')
    project.apply()
    assert project.attributes("data.openstack_networking_network_v2.it")["id"] == "second"


def test_many_long_names_fit_in_urls(watched, proxy):
    project = watched("""
      resource "openstack_compute_instance_v2" "it" {
        count       = 8
        name        = var.prefix
        image_name  = var.image
        flavor_name = var.flavor
        network { name = "${count.index}${replace(format("%0200d", 0), "0", "网")}" }
      }
    """)
    project.run("plan", code=1)
    asked = [request.url for request in proxy.seen("GET", "/networks") if "name=" in request.url]
    assert len({name for url in asked for name in parse_qs(urlsplit(url).query)["name"]}) == 8
    assert max(map(len, asked)) < 8000
