"""Live progress, on a pseudo-terminal."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from berm.sandbox import Sandbox
from berm.views.live import ERASE

SLOW = """
    resource "openstack_blockstorage_volume_v3" "slow" { size = 1 }
    resource "terraform_data" "first" {}
    resource "terraform_data" "later" {
      count = 3
      input = openstack_blockstorage_volume_v3.slow.id
    }
"""


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process = descriptor, process

    def until(self, text):
        """All that is printed up to the text, or to the end for None."""
        seen = b""
        with suppress(OSError):  # how Linux tells the end
            while (text is None or not seen.endswith(text.encode())) and (more := os.read(self.descriptor, 1)):
                seen += more
        assert text is None or seen.endswith(text.encode()), seen
        return seen.decode()


@contextmanager
def on_terminal(project, *words):
    ours, theirs = pty.openpty()
    variables = {**project.environment, "TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "120", "LINES": "30"}
    command = [sys.executable, "-m", "berm", *words]
    with subprocess.Popen(
        command, cwd=project.directory, env=variables, stdin=theirs, stdout=theirs, stderr=theirs
    ) as run:
        os.close(theirs)
        try:
            yield Terminal(ours, run)
        finally:
            run.kill()
            os.close(ours)


@pytest.fixture
def slow(project, tmp_path):
    with Sandbox(tmp_path / "cloud", build_time=3600) as sandbox:
        project.environment |= sandbox.environment()
        yield project


def test_the_panel_tells_what_runs_and_waits_and_gives_way_to_an_interrupt(slow):
    with on_terminal(slow.write(SLOW), "apply") as terminal:
        terminal.until("Do you want")
        assert "\x1b" not in terminal.until("Enter a value: ")
        os.write(terminal.descriptor, b"yes\n")
        terminal.until("1 of 5 steps done, 1 running")
        rows = " ".join(terminal.until("\x1b[3A").split())
        assert "Creating" in rows
        assert "Waiting 3x terraform_data.later for blockstorage_volume_v3.slow" in rows
        terminal.process.send_signal(signal.SIGINT)
        terminal.until("\x1b[J\r\nInterrupt received")
        for _ in range(2):  # the signal may have come in the middle of drawing the first
            terminal.until("steps done")
        assert "Waiting" not in terminal.until("A")  # which ends the move back above the panel
        terminal.process.send_signal(signal.SIGINT)
        terminal.until("\x1b[J\r\nTwo interrupts")
        assert "\x1b" not in terminal.until(None)


def test_a_local_command_has_the_terminal_to_itself_and_a_failure_shows(slow):
    os.mkfifo(slow.directory / "go")
    command = """
        resource "terraform_data" "asks" {
          provisioner "local-exec" { command = "echo ready; sleep 1.5; echo again; cat go; exit 1" }
        }
        resource "terraform_data" "behind" { input = terraform_data.asks.id }
    """
    with on_terminal(slow.write(SLOW + command), "apply", "-auto-approve") as terminal:
        terminal.until("(local-exec): ready")
        assert ERASE not in terminal.until("(local-exec): again")
        (slow.directory / "go").write_text("\n")
        terminal.until("1 failed")
        terminal.until("terraform_data.behind after failed terraform_data.asks")


def test_the_panel_is_gone_at_the_end(project, tmp_path):
    with Sandbox(tmp_path / "cloud", build_time=2) as sandbox:
        project.environment |= sandbox.environment()
        with on_terminal(project.write(SLOW), "apply", "-auto-approve") as terminal:
            ending = terminal.until(None).rpartition(ERASE)[2]
    assert "steps done" not in ending
    assert "Apply complete! Resources: 5 added" in ending


def test_a_pipe_gets_plain_lines_and_loads_none_of_this(project):
    project.write('resource "terraform_data" "a" {}')
    text = project.start("apply", "-auto-approve", TERM="xterm", PYTHONPROFILEIMPORTTIME="1").communicate()[0]
    assert "terraform_data.a: Creating..." in text
    assert not any(word in text for word in ("\x1b", " rich\n", "views.live", "views.page"))
