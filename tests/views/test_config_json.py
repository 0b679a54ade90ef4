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
