"""A plugin's object whose delete was cut off by a crash."""

import base64
import hashlib
import json

import pytest


def crash_while_deleting(project, *addresses):
    header = {"berm_journal": 2, "base": hashlib.sha256(project.state_path.read_bytes()).hexdigest(), "lineage": ""}
    lines = [header, *({"begin": ["delete", address]} for address in addresses)]
    project.write("".join(json.dumps(line) + "\n" for line in lines), "terraform.tfstate.journal")


def set_private(project, private):
    state = project.state()
    for resource in state["resources"]:
        resource["instances"][0]["private"] = base64.b64encode(private).decode()
    project.state_path.write_text(json.dumps(state))


def drifted(project):
    project.run("plan", "-refresh-only", "-out=plan")
    return [change["address"] for change in project.run("show", "-json", "plan").json().get("resource_drift", [])]


@pytest.mark.parametrize("private", [b"", b"null", b'{"schema_version":"1"}'])
def test_it_was_not_changed_outside_of_berm(toy, private):
    toy.write("".join(f'resource "toy_thing" "{n}" {{\n name = "{n}"\n behave = "vanish"\n}}\n' for n in "ab")).apply()
    set_private(toy, private)
    crash_while_deleting(toy, "toy_thing.a")
    assert drifted(toy) == ["toy_thing.b"]
    assert drifted(toy) == ["toy_thing.b"]  # now without the journal


def test_the_mark_is_read_as_it_was_first_stored(toy):
    toy.write('resource "toy_thing" "a" {\n name = "a"\n behave = "vanish"\n}').apply()
    set_private(toy, b'{"berm_deleting":"dHJ1ZQ==","schema_version":"1"}')
    assert drifted(toy) == []


@pytest.mark.parametrize("private", [b"", b'{"schema_version":"1"}', b"opaque", b"[1]"])
def test_the_plugin_gets_its_own_private_data_back(toy, private):
    toy.write('resource "toy_thing" "a" { name = "a" }').apply()
    set_private(toy, private)
    crash_while_deleting(toy, "toy_thing.a")
    toy.apply()
    assert base64.b64decode(toy.instances()["toy_thing.a"].get("private", "")) == private


def test_opentofu_and_a_real_plugin_take_the_marked_state(project, tofu, mirrored):
    mirrored("local")
    project.write('resource "local_file" "a" {\n filename = "a.txt"\n content = "a"\n}').run("init")
    project.apply()
    crash_while_deleting(project, "local_file.a")
    assert "local_file.a (delete)" in project.run("plan").text
    assert b"berm_deleting" in base64.b64decode(project.instances()["local_file.a"]["private"])
    peer = project.using(tofu)
    peer.run("init")
    peer.assert_no_changes()
    (project.directory / "a.txt").unlink()
    assert drifted(project) == []
