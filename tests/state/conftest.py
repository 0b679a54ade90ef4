import time

import pytest

# `held` is being made until the file `go` appears.
HELD = """
resource "terraform_data" "first" {}
resource "terraform_data" "held" {
  input = terraform_data.first.id
  provisioner "local-exec" {
    command = "touch started; for i in $(seq 3000); do test -e go && break; sleep 0.02; done"
  }
}
resource "terraform_data" "last" { input = terraform_data.held.id }
"""


@pytest.fixture
def hold(project):
    """Starts an apply in a process of its own, and returns it once it is in the middle of its work."""
    processes = []

    def hold(tool=None):
        process = project.write(HELD).using(tool).start("apply", "-auto-approve")
        processes.append(process)
        while not (project.directory / "started").exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.01)
        return process

    yield hold
    (project.directory / "go").touch()
    for process in processes:
        process.communicate()
