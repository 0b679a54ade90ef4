"""Every example applies on the sandbox, plans empty, and destroys to nothing."""

import shutil
from pathlib import Path

import pytest

from tests.support.project import Project

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*/main.tf"))


@pytest.mark.parametrize("folder", [path.parent for path in EXAMPLES], ids=lambda folder: folder.name)
def test_example(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / folder.name, ignore=shutil.ignore_patterns(".*", "*.tfstate*"))
    project = Project(copy, prefix=["-sandbox"])
    project.run("fmt", "-check", "-recursive")
    project.apply()
    assert all(project.outputs().values())
    project.assert_no_changes()
    project.destroy()
    assert project.instances() == {}
