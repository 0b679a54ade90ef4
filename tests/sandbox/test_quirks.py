import json
from datetime import datetime

import pytest
import requests

from berm.sandbox import QUIRKS, Sandbox, SandboxError
from tests.sandbox.raw import Raw


@pytest.fixture
def awkward(start):
    return lambda *quirks: Raw(start(quirks=quirks).environment())


def test_an_unknown_quirk_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(SandboxError, match=r'no quirk "flots".*floats'):
        Sandbox(tmp_path, quirks=["flots"])


def test_floats(awkward):
    cloud = awkward("floats")
    text = cloud.send("GET", "compute/v2.1/flavors/4").text
    assert '"ram":1.994752e+06' in text
    assert '"vcpus":48.0' in text
    assert json.loads(text)["flavor"]["os-flavor-access:is_public"] is True
    assert '"maxTotalRAMSize":1e+08' in cloud.send("GET", "compute/v2.1/limits").text
    assert '"code":404,' in cloud.send("GET", "compute/v2.1/flavors/9").text


def test_empty_strings(awkward):
    cloud = awkward("empty-strings")
    server = cloud.get(f"compute/v2.1/servers/{cloud.boot()}")
    assert [server["metadata"], server["addresses"], server["flavor"]["swap"]] == ["", "", ""]
    assert (server["key_name"], server["tags"], server["flavor"]["ram"]) == (None, [], 512)
    assert cloud.make("router")["external_gateway_info"] == ""


def test_duplicate_groups(awkward):
    cloud = awkward("duplicate-groups")
    path = f"compute/v2.1/servers/{cloud.boot(networks=[{'uuid': cloud.network('a')}])}"
    assert cloud.get(path)["security_groups"] == [{"name": "default"}] * 2
    assert [group["name"] for group in cloud.get(f"{path}/os-security-groups")] == ["default"] * 2
    assert [len(port["security_groups"]) for port in cloud.get("network/v2.0/ports")] == [1]


@pytest.mark.parametrize(("quirks", "backwards"), [([], False), (["reordered-nics"], True)])
def test_reordered_nics(awkward, quirks, backwards):
    cloud = awkward(*quirks)
    path = f"compute/v2.1/servers/{cloud.boot(networks=[{'uuid': cloud.network(name)} for name in 'abc'])}"
    assert list(cloud.get(path)["addresses"]) == sorted("abc", reverse=backwards)
    ports = [interface["port_id"] for interface in cloud.get(f"{path}/os-interface")]
    assert ports == sorted(ports, reverse=backwards)


@pytest.mark.parametrize(
    "path", ["network/v2.0/networks", "compute/v2.1/servers/detail", "volume/v3/volumes", "image/v2/images"]
)
@pytest.mark.parametrize("more", [[], ["no-microversions"]])
def test_tiny_pages_lead_to_everything(awkward, path, more):
    cloud, plural = awkward("tiny-pages", *more), path.split("/")[2]
    cloud.version = "2.1"
    for number in range(5):
        cloud.boot(networks=[])
        cloud.call("POST", "volume/v3/volumes", {"volume": {"size": 1}})
        cloud.call("POST", "image/v2/images", {"name": str(number)})
    for _ in range(5):
        cloud.make("network")
    seen, path = [], f"{path}?limit=100"
    while path:
        page = cloud.send("GET", path).json()
        assert len(page[plural]) <= 2
        seen += [each["id"] for each in page[plural]]
        links = [link["href"] for link in page.get(f"{plural}_links", ()) if link["rel"] == "next"]
        path = f"image{page['next']}" if "next" in page else "".join(links).removeprefix(cloud.origin + "/")
    assert len(seen) == len(set(seen)) == 5 + (plural in ("networks", "images"))


