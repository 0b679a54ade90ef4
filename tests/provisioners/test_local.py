"""`local-exec`, and the rules that hold for all provisioners."""

import json
import os
import signal

import pytest

from tests.support.project import Project


def local(*arguments, resource=""):
    return (
        f'resource "terraform_data" "a" {{\n{resource}\nprovisioner "local-exec" {{\n' + "\n".join(arguments) + "\n}\n}"
    )


def command(text):
    return f"command = {json.dumps(text)}"


def printed(result):
    return [line.partition("(local-exec): ")[2] for line in result.stdout.splitlines() if "(local-exec): " in line]


def test_output_of_both_streams_is_shown_in_order(either):
    result = either.write(local(command("echo one; echo é >&2; cat; printf 'a\\rb'"))).apply(stdin="not for cat\n")
    assert printed(result) == [
        'Executing: ["/bin/sh" "-c" "echo one; echo é >&2; cat; printf \'a\\\\rb\'"]',
        *("one", "é", "a", "b"),
    ]


def test_every_argument(either):
    either.write("", "sub dir/marker").write(
        local(
            command("ls; echo $0 $OWN $INHERITED $UNSET."),
            'interpreter = ["bash", "-e", "-c"]',
            'working_dir = "sub dir"',
            'environment = { OWN = "a $b", UNSET = null }',
            "quiet = true",
        )
    )
    assert printed(either.apply(INHERITED="c", OWN="outer")) == [
        "local-exec: Executing: Suppressed by quiet=true",
        "marker",
        "bash a $b c .",
    ]


def test_the_process_lends_neither_its_directory_nor_its_environment(project, monkeypatch):
    monkeypatch.setenv("OF_THE_PROCESS", "leaked")
    result = project.write(local(command("pwd; echo x$OF_THE_PROCESS"))).apply()
    assert printed(result)[1:] == [str(project.directory), "x"]


def test_a_very_long_line_and_bytes_that_are_not_text(project):
    result = project.write(local(command("head -c 3000000 /dev/zero | tr '\\0' x; printf '\\n\\377\\n'"))).apply()
    *long, last = printed(result)[1:]
    assert ("".join(long), last) == ("x" * 3_000_000, "\ufffd")


def test_a_background_child_is_awaited_while_it_holds_the_output(either):
    assert printed(either.write(local(command("(sleep 0.3; echo late) & echo early"))).apply())[1:] == ["early", "late"]


def test_a_detached_child_is_left_running(either):
    os.mkfifo(gate := either.directory / "gate")
    either.write(local(command("cat gate >/dev/null 2>&1 &"))).apply()
    gate.write_text("ends the child, and would block if it were gone")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([command("echo why; exit 3")], "exit status 3. Output: why"),
        ([command("kill -9 $$")], "signal: killed"),
        ([command("true"), 'working_dir = "absent"'], "absent: no such file or directory"),
        ([command("true"), 'interpreter = ["absent"]'], "executable file not found"),
        ([command("a\0b")], "error running command"),
    ],
)
def test_a_failure_taints(either, arguments, message):
    assert message.lower() in either.write(local(*arguments)).apply(code=1).text.lower()
    assert either.instances()["terraform_data.a"]["status"] == "tainted"
    assert either.actions() == {"terraform_data.a": "delete,create"}


LIFECYCLE = """
resource "terraform_data" "a" {
  for_each = toset(["k"])
  input    = "%s"
  provisioner "local-exec" {
    command    = "echo first ${self.output} ${each.value} >> log; false"
    on_failure = continue
  }
  provisioner "local-exec" { command = "echo second >> log; test ! -e refuse" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroy ${self.output} ${each.key} >> log; test ! -e refuse"
  }
}
"""


def take_log(project):
    path = project.directory / "log"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return lines


def test_when_each_provisioner_runs(either):
    either.write(LIFECYCLE % "old").apply()
    assert take_log(either) == ["first old k", "second"]
    either.write(LIFECYCLE % "new").apply()
    assert take_log(either) == []
    either.write("", "refuse").destroy(code=1)
    assert take_log(either) == ["destroy new k"]
    assert "status" not in either.instances()['terraform_data.a["k"]']
    (either.directory / "refuse").unlink()
    either.apply('-replace=terraform_data.a["k"]')
    assert take_log(either) == ["destroy new k", "first new k", "second"]


def test_a_tainted_object_is_destroyed_without_its_provisioners(either):
    either.write(LIFECYCLE % "x").write("", "refuse").apply(code=1)
    either.destroy()
    assert take_log(either) == ["first x k", "second"]


def test_a_removed_block_runs_its_provisioner(either):
    either.write(LIFECYCLE % "x").apply()
    either.write("""
        removed {
          from = terraform_data.a
          lifecycle { destroy = true }
          provisioner "local-exec" {
            when    = destroy
            command = "echo removed ${self.output} ${each.key} > log"
          }
        }
    """).apply()
    assert (take_log(either), either.instances()) == (["removed x k"], {})


@pytest.mark.parametrize("kind", ["sensitive", "ephemeral"])
def test_secret_arguments_suppress_the_output(either, kind):
    either.write(f'variable "secret" {{ {kind} = true }}', "variables.tf")
    result = either.write(local(command("echo $S"), "environment = { S = var.secret }")).apply("-var=secret=hunter2")
    assert printed(result) == [f"(output suppressed due to {kind} value in config)"] * 2


def test_a_failure_quotes_no_secret(project):
    project.write('variable "secret" { sensitive = true }', "variables.tf")
    project.write(local(command("echo ${var.secret}; false")))
    for flags in ([], ["-json"]):
        assert "hunter2" not in project.apply("-var=secret=hunter2", *flags, code=1).text


def test_the_sandbox_runs_only_what_is_allowed(tmp_path):
    for name, flags in {"none": [], "other": ["-sandbox-allow=file"], "own": ["-sandbox-allow=local-exec"]}.items():
        project = Project(tmp_path / name, prefix=["-sandbox", *flags]).write(LIFECYCLE % "x")
        skipped = "Skipped in the sandbox" in project.apply().text
        project.destroy()
        expected = (False, ["first x k", "second", "destroy x k"]) if name == "own" else (True, [])
        assert (skipped, take_log(project)) == expected


def test_an_interrupt_stops_the_command_and_taints(project):
    with project.write(local(command("echo waiting; exec sleep 600"), "on_failure = continue")).start(
        "apply", "-auto-approve"
    ) as process:
        next(line for line in process.stdout if line.endswith(": waiting\n"))
        process.send_signal(signal.SIGTERM)
        assert "Provisioner interrupted" in process.stdout.read()
    assert (process.returncode, project.instances()["terraform_data.a"]["status"]) == (1, "tainted")


HOST = 'connection { host = "127.0.0.1" }\n'


@pytest.mark.parametrize(
    ("type", "body"),
    [
        ("local-exe", 'command = "x"'),
        ("local-exec", ""),
        ("remote-exec", HOST),
        ("remote-exec", HOST + 'inline = ["x"]\nscript = "x"'),
        ("remote-exec", 'inline = ["x"]\nconnection { user = "x" }'),
        ("remote-exec", 'inline = ["x"]\nconnection { hots = "x" }'),
        ("file", HOST + 'destination = "x"'),
        ("file", HOST + 'destination = "x"\nsource = "x"\ncontent = "x"'),
    ],
)
def test_validate_refuses(either, type, body):
    either.write(f'resource "terraform_data" "a" {{\nprovisioner "{type}" {{\n{body}\n}}\n}}').run("validate", code=1)
