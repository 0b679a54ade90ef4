"""Nothing that a test makes is forgotten."""

import json
import os
import signal
from contextlib import suppress

import pytest

from tests.backends.servers import until
from tests.support.project import Project

# `made` logs its destruction. `slow` opens a pipe, which holds the apply until the test has had its say.
HELD = """
variable "word" {}
resource "terraform_data" "made" {
  input = var.word
  provisioner "local-exec" {
    when    = destroy
    command = "echo ${self.input} >> log"
  }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.made]
  provisioner "local-exec" { command = "test ! -p pipe || cat pipe" }
}
"""
RUNS = """
run "setup" {
  module { source = "./setup" }
}
run "held" {
  variables { word = run.setup.word }
}
run "never" {
  variables { word = "never" }
}
"""
STUCK = """
resource "terraform_data" "stuck" {
  lifecycle { prevent_destroy = true }
}
"""


@pytest.fixture
def held(project):
    """A process of `berm test` in the middle of an apply, and the pipe that holds it there."""
    project.write(HELD).write(RUNS, "a.tftest.hcl").write('output "word" { value = "first" }', "setup/main.tf")
    project.write("", "idle.tftest.hcl")
    os.mkfifo(path := project.directory / "pipe")

    def opened():
        with suppress(OSError):  # nothing reads it yet
            return os.open(path, os.O_WRONLY | os.O_NONBLOCK)

    with project.start("test") as process, os.fdopen(until(opened, process), "w") as pipe:
        path.unlink()
        yield process, pipe


def log(project):
    path = project.directory / "log"
    return path.read_text().split() if path.exists() else []


def test_an_interruption_skips_the_rest_and_cleans_up(project, held):
    process, pipe = held
    process.send_signal(signal.SIGINT)
    while "Interrupt received" not in (line := process.stdout.readline()):
        assert line
    pipe.close()
    output = process.stdout.read()
    assert process.wait() == 1
    assert 'run "never"... skip' in output
    assert "Interrupted!" in output
    assert log(project) == ["first"]
    assert not (project.directory / ".berm-test").exists()


def test_the_next_test_destroys_what_a_killed_one_made(project, held):
    held[0].kill()
    held[0].wait()
    assert log(project) == []
    result = project.run("test", "-filter=idle.tftest.hcl")
    assert "Cleaning up after an interrupted test" in result.text
    assert log(project) == ["first"]
    assert not (project.directory / ".berm-test").exists()


def test_a_test_that_is_still_running_is_left_alone(project, held):
    project.run("test", "-filter=idle.tftest.hcl")
    assert log(project) == []
    held[1].close()
    assert "Success! 3 passed" in held[0].stdout.read()


@pytest.mark.parametrize(
    ("edited", "summary"),
    [
        ("", "Test run not found"),
        (RUNS + "override_resource { target = terraform_data.made }", "A real object is mocked now"),
    ],
)
def test_what_an_edited_file_cannot_destroy_is_handed_over(project, held, edited, summary):
    held[0].kill()
    held[0].wait()
    result = project.write(edited, "a.tftest.hcl").run("test", "-filter=idle.tftest.hcl")
    assert summary in result.text
    assert "terraform_data.made" in project.run("state", "list", "-state=errored_test.tfstate").stdout


def test_each_failed_cleanup_keeps_its_own_state(project):
    project.write(STUCK).write('run "a" {}', "a.tftest.hcl").write('run "b" {}', "b.tftest.hcl")
    assert "errored_test.2.tfstate: - terraform_data.stuck" in project.run("test").text
    states = [json.loads(path.read_text()) for path in project.directory.glob("errored_test*.tfstate")]
    assert len({state["resources"][0]["instances"][0]["attributes"]["id"] for state in states}) == 2
    project.write('resource "terraform_data" "stuck" {}')
    assert "1 destroyed" in project.destroy("-state=errored_test.tfstate").text


CLOUD = """
terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}
"""
NETWORK = """
resource "openstack_networking_network_v2" "net" { name = "tested" }
resource "openstack_networking_subnet_v2" "subnet" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.0.0.0/24"
}
output "region" { value = openstack_networking_network_v2.net.region }
"""
LOOK = 'data "openstack_networking_network_v2" "net" { name = "tested" }'


@pytest.fixture
def sandbox(tmp_path):
    project = Project(tmp_path, prefix=["-sandbox"]).write(CLOUD + NETWORK).write(CLOUD + LOOK, "look/main.tf")
    yield project
    project.write('run "look" {\n  module { source = "./look" }\n}', "a.tftest.hcl")
    assert "data.openstack_networking_network_v2.net" in project.run("test", code=1).text
    assert not list(tmp_path.glob("**/*.tfstate"))


def test_objects_in_the_sandbox_exist_until_the_file_ends(sandbox):
    runs = """
    run "make" {}
    run "look" {
      module { source = "./look" }
      assert {
        condition     = length(data.openstack_networking_network_v2.net.subnets) == 1
        error_message = "wrong"
      }
    }
    """
    assert "2 passed" in sandbox.write(runs, "a.tftest.hcl").run("test").text


@pytest.mark.parametrize("target", ["openstack_networking_network_v2.net", "openstack_networking_subnet_v2.subnet"])
def test_a_real_object_that_a_later_run_overrides_is_really_destroyed(sandbox, target):
    runs = f"""
    run "real" {{}}
    run "mocked" {{
      plan_options {{ target = [{target}] }}
      override_resource {{ target = {target} }}
    }}
    """
    assert "2 passed" in sandbox.write(runs, "a.tftest.hcl").run("test").text


def test_a_provider_block_sees_earlier_runs_and_the_files_variables(sandbox):
    runs = """
    variables { ending = "One" }
    provider "openstack" { region = "${run.setup.start}${var.ending}" }
    run "setup" {
      module { source = "./setup" }
    }
    run "make" {
      assert {
        condition     = output.region == "RegionOne"
        error_message = "wrong"
      }
    }
    """
    sandbox.write('output "start" { value = "Region" }', "setup/main.tf")
    assert "2 passed" in sandbox.write(runs, "a.tftest.hcl").run("test").text
