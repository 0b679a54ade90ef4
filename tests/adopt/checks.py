"""What must hold for any folder in which `adopt` has run."""

import re


def written(project):
    return {path.name: path.read_text() for path in sorted(project.directory.glob("*.tf"))}


def resources(project):
    text = "".join(written(project).values())
    return {f"{type}.{name}" for type, name in re.findall(r'^resource "openstack_(\w+)" "(.+)" \{', text, re.M)}


def assert_only_imports(project, count=None):
    project.run("fmt", "-check")
    count = len(resources(project)) if count is None else count
    plan = project.run("plan")
    assert f"Plan: {count} to import, 0 to add, 0 to change, 0 to destroy." in plan.text, plan.stdout
