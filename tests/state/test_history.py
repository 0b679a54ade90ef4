"""Earlier versions of a local state. Other backends are in tests/backends."""

import gzip
import os
import shutil
from pathlib import Path

from berm.state import history

SAMPLES = Path(__file__).parent / "samples"
STACK = 'variable "text" {}\nresource "terraform_data" "a" { input = var.text }\n'


def folder(project):
    return project.directory / "terraform.tfstate.history"


def serials(project):
    return [version["serial"] for version in project.run("state", "history", "-json").json()]


def test_only_the_newest_versions_are_kept_and_privately(project):
    assert project.write(STACK).run("state", "history").stdout == "No state.\n"
    for number in range(history.MOST_VERSIONS + 3):
        project.apply(f"-var=text={number}")
    assert serials(project) == list(range(23, 2, -1))
    kept = list(folder(project).glob("history.*"))
    assert len(kept) == history.MOST_VERSIONS + 1 and {path.stat().st_mode & 0o777 for path in kept} == {0o600}
    header, current, earlier, *_ = project.run("state", "history").stdout.splitlines()
    assert header.split() == ["SERIAL", "OBJECTS", "REPLACED", "BY", "OPERATION"]
    assert current.split() == ["23", "1", "(current)"] and earlier.endswith("apply")


def test_the_size_is_bounded(project, monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES", 30_000)
    for _ in range(6):
        project.write(STACK).apply(f"-var=text={os.urandom(10_000).hex()}")
    assert serials(project) == [6, 5, 4]
    assert sum(path.stat().st_size for path in folder(project).glob("*.gz")) <= 30_000


def test_a_version_that_a_peer_wrote_is_kept_byte_for_byte(project, tofu):
    project.write(STACK).using(tofu).apply("-var=text=theirs")
    theirs = project.state_path.read_bytes()
    project.apply("-var=text=ours")
    assert gzip.decompress(next(folder(project).glob("*.gz")).read_bytes()) == theirs
    project.run("state", "restore", "-auto-approve", serials(project)[1])
    project.using(tofu).assert_no_changes("-var=text=theirs")


def test_a_restore_needs_approval(project):
    for text in "ab":
        project.write(STACK).apply(f"-var=text={text}")
    before = project.state_path.read_bytes()
    assert "terraform_data.a" in project.run("state", "restore", "-dry-run", "1").text
    assert "Approval is required" in project.run("state", "restore", "1", code=1).text
    assert "serial" in project.run("state", "restore", "latest", code=1).text
    assert project.state_path.read_bytes() == before


def test_a_damaged_history_does_not_stop_a_save(project):
    for text in "ab":
        project.write(STACK).apply(f"-var=text={text}")
    (folder(project) / "history.json").write_text("{")
    assert "The earlier state was not kept" in project.apply("-var=text=c").text
    project.assert_no_changes("-var=text=c")


def test_a_history_of_format_1_opens(project):
    shutil.copytree(SAMPLES / "history-1", folder(project))
    project.write(STACK).run("state", "restore", "-auto-approve", "1")
    project.assert_no_changes("-var=text=one")
