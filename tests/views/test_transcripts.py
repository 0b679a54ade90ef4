"""Each case is a transcript, which berm must reproduce and which tofu must agree with.

`--- NAME` starts a file, `> WORDS` runs a command for its effect, and `$ WORDS` is followed by what it prints.
BERM_TEST_RECORD=1 rewrites the transcripts from berm's output.
"""

import json
import os
import re
import shlex
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.screen import as_seen

CASES = pytest.mark.parametrize("case", sorted(Path(__file__).parent.glob("cases/*.txt")), ids=lambda path: path.stem)

VARYING = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "UUID",
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)": "TIME",
    r"after \d+s": "after 0s",
    r'"elapsed_seconds": ?\d+': '"elapsed_seconds":0',
}
# How each explanatory paragraph starts in tofu, and in berm, which has its own words.
PROSE = {
    "berm has compared your real": "berm found nothing to add",
    "berm has checked that the real": "berm read each remote object",
    "Either you have not created": "The state holds no object",
    "You can apply this plan to save": "Applying this plan saves",
    "Note: You didn't use the -out": "Note: This plan was not saved",
    "berm detected the following": "These objects are no longer",
    "This is a refresh-only plan": "Applying this refresh-only plan",
    "berm has generated configuration": "berm wrote the generated",
}


def is_progress(line):
    return bool(
        re.match(r'(«bold\|)?[^ ]+\.[^ ]+( \(deposed.*\))?: |\{"@level.*"hook"|\{"@level.*"planned_change"', line)
    )


def sorted_json(text):
    """A document is indented. A stream keeps one message on each line."""
    if not text.startswith('{"@level"'):
        document = json.loads(text)
        document.get("relevant_attributes", []).sort(key=json.dumps)
        return json.dumps(document, sort_keys=True, ensure_ascii=False, indent=1) + "\n"
    messages = [json.loads(line) for line in text.splitlines()]
    assert messages[0]["type"] == "version"
    return "".join(json.dumps(each, sort_keys=True, separators=(",", ":")) + "\n" for each in messages[1:])


def steady(text):
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    groups = groupby(text.splitlines(keepends=True), is_progress)
    return "".join("".join(sorted(lines) if concurrent else lines) for concurrent, lines in groups)


def replay(transcript, project):
    parts = re.split(r"^(---|>|\$) (.*)\n", transcript, flags=re.M)
    replayed = parts[0]
    for kind, argument, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if kind == "---":
            project.write(body, argument)
        elif kind == ">":
            project.run(*shlex.split(argument))
        else:
            result = project.run(*shlex.split(argument), code=None, TF_CLI_ARGS="", FORCE_COLOR="1")
            body = steady(sorted_json(result.stdout) if "-json" in argument else as_seen(result.stdout))
            body += f"(stderr)\n{as_seen(result.stderr)}" if result.stderr else ""
            body += f"(exit {result.code})\n" if result.code else ""
        replayed += f"{kind} {argument}\n{body}"
    return replayed


def without_own_words(text):
    text = re.sub(r"OpenTofu|\btofu(?= apply)", "berm", text)
    text = text.replace("execution\nplan. Resource", "execution plan.\nResource")
    text = re.sub(r'"detail":"After this plan[^"]*"', "", text)
    text = re.sub(r"\nWarning: Config generation is experimental\n\n.*\n.*\n", "", text)
    for theirs, ours in PROSE.items():
        text = re.sub(rf"^({theirs}|{ours}).*\n(?:[A-Za-z\"].*\n)*", f"{ours}...\n", text, flags=re.M)
    return text


@CASES
def test_berm_prints_the_transcript(case, tmp_path):
    replayed = replay(case.read_text(), Project(tmp_path))
    if os.environ.get("BERM_TEST_RECORD"):
        case.write_text(replayed)
    assert replayed == case.read_text()


@CASES
def test_tofu_agrees(case, tmp_path, tofu):
    replayed = replay(case.read_text(), Project(tmp_path, tool=tofu))
    assert without_own_words(replayed) == without_own_words(case.read_text())
