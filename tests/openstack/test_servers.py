"""A server's disks and NICs change in place, and a plan says what it loses. These tests run on a real cloud too."""

import json

import pytest

from berm.sandbox import Sandbox
from tests.support.clouds import eventually
from tests.support.servers import SERVER, SURROUNDINGS, Bench, blank, nic, root


@pytest.fixture
def bench(start, member):
    with Bench(start(""), member) as made:
        yield made


def test_disks_change_in_place(bench, member):
    bench.apply(block_device=[root(2), blank(1), blank(3)])
    server, (system, first, second) = bench.id, bench.volumes()

    text = bench.update(block_device=[root(4), blank(3)]).text
    assert f"berm detaches the volume {first['id']}" in text
    assert "loses data" not in text
    assert [(each["id"], each["size"]) for each in bench.volumes()] == [(system["id"], 4), (second["id"], 3)]
    assert bench.volumes()[1]["attachments"] == second["attachments"]
    assert member.get(f"block-storage/volumes/{first['id']}")["status"] == "available"

    again = {"source_type": "volume", "uuid": first["id"], "destination_type": "volume", "boot_index": -1}
    bench.update(block_device=[root(4), again, blank(3, delete_on_termination=False)])
    bench.update(block_device=[root(4), again, blank(5), blank(3, delete_on_termination=False), root(2, boot_index=-1)])
    by_size = {each["size"]: each for each in bench.volumes()}
    assert {size: each["deleted"] for size, each in by_size.items()} == {4: True, 1: False, 5: True, 3: False, 2: True}
    assert (bench.id, by_size[3]["id"], by_size[1]["id"]) == (server, second["id"], first["id"])

    losses = bench.project.run("plan", "-destroy").text.partition("This plan loses data:")[2]
    assert "is deleted, because the resource is destroyed." in losses
    assert {size for size, each in by_size.items() if each["id"] in losses} == {4, 5, 2}
    bench.project.destroy()
    eventually(lambda: {size for size, each in by_size.items() if bench.volume_exists(each)} == {1, 3})


def test_what_is_refused_changes_nothing(bench):
    bench.apply(block_device=[root(2), blank(1), blank(1)])
    before = bench.volumes()
    for devices, refusal in [
        ([root(1), blank(1), blank(1)], "A volume cannot shrink"),
        ([root(3), blank(1)], "Cannot tell the server's disks apart"),
    ]:
        bench.write(block_device=devices)
        assert refusal in bench.project.run("plan", code=1).text
        assert refusal in bench.project.apply("-preflight=false", code=1).text
        assert "-replace names it" in bench.project.run("plan", f"-replace={SERVER}").text
    assert bench.volumes() == before

    # Without berm's notes, as after the Go provider, the volumes are still told apart.
    bench.forget_notes()
    bench.update(block_device=[root(2), blank(1), blank(2)])
    assert [(each["id"], each["size"]) for each in bench.volumes()] == [
        (each["id"], size) for each, size in zip(before, (2, 1, 2), strict=True)
    ]


def test_a_root_volume_is_retyped(admin, start, prefix):
    types = [admin.make("block-storage/types", {"volume_type": {"name": f"{prefix}-{n}"}}) for n in range(2)]
    with Bench(start("", admin.environment), admin) as bench:
        bench.apply(block_device=[root(1, volume_type=types[0]["name"])])
        (before,) = bench.volumes()
        bench.update(block_device=[root(1, volume_type=types[1]["id"])])
        assert [(each["id"], each["volume_type"]) for each in bench.volumes()] == [(before["id"], types[1]["name"])]


