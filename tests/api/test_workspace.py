"""berm from Python."""

import os

import pytest

from berm import BermError, PlanOptions, Workspace

STACK = """
variable "names" { type = list(string) }
resource "terraform_data" "a" {
  for_each = toset(var.names)
  input    = upper(each.key)
}
output "all" { value = { for name, each in terraform_data.a : name => each.output } }
"""


def test_plan_apply_and_destroy(project, capsys):
    events, before = [], (os.getcwd(), dict(os.environ))
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x", "y"]}, listener=events.append)
    plan = workspace.plan()
    assert [(str(change.slot), change.action) for change in plan.changes] == [
        ('terraform_data.a["x"]', "create"),
        ('terraform_data.a["y"]', "create"),
    ]
    assert workspace.apply(plan).added == 2
    assert workspace.outputs() == {"all": {"x": "X", "y": "Y"}}
    assert [event.stage for event in events if event.slot == plan.changes[0].slot] == ["started", "done"]
    assert not workspace.plan().has_changes
    assert workspace.plan(PlanOptions(mode="destroy")).has_changes
    assert workspace.destroy().destroyed == 2
    assert (os.getcwd(), dict(os.environ)) == before
    assert capsys.readouterr() == ("", "")


def test_a_plan_is_applied_only_once(project):
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x"]})
    plan = workspace.plan()
    workspace.apply(plan)
    with pytest.raises(BermError, match="stale"):
        workspace.apply(plan)


def test_errors_carry_their_place(project):
    workspace = Workspace(project.write('\noutput "a" { value = var.absent }').directory)
    (found,) = workspace.validate()
    assert (found.severity, found.range.source.filename, found.range.line) == ("error", "main.tf", 2)
    with pytest.raises(BermError) as raised:
        workspace.plan()
    assert [each.summary for each in raised.value.diagnostics] == [found.summary]
