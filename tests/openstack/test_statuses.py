"""Each status that Nova and Cinder document ends a wait or is waited for, and none waits out the time-out."""

import json

import pytest

from tests.support.proxy import Reply
from tests.support.servers import Bench, blank, root

VOLUME = "openstack_blockstorage_volume_v3.it"
DISK = """
resource "openstack_blockstorage_volume_v3" "it" {
  name = var.prefix
  size = %d
}
"""
FOLLOWER = """
resource "openstack_blockstorage_volume_v3" "follower" {
  size       = %d
  depends_on = [openstack_blockstorage_volume_v3.it]
}
"""
ATTACHMENT = """
resource "openstack_compute_volume_attach_v2" "it" {
  instance_id = openstack_compute_instance_v2.it.id
  volume_id   = openstack_blockstorage_volume_v3.it.id
}
"""
IMAGE = {"image_name": "${var.image}"}
SHELVED = {**IMAGE, "power_state": "shelved_offloaded"}
REFUSED = Reply.of(400, {"badRequest": {"message": "Invalid volume: Volume status must be 'in-use' to detach."}})
OVER_QUOTA = Reply.of(413, {"overLimit": {"message": "VolumeSizeExceedsAvailableQuota: The size exceeds the quota."}})
ACCEPTED = Reply(202)


@pytest.fixture
def bench(watched):
    with Bench(watched("")) as made:
        yield made


def showing(proxy, key, shown, answer=lambda request: None):
    """`shown(body)` gives what to change in each such object, and `answer` may stand in for the cloud."""

    def tamper(request, forward):
        reply = answer(request) or forward()
        if request.method != "GET" or reply.status != 200 or key not in (document := json.loads(reply.body)):
            return reply
        return Reply.of(200, {key: document[key] | shown(document[key])})

    proxy.tamper = tamper


def restore(proxy):
    proxy.tamper = lambda request, forward: forward()


@pytest.mark.parametrize(
    ("status", "said"),
    [("maintenance", "operator has locked it"), ("awaiting-transfer", "another project"), ("reserved", "unshelve")],
)
def test_a_volume_that_is_stuck(watched, proxy, monkeypatch, status, said):
    monkeypatch.setattr("berm.providers.openstack.block_storage.volume_actions.RESERVED_SECONDS", 0.1)
    project = watched(DISK % 1)
    project.apply()
    showing(proxy, "volume", lambda _: {"status": status})
    failures = project.write(DISK % 2).apply(code=1), project.destroy(code=1)
    restore(proxy)
    assert all(said in failure.text for failure in failures)


def test_a_delete_that_the_storage_gives_up(watched, proxy):
    project = watched(DISK % 1)
    project.apply()
    proxy.intercept("DELETE", project.attributes(VOLUME)["id"], ACCEPTED)
    assert "but kept it" in project.destroy(code=1).text


@pytest.mark.parametrize(
    ("reply", "statuses", "said"),
    [
        (REFUSED, ["error_extending"], "in status error_extending"),
        (REFUSED, ["maintenance"], "operator has locked it"),
        (ACCEPTED, ["detaching", "in-use"], "Nova gave up detaching"),
    ],
)
def test_a_detach_that_cannot_end(bench, proxy, reply, statuses, said):
    bench.project.write(DISK % 1 + ATTACHMENT)
    bench.apply(**IMAGE)
    left = list(statuses)
    showing(
        proxy,
        "volume",
        lambda _: {"status": left.pop(0) if len(left) > 1 else left[0]},
        lambda request: request.method == "DELETE" and reply,
    )
    failure = bench.project.write(DISK % 1).apply("-refresh=false", code=1)
    restore(proxy)
    assert said in failure.text


