"""Each case holds files and commands, with a digest of what berm must report and tofu must agree with.

`--- NAME` starts a file, and `$ WORDS` is followed by its digest. In a case whose first line starts with "Only berm",
tofu is known to differ. BERM_TEST_RECORD=1 rewrites the digests from berm's output.
"""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from tests.support.project import Project

CASES = sorted(Path(__file__).parent.glob("cases/*.txt"))
SHARED = [case for case in CASES if not case.read_text().startswith("Only berm")]


def describe(diagnostic):
    # For a bad value, berm points at the line that gives it, and tofu at the variable.
    place = not diagnostic["summary"].startswith("Invalid value for") and diagnostic.get("range")
    line = f"    {diagnostic['severity']}: {diagnostic['summary']}"
    line += f" ({place['filename']}:{place['start']['line']})" if place else ""
    return line + f": {diagnostic['detail']}" * (diagnostic["summary"] == "Test assertion failed")


def digest(words, output):
    if words[0] == "validate":
        yield from sorted(map(describe, json.loads(output)["diagnostics"]))
        return
    diagnostics = []
    for message in map(json.loads, output.splitlines()):
        body = message.get(message.get("type"))
        if body is None:  # the version, or a line of prose
            continue
        if message["type"] == "diagnostic":
            diagnostics.append(describe(body))
            continue
        yield from sorted(set(diagnostics))
        diagnostics = []
        if message["type"] in ("test_file", "test_run"):
            yield f"{'  ' + body['run'] if 'run' in body else body['path']}: {body['status']}"
        elif message["type"] == "test_cleanup":
            yield "left: " + ", ".join(sorted(each["instance"] for each in body["failed_resources"]))
        elif message["type"] == "test_summary":
            yield message["@message"]
    yield from sorted(set(diagnostics))


def replay(case, project):
    parts = re.split(r"^(---|\$) (.*)\n", case.read_text(), flags=re.M)
    replayed = parts[0]
    for kind, argument, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        words = shlex.split(argument)
        if kind == "---":
            project.write(body, argument)
        elif words[0] == "cat":
            body = (project.directory / words[1]).read_text()
        else:
            if project.tool:
                project.run("init", *(word for word in words if word.startswith("-test-directory")), code=None)
            result = project.run(*words, "-json", code=None)
            body = "".join(f"{line}\n" for line in digest(words, result.stdout)) + f"(exit {result.code})\n"
        replayed += f"{kind} {argument}\n{body}"
    return replayed


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_berm_reports_the_digest(case, project):
    replayed = replay(case, project)
    if os.environ.get("BERM_TEST_RECORD"):
        case.write_text(replayed)
    assert replayed == case.read_text()
    assert not (project.directory / ".berm-test").exists()
    assert not project.state_path.exists()


@pytest.mark.parametrize("case", SHARED, ids=lambda path: path.stem)
def test_tofu_agrees(case, tmp_path, tofu):
    assert replay(case, Project(tmp_path, tool=tofu)) == case.read_text()
