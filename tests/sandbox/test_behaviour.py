"""What the lab cannot show: slow work, expiry, reimaging, and what the sandbox does not serve."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from berm.sandbox.cloud import SERVICES
from tests.sandbox.raw import Raw


def test_work_takes_the_build_time_and_blocks_other_work(start, skip_ahead):
    client = Raw(start(build_time=1000).environment())
    server = f"compute/v2.1/servers/{client.boot()}"
    volume_id = client.call("POST", "volume/v3/volumes", {"volume": {"size": 1}})["id"]
    volume, attachment = f"volume/v3/volumes/{volume_id}", {"volumeAttachment": {"volumeId": volume_id}}

    def statuses(path):
        during = client.get(path)["status"]
        skip_ahead(1000)
        return during, client.send("GET", path).ok and client.get(path)["status"]

    assert client.send("POST", f"{server}/os-volume_attachments", attachment).status_code == 409
    assert client.send("DELETE", volume).status_code == 400
    assert client.get(volume)["status"] == "creating"
    assert statuses(server) == ("BUILD", "ACTIVE")
    for method, path, body, watched, expected in [
        ("POST", f"{server}/os-volume_attachments", attachment, volume, ("reserved", "in-use")),
        ("POST", f"{volume}/action", {"os-extend": {"new_size": 2}}, volume, ("extending", "in-use")),
        ("DELETE", f"{server}/os-volume_attachments/{volume_id}", None, volume, ("detaching", "available")),
        ("DELETE", volume, None, volume, ("deleting", False)),
        ("POST", f"{server}/action", {"rebuild": {"imageRef": client.image}}, server, ("REBUILD", "ACTIVE")),
        ("POST", f"{server}/action", {"resize": {"flavorRef": "2"}}, server, ("RESIZE", "VERIFY_RESIZE")),
        ("DELETE", server, None, server, ("VERIFY_RESIZE", False)),
    ]:
        client.call(method, path, body)
        assert statuses(watched) == expected


def test_a_token_ends_when_it_expires_or_is_revoked_and_fits_one_sandbox(start, skip_ahead):
    environment = start(token_lifetime=1000).environment()
    expiring, revoked, foreign = Raw(environment), Raw(environment), Raw(start().environment())
    foreign.origin = expiring.origin
    revoked.send(
        "DELETE", "identity/v3/auth/tokens", headers={"X-Subject-Token": revoked.session.headers["X-Auth-Token"]}
    )
    assert [each.send("GET", "compute/v2.1/servers").status_code for each in (expiring, revoked, foreign)] == [
        200,
        401,
        401,
    ]
    skip_ahead(1000)
    assert expiring.send("GET", "compute/v2.1/servers").status_code == 401


def test_from_2_93_a_rebuild_reimages_the_boot_volume(start):
    client = Raw(start().environment())
    second = client.send("POST", "image/v2/images", {"disk_format": "raw", "container_format": "bare"}).json()["id"]
    client.send(
        "PUT", f"image/v2/images/{second}/file", data=b"x", headers={"Content-Type": "application/octet-stream"}
    )
    root = {
        "source_type": "image",
        "destination_type": "volume",
        "uuid": client.image,
        "boot_index": 0,
        "volume_size": 1,
    }
    server = f"compute/v2.1/servers/{client.boot(imageRef='', block_device_mapping_v2=[root])}"
    client.call("POST", f"{server}/action", {"rebuild": {"imageRef": second}})
    (volume,) = client.get("volume/v3/volumes/detail")
    assert (volume["status"], volume["volume_image_metadata"]["image_id"]) == ("in-use", second)
    assert (client.get(server)["status"], client.get(server)["image"]) == ("ACTIVE", "")


@pytest.mark.parametrize(
    "path",
    [
        "",
        "dns/v2/zones",
        "identity/v3/groups",
        "compute/v2.1/os-hypervisors",
        "network/v2.0/trunks",
        "volume/v3/backups",
        "image/v2/tasks",
    ],
)
def test_a_path_that_is_not_served_says_so_and_is_never_a_404(start, path):
    reply = Raw(start().environment()).send("GET", path)
    assert reply.status_code == 501
    assert f"The berm sandbox does not serve GET /{path}." in reply.text


def test_oversized_and_deeply_nested_bodies_are_refused(start):
    client = Raw(start().environment())
    assert client.send("POST", "network/v2.0/networks", data=b" " * (2**20 + 1)).status_code == 413
    assert client.send("POST", "network/v2.0/networks", data=b"[" * 100_000).status_code == 400


ROUTES = [
    (route.method, "/".join([prefix, *route.pattern]))
    for prefix, service in SERVICES.items()
    for routes in service._routes.values()
    for route in routes
]
WORDS = st.sampled_from(["name", "network_id", "size", "metadata", "tags", "id", "limit", "marker", "subnet_id", "ü"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=4,
)


def test_no_request_breaks_a_route(start):
    client = Raw(start().environment("admin"))
    ids = {"networks": client.network("a"), "routers": client.make("router")["id"], "servers": client.boot()}

    @settings(max_examples=400, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(ROUTES), VALUES, st.dictionaries(WORDS, WORDS, max_size=1), st.booleans())
    def check(route, value, query, wrapped):
        method, pattern = route
        kind = [*pattern.split("/"), "", ""][2]
        path = pattern.replace("{id}", ids.get(kind, "absent"))
        body = {kind.replace("-", "_").removesuffix("s"): value} if wrapped else value
        reply = client.send(method, path, body, params=query)
        assert reply.status_code != 500, reply.text

    check()
