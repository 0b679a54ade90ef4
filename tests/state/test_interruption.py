"""Signals and crashes in the middle of an apply."""

import shutil
import signal
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


def read_until(process, text):
    assert any(text in line for line in process.stdout), f"it never said {text!r}"


def journal(project):
    return project.directory / "terraform.tfstate.journal"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_starts_nothing_new_and_saves(project, hold, number):
    process = hold()
    process.send_signal(number)
    read_until(process, "Interrupt received")
    (project.directory / "go").touch()
    assert process.wait() == 1
    assert sorted(project.instances()) == ["terraform_data.first", "terraform_data.held"]
    assert not journal(project).exists()


def test_a_second_signal_exits_at_once_with_the_journal_intact(project, hold):
    process = hold()
    process.send_signal(signal.SIGSTOP)  # so that both arrive before it can act on the first
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        process.send_signal(number)
    assert process.wait() == 1
    assert journal(project).stat().st_mode & 0o777 == 0o600
    assert project.run("state", "list").stdout.split() == ["terraform_data.first", "terraform_data.held"]


@pytest.fixture
def crashed(project, hold):
    process = hold()
    process.kill()
    process.wait()
    (project.directory / "go").touch()
    return project


def test_the_next_run_recovers_from_a_kill(crashed):
    text = " ".join(crashed.run("plan").text.split())
    assert "Recovered an interrupted apply" in text
    assert "with the outcome of 1 change. These were cut off: - terraform_data.held (create)" in text
    assert "- terraform_data.first" not in text
    assert not journal(crashed).exists()
    assert crashed.actions() == {"terraform_data.held": "delete,create", "terraform_data.last": "create"}


def test_a_torn_last_line_is_dropped(crashed):
    with journal(crashed).open("a") as file:
        file.write('{"put":[{"mode":"man')
    crashed.run("plan")
    assert sorted(crashed.instances()) == ["terraform_data.first", "terraform_data.held"]


def test_a_damaged_journal_stops_the_run_and_is_kept(crashed):
    damaged = journal(crashed).read_text().replace('"put"', "put", 1)
    journal(crashed).write_text(damaged)
    assert "line 3 cannot be read" in crashed.apply(code=1).text
    assert journal(crashed).read_text() == damaged


def test_a_journal_is_not_replayed_onto_another_state(crashed):
    crashed.state_path.write_text('{"version": 4, "serial": 7, "lineage": "another", "resources": []}')
    text = crashed.run("plan", code=1).text
    assert "State changed after an interrupted apply" in text and "terraform_data.first [id=" in text
    assert crashed.state()["serial"] == 7
    assert len(list(crashed.directory.glob("terraform.tfstate.journal.*"))) == 1


def test_a_journal_of_format_1_opens(project):
    shutil.copy(SAMPLES / "format-1.journal", journal(project))
    project.write("locals {}").run("plan")
    assert {name: each.get("status") for name, each in project.instances().items()} == {
        "terraform_data.first": None,
        "terraform_data.held": "tainted",
    }
    assert (
        project.attributes("terraform_data.held")["input"]["value"] == project.attributes("terraform_data.first")["id"]
    )


def test_a_journal_of_format_2_opens(project):
    """It is from the http backend, so it has the marks of a snapshot."""
    shutil.copy(SAMPLES / "format-2.journal", journal(project))
    project.write("locals {}").run("plan")
    assert sorted(project.instances()) == ["terraform_data.first", "terraform_data.held"]


def test_a_journal_whose_work_was_saved_is_dropped(crashed):
    left = journal(crashed).read_bytes()
    crashed.run("plan")
    journal(crashed).write_bytes(left)
    assert "interrupted" not in crashed.run("plan").text and not journal(crashed).exists()
