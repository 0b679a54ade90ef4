import json

import pytest

from tests.support.project import Project

RESOURCES = 'resource "terraform_data" "a" {\n  count = 3\n  input = sensitive("hush")\n}\n'
NETWORK = """
resource "openstack_networking_network_v2" "net" {
  name = "kept"
}
output "id" {
  value = openstack_networking_network_v2.net.id
}
"""


@pytest.fixture
def sandboxed(project):
    return Project(project.directory, prefix=["-sandbox"])


def test_each_edit_keeps_a_backup_of_its_own(project):
    project.write(RESOURCES).apply()
    for index in range(3):
        project.run("state", "rm", f"terraform_data.a[{index}]")
    backups = [json.loads(path.read_text()) for path in sorted(project.directory.glob("terraform.tfstate.*.backup"))]
    assert [len(backup["resources"][0]["instances"]) for backup in backups] == [3, 2, 1]


def test_a_move_that_cannot_be_saved_loses_nothing(project):
    project.write(RESOURCES).apply()
    project.write("not state", "other.tfstate")
    before = project.state()
    project.run("state", "mv", "-state-out=other.tfstate", "terraform_data.a", "terraform_data.b", code=1)
    project.run("state", "mv", "-backup=no/such/folder", "terraform_data.a", "terraform_data.b", code=1)
    assert project.state() == before


def test_state_out_may_name_the_state_itself(project):
    project.write(RESOURCES).apply()
    project.run("state", "mv", "-state-out=./terraform.tfstate", "terraform_data.a[2]", "terraform_data.b")
    assert list(project.instances()) == ["terraform_data.a[0]", "terraform_data.a[1]", "terraform_data.b"]


def test_show_hides_secrets_unless_asked(project):
    project.write(RESOURCES).apply()
    assert "input  = (sensitive value)" in project.run("state", "show", "terraform_data.a[0]").stdout
    assert 'input  = "hush"' in project.run("state", "show", "-show-sensitive", "terraform_data.a[0]").stdout


def test_a_pushed_file_may_have_a_bom_and_crlf(project):
    project.write(RESOURCES).apply()
    pulled = project.run("state", "pull").stdout
    project.run("state", "rm", "terraform_data.a[0]")
    (project.directory / "saved").write_bytes(pulled.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "older" in project.run("state", "push", "saved", code=1).text
    project.run("state", "push", "-force", "saved")
    project.assert_no_changes()


def test_workspaces_follow_the_backend_and_its_variables(project):
    project.write('variable "dir" {}\nterraform {\n  backend "local" {\n    workspace_dir = var.dir\n  }\n}\n')
    project.write(RESOURCES, "more.tf")
    project.run("workspace", "new", "-var", "dir=states", "one")
    project.apply("-var", "dir=states")
    project.run("state", "rm", "-var", "dir=states", "terraform_data.a[0]")
    project.run("workspace", "new", "-var", "dir=states", "-state=states/one/terraform.tfstate", "two")
    assert project.run("state", "list", "-var", "dir=states").stdout == "terraform_data.a[1]\nterraform_data.a[2]\n"
    one, two = (json.loads(path.read_text()) for path in sorted(project.directory.glob("states/*/terraform.tfstate")))
    assert one["lineage"] != two["lineage"]


def test_state_never_crosses_between_sandbox_and_real(project, sandboxed):
    project.write(RESOURCES).apply()
    sandboxed.apply()
    real, pretend = project.run("state", "pull").stdout, sandboxed.run("state", "pull").stdout
    inside = str(sandboxed.state_path)
    assert "belongs to the sandbox" in project.run("state", "push", "-force", "-", stdin=pretend, code=1).text
    assert "belongs to a real cloud" in sandboxed.run("state", "push", "-force", "-", stdin=real, code=1).text
    assert "belongs to the sandbox" in project.run("workspace", "new", f"-state={inside}", "x", code=1).text
    assert "belongs to a real" in sandboxed.run("workspace", "new", "-state=terraform.tfstate", "x", code=1).text
    move = "terraform_data.a", "terraform_data.b"
    for flag in (f"-state={inside}", f"-state-out={inside}"):
        assert "belongs to the sandbox" in project.run("state", "mv", flag, *move, code=1).text
    for flag in ("-state=terraform.tfstate", "-state-out=terraform.tfstate"):
        sandboxed.run("state", "mv", flag, *move, code=1)
    assert (project.run("state", "pull").stdout, sandboxed.run("state", "pull").stdout) == (real, pretend)


def test_the_sandbox_has_workspaces_of_its_own(project, sandboxed):
    project.write(RESOURCES)
    sandboxed.run("workspace", "new", "trial")
    sandboxed.apply()
    sandboxed.run("taint", "terraform_data.a[0]")
    sandboxed.run("state", "mv", "terraform_data.a[1]", "terraform_data.b")
    assert sandboxed.run("console", stdin="terraform.workspace").stdout == '"trial"\n'
    assert project.run("workspace", "list").stdout == "* default\n\n"
    assert sorted(path.name for path in project.directory.iterdir()) == [".berm-sandbox", "main.tf"]


def test_import_brings_back_what_was_forgotten(sandboxed):
    address = "openstack_networking_network_v2.net"
    sandboxed.write(NETWORK).apply()
    id = sandboxed.outputs()["id"]
    sandboxed.run("state", "rm", address)
    missing = "00000000-0000-4000-8000-000000000000"
    assert "non-existent" in sandboxed.run("import", address, missing, code=1).text
    sandboxed.run("import", address, id)
    assert "name " in sandboxed.run("state", "show", address).stdout
    sandboxed.assert_no_changes()


def test_import_reads_the_data_that_decides_the_instances(project):
    outputs = {"keys": {"value": ["a"], "type": ["set", "string"]}}
    project.write(json.dumps({"version": 4, "lineage": "x", "outputs": outputs}), "other.tfstate")
    project.write("""
        data "terraform_remote_state" "other" {
          backend = "local"
          config  = { path = "other.tfstate" }
        }
        resource "terraform_data" "known" {
          for_each = data.terraform_remote_state.other.outputs.keys
        }
        resource "terraform_data" "unknown" {
          for_each = toset([terraform_data.known["a"].id])
        }
    """)
    assert "Import that first" in project.run("import", 'terraform_data.unknown["one"]', "two", code=1).text
    project.run("import", 'terraform_data.known["a"]', "one")
    project.run("import", 'terraform_data.unknown["one"]', "two")
    assert project.actions() == {}