def test_nics_change_in_place(bench, member):
    groups = {"image_name": "${var.image}", "security_groups": ["${openstack_networking_secgroup_v2.it.name}"]}
    bench.apply(network=[nic(0), nic(1), nic(1)], **groups)
    server, (first, second, third) = bench.id, bench.nics()

    bench.write(network=[nic(0), nic(1)], **groups)
    assert "Cannot tell the server's NICs apart" in bench.project.run("plan", code=1).text

    text = bench.update(
        network=[nic(1, fixed_ip_v4=third["fixed_ip_v4"]), nic(0, fixed_ip_v4="10.90.0.77")], **groups
    ).text
    released = text.partition("This plan loses data:")[2]
    assert [f"{each['fixed_ip_v4']} is released" in released for each in (first, second, third)] == [True, True, False]
    ports = bench.ports()
    assert sorted(ports) == sorted(each["mac"] for each in bench.nics())
    assert bench.nics()[0] == third
    assert bench.project.attributes(SERVER)["access_ip_v4"] == third["fixed_ip_v4"]
    added = ports[bench.nics()[1]["mac"]]
    assert added["fixed_ips"][0]["ip_address"] == "10.90.0.77"
    assert added["security_groups"] == [bench.project.attributes("openstack_networking_secgroup_v2.it")["id"]]

    # A separate port keeps its own groups, and outlasts its place on the server.
    port = bench.project.attributes("openstack_networking_port_v2.it")
    bench.update(network=[nic(1), {"port": port["id"]}], **groups)
    assert set(bench.ports()) == {third["mac"], port["mac_address"]}
    assert bench.ports()[port["mac_address"]]["security_groups"] == port["all_security_group_ids"]
    bench.apply(network=[nic(1), {"port": "${openstack_networking_port_v2.it.id}"}], **groups)
    assert "1 added, 1 changed, 1 destroyed" in bench.project.apply("-replace=openstack_networking_port_v2.it").text
    port = bench.project.attributes("openstack_networking_port_v2.it")
    assert set(bench.ports()) == {third["mac"], port["mac_address"]}
    bench.update(network_mode="none", image_name="${var.image}")
    assert (bench.id, bench.ports(), member.get(f"network/ports/{port['id']}")["device_id"]) == (server, {}, "")


def test_a_server_outlives_its_network(bench):
    project, image = bench.project, {"image_name": "${var.image}"}
    bench.apply(network=[nic(0), nic(1)], **image)
    server, (first, second) = bench.id, bench.nics()
    project.run("plan", "-replace=openstack_networking_network_v2.it[1]", "-out=saved")
    project.run("apply", "saved")
    assert (bench.id, bench.nics()[0], len(bench.ports())) == (server, first, 2)
    assert bench.nics()[1]["uuid"] != second["uuid"]

    project.write(SURROUNDINGS.replace("= 2", "= 1"), "surroundings.tf")
    assert "0 added, 1 changed, 2 destroyed" in bench.apply(network=[nic(0)], **image).text
    assert (bench.id, list(bench.ports())) == (server, [first["mac"]])
    project.assert_no_changes()


def test_an_import_and_other_words_change_nothing(bench, member):
    project = bench.project
    arguments = {
        "block_device": [root(2), blank(1)],
        "network": [nic(1), {"port": "${openstack_networking_port_v2.it.id}"}, nic(0, access_network=True)],
        "security_groups": ["${openstack_networking_secgroup_v2.it.name}"],
        "user_data": "#cloud-config",
        "metadata": {"mine": "x"},
        "force_delete": True,
    }
    bench.apply(**arguments)
    member.call("POST", f"compute/servers/{bench.id}/metadata", {"metadata": {"theirs": "y"}})
    server, nics, volumes = bench.id, bench.nics(), bench.volumes()
    arguments["security_groups"] = ["${openstack_networking_secgroup_v2.it.id}"]
    bench.write(**arguments, image_name="${var.image}")
    project.assert_no_changes()

    project.run("state", "rm", SERVER)
    project.run("import", SERVER, server)
    arguments["network"].reverse()
    bench.write(**arguments)
    project.assert_no_changes()
    project.apply()
    assert bench.nics() == nics[::-1]

    # The imported blocks are tied to their volumes, and one may come to name its own.
    own = {"source_type": "volume", "uuid": volumes[0]["id"], "volume_size": None}
    bench.write(**arguments | {"block_device": [root(2) | own, blank(1)]})
    project.assert_no_changes()
    bench.update(**arguments | {"block_device": [root(2), blank(3)]})
    assert [(each["id"], each["size"]) for each in bench.volumes()] == [(volumes[0]["id"], 2), (volumes[1]["id"], 3)]

    project.apply(f"-replace={SERVER}")
    bench.volumes()
    assert bench.nics()[1] == nics[1]


