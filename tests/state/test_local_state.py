"""The state file and its lock, shared with the peers."""

import os

import pytest

from berm import Workspace
from berm.engine.plan import PlanOptions

STACK = """
variable "size" {
  type    = number
  default = 1
}
resource "terraform_data" "a" {
  for_each = toset(["x", "ü"])
  input    = { size = var.size, secret = sensitive("s"), big = 1e40, empty = [], nothing = null }
}
output "sizes" { value = [for each in terraform_data.a : each.input.size] }
"""


@pytest.fixture(params=["tofu", "terraform"])
def peer(request):
    return request.getfixturevalue(request.param)


def test_state_backup_and_plan_are_private(project):
    project.write(STACK).apply()
    project.state_path.chmod(0o644)
    project.run("plan", "-var=size=2", "-out=saved")
    project.run("apply", "saved")
    for name in ("terraform.tfstate", "terraform.tfstate.backup", "saved"):
        assert (project.directory / name).stat().st_mode & 0o777 == 0o600, name


def test_the_tools_take_turns(project, peer):
    project.write(STACK)
    tools = [project, project.using(peer)]
    for size in range(4):
        tools[size % 2].apply(f"-var=size={size}")
        tools[1 - size % 2].assert_no_changes(f"-var=size={size}")
        assert project.outputs() == {"sizes": [size, size]}


def test_an_apply_without_changes_leaves_the_file_alone(project):
    project.write(STACK).apply()
    before = project.state_path.read_bytes()
    project.apply()
    assert project.state_path.read_bytes() == before


def test_a_second_run_is_kept_out_and_told_by_whom(project, hold):
    process = hold()
    text = project.run("plan", code=1).text
    assert "Error acquiring the state lock" in text and f"process {process.pid}" in text


def test_a_peer_is_kept_out(project, hold, peer):
    hold()
    assert "Error acquiring the state lock" in project.using(peer).run("plan", code=1).text


def test_a_peer_keeps_berm_out(project, hold, peer):
    hold(peer)
    assert "Error acquiring the state lock" in project.run("plan", code=1).text


def test_a_peer_is_still_kept_out_after_a_save(project, peer):
    workspace = Workspace(project.write(STACK).directory, environment=project.environment)
    with workspace.stores.locked(workspace.stores.selected(), "test") as store:
        store.save()
        assert project.state()["serial"] == 1
        assert "Error acquiring the state lock" in project.using(peer).run("plan", code=1).text
    project.using(peer).run("plan")


@pytest.mark.parametrize("waiter", [None, "tofu"])
def test_one_that_waits_for_the_lock_sees_the_saved_state(project, hold, request, waiter):
    hold()
    tool = waiter and request.getfixturevalue(waiter)
    waiting = project.using(tool).start("plan", "-lock-timeout=60s", "-detailed-exitcode")
    assert any("Acquiring state lock" in line for line in waiting.stdout)
    (project.directory / "go").touch()
    output = waiting.communicate()[0]
    assert waiting.returncode == 0, output


def test_a_link_to_the_state_stays_a_link(project, tmp_path):
    project.state_path.symlink_to(tmp_path / "elsewhere.tfstate")
    project.write(STACK).apply()
    assert project.state_path.is_symlink() and len(project.instances()) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 4, "resources": [', "truncated"),
        ('{"version": 5}', "5"),
        ('{"version": 4, "resources": 3}', "resources"),
    ],
)
def test_an_unreadable_state_is_named_and_left_alone(project, content, cause):
    project.state_path.write_text(content)
    text = project.write(STACK).apply(code=1).text
    assert "terraform.tfstate" in text and cause in text
    assert project.state_path.read_text() == content


def test_a_state_with_a_byte_order_mark_and_crlf(project):
    project.write(STACK).apply()
    project.state_path.write_bytes(b"\xef\xbb\xbf" + project.state_path.read_bytes().replace(b"\n", b"\r\n"))
    project.assert_no_changes()


def test_nothing_is_lost_when_the_save_fails(project, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        assert "The state was not saved" in project.write(STACK).apply(code=1).text
    assert project.actions() == {}


@pytest.mark.parametrize("changed", [False, True])
def test_a_state_file_that_is_swapped_during_a_run(project, changed):
    """As `sed -i.bak` and some editors do: the locked file gets another name, and a copy takes its place."""
    project.write(STACK).apply()
    before, aside = project.state_path.read_bytes(), project.directory / "aside"
    theirs = before.replace(b'"x"', b'"y"') if changed else before
    workspace = Workspace(project.directory, variables={"size": 2}, environment=project.environment)
    with workspace.session() as session:
        plan = session.plan(PlanOptions())
        project.state_path.rename(aside)
        project.state_path.write_bytes(theirs)
        told = [each.summary for each in session.apply(plan).diagnostics]
    assert aside.read_bytes() == before
    if changed:
        assert "The state lock was lost" in told and project.state_path.read_bytes() == theirs
        assert "State changed after an interrupted apply" in project.run("plan", code=1).text
    else:
        assert not told and project.outputs() == {"sizes": [2, 2]}