def test_no_microversions(awkward):
    cloud = awkward("no-microversions")
    (compute,) = (each for each in cloud.token["catalog"] if each["type"] == "compute")
    assert {endpoint["url"] for endpoint in compute["endpoints"]} == {f"{cloud.origin}/compute/v2"}
    for version in (*cloud.get("compute/"), cloud.get("compute/v2/")):
        assert (version["id"], version["version"], version["min_version"]) == ("v2.0", "", "")
        assert version["links"][0]["href"] == f"{cloud.origin}/compute/v2/"
    reply = cloud.send("GET", f"compute/v2/servers/{cloud.boot(networks=[])}")
    assert (reply.json()["server"]["flavor"]["id"], "tags" in reply.json()["server"]) == ("1", False)
    assert [name for name in reply.headers if "version" in name.lower()] == []
    assert cloud.get("volume/")[0]["version"] == "3.71"


@pytest.mark.parametrize(("quirks", "status"), [([], 200), (["ports-deleted"], 404)])
def test_ports_deleted_with_their_server_unless_detached_first(awkward, quirks, status):
    cloud = awkward(*quirks)
    network = cloud.network("a")
    attached, detached = (cloud.make("port", network_id=network)["id"] for _ in range(2))
    path = f"compute/v2.1/servers/{cloud.boot(networks=[{'port': attached}, {'port': detached}])}"
    cloud.call("DELETE", f"{path}/os-interface/{detached}")
    cloud.call("DELETE", path)
    assert [cloud.send("GET", f"network/v2.0/ports/{id}").status_code for id in (attached, detached)] == [status, 200]


def test_short_tokens(awkward):
    token = awkward("short-tokens").token
    issued, expires = (datetime.fromisoformat(token[name]) for name in ("issued_at", "expires_at"))
    assert (expires - issued).total_seconds() == pytest.approx(3, abs=0.001)


def test_server_errors(awkward):
    cloud = awkward("server-errors")
    path = f"compute/v2.1/servers/{cloud.boot()}"
    server = cloud.get(path)
    assert (server["status"], server["fault"]["code"]) == ("ERROR", 500)
    assert server["fault"]["message"].startswith("No valid host was found")
    cloud.call("DELETE", path)
    assert cloud.send("GET", path).status_code == 404


@pytest.mark.parametrize(
    ("quirk", "status", "retry_after", "refused"),
    [("rate-limit", 429, "1", [3, 8]), ("unavailable", 503, None, [2, 6])],
)
def test_a_refused_request_does_nothing_and_passes_when_sent_again(awkward, quirk, status, retry_after, refused):
    cloud, seen = awkward(quirk), []  # the login is the first request
    for number in range(9):
        body = {"router": {"name": str(number)}}
        if not (reply := cloud.send("POST", "network/v2.0/routers", body)).ok:
            assert (reply.status_code, reply.headers.get("Retry-After")) == (status, retry_after)
            assert reply.text.startswith("<html>")
            seen.append(number)
            cloud.call("POST", "network/v2.0/routers", body)
    assert seen == refused
    assert len(cloud.get("network/v2.0/routers")) == 9


def test_lost_replies(start):
    sandbox = start(quirks=["lost-replies"])
    cloud = Raw(sandbox.environment())
    cloud.make("router", name="a")
    with pytest.raises(requests.ConnectionError):
        cloud.make("router", name="b")
    assert sorted(router["name"] for router in cloud.get("network/v2.0/routers")) == ["a", "b"]
    cloud.make("router", name="b")
    assert len(cloud.get("network/v2.0/routers")) == 3  # so a blind retry makes it twice
    assert [request.status for request in sandbox.requests] == [201, 201, 0, 200, 201, 200]


def test_one_retry_is_enough_under_all_quirks_at_once(awkward):
    cloud = awkward(*QUIRKS.keys() - {"short-tokens"})

    def statuses():
        for _ in range(40):
            try:
                yield cloud.send("PUT", "network/v2.0/routers/absent", {"router": {}}).status_code
            except requests.ConnectionError:
                yield 0

    seen = list(statuses())
    assert set(seen) == {0, 404, 429, 503}
    assert all(404 in seen[index : index + 2] for index in range(len(seen) - 1))
