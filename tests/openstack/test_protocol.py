"""What the API references allow a cloud to do: in paging, redirects, limits, logins and catalogs."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from berm.provider.errors import Refusal
from berm.providers.openstack import session
from berm.providers.openstack.paging import read_pages
from berm.sandbox import Sandbox
from tests.support.clouds import Client
from tests.support.proxy import Reply

FIND = 'data "openstack_networking_network_v2" "it" { name = var.external_network }\n'
NETWORKS = 'resource "openstack_networking_network_v2" "it" { count = 4 }\n'
EXPIRED = Reply.of(401, {"error": {"message": "Expired."}})


def listed(answer, query=(), by_offset=False):
    async def ask(query):
        return answer(dict(query))

    async def read():
        return [item["id"] async for page in read_pages(ask, "some", "things", query, by_offset) for item in page]

    return asyncio.run(read())


def page(ids, following=None, **more):
    return {"things": [{"id": id} for id in ids], "next": following and f"/things?{following}", **more}


def test_a_list_outlasts_the_delete_of_its_marker(start, proxy, tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["tiny-pages"]) as cloud:
        client, deleted = Client(cloud.environment()), []
        network = client.call("POST", "network/networks", {"network": {}})["id"]
        ports = {client.call("POST", "network/ports", {"port": {"network_id": network}})["id"] for _ in range(7)}

        def tamper(request, forward):
            if not deleted and (marker := parse_qs(urlsplit(request.url).query).get("marker")):
                deleted.extend(marker)
                client.remove(f"network/ports/{marker[0]}")
            return forward()

        proxy.tamper = tamper
        text = f'data "openstack_networking_port_ids_v2" "it" {{ network_id = "{network}" }}'
        project = start(text, cloud.environment() | {"HTTP_PROXY": proxy.url})
        project.apply()
    assert deleted
    assert sorted(project.attributes("data.openstack_networking_port_ids_v2.it")["ids"]) == sorted(ports)


def test_a_marker_that_is_always_refused_does_not_mean_that_the_lists_owner_is_gone():
    def answer(query):
        if "marker" in query:
            raise Refusal("No such marker.", 404, "", "", missing=True)
        return page("a", "marker=a")

    with pytest.raises(Refusal) as caught:
        listed(answer)
    assert not caught.value.missing


@pytest.mark.parametrize(
    "link",
    [
        {"things_links": [{"rel": "next", "href": "/things?limit=1&marker=a"}, {"rel": "previous", "href": "/things"}]},
        {"next": "/things?marker=a&owner=other"},
        {"links": {"next": "/things?marker=a"}},
        {"next": "/things?limit=1&offset=1"},
    ],
    ids=["Octavia, Neutron, Nova and Cinder", "Glance and Keystone", "Designate", "Barbican"],
)
def test_the_filters_outlast_a_link_that_lacks_them(link):
    filters, asked = {"owner": "me", "sort_dir": "desc"}, []

    def answer(query):
        asked.append(query)
        return page("b") if len(asked) > 1 else page("a") | link

    assert listed(answer, list(filters.items())) == ["a", "b"]
    assert all(filters.items() <= query.items() for query in asked)


def test_server_groups_are_listed_beyond_novas_limit(start, tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["tiny-pages"]) as cloud:
        client = Client(cloud.environment())
        for name in "abcde":
            group = {"name": name, "policy": "affinity"}
            last = client.call("POST", "compute/os-server-groups", {"server_group": group})
        project = start('data "openstack_compute_servergroup_v2" "it" { name = "e" }', cloud.environment())
        project.apply()
        assert project.attributes("data.openstack_compute_servergroup_v2.it")["id"] == last["id"]


def test_a_list_by_offset_ends_where_offsets_are_ignored():
    assert listed(lambda query: page("ab"), by_offset=True) == ["a", "b"]


def test_an_empty_page_is_not_the_last():
    pages = {None: page("", "marker=hidden"), "hidden": page("a")}
    assert listed(lambda query: pages[query.get("marker")]) == ["a"]


def test_a_service_that_ignores_markers_gives_each_object_once():
    assert listed(lambda query: page("ab", "marker=b")) == ["a", "b"]


def test_a_delete_between_offsets_hides_no_other_object():
    ids = list("abcde")

    def answer(query):
        if (offset := int(query.get("offset", 0))) and "a" in ids:
            ids.remove("a")
        return page(ids[offset : offset + 2], offset + 2 < len(ids) and f"offset={offset + 2}", total=len(ids))

    assert sorted(listed(answer)) == list("abcde")


def test_a_list_that_keystone_cuts_short_fails_no_refresh(proxy, start, sandbox):
    text = 'resource "openstack_identity_project_v3" "it" {\ncount = 3\nname = "${var.prefix}${count.index}"\n}'
    project = start(text, sandbox.environment("admin") | {"HTTP_PROXY": proxy.url})
    project.apply()
    proxy.rewrite(lambda request, document: "projects" in document and document.update(projects=[], truncated=True))
    project.assert_no_changes()
    project.write('data "openstack_identity_project_ids_v3" "all" {}', "all.tf")
    assert "cut its list of projects short" in project.run("plan", code=1).text
    proxy.tamper = lambda request, forward: forward()


def test_a_url_that_is_too_long_for_a_gateway_is_split(watched, proxy):
    project = watched(NETWORKS)
    project.apply()
    proxy.requests.clear()
    proxy.tamper = lambda request, forward: Reply(414) if request.url.count("id=") > 2 else forward()
    project.assert_no_changes()
    assert not [request for request in proxy.requests if "/networks/" in request.url]


def test_a_read_follows_a_redirect_within_its_origin(watched, proxy):
    def tamper(request, forward):
        if request.matches("GET", "/networks") and "limit=9" not in request.url:
            return Reply(302, headers=(("Location", f"networks?{urlsplit(request.url).query}&limit=9"),))
        return forward()

    proxy.tamper = tamper
    watched(FIND).run("plan")
    assert len(proxy.seen("GET", "/networks")) == 2


def test_a_loop_of_redirects_ends_and_a_create_follows_none(watched, proxy):
    again = Reply(307, headers=(("Location", "networks"),))
    proxy.tamper = lambda request, forward: again if request.matches(request.method, "/networks") else forward()
    assert "answered 307" in watched(FIND).run("plan", code=1).text
    watched('resource "openstack_networking_network_v2" "it" {}').apply(code=1)
    assert len(proxy.seen("POST", "/networks")) == 1


@pytest.mark.parametrize("status", [408, 498])
def test_a_request_that_timed_out_or_met_swifts_rate_limit_is_sent_again(watched, proxy, status):
    proxy.intercept("POST", "/networks", Reply(status))
    watched(NETWORKS.replace("4", "1")).apply()
    assert len(proxy.seen("POST", "/networks")) == 2


@pytest.mark.parametrize(("status", "logins"), [(401, 2), (503, 6)])
def test_an_early_renewal_that_fails_leaves_the_old_token(watched, proxy, monkeypatch, status, logins):
    project = watched(NETWORKS)
    with monkeypatch.context() as patch:
        patch.setattr(session, "time", lambda: 1e12)
        proxy.intercept("POST", "/auth/tokens", lambda reply: reply, *[Reply(status)] * 100)
        project.apply()
    assert len(proxy.seen("POST", "/auth/tokens")) == logins
    proxy.tamper = lambda request, forward: forward()


@pytest.mark.parametrize(("failures", "code", "logins"), [([Reply(503)] * 5, 0, 7), ([EXPIRED], 1, 2)])
def test_a_renewal_is_tried_again_unless_the_credentials_are_refused(watched, proxy, failures, code, logins):
    proxy.intercept("POST", "/auth/tokens", lambda reply: reply, *failures)
    logging_in = proxy.tamper

    def tamper(request, forward):
        renewed = len(proxy.seen("POST", "/auth/tokens")) > 1 + len(failures)
        return EXPIRED if request.matches("GET", "/networks") and not renewed else logging_in(request, forward)

    proxy.tamper = tamper
    watched(FIND).run("plan", code=code)
    assert len(proxy.seen("POST", "/auth/tokens")) == logins


@pytest.mark.parametrize(
    ("current", "old", "text"),
    [
        ("/compute/v2.1", "/compute/v2", 'data "openstack_compute_availability_zones_v2" "it" {}'),
        ("/volume/v3", "/volume/v2", 'data "openstack_blockstorage_availability_zones_v3" "it" {}'),
    ],
)
@pytest.mark.parametrize("beside", [False, True])
def test_an_old_version_in_the_catalog_gives_way_to_the_current_one(watched, proxy, current, old, text, beside):
    def edit(request, document):
        if catalog := document.get("token", {}).get("catalog"):
            aged = json.loads(json.dumps(catalog).replace(current, old))
            assert aged != catalog
            catalog[:] = aged + catalog * beside

    proxy.rewrite(edit)
    watched(text).run("plan")
    (request,) = proxy.seen("GET", "/os-availability-zone")
    assert f"{current}/" in request.url


def test_an_auth_url_of_version_2_logs_in_with_version_3(start, sandbox):
    variables = sandbox.environment()
    variables["OS_AUTH_URL"] = variables["OS_AUTH_URL"].replace("/v3", "/v2.0")
    assert "No changes" in start(FIND, variables).run("plan").text


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        ("identity_project_v3", f'name = "{"a" * 65}"', "at most 64 characters"),
        ("identity_project_v3", 'tags = ["a/b"]', 'without "," or "/"'),
        (
            "keymanager_container_v1",
            'type = "certificate"\nsecret_refs {\nname = "cert"\nsecret_ref = "a"\n}',
            "must name certificate",
        ),
    ],
)
def test_a_published_limit_is_checked_without_the_cloud(start, type, arguments, message):
    shown = start(f'resource "openstack_{type}" "it" {{\n{arguments}\n}}').run("validate", code=1).text
    assert message in " ".join(shown.split())


def test_a_cloud_without_static_routes_is_named(watched, proxy):
    project = watched("""
        resource "openstack_networking_router_v2" "it" {}
        resource "openstack_networking_router_route_v2" "it" {
          router_id        = openstack_networking_router_v2.it.id
          destination_cidr = "172.20.0.0/24"
          next_hop         = "10.7.0.5"
        }
    """)
    proxy.rewrite(lambda request, document: document.get("router", {}).pop("routes", None))
    assert "it lacks that extension" in " ".join(project.apply(code=1).text.split())