def test_images(bench, member, prefix):
    project, image = bench.project, member.make_image(f"{prefix}-image")
    guarded = {"lifecycle": {"prevent_destroy": True}}
    bench.apply(image_name=image["name"])

    bench.write(image_name="${var.image}", **guarded)
    assert "prevent_destroy" in project.run("plan", code=1).text
    bench.write(image_name="${var.image}")
    assert 'is rebuilt, which wipes its root disk, because "image_name" changes' in project.run("plan").text
    bench.write(image_name=image["name"], user_data="x")
    assert (
        "local disks, because the resource is replaced (user_data cannot change in place)" in project.run("plan").text
    )

    patch = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    member.call(
        "PATCH", f"image/images/{image['id']}", [{"op": "replace", "path": "/name", "value": prefix}], headers=patch
    )
    bench.write(image_name=prefix, **guarded)
    assert "rebuilt" not in project.run("plan").text

    # A data disk beside a root disk that is now spelt out.
    local = root(None, uuid=image["id"], destination_type="local")
    bench.update(image_name=image["name"], block_device=[local, blank(1)])
    assert [each["size"] for each in bench.volumes()] == [1]

    member.remove(f"image/images/{image['id']}")
    project.assert_no_changes()
    bench.edit_state(image_name="Image not found", flavor_id="", flavor_name="")  # as the Go provider leaves it
    assert "has been retired" in project.assert_no_changes().text


FLEET = """
resource "openstack_networking_port_v2" "each" {
  count      = var.servers
  network_id = openstack_networking_subnet_v2.it[0].network_id
}

resource "openstack_blockstorage_volume_v3" "each" {
  count    = var.servers
  size     = 1
  image_id = data.openstack_images_image_v2.os.id
}

resource "openstack_compute_instance_v2" "each" {
  count       = var.servers
  name        = "${var.prefix}-${count.index}"
  flavor_name = var.flavor

  network {
    port = compact(openstack_networking_port_v2.each[*].id)[count.index]
  }

  block_device {
    source_type      = "volume"
    destination_type = "volume"
    uuid             = compact(openstack_blockstorage_volume_v3.each[*].id)[count.index]
  }
}
"""


def test_one_more_server_behind_compact(start, member):
    project = start(FLEET, servers=1)
    with Bench(project, member):
        project.apply()
        first = project.attributes("openstack_compute_instance_v2.each[0]")
        text = project.apply("-var=servers=2").text
        assert "each[0] may be replaced" in text
        assert "3 added, 0 changed, 0 destroyed" in text
        assert project.attributes("openstack_compute_instance_v2.each[0]") == first
        project.assert_no_changes("-var=servers=2")


@pytest.mark.parametrize("power", ["active", "shelved_offloaded"])
def test_a_separate_port_outlives_its_server(start, tmp_path, power):
    with Sandbox(tmp_path / "cloud", quirks=["ports-deleted"]) as cloud, Bench(start("", cloud.environment())) as bench:
        bench.apply(image_name="cirros", power_state=power, network=[{"port": "${openstack_networking_port_v2.it.id}"}])
        before = bench.nics()
        bench.project.apply(f"-replace={SERVER}")
        assert bench.nics() == before


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ({"metadata": {"a/b": "${timestamp()}"}}, 'Nova refuses the key "a/b"'),
        ({"metadata": {"a": "x" * 256}}, "has 256 characters"),
        ({"block_device": [root(1), blank(1, boot_index=None)]}, "More than one root disk"),
        ({"block_device": [root(1), blank(1, boot_index=2)]}, "Invalid boot order"),
        ({"block_device": [root(1), blank(1, uuid="a")]}, 'no "uuid" for a blank disk'),
        ({"block_device": [root(1), root(1, destination_type="local", boot_index=-1)]}, "Only the root disk"),
        ({"block_device": [root(1), blank(1, destination_type="local", volume_type="a")]}, "a volume that it makes"),
        ({"block_device": [root(1, multiattach=True)], "personality": [{"file": "/a", "content": "b"}]}, "has both"),
        ({"network": [nic(0, fixed_ip_v4="10.90.0.9", fixed_ip_v6="fd00::9")]}, "one fixed address"),
        ({"tags": ["a/b"]}, 'Nova refuses "a/b"'),
        ({"tags": [str(number) for number in range(51)]}, "Too many tags"),
        ({"name": "n" * 256}, "Invalid server name"),
        ({"user_data": "#" * 49150}, "it has 65536 bytes"),
    ],
)
def test_what_nova_would_refuse_fails_at_plan(bench, arguments, refusal):
    bench.write(image_name="${var.image}", **arguments)
    assert refusal in bench.project.run("plan", code=1).text


