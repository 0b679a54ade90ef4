"""Over whole histories of edits, `show -json` and the `-json` streams are tofu's."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.histories import parse_history
from tests.support.project import Project
from tests.views.test_transcripts import VARYING

HISTORIES = Path(__file__).parent.parent / "engine" / "histories"
# The others meet a difference that docs/differences.md lists.
NAMES = ["chain", "conditions", "count", "ignore_changes", "import", "moved", "remote_state", "removed", "sensitive"]


def parsed(text):
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    return [json.loads(line) for line in text.splitlines()]


def stream(result):
    messages = (each for each in parsed(result.stdout) if each["type"] not in ("version", "diagnostic"))
    return sorted(json.dumps(each, sort_keys=True) for each in messages)


def observe(project, step):
    for name, text in step.files.items():
        project.write(text, name)
    if project.tool and any("module " in text for text in step.files.values()):
        project.run("get", code=None)
    command, *flags = shlex.split(step.command)
    if command not in ("plan", "apply"):
        return {"exit": project.run(command, *flags, code=None).code}
    planned = project.run("plan", "-json", "-out=saved", *flags, code=None)
    if planned.code:
        return {"exit": planned.code}
    [plan] = parsed(project.run("show", "-json", "saved").stdout)
    plan.pop("relevant_attributes", None)
    seen = {"plan": plan, "planning": stream(planned)}
    if "-destroy" in flags:
        plan.pop("checks", None)
        del seen["planning"]
    if command == "apply":
        applied = project.run("apply", "-json", "saved", code=None)
        [state] = parsed(project.run("show", "-json").stdout)
        if applied.code:
            state.pop("checks", None)
        seen |= {"applying": stream(applied), "state": state}
    return seen


@pytest.mark.parametrize("name", NAMES)
def test_documents_and_streams_are_tofus(name, tmp_path, tofu):
    ours, theirs = Project(tmp_path / "berm"), Project(tmp_path / "tofu", tool=tofu)
    for step in parse_history((HISTORIES / f"{name}.txt").read_text()):
        assert observe(ours, step) == observe(theirs, step), step.command
