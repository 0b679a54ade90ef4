"""The state and workspace commands, on every backend and in turns with OpenTofu."""

import json

import pytest

from tests.backends.places import hcl, listed
from tests.support.project import Project

STACK = """
variable "size" {
  type    = number
  default = 2
}
resource "terraform_data" "a" {
  count = var.size
  input = "ü ${terraform.workspace}"
}
output "size" { value = var.size }
"""
A0, A1, A2 = (f"terraform_data.a[{index}]" for index in range(3))


def test_state_commands(place):
    project = place.checkout(STACK)
    project.apply()
    project.run("taint", A0)
    assert project.actions() == {A0: "delete,create"}
    project.run("untaint", A0)
    whole = project.run("state", "pull").stdout
    project.run("state", "mv", A1, A2)
    project.run("state", "rm", A0)
    assert listed(place.checkout()) == [A2]
    assert "not a successor" in project.run("state", "push", "-", stdin=whole, code=1).text
    project.run("state", "push", "-force", "-", stdin=whole)
    project.run("plan", "-var=size=3", "-out=saved")
    project.run("apply", "saved")
    assert "stale" in project.run("apply", "saved", code=1).text
    assert place.checkout().outputs() == {"size": 3}
    project.destroy()
    assert listed(project) == []
    kept = {path.name for path in project.directory.rglob("*") if path.is_file()}
    assert (
        kept == {"main.tf", "backend.tf", "saved", "test.plan", "terraform.tfstate"} and not project.state_path.exists()
    )


def test_history_and_restore(place):
    project = place.checkout(STACK)
    for size in (1, 2, 3):
        project.apply(f"-var=size={size}")
    other = place.checkout(STACK)
    versions = other.run("state", "history", "-json").json()
    assert [(each["serial"], each["objects"]) for each in versions] == [(3, 3), (2, 2), (1, 1)]
    assert A2 in other.run("state", "restore", "1", stdin="no\n", code=1).text
    assert "as serial 4" in other.run("state", "restore", "1", stdin="yes\n").text
    assert (listed(project), project.outputs()) == ([A0], {"size": 1})
    other.run("state", "restore", "-auto-approve", "3")
    project.assert_no_changes("-var=size=3")
    assert "No such version" in other.run("state", "restore", "-auto-approve", "77", code=1).text


def test_workspaces(place):
    project = place.checkout(STACK)
    if place.type == "http":
        assert "Workspaces not supported" in project.run("workspace", "new", "blue", code=1).text
        return
    project.run("workspace", "new", "blue")
    assert place.checkout().run("workspace", "list").stdout.split() == ["*", "default", "blue"]
    project.apply()
    project.run("workspace", "select", "default")
    assert project.actions() == {A0: "create", A1: "create"}
    assert "not empty" in project.run("workspace", "delete", "blue", code=1).text
    project.destroy(TF_WORKSPACE="blue")
    project.run("workspace", "delete", "blue")
    assert project.run("workspace", "list").stdout.split() == ["*", "default"]
    project.run("workspace", "new", "blue")
    assert len(project.run("state", "history", "-json").json()) == 1


def test_the_tools_take_turns(shared_place, tofu):
    folders = [shared_place.checkout(STACK, tool) for tool in (None, tofu)]
    for size in range(4):
        folders[size % 2].apply(f"-var=size={size}")
        folders[1 - size % 2].assert_no_changes(f"-var=size={size}")
    if shared_place.type != "http":
        for maker, user, name in (*folders, "ours"), (*folders[::-1], "theirs"):
            maker.run("workspace", "new", name)
            maker.apply()
            user.run("workspace", "select", name)
            user.assert_no_changes()
        assert folders[0].run("workspace", "list").stdout.split() == ["default", "ours", "*", "theirs"]


def test_either_tools_init_serves_the_other(shared_place, tofu):
    """Some settings come from -backend-config, so only the hash shows that the block is unchanged."""
    name, value = next(iter(shared_place.settings.items()))
    del shared_place.settings[name]
    remembered = []
    for first, second in (None, tofu), (tofu, None):
        project = shared_place.checkout(STACK, first, init=False)
        project.run("init", f"-backend-config={name}={value}")
        project.using(second).apply()
        project.using(second).run("init")
        project.assert_no_changes()
        remembered.append(json.loads((project.directory / ".terraform/terraform.tfstate").read_text())["backend"])
    assert remembered[0]["hash"] == remembered[1]["hash"]


