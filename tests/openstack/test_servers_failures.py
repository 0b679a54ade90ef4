"""Changes to a server on a cloud that is old, or that fails halfway. These tests tamper, so they use the sandbox."""

import json

import pytest
import requests

from berm.sandbox import Sandbox
from tests.support.proxy import DROP, Reply
from tests.support.servers import SERVER, Bench, blank, nic, root

REFUSED = Reply.of(400, {"badRequest": {"message": "Not now."}})
GROUPS = {"security_groups": ["${openstack_networking_secgroup_v2.it.name}"]}
BEFORE = {"block_device": [root(1), blank(2)], "network": [nic(0)], **GROUPS}
AFTER = {"block_device": [root(2), blank(3), blank(2)], "network": [nic(1)], **GROUPS}
ATTACHMENT = """
resource "openstack_compute_interface_attach_v2" "it" {
  instance_id = openstack_compute_instance_v2.it.id
  port_id     = openstack_networking_port_v2.it.id
  timeouts { delete = "1s" }
}
"""


@pytest.fixture
def bench(start, proxy, tmp_path):
    with (
        Sandbox(tmp_path / "cloud") as cloud,
        Bench(start("", cloud.environment() | {"HTTP_PROXY": proxy.url})) as made,
    ):
        yield made


def assert_exactly(bench, sizes, addresses):
    """The cloud has these volumes and no others, all attached, and the server has the NICs that state has."""
    assert sorted(each["size"] for each in bench.client.get("block-storage/volumes/detail")) == sizes
    assert sorted(each["size"] for each in bench.volumes()) == sizes
    ports, group = bench.ports(), bench.project.attributes("openstack_networking_secgroup_v2.it")["id"]
    assert list(ports) == [each["mac"] for each in bench.nics()]
    assert [(each["fixed_ips"][0]["ip_address"][:5], each["security_groups"]) for each in ports.values()] == [
        (addresses, [group])
    ]
    bench.project.assert_no_changes()


def die_after(bench, proxy, method, part):
    """Kills berm once the cloud has carried out such a request, and before the reply arrives."""

    def tamper(request, forward):
        reply = forward()
        if request.method == method and part in request.url and request.url.count("/action") == part.count("/action"):
            process.kill()
            process.wait()
            return DROP
        return reply

    with bench.project.start("apply", "-auto-approve") as process:
        proxy.tamper = tamper
        output = process.communicate()[0]
    proxy.tamper = lambda request, forward: forward()
    assert process.returncode < 0, output


@pytest.mark.parametrize(
    ("method", "part"),
    [
        ("POST", "/action"),
        ("POST", "/volumes"),
        ("POST", "/os-volume_attachments"),
        ("POST", "/os-interface"),
        ("DELETE", "/os-interface"),
    ],
)
def test_a_crash_at_any_step_is_finished(bench, proxy, method, part):
    bench.apply(**BEFORE)
    bench.write(**AFTER)
    die_after(bench, proxy, method, part)
    bench.project.apply()
    assert_exactly(bench, [2, 2, 3], "10.91")


@pytest.mark.parametrize(("changed", "part"), [("block_device", "/volumes"), ("network", "/os-interface")])
def test_a_step_that_is_no_longer_wanted_is_undone(bench, proxy, changed, part):
    bench.apply(**BEFORE)
    bench.write(**BEFORE | {changed: {"block_device": [root(1), blank(2), blank(3)], "network": [nic(1)]}[changed]})
    die_after(bench, proxy, "POST", part)
    bench.update(**BEFORE)
    assert_exactly(bench, [1, 2], "10.90")


def test_a_refusal_halfway_keeps_what_was_done(bench, proxy):
    bench.apply(**BEFORE)
    bench.write(**AFTER)
    proxy.intercept("POST", "/os-volume_attachments", REFUSED)
    assert "Not now." in bench.project.apply(code=1).text
    assert [each["volume_size"] for each in bench.project.attributes(SERVER)["block_device"]] == [2, 2]
    proxy.intercept("POST", "/os-interface", REFUSED)
    assert "Not now." in bench.project.apply(code=1).text
    assert len(bench.ports()) == 1
    proxy.intercept("POST", "/os-interface", lambda reply: DROP)
    bench.project.apply()
    assert_exactly(bench, [2, 2, 3], "10.91")


