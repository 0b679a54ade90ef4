"""Failures that users of other tools have reported, each with what berm does instead."""

import json
import re

import pytest

from berm.sandbox import Sandbox
from tests.support.clouds import Client

PORT, SERVER, ADDRESS = (
    f"openstack_{type}_v2.web" for type in ("networking_port", "compute_instance", "networking_floatingip")
)


@pytest.fixture
def case(reference, start):
    def case(name, environment=None, **variables):
        project = start("", environment)
        (project.directory / "setup.tf").unlink()
        (project.directory / "terraform.tfvars.json").write_text(json.dumps(variables))
        return project.write((reference.parent / "cases" / name / "main.tf").read_text())

    return case


def ids(project):
    return {address: instance["attributes"]["id"] for address, instance in project.instances().items()}


def add_a_server_and_replace_one(project):
    assert "external_network_id" in project.run("validate").text
    project.apply()
    before = ids(project)
    assert project.actions("-var=servers=3") == {f"{each}[2]": "create" for each in (PORT, SERVER, ADDRESS)}
    project.apply("-var=servers=3")
    assert before.items() < ids(project).items()
    project.assert_no_changes("-var=servers=3")

    before = ids(project)
    project.apply("-var=servers=3", f"-replace={SERVER}[0]")
    assert {address for address, _ in before.items() - ids(project).items()} == {f"{SERVER}[0]"}
    project.assert_no_changes("-var=servers=3")
    project.destroy()


def test_one_more_server(stranger, case):
    add_a_server_and_replace_one(case("one-more-server", stranger))


def test_one_more_server_where_ports_go_with_servers(case, tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["ports-deleted"]) as cloud:
        add_a_server_and_replace_one(case("one-more-server", cloud.environment()))


def test_two_networks(stranger, case):
    base = case("base", stranger)
    base.apply()
    given = {name: value for name, value in base.outputs().items() if name != "floating_ip"}
    project = case("two-networks", stranger, **given)
    assert "berm upgrade" in project.run("plan", code=1).text
    project.run("upgrade", "-auto-approve")
    text = (project.directory / "main.tf").read_text()
    project.apply()
    project.assert_no_changes()
    server = Client(stranger).get(f"compute/servers/{project.attributes('openstack_compute_instance_v2.probe')['id']}")
    shown = (list(server["addresses"]), server["key_name"], server["image"]["id"], server["flavor"]["original_name"])
    assert shown == (["lab-net"], "lab-key", given["image_id"], "m1.small")
    project.destroy()

    shown = project.write(re.sub(r"network \{[^}]*\}", "", text)).run("plan", code=1).text
    assert "lab-net" in shown
    assert "lab-backend" in shown