@pytest.mark.parametrize("flavor", ["${var.bigger_flavor}", "${var.flavor}"], ids=["wanted", "unwanted"])
def test_a_resize_that_was_left_open_is_confirmed(bench, member, flavor):
    """A crash leaves it so, and so does `openstack server resize`. Nova takes no metadata or resize meanwhile."""
    bench.project.write('data "openstack_compute_flavor_v2" "big" { name = var.bigger_flavor }', "flavor.tf")
    bench.apply(block_device=[root(1)])
    server, big = f"compute/servers/{bench.id}", bench.project.attributes("data.openstack_compute_flavor_v2.big")
    member.call("POST", f"{server}/action", {"resize": {"flavorRef": big["id"]}})
    eventually(lambda: member.get(server)["status"] == "VERIFY_RESIZE")
    text = bench.update(block_device=[root(1)], flavor_name=flavor, metadata={"a": "b"}).text
    assert '"verify_resize" -> "active"' in text
    assert member.get(server)["status"] == "ACTIVE"


@pytest.mark.parametrize("power", ["active", "shelved_offloaded"])
def test_a_shelved_server_takes_metadata_and_tags(bench, member, power):
    bench.apply(image_name="${var.image}", power_state="shelved_offloaded")
    bench.update(image_name="${var.image}", power_state=power, metadata={"a": "b"}, tags=["c"])
    server = member.get(f"compute/servers/{bench.id}")
    assert (server["status"], server["metadata"], server["tags"]) == (power.upper(), {"a": "b"}, ["c"])


def test_a_plan_warns_of_a_locked_server_that_it_would_touch(bench, member):
    def warns(*options):
        return "The server is locked" in bench.project.run("plan", *options).text

    bench.apply(image_name="${var.image}")
    assert not warns("-destroy")
    member.call("POST", f"compute/servers/{bench.id}/action", {"lock": None})
    seen = [warns(), warns("-destroy"), warns(f"-replace={SERVER}")]
    bench.write(image_name="${var.image}", metadata={"a": "b"})
    seen.append(warns())
    member.call("POST", f"compute/servers/{bench.id}/action", {"unlock": None})
    assert seen == [False, True, True, True]


def test_a_volume_of_its_own(bench):
    def write(size, **arguments):
        volume = {"openstack_blockstorage_volume_v3": {"it": {"name": "data", "size": size, **arguments}}}
        bench.project.write(json.dumps({"resource": volume}), "volume.tf.json")

    write(2)
    given = {"source_type": "volume", "uuid": "${openstack_blockstorage_volume_v3.it.id}"}
    bench.apply(block_device=[root(1), blank(None) | given])
    assert "volume would be deleted" in bench.project.run("plan", f"-replace={SERVER}", code=1).text
    write(1)
    assert 'To keep it and its data, set "size" to 2.' in " ".join(bench.project.run("plan", code=1).text.split())
    assert "A volume cannot shrink" in bench.project.apply("-preflight=false", code=1).text
    text = bench.project.run("plan", "-replace=openstack_blockstorage_volume_v3.it").text
    assert 'The volume "data" (2 GB) is deleted, because the resource is replaced (-replace names it).' in text
    write(3)
    assert "enable_online_resize" in bench.project.run("plan", code=1).text
    write(3, enable_online_resize=True)
    bench.project.apply()
    assert [each["size"] for each in bench.volumes()] == [1, 3]

    bench.project.run("state", "rm", "openstack_blockstorage_volume_v3.it")
    bench.project.run("import", "openstack_blockstorage_volume_v3.it", bench.volumes()[1]["id"])
    bench.project.assert_no_changes()


def test_the_go_provider_agrees_after_each_change(bench, tofu):
    peer = bench.project.using(tofu)
    groups = {"security_groups": ["${openstack_networking_secgroup_v2.it.name}"]}
    bench.write(block_device=[root(1), blank(1), blank(2)], network=[nic(0), nic(1)], **groups)
    peer.run("init")
    peer.apply()
    bench.volumes()
    server = bench.id
    for devices, nics in [
        ([root(3), blank(2)], [nic(1)]),
        ([root(3, delete_on_termination=False), blank(4), blank(2)], [nic(0, fixed_ip_v4="10.90.0.9"), nic(1)]),
    ]:
        assert "The Go provider" not in bench.update(block_device=devices, network=nics, **groups).text
        peer.assert_no_changes()
    assert bench.id == server

    text = bench.update(block_device=devices, network=[nic(0, fixed_ip_v4="10.90.0.8"), *nics], **groups).text
    changes = peer.run("plan", "-detailed-exitcode", code=None).code == 2
    assert ("The Go provider would replace this server" in text) == changes