@pytest.mark.parametrize("part", ["/volumes", "/os-volume_attachments", "/action", "/metadata"])
def test_a_lost_reply_is_ridden_out(bench, proxy, part):
    bench.apply(**BEFORE)
    proxy.intercept("POST", part, lambda reply: DROP)
    bench.update(**AFTER, metadata={"a": "b"})
    assert_exactly(bench, [2, 2, 3], "10.91")


def test_an_old_cloud_says_so_at_plan(bench, proxy):
    def older(request, document):
        for about in filter(None, [document.get("version"), *document.get("versions", ())]):
            about["version"] = {"2": "2.60", "3": "3.27"}[about["version"][0]]

    bench.apply(**BEFORE)
    proxy.rewrite(older)
    for devices, version in [
        ([root(2), blank(2)], "3.42"),
        ([root(1, delete_on_termination=False), blank(2)], "2.85"),
        ([root(1), blank(2), blank(3)], "2.79"),
        ([root(1, volume_type="__DEFAULT__", disk_bus="scsi")], "2.67"),
    ]:
        bench.write(**BEFORE | {"block_device": devices})
        text = bench.project.run("plan", code=1).text
        assert "The cloud is too old" in text
        assert f"needs version {version}" in text


def test_a_boot_volume_is_never_reimaged(bench, proxy):
    image = bench.client.make_image("another")
    bench.apply(**BEFORE)
    before = bench.volumes()
    text = bench.update(**BEFORE, image_id=image["id"], personality=[{"file": "/a", "content": "b"}]).text
    assert "wipes" not in text
    (rebuild,) = (each for each in proxy.seen("POST", "/action") if "rebuild" in json.loads(each.body))
    assert "OpenStack-API-Version" not in rebuild.headers
    assert bench.volumes() == before


def test_a_shelved_server_is_woken_for_a_change(bench):
    bench.apply(**BEFORE, power_state="shelved_offloaded")
    bench.update(**AFTER, power_state="shelved_offloaded")
    assert_exactly(bench, [2, 2, 3], "10.91")


def spoil_detaches(proxy):
    """Nova takes each, and then finds no such port on the server."""

    def tamper(request, forward):
        if request.method != "DELETE" or "/os-interface/" not in request.url:
            return forward()
        reply = requests.delete(f"{request.url}0", headers=request.headers, proxies={"http": ""})
        return Reply(reply.status_code, headers=tuple(reply.headers.items()))

    proxy.tamper = tamper


def test_a_detach_that_nova_gives_up_fails_at_once_and_keeps_the_nic(bench, proxy):
    usual = {"image_name": "${var.image}", "timeouts": {"update": "5m"}}
    bench.apply(network=[nic(0), nic(1)], **usual)
    spoil_detaches(proxy)
    bench.write(network=[nic(0)], **usual)
    assert "Nova gave up detaching the port" in bench.project.apply(code=1).text
    assert len(bench.nics()) == len(bench.ports()) == 2
    proxy.tamper = lambda request, forward: forward()
    bench.update(network=[nic(0)], **usual)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (Reply.of(200, {"instanceAction": {"message": "Error", "events": [{"details": "Busy"}]}}), "It says: Busy"),
        (Reply.of(200, {"instanceAction": {"message": None}}), "is still attached"),
        (Reply.of(404, {"itemNotFound": {"message": "Action not found"}}), "is still attached"),
    ],
    ids=["failed", "under way", "not recorded"],
)
def test_an_attachment_goes_by_the_history_of_its_detach(bench, proxy, history, message):
    bench.project.write(ATTACHMENT, "attachment.tf")
    bench.apply(image_name="${var.image}")

    def tamper(request, forward):
        if request.method == "DELETE":
            return Reply(202, headers=(("X-Openstack-Request-Id", "req-1"),))
        return history if request.matches("GET", "/os-instance-actions/req-1") else forward()

    proxy.tamper = tamper
    text = bench.project.destroy("-target=openstack_compute_interface_attach_v2.it", code=1).text
    proxy.tamper = lambda request, forward: forward()
    bench.project.write(ATTACHMENT.replace('"1s"', '"5m"'), "attachment.tf").apply()
    assert message in " ".join(text.split())
