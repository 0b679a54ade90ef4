"""Runs cases/*.txt. `=== name` starts a case and `--- name` a file in it.

A line that should draw a message ends in `#! Summary` for an error, or `#? Summary` for a warning.
"""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from berm.config import load_config
from berm.diagnostics import BermError, Source

SEVERITIES = {"!": "error", "?": "warning"}


def sections(marker, text):
    pieces = re.split(rf"^{marker} (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def read_case(text):
    files, expected = {}, set()
    for name, content in sections("---", text if text.startswith("---") else f"--- main.tf\n{text}").items():
        files[name] = re.sub(r" *#[!?] .*", "", content)
        for number, line in enumerate(content.split("\n"), 1):
            for sign, summary in re.findall(r"#([!?]) (.*?)(?= #[!?]|$)", line):
                expected.add((name, number, SEVERITIES[sign], summary))
    return files, expected


CASES = {
    f"{path.stem}: {name}": read_case(text)
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for name, text in sections("===", path.read_text()).items()
}


@pytest.mark.parametrize("name", CASES)
def test_berm(name, problems):
    files, expected = CASES[name]
    found = {(each.range.source.filename, each.range.line, each.severity, each.summary) for each in problems(files)}
    assert found == expected


ODD_VALUES = [
    "null",
    "true",
    "1.5",
    '""',
    '"a.b"',
    '"${a}"',
    "[]",
    "[null]",
    "[[1]]",
    "{}",
    '{"a": null}',
    '{"a": [1]}',
]
ODD_VALUES += [
    "a[0]",
    "a[b]",
    "a[*].b",
    "a[null]",
    "[a[1.5]]",
    "f()",
    "{ (null) = 1 }",
    "var",
    "var[0]",
    "local.a",
    "path.x",
]


@pytest.mark.parametrize("name", CASES)
def test_an_odd_value_anywhere_gives_no_traceback(name, tmp_path):
    files, chooser = CASES[name][0], random.Random(name)
    value = re.compile(r'(?<=[=:] )("[^"\n]*"|[\w.]+(\[[^][\n]*\])?|\[[^][\n]*\]|\{[^{}\n]*\})')

    def change(match):
        return chooser.choice(ODD_VALUES) if chooser.random() < 0.2 else match[0]

    for _ in range(20):
        sources = {filename: Source(filename, value.sub(change, text)) for filename, text in files.items()}
        try:
            diagnostics = load_config(tmp_path, root_variables=lambda _: None, sources=sources).warnings
        except BermError as problem:
            diagnostics = problem.diagnostics
        assert all(each.range.source.filename in files for each in diagnostics)


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("berm_only")])
def test_tofu_agrees(name, write, tofu):
    files, expected = CASES[name]
    directory = write(files)
    if any("/" in filename for filename in files):
        subprocess.run([tofu, "get"], cwd=directory, capture_output=True)
    report = json.loads(subprocess.run([tofu, "validate", "-json"], cwd=directory, capture_output=True).stdout)
    found = {
        (each["range"]["filename"], each["range"]["start"]["line"], each["severity"], each["summary"])
        for each in report["diagnostics"]
        if "range" in each  # the rest are about providers that are not installed
    }
    assert found == expected
