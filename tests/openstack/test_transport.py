"""TLS, proxies, regions, endpoints and retries."""

from contextlib import ExitStack

import pytest

from tests.support.certificates import Authority
from tests.support.proxy import Proxy, Reply

FIND = 'data "openstack_networking_network_v2" "it" { name = var.external_network }\n'
NETWORK = 'resource "openstack_networking_network_v2" "it" { name = var.prefix }\n'


def provider(*lines):
    return "\n".join(['provider "openstack" {', *lines, "}\n"])


@pytest.fixture
def behind_tls(start, sandbox, tmp_path):
    """Makes a project whose cloud is served over HTTPS. The authority's files are in its parent folder."""
    authority, variables = Authority(tmp_path), sandbox.environment()
    origin = variables["OS_AUTH_URL"].removesuffix("/identity/v3")
    with ExitStack() as stack:

        def behind_tls(*block, mutual=False):
            front = stack.enter_context(Proxy(origin, authority.server_context(mutual)))
            return start(provider(*block) + FIND, variables | {"OS_AUTH_URL": f"{front.url}/identity/v3"})

        yield behind_tls


def test_a_private_authority(behind_tls):
    project = behind_tls()
    assert "certificate is not trusted" in project.run("plan", code=1).text
    project.run("plan", OS_CACERT="../ca.pem")
    project.run("plan", OS_INSECURE="true")
    for entry in ("cacert: ../ca.pem", "verify: false", "insecure: true"):
        project.write(f"clouds:\n  mine:\n    auth: {{}}\n    {entry}\n", "clouds.yaml").run("plan", OS_CLOUD="mine")
    project.write("clouds:\n  mine:\n    verify: true\n", "clouds.yaml")
    assert "not trusted" in project.run("plan", code=1, OS_CLOUD="mine", OS_INSECURE="true").text
    behind_tls('cacert_file = file("../ca.pem")').run("plan")
    assert "not trusted" in behind_tls("insecure = false").run("plan", code=1, OS_INSECURE="true").text


def test_a_client_certificate(behind_tls, tmp_path):
    project = behind_tls('cacert_file = "../ca.pem"', mutual=True)
    assert "client certificate" in project.run("plan", code=1).text
    project.run("plan", OS_CERT="../client.pem", OS_KEY="../client.key")
    behind_tls('cacert_file = "../ca.pem"', 'cert = "../client.pem"', 'key = file("../client.key")', mutual=True).run(
        "plan"
    )

    other_key = (tmp_path / "server.key").read_text()
    shown = project.run("plan", code=1, OS_CERT="../client.pem", OS_KEY=other_key).text
    assert "Invalid client certificate" in shown
    assert other_key.splitlines()[1] not in shown


def test_https_goes_through_the_proxy_unless_excepted(behind_tls, proxy):
    project = behind_tls('cacert_file = "../ca.pem"')
    for exception in ("127.0.0.1", "example.com, 127.0.0.0/8", "*"):
        project.run("plan", HTTPS_PROXY=proxy.url, no_proxy=exception)
    project.run("plan", HTTP_PROXY=proxy.url)
    assert proxy.requests == []
    project.run("plan", https_proxy=proxy.url.replace("://", "://me:pass@"))
    assert {request.method for request in proxy.requests} == {"CONNECT"}
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cGFzcw=="
    assert proxy.requests[0].headers["User-Agent"].startswith("berm/")


@pytest.fixture
def elsewhere(sandbox):
    """Another address of the sandbox."""
    with Proxy(origin := sandbox.environment()["OS_AUTH_URL"].removesuffix("/identity/v3")) as front:
        front.moved = lambda url: url.replace(origin, front.url)
        yield front


def add_endpoints(proxy, elsewhere, **attributes):
    def edit(request, document):
        for service in document.get("token", {}).get("catalog", ()):
            public = next(each for each in service["endpoints"] if each["interface"] == "public")
            service["endpoints"] = [public, public | attributes | {"url": elsewhere.moved(public["url"])}]

    proxy.rewrite(edit)


def test_an_object_stays_in_its_region(elsewhere, watched, proxy):
    add_endpoints(proxy, elsewhere, region="Two", region_id="Two")
    project = watched(
        provider('region = "Two"') + NETWORK + FIND.replace("{ n", '{\nregion = "RegionOne"\nn').replace(" }", "\n}")
    )
    project.apply()
    assert [request.method for request in elsewhere.requests] == ["GET", "POST", "PUT"]
    assert "/quotas/" in elsewhere.requests[0].url
    assert project.attributes("openstack_networking_network_v2.it")["region"] == "Two"

    project.write(NETWORK).assert_no_changes()
    assert [request.method for request in elsewhere.requests] == ["GET", "POST", "PUT", "GET"]


def test_endpoint_type(elsewhere, watched, proxy):
    add_endpoints(proxy, elsewhere, interface="internal")
    watched(FIND).run("plan")
    assert not elsewhere.requests
    watched(provider('endpoint_type = "internalURL"') + FIND).run("plan")
    assert elsewhere.seen("GET", "/networks")


def test_endpoint_overrides(elsewhere, watched):
    watched(provider(f'endpoint_overrides = {{ network = "{elsewhere.url}/network/v2.0/" }}') + FIND).run("plan")
    assert elsewhere.seen("GET", "/network/v2.0/networks")


@pytest.mark.parametrize(("block", "header"), [("", "no-cache"), ("disable_no_cache_header = true", None)])
def test_the_cache_header(watched, proxy, block, header):
    watched(provider(block) + FIND).run("plan")
    assert proxy.seen("GET", "/networks")[0].headers.get("Cache-Control") == header


@pytest.mark.parametrize(("block", "attempts"), [("", 5), ("max_retries = 7", 8)])
def test_reads_are_retried(watched, proxy, block, attempts):
    proxy.intercept("GET", "/networks", Reply(502), *[Reply(503)] * 10)
    assert "503" in watched(provider(block) + FIND).run("plan", code=1).text
    assert len(proxy.seen("GET", "/networks")) == attempts


def test_a_throttled_create_is_repeated(watched, proxy):
    proxy.intercept("POST", "/networks", Reply(429))
    watched(NETWORK).apply()
    assert len(proxy.seen("POST", "/networks")) == 2


def test_a_redirect_gets_no_token(elsewhere, watched, proxy):
    proxy.intercept("GET", "/networks", Reply(302, headers=(("Location", elsewhere.url),)))
    assert elsewhere.url in watched(FIND).run("plan", code=1).text
    assert not elsewhere.requests
