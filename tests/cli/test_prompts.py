import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.backends.servers import until

RESOURCE = 'resource "terraform_data" "a" {}\n'


def read_until(read, text):
    seen = ""
    while text not in seen:
        more = read()
        assert more, seen
        seen += more
    return seen


def is_asleep(process):
    return subprocess.check_output(["ps", "-o", "stat=", "-p", str(process.pid)]).lstrip().startswith(b"S")


@pytest.fixture
def asking(project):
    """An apply that waits at its prompt, and so holds the lock."""
    project.write(RESOURCE).apply()
    project.write(RESOURCE + 'resource "terraform_data" "b" {}\n')
    with project.start("apply") as process:
        read_until(lambda: process.stdout.read(1), "Enter a value:")
        yield process
        process.kill()


@pytest.mark.parametrize("answer", ["yes\n", "yes\r\n", "yes"])
def test_yes_applies(project, answer):
    assert "1 added" in project.write(RESOURCE).run("apply", stdin=answer).stdout


@pytest.mark.parametrize(
    ("answer", "message"),
    [("no\n", "cancelled"), ("y\n", "cancelled"), ("YES\n", "cancelled"), ("\n", "cancelled"), ("", "-auto-approve")],
)
@pytest.mark.parametrize("command", ["apply", "destroy"])
def test_anything_else_changes_nothing(project, command, answer, message):
    project.write(RESOURCE).apply()
    before = project.state()
    assert message in project.write("# emptied\n").run(command, stdin=answer, code=1).text
    assert project.state() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_at_the_prompt_changes_nothing_and_frees_the_lock(project, asking, number):
    until(lambda: is_asleep(asking))  # Python would not see a signal that came just before the read
    asking.send_signal(number)
    assert asking.wait() == 1
    assert "Traceback" not in asking.stdout.read()
    assert list(project.instances()) == ["terraform_data.a"]
    assert not list(project.directory.glob(".*.lock.info"))
    project.run("taint", "terraform_data.a")


def test_edits_respect_the_lock_and_reads_need_none(project, asking):
    before = project.run("state", "pull").stdout
    for words in (
        "taint terraform_data.a",
        "state rm terraform_data.a",
        "state mv terraform_data.a terraform_data.c",
        "state replace-provider -auto-approve terraform.io/builtin/terraform a/b",
        "state push -force -",
        "import terraform_data.b id",
    ):
        assert "Error acquiring the state lock" in project.run(*words.split(), stdin=before, code=1).text
    assert "cannot be unlocked" in project.run("force-unlock", "-force", "id", code=1).text
    assert project.run("console", stdin="terraform_data.a.input\n").stdout == "null\n"
    assert project.run("state", "pull").stdout == before


def test_lock_timeout_waits_for_the_holder(project, asking):
    with project.start("taint", "-lock-timeout=5m", "terraform_data.b") as waiter:
        read_until(waiter.stdout.readline, "lock")
        asking.communicate("yes\n")
        assert waiter.wait() == 0
    assert project.instances()["terraform_data.b"]["status"] == "tainted"


def test_the_console_at_a_terminal_survives_errors_and_interrupts(project):
    ours, theirs = pty.openpty()
    command, environment = [sys.executable, "-m", "berm", "console"], project.environment | {"TERM": "dumb"}
    with subprocess.Popen(
        command, cwd=project.directory, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)

        def answer(typed, expected):
            os.write(ours, typed.encode())
            return read_until(lambda: os.read(ours, 1).decode(errors="replace"), expected)

        try:
            answer("", "> ")
            assert "undeclared input variable" in answer("var.none\n", "\n> ")
            assert "\n42\r\n" in answer("max(40 + 2,\n1)\n", "\n> ")
            for _ in range(2):
                answer("[1,\n", "\n  ")
                process.send_signal(signal.SIGINT)
                answer("2\n", "> ")  # a line wakes readline if the signal came just before it began to wait
                answer("111 * 3\n", "333\r\n> ")
            os.write(ours, b"exit\n")
            assert process.wait() == 0
        finally:
            process.kill()
            os.close(ours)


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("plan <&-", 1, "No value for required variable"),
        ("apply -var v=1 <&-", 1, "Enter a value"),
        ("apply -var v=1 -auto-approve <&- >&- 2>&-", 0, ""),
    ],
)
def test_a_closed_stream_is_like_an_empty_one(project, words, code, said):
    project.write(RESOURCE + 'variable "v" {}')
    command = ["sh", "-c", f'"$0" -m berm {words}', sys.executable]
    done = subprocess.run(command, cwd=project.directory, env=project.environment, capture_output=True, text=True)
    assert done.returncode == code
    assert said in done.stdout + done.stderr
    assert "Internal error" not in done.stderr
    assert code or list(project.instances()) == ["terraform_data.a"]