def test_a_shared_volume_that_nova_fails_to_attach(bench, proxy):
    bench.project.write(DISK % 1)
    bench.apply(**IMAGE)
    taken = Reply.of(200, {"volumeAttachment": {"device": "/dev/sdb"}})
    elsewhere = {"status": "in-use", "attachments": [{"server_id": "another"}]}
    showing(proxy, "volume", lambda _: elsewhere, lambda request: request.matches("POST", "_attachments") and taken)
    failure = bench.project.write(DISK % 1 + ATTACHMENT).apply(code=1)
    restore(proxy)
    assert "Nova gave up attaching" in failure.text


def test_volumes_come_and_go_while_a_server_is_shelved(start, member):
    with Bench(start(DISK % 1 + ATTACHMENT), member) as bench:
        bench.apply(**SHELVED, block_device=[root(1), blank(2)])
        assert {each["size"]: each["status"] for each in bench.volumes() if each["size"] == 2} == {2: "reserved"}
        assert len(bench.volumes()) == 3
        bench.project.assert_no_changes()
        bench.project.write(DISK % 1).apply()
        assert member.get(f"block-storage/volumes/{bench.project.attributes(VOLUME)['id']}")["status"] == "available"


def test_no_detach_from_a_shelved_server_deletes_the_volume(start, member):
    with Bench(start(DISK % 1 + ATTACHMENT), member) as bench:
        bench.apply(**IMAGE)
        id = bench.project.attributes(VOLUME)["id"]
        doomed = {"volumeAttachment": {"volumeId": id, "delete_on_termination": True}}
        newer = {"OpenStack-API-Version": "compute 2.85"}
        member.call("PUT", f"compute/servers/{bench.id}/os-volume_attachments/{id}", doomed, headers=newer)
        bench.apply(**SHELVED)
        failure = bench.project.write(DISK % 1).apply(code=1)
        bench.project.write(DISK % 1 + ATTACHMENT)
        bench.apply(**IMAGE)
        assert "Nova would delete the volume" in failure.text
        assert [each["id"] for each in bench.volumes()] == [id]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_cloud_that_does_not_offload_by_itself(bench, proxy, allowed):
    bench.apply(**IMAGE)
    asked = []

    def answer(request):
        if request.matches("POST", "/action") and "shelveOffload" in request.json():
            asked.append(request)
            return allowed and ACCEPTED
        return None

    def shown(server):
        return {"status": "SHELVED"} if "SHELVED" in server["status"] and not (asked and allowed) else {}

    showing(proxy, "server", shown, answer)
    text = bench.apply(**SHELVED).text
    assert (len(asked), "still on its host" in text) == (1, not allowed)


def test_a_server_that_is_soft_deleted_during_a_change(bench, proxy):
    bench.apply(**IMAGE)
    showing(proxy, "server", lambda server: {"status": "SOFT_DELETED"} if server["status"] == "SHUTOFF" else {})
    bench.write(**IMAGE, power_state="shutoff")
    failure = bench.project.apply(code=1)
    restore(proxy)
    assert "something else deleted it" in failure.text


def test_a_detach_ends_once_nova_has_dropped_the_attachment(bench, proxy):
    bench.apply(block_device=[root(1), blank(2)])
    ending = f"/os-volume_attachments/{bench.volumes()[1]['id']}"
    proxy.intercept("GET", ending, Reply.of(200, {"volumeAttachment": {"device": "/dev/sdb"}}))
    bench.update(block_device=[root(1)])
    assert len(proxy.seen("GET", ending)) == 2


@pytest.mark.parametrize("ending", ["/volumes", "/action"], ids=["create", "extend"])
def test_a_deleted_volume_that_still_counts_against_the_quota(watched, proxy, ending):
    project = watched(DISK % 1 + FOLLOWER % 1)
    project.apply()
    proxy.intercept("POST", ending, OVER_QUOTA)
    project.write(DISK % 1 + FOLLOWER % 2).apply(f"-replace={VOLUME}")
    project.assert_no_changes()


def test_a_quota_that_no_delete_will_relieve_is_not_waited_for(watched, proxy):
    proxy.intercept("POST", "/volumes", OVER_QUOTA)
    assert "exceeds the quota" in watched(DISK % 1).apply(code=1).text
