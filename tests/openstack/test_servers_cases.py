"""Two failures that users of other tools have reported with servers, each with what berm does instead."""

import json
import signal
from collections import Counter

import pytest

from berm.sandbox import Sandbox
from tests.support.clouds import Client
from tests.support.project import Project


@pytest.fixture
def case(reference, tmp_path):
    """Applies the base, and gives the named case with the base's outputs. Both are destroyed at the end."""
    projects = []

    def load(name, environment):
        text = (reference.parent / "cases" / name / "main.tf").read_text()
        projects.append(Project(tmp_path / name, environment).write(text))
        return projects[-1]

    def case(name, environment):
        base = load("base", environment)
        base.apply()
        outputs = base.outputs()
        return load(name, environment | {f"TF_VAR_{key}": value for key, value in outputs.items()}), outputs

    yield case
    for project in reversed(projects):
        project.destroy()


@pytest.fixture
def old_cloud(tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["floats", "no-microversions"]) as cloud:
        yield cloud.environment()


@pytest.fixture
def odd_cloud(tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["empty-strings", "duplicate-groups", "reordered-nics"]) as cloud:
        yield cloud.environment()


def writes(proxy):
    return [each for each in proxy.requests if each.method != "GET" and not each.matches("POST", "/auth/tokens")]


@pytest.mark.parametrize("cloud", ["stranger", "odd_cloud"])
def test_bigger_root_disk(request, proxy, cloud):
    environment = request.getfixturevalue(cloud)
    project, _ = request.getfixturevalue("case")("bigger-root-disk", environment | {"HTTP_PROXY": proxy.url})
    project.apply()
    client, id = Client(environment), project.attributes("openstack_compute_instance_v2.app")["id"]
    (attached,) = client.get(f"compute/servers/{id}/os-volume_attachments")

    proxy.requests.clear()
    assert "0 to add, 1 to change, 0 to destroy" in project.run("plan", "-var=root_gb=15").text
    assert len(proxy.seen("POST", "/auth/tokens")) == 1
    assert [url for url, count in Counter(each.url for each in proxy.requests).items() if count > 1] == []
    assert sum(id in each.url for each in proxy.requests if "/compute" in each.url or "/servers" in each.url) == 1
    assert sum("/floatingips" in each.url for each in proxy.requests) == 1

    project.apply("-var=root_gb=15")
    assert [list(each.json()) for each in writes(proxy)] == [["os-extend"]]
    assert client.get(f"block-storage/volumes/{attached['volumeId']}")["size"] == 15
    project.assert_no_changes("-var=root_gb=15", "-var=also_name_the_image=true")

    proxy.requests.clear()
    with project.start("apply", "-var=root_gb=20") as process:
        next(line for line in process.stdout if "Only 'yes'" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, writes(proxy)) == (1, [])
    project.assert_no_changes("-var=root_gb=15")


@pytest.mark.parametrize("cloud", ["stranger", "old_cloud"])
def test_huge_flavor(request, proxy, cloud):
    environment = request.getfixturevalue(cloud)
    project, base = request.getfixturevalue("case")("huge-flavor", environment | {"HTTP_PROXY": proxy.url})
    text = (project.directory / "main.tf").read_text()
    assert (
        'use "image_id"'
        in project.write(text.replace('"cirros"', json.dumps(base["image_id"]))).run("plan", code=1).text
    )
    assert 'Did you mean "m1.small"' in project.write(text.replace("m1.small", "m1.smal")).run("plan", code=1).text

    project.write(text).apply()
    assert proxy.seen("POST", "/servers")
    project.assert_no_changes()
    client, server = Client(environment), project.attributes("openstack_compute_instance_v2.control")
    (address,) = client.get(f"network/floatingips?floating_ip_address={base['floating_ip']}")
    assert address["fixed_ip_address"] == server["access_ip_v4"]

    path = f"network/floatingips/{address['id']}"
    client.call("PUT", path, {"floatingip": {"port_id": None}})
    in_block = text.replace("floating_ip     = var.floating_ip", "")
    project.write(in_block.replace('name = "lab-net"', 'name = "lab-net"\nfloating_ip = var.floating_ip')).apply()
    assert client.get(path)["fixed_ip_address"] == server["access_ip_v4"]
    project.write(in_block).apply()
    assert client.get(path)["port_id"] is None