def test_terraform_shares_the_folder(make_place, terraform):
    for kind in ("http", "pg", "s3"):
        place = make_place(kind)
        for first, second in (None, terraform), (terraform, None):
            project = place.checkout(STACK, first)
            project.using(second).apply()
            project.assert_no_changes()


def test_migration_there_and_back(place):
    project = place.checkout(STACK, init=False)
    (project.directory / "backend.tf").unlink()
    project.apply()
    project.run("workspace", "new", "blue")
    project.apply("-var=size=1")
    project.run("workspace", "select", "default")
    lineage = project.state()["lineage"]
    project.write(place.block, "backend.tf")
    assert "Backend initialization required" in project.run("plan", code=1).text
    assert "-migrate-state" in project.run("init", code=1).text
    text = project.run("init", "-migrate-state").text
    other = place.checkout(STACK)
    assert other.run("state", "pull").json()["lineage"] == lineage and not project.state_path.exists()
    if place.type == "http":
        assert 'left the workspace "blue" behind' in text
    else:
        other.run("workspace", "select", "blue")
        other.assert_no_changes("-var=size=1")
    project.apply("-var=size=3")
    (project.directory / "backend.tf").unlink()
    assert "Backend initialization required" in project.run("plan", code=1).text
    project.run("init", stdin="yes\n")
    assert list(project.instances()) == [A0, A1, A2]


def test_another_state_at_the_destination(make_place):
    old, new = make_place("http"), make_place("http")
    new.checkout(STACK).apply("-var=size=1")
    project = old.checkout(STACK)
    project.apply()
    project.write(new.block, "backend.tf")
    assert "State exists at the destination" in project.run("init", "-migrate-state", code=1).text
    project.run("init", "-reconfigure")
    assert listed(project) == [A0]
    project.write(old.block, "backend.tf").run("init", "-reconfigure")
    project.write(new.block, "backend.tf").run("init", "-force-copy")
    assert listed(new.checkout()) == [A0, A1]


def test_remote_state(place, tmp_path):
    reader = Project(tmp_path / "reader", place.environment).write(f"""
        data "terraform_remote_state" "other" {{
          backend  = "{place.type}"
          config   = {{\n{hcl(place.settings)}}}
          defaults = {{ size = 0, color = "red" }}
        }}
        output "seen" {{ value = data.terraform_remote_state.other.outputs }}
    """)
    assert "Unable to find remote state" in reader.run("plan", code=1).text
    place.checkout(STACK).apply()
    reader.apply()
    assert reader.outputs() == {"seen": {"size": 2, "color": "red"}}


def test_the_sandbox_uses_no_backend(make_place, gitlab):
    place = make_place("http")
    project = place.checkout(STACK, init=False)
    remote = f'data "terraform_remote_state" "o" {{\nbackend = "http"\nconfig = {{\n{hcl(place.settings)}}}\n%s}}\n'
    project.prefix = ("-sandbox",)
    project.write(remote % "", "remote.tf").run("init")
    assert "The sandbox uses no backend" in project.apply(code=1).text
    project.write(remote % "defaults = {}\n", "remote.tf").apply()
    project.run("workspace", "new", "blue")
    assert gitlab.requests == []


@pytest.mark.parametrize("option", ["-state", "-state-out"])
def test_no_option_bypasses_the_backend(make_place, option):
    project = make_place("http").checkout(STACK)
    assert f"{option} is for local state" in project.apply(f"{option}=here", code=1).text
    assert not (project.directory / "here").exists()


def test_init_says_when_the_new_backend_lacks_the_selected_workspace(make_place):
    project = make_place("pg").checkout(STACK)
    project.run("workspace", "new", "blue")
    project.write(make_place("pg").block, "backend.tf")
    assert "this backend lacks it" in project.run("init", "-reconfigure", code=1).text
    project.run("workspace", "select", "default")
    project.run("init")


def test_a_first_plan_fits_no_other_empty_state(make_place):
    place = make_place("http")
    project = place.checkout(STACK)
    project.run("plan", "-out=first.plan")
    project.run("init", "-reconfigure", f"-backend-config=address={place.settings['address']}-production")
    assert "Saved plan is stale" in project.run("apply", "first.plan", code=1).text
    colleague = place.checkout(STACK)
    colleague.run("apply", project.directory / "first.plan")
    assert listed(colleague) == [A0, A1]
