"""Object storage, beyond each type's life cycle. The sandbox has no Swift."""

import json

import pytest
import requests

from tests.support.clouds import Client
from tests.support.proxy import DROP, Reply

CONTAINER = "openstack_objectstorage_container_v1.it"
LINK = "openstack_objectstorage_tempurl_v1.it"


def container(arguments=""):
    return f"""
        resource "openstack_objectstorage_container_v1" "it" {{
          name = var.prefix
          {arguments}
        }}
    """


def stored(arguments):
    return f"""
        resource "openstack_objectstorage_object_v1" "it" {{
          container_name = {CONTAINER}.name
          name           = "a b/ü.txt"
          {arguments}
        }}
    """


def link(arguments):
    return f"""
        resource "openstack_objectstorage_tempurl_v1" "it" {{
          container = {CONTAINER}.name
          object    = openstack_objectstorage_object_v1.it.name
          {arguments}
        }}
    """


@pytest.fixture
def swift(lab):
    return Client(lab["demo"])


@pytest.mark.parametrize("arguments", ["", 'digest = "sha512"\nkey = "second"'])
def test_a_temporary_url_opens_the_object(lab, start, arguments):
    keys = container('metadata = { Temp-URL-Key = "first", Temp-URL-Key-2 = "second" }')
    project = start(keys + stored('content = "hello"') + link(f"ttl = 600\n{arguments}"), lab["demo"])
    project.apply()
    assert requests.get(project.attributes(LINK)["url"], timeout=60).text == "hello"


@pytest.mark.parametrize("regenerate", [True, False])
def test_an_expired_url_is_replaced_on_request(lab, start, regenerate):
    expired = link(f'ttl = -5\nkey = "k"\nregenerate = {json.dumps(regenerate)}')
    project = start(container() + stored('content = ""') + expired, lab["demo"])
    project.apply()
    assert project.actions() == ({LINK: "delete,create"} if regenerate else {})
    project.apply()


def test_only_force_destroy_deletes_objects(lab, start, swift, prefix, monkeypatch):
    monkeypatch.setattr("berm.providers.openstack.object_storage.containers._EMPTYING_SECONDS", 0)
    monkeypatch.setattr("berm.providers.openstack.object_storage.containers._PAGE", 2)
    project = start(container("versioning = true\nforce_destroy = var.edited"), lab["demo"])
    project.apply()
    for name in ["a", "a", "a", "b//c/", "x%3Fy", "%C3%BC"]:
        assert swift.request("PUT", f"object-store/{prefix}/{name}", data=b"data").ok
    assert 'apply "force_destroy = true"' in project.destroy(code=1).text
    assert swift.exists(f"object-store/{prefix}/a")
    project.apply("-var=edited=true")
    assert "Every object in the container" in project.destroy().text
    assert not swift.exists(f"object-store/{prefix}")


def test_a_new_name_is_refused(lab, start):
    project = start(container("force_destroy = true"), lab["demo"])
    project.apply()
    assert 'cannot change "name"' in project.run("plan", "-var=prefix=other", code=1).text


def test_a_replacement_does_not_delete_its_successor(lab, start):
    project = start(container() + stored('content = "a"\nlifecycle { create_before_destroy = true }'), lab["demo"])
    project.apply()
    shown = project.run("plan", "-replace=openstack_objectstorage_object_v1.it", code=1).text
    assert "cannot be made before it is destroyed" in shown


def test_an_update_keeps_what_it_does_not_manage(lab, start, swift, prefix):
    project = start(container() + stored('content = "ours"\nmetadata = { edited = var.edited }'), lab["demo"])
    project.apply()
    path = f"object-store/{prefix}/a%20b/%C3%BC.txt"
    swift.request("PUT", path, data=b"theirs", headers={"X-Object-Meta-By": "them", "X-Object-Meta-Edited": "false"})
    project.apply("-var=edited=true")
    reply = swift.request("GET", path)
    assert reply.text == "theirs"
    assert (reply.headers["X-Object-Meta-By"], reply.headers["X-Object-Meta-Edited"]) == ("them", "true")


def test_a_wrong_etag_leaves_the_old_content(lab, start, swift, prefix):
    project = start(container() + stored('content = var.edited\netag = var.edited ? md5("x") : null'), lab["demo"])
    project.apply()
    assert "Wrong etag" in project.apply("-var=edited=true", code=1).text
    assert swift.request("GET", f"object-store/{prefix}/a%20b/%C3%BC.txt").text == "false"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (container('metadata = { "a b" = "c" }'), "keys without spaces"),
        (container('metadata = { a = "b\\r\\nX-Container-Read: .r:*" }'), "line break"),
        (container('container_read = "a\\nb"'), "line break"),
        (container() + stored(""), "The object has no content"),
        (container() + stored('content = "a"\ndelete_at = "tomorrow"'), "must be a time"),
        (container() + stored('source = "none.txt"'), "No such file"),
    ],
)
def test_refused_at_plan(start, text, message):
    assert message in start(text).run("plan", code=1).text


def test_the_clouds_limits_are_checked_at_plan(lab, start):
    text = container(f'metadata = {{ a = "{"ü" * 129}" }}') + stored('source = "big"').replace("a b", "a" * 1024)
    project = start(text, lab["demo"])
    with (project.directory / "big").open("wb") as sparse:
        sparse.truncate(6 * 2**30)
    shown = " ".join(project.run("plan", code=1).text.split())
    assert "It has 6,442,450,944 bytes, and the cloud takes at most 5,368,709,122 in one object" in shown
    assert '"name" may have at most 1024 bytes' in shown
    assert '"metadata" may have at most 256 bytes in a value, and has 258' in shown

    project.write(container() + stored('source = "big"'))
    assert "The file is too large" in project.apply("-preflight=false", code=1).text


def test_a_large_file_warns_where_the_cloud_publishes_no_limits(lab, proxy, start):
    project = start(container() + stored('source = "big"'), lab["demo"] | {"HTTP_PROXY": proxy.url})
    with (project.directory / "big").open("wb") as sparse:
        sparse.truncate(6 * 2**30)
    proxy.intercept("GET", "/info", Reply(403))
    assert "The file may be too large" in project.run("plan").text
    assert len(proxy.seen("GET", "/info")) == 1


def test_limits_that_are_out_of_reach_stop_nothing(lab, proxy, start):
    configuration = container("force_destroy = true") + stored('source = "small"')
    project = start(configuration, lab["demo"] | {"HTTP_PROXY": proxy.url}).write("text", "small")
    proxy.tamper = lambda request, forward: DROP if request.matches("GET", "/info") else forward()
    assert "2 added" in project.apply().text
    assert "2 destroyed" in project.destroy().text


def test_state_from_before_version_1(start, prefix):
    archive = {"type": "versions", "location": "old"}
    project = start(container('versioning_legacy {\ntype = "versions"\nlocation = "old"\n}'))
    instance = {"schema_version": 0, "attributes": {"id": prefix, "name": prefix, "versioning": [archive]}}
    provider = 'provider["registry.terraform.io/terraform-provider-openstack/openstack"]'
    resource = {"mode": "managed", "type": CONTAINER[:-3], "name": "it", "provider": provider, "instances": [instance]}
    project.state_path.write_text(json.dumps({"version": 4, "serial": 1, "lineage": "a", "resources": [resource]}))
    try:
        project.assert_no_changes("-refresh=false")
    finally:
        project.state_path.unlink()
