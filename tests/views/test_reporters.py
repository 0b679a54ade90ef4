"""Events that a transcript cannot bring about."""

import io
import json

import pytest

from berm.config import parse_instance_address
from berm.diagnostics import error, warning
from berm.engine.events import Progress, Provisioning, WaitingForLock
from berm.state.model import Slot
from berm.views.json_stream import JsonReporter
from berm.views.reporter import TextReporter
from berm.views.style import Style

SLOT = Slot(parse_instance_address("a_b.c[0]"))
LOCK = "Acquiring state lock. This may take a few moments..."


class Pipe(io.StringIO):
    """Only what has been flushed has reached the reader."""

    received = ""

    def flush(self):
        self.received = self.getvalue()


@pytest.mark.parametrize(
    ("event", "text", "messages"),
    [
        (
            Progress("update", "running", SLOT, "i", 70.2),
            "a_b.c[0]: Still modifying... [id=i, 1m10s elapsed]\n",
            [("apply_progress", "a_b.c[0]: Still modifying... [1m10s elapsed]")],
        ),
        (
            Progress("create", "done", SLOT, "a\x1b\nb", 3600),
            "a_b.c[0]: Creation complete after 1h0m0s [id=a\\x1b\\nb]\n",
            [("apply_complete", "a_b.c[0]: Creation complete after 1h0m0s [id=a\x1b\nb]")],
        ),
        (Progress("delete", "failed", SLOT, "i", 2), "", [("apply_errored", "a_b.c[0]: Destruction errored after 2s")]),
        (
            Provisioning("output", SLOT, "local-exec", "10%\r\x1b[K20% \r"),
            "a_b.c[0] (local-exec): 10%\na_b.c[0] (local-exec): \\x1b[K20%\n",
            [
                ("provision_progress", "a_b.c[0]: (local-exec): 10%"),
                ("provision_progress", "a_b.c[0]: (local-exec): \x1b[K20%"),
            ],
        ),
        (
            Provisioning("failed", SLOT, "file"),
            "",
            [("provision_errored", "a_b.c[0]: (file) Provisioning errored")],
        ),
        (WaitingForLock(), LOCK + "\n", [("state_lock_acquire", LOCK)]),
        (warning("Recovered"), "\nWarning: Recovered\n\n", [("diagnostic", "Warning: Recovered")]),
    ],
)
def test_an_event_reaches_a_pipe_at_once(event, text, messages):
    stdout = Pipe()
    TextReporter(stdout, Pipe(), Style(color=False)).event(event)
    assert stdout.received == text

    stdout = Pipe()
    JsonReporter(stdout).event(event)
    version, *lines = map(json.loads, stdout.received.splitlines())
    assert (version["type"], version["ui"]) == ("version", "1.2")
    assert [(line["type"], line["@message"]) for line in lines] == messages


def test_errors_go_to_stderr_and_keep_warnings_whole():
    stdout, stderr = Pipe(), Pipe()
    TextReporter(stdout, stderr, Style(color=False), compact_warnings=True).diagnostics([error("E"), warning("W")])
    assert (stdout.received, stderr.received) == ("\nWarning: W\n\n", "\nError: E\n\n")
