"""Provider keys, version constraints and references, in a configuration whose plugins berm need not run."""

import json
import shutil
from pathlib import Path

from berm.config import load_config
from berm.engine.plan import Schemas
from berm.values import dump_json
from berm.views.config_json import config_json
from tests.support.project import Project

CASE = Path(__file__).parent / "providers_case"


def without_versions(text):
    """Schema versions are the plugins' to give."""
    return json.loads(text, object_hook=lambda data: {key: data[key] for key in data if key != "schema_version"})


def test_berm_describes_the_configuration():
    config = load_config(CASE, root_variables=lambda variable: None)
    described = dump_json(config_json(config.root, Schemas()))
    assert without_versions(described) == without_versions((CASE / "expected.json").read_text())


def test_tofu_agrees(tofu, tmp_path):
    project = Project(shutil.copytree(CASE, tmp_path / "case"), tool=tofu)
    project.run("init")
    assert project.plan_json()["configuration"] == json.loads((CASE / "expected.json").read_text())


def test_blocks_are_described_in_a_module_that_gives_the_provider_another_address(project):
    (project.directory / "child").mkdir()
    (project.directory / "child/main.tf").write_text(
        'resource "openstack_networking_port_v2" "it" {\ncount = 0\nnetwork_id = "n"\nfixed_ip { subnet_id = "s" }\n}\n'
    )
    project.write("""
        terraform {
          required_providers { openstack = { source = "terraform-provider-openstack/openstack" } }
        }
        provider "openstack" { region = "RegionOne" }
        module "child" { source = "./child" }
    """)
    project.run("-sandbox", "plan", "-out=saved")
    shown = json.loads(project.run("-sandbox", "show", "-json", "saved").stdout)
    (port,) = shown["configuration"]["root_module"]["module_calls"]["child"]["module"]["resources"]
    assert port["expressions"]["fixed_ip"] == [{"subnet_id": {"constant_value": "s"}}]
