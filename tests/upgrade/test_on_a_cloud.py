"""Upgraded configurations and states against the sandbox, and against the lab where there is one."""

import json
import zlib

import pytest

from berm.sandbox import Sandbox
from tests.support.clouds import Client, unique_name
from tests.support.project import Project

NETWORKS = """
variable "prefix" {}

resource "openstack_networking_network_v2" "net" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_networking_subnet_v2" "net" {
  count           = "${openstack_networking_network_v2.net.count}"
  network_id      = "${element(openstack_networking_network_v2.net.*.id, count.index)}"
  cidr            = "10.77.${count.index}.0/24"
  dns_nameservers = "${list("10.77.0.9", "10.77.0.8")}"
}

output "ids" { value = ["${openstack_networking_subnet_v2.net.*.network_id}"] }
"""
STACK = """
variable "prefix" { type = "string" }

module "2nets" {
  source = "nets"
  prefix = "${var.prefix}"
}

resource "openstack_networking_secgroup_v2" "web" { name = "${var.prefix}" }

resource "openstack_networking_secgroup_rule_v2" "web" {
  count             = 1
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = "22"
  port_range_max    = "22"
  security_group_id = "${openstack_networking_secgroup_v2.web.id}"
}

resource "openstack_compute" "1st" {
  name            = "${var.prefix}"
  image_name      = "cirros"
  flavor_name     = "m1.tiny"
  networks        = ["${module.2nets.ids[1]}"]
  security_groups = ["${openstack_networking_secgroup_v2.web.name}"]
  user_data       = "#cloud-config"
  metadata {
    "org.example.role" = "web"
  }
}

output "server" { value = "${openstack_compute.1st.id}" }
"""


@pytest.fixture(params=["sandbox", "lab"])
def environment(request, tmp_path):
    if request.param == "lab":
        yield request.getfixturevalue("lab")["demo"]
    else:
        with Sandbox(tmp_path / "cloud") as sandbox:
            yield sandbox.environment()


def flatten(value, key=""):
    if isinstance(value, dict):
        yield from [(f"{key}%", str(len(value)))] * key.endswith("metadata.")
        for name, member in value.items():
            yield from flatten(member, f"{key}{name}.")
    elif isinstance(value, list):
        yield f"{key}#", str(len(value))
        for index, member in enumerate(value):
            yield from flatten(member, f"{key}{zlib.crc32(member.encode()) if key == 'security_groups.' else index}.")
    elif value is not None:
        yield key[:-1], str(value).lower() if isinstance(value, bool) else str(value)


def as_format3(state):
    """As 0.11 wrote it: with the old names, no index for a count of one, and dependencies within the module."""
    modules = {}
    for resource in state["resources"]:
        module = resource.get("module", "")
        for instance in resource["instances"]:
            index = f".{instance['index_key']}" if len(resource["instances"]) > 1 else ""
            names = [name.removeprefix(f"{module}.") for name in instance.get("dependencies", [])]
            attributes = dict(flatten(instance["attributes"]))
            modules.setdefault(module, {})[f"{resource['type']}.{resource['name'].lstrip('_')}{index}"] = {
                "type": resource["type"],
                "depends_on": sorted({".".join(name.replace("._", ".").split(".")[:2]) for name in names}),
                "primary": {"id": attributes["id"], "attributes": attributes},
                "provider": "provider.openstack",
            }
    records = [{"path": ["root", *name.split("._")[1:]], "resources": found} for name, found in modules.items()]
    records[0]["outputs"] = {name: {"value": output["value"]} for name, output in state["outputs"].items()}
    return {"version": 3, "serial": state["serial"], "lineage": state["lineage"], "modules": records}


def test_a_stack_from_0_11_lands_on_its_network_and_its_state_is_adopted(tmp_path, environment):
    prefix = unique_name()
    project = Project(tmp_path / "project", environment | {"TF_VAR_prefix": prefix})
    project.write(STACK).write(NETWORKS, "nets/main.tf").run("upgrade", "-auto-approve")
    try:
        project.apply()
        server = project.outputs()["server"]
        assert list(Client(environment).get(f"compute/servers/{server}")["addresses"]) == [f"{prefix}-1"]
        project.state_path.write_text(old := json.dumps(as_format3(project.state())))
        assert project.actions() == {}
        assert "0 added, 0 changed, 0 destroyed" in project.apply().text
        assert (project.state()["version"], project.outputs()["server"]) == (4, server)
        project.state_path.write_text(old)
        # With the blocks gone, only the old state's dependencies can put the server before its network.
        project.write("").apply()
        assert project.state()["resources"] == []
    finally:
        project.destroy()
