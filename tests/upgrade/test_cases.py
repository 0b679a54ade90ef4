"""Each file in cases/ has sections: the old files, those that change, and what must then be said and computed."""

import json
import re
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "cases").glob("*.txt"))


def read_case(path):
    _, *parts = re.split(r"^-- (.+)\n", path.read_text(), flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    old = {name: text for name, text in sections.items() if "." in name and " " not in name}
    return old, {name: sections.get(f"upgraded {name}", text) for name, text in old.items()}, sections


def upgraded(project, path):
    old, new, sections = read_case(path)
    for name, text in old.items():
        project.write(text, name)
    return project.run("upgrade", "-auto-approve"), new, sections


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(project, path):
    result, new, sections = upgraded(project, path)
    assert {name: (project.directory / name).read_text() for name in new} == new
    assert (
        re.findall(r"^  (\S+:\d+: .*?)\. [A-Z\"b]", result.stdout, re.M) == sections.get("questions", "").splitlines()
    )
    assert "Nothing to upgrade." in project.run("upgrade").stdout
    found = project.run("validate", "-json", code=None).json()["diagnostics"]
    errors = [each["summary"] for each in found if each["severity"] == "error"]
    assert errors == sections.get("errors", "").splitlines()
    if "outputs" in sections:
        project.apply()
        assert project.outputs() == json.loads(sections["outputs"])


@pytest.mark.parametrize("path", [path for path in CASES if "outputs" in read_case(path)[2]], ids=lambda p: p.stem)
def test_tofu_computes_the_same(project, tofu, path):
    _, _, sections = upgraded(project, path)
    peer = project.using(tofu)
    peer.run("init")
    peer.apply()
    assert peer.outputs() == json.loads(sections["outputs"])


@pytest.mark.parametrize("path", [path for path in CASES if "<<" not in path.read_text()], ids=lambda path: path.stem)
def test_a_mark_and_windows_line_ends_are_kept(project, path):
    def saved(text):
        return text.rstrip().replace("\n", "\r\n").encode("utf-8-sig")

    old, new, _ = read_case(path)
    for name, text in old.items():
        project.write("", name)
        (project.directory / name).write_bytes(saved(text))
    project.run("upgrade", "-auto-approve")
    assert {name: (project.directory / name).read_bytes() for name in new} == {n: saved(t) for n, t in new.items()}
