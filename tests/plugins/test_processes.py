"""A plugin's life: how it starts, who can reach it, and how it ends."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.clouds import eventually


def thing(behave):
    return f'resource "toy_thing" "a" {{\n name = "a"\n behave = "{behave}"\n}}\n'


def alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(status) and not status.startswith("Z")


def started(toy):
    return [(int(pid), Path(socket)) for pid, socket in map(str.split, toy.noted("started"))]


def test_one_process_for_each_configuration_and_none_left(toy):
    toy.write("""
        provider "toy" { label = "first" }
        provider "toy" {
          alias = "other"
          label = "second"
        }
        resource "toy_thing" "a" { name = provider::toy::join("", "a") }
        data "toy_echo" "a" { text = toy_thing.a.id }
        data "toy_echo" "b" { provider = toy.other }
        output "labels" { value = [data.toy_echo.a.label, data.toy_echo.b.label] }
    """).apply()
    assert toy.outputs() == {"labels": ["first", "second"]}
    assert sorted(toy.noted("configured")) == ["first", "second"]
    assert len(started(toy)) == 2
    assert not any(alive(pid) or socket.parent.exists() for pid, socket in started(toy))


@pytest.mark.parametrize(("source", "relieved"), [("hashicorp/time", True), ("example/toy", False)])
def test_only_a_utility_plugin_is_replaced_after_many_calls(toy, monkeypatch, source, relieved):
    monkeypatch.setattr("berm.providers.plugin.shifts.CALLS_PER_SHIFT", 8)
    for path in (toy.directory / "versions.tf", Path(toy.environment["TF_CLI_CONFIG_FILE"])):
        path.write_text(path.read_text().replace("example/toy", source))
    toy.program.with_name("terraform-provider-time").symlink_to(toy.program)
    toy.write("""
        provider "toy" { label = "set" }
        data "toy_echo" "a" {
          count = 6
          text  = count.index
        }
        output "labels" { value = data.toy_echo.a[*].label }
    """).apply()
    assert toy.outputs() == {"labels": ["set"] * 6}
    assert (len(started(toy)) > 1) == relieved
    assert not any(alive(pid) or socket.parent.exists() for pid, socket in started(toy))


def test_arguments_that_passed_are_validated_once_and_others_for_each_instance(toy):
    things = 'resource "toy_thing" "a" {{\n count = 4\n name = count.index < 2 ? "same" : "{}"\n}}\n'
    toy.write(things.format("other")).apply()
    assert (toy.noted("validated").count("same"), toy.noted("validated").count("other")) == (1, 1)
    text = toy.write(things.format("bad")).run("plan", code=1).text
    assert "toy_thing.a[2]" in text and "toy_thing.a[3]" in text


def test_a_private_socket_and_nothing_left_after_kill_9(toy):
    with toy.write(thing("hang")).start("apply", "-auto-approve") as berm:
        (its_child,) = eventually(lambda: toy.noted("hanging"))
        ((pid, socket),) = started(toy)
        mode = stat.S_IMODE(socket.parent.stat().st_mode)
        berm.kill()
    assert mode == 0o700
    eventually(lambda: not (alive(pid) or alive(its_child) or socket.parent.exists()))


def test_ctrl_c_lets_a_change_finish(toy):
    toy.write(thing("hang"))
    command = [sys.executable, "-m", "berm", "apply", "-auto-approve"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=toy.directory, env=toy.environment, process_group=0, **pipes) as berm:
        eventually(lambda: toy.noted("hanging"))
        os.killpg(berm.pid, signal.SIGINT)  # as a terminal does
        assert any("Interrupt received" in line for line in berm.stderr)
        toy.write("", "go")
        berm.stderr.read()
    assert toy.attributes("toy_thing.a")["id"] == "toy-a"
    assert "status" not in toy.instances()["toy_thing.a"]


def test_an_interrupted_plan_stops_the_plugin_and_closes_what_it_opened(toy):
    toy.write("""
        ephemeral "toy_token" "a" { name = "a" }
        data "toy_echo" "a" {
          text       = "hang"
          depends_on = [ephemeral.toy_token.a]
        }
    """)
    with toy.start("plan") as berm:
        eventually(lambda: toy.noted("hanging"))
        berm.send_signal(signal.SIGINT)
        assert "Operation interrupted" in berm.communicate()[0]
    assert toy.noted("StopProvider") and toy.noted("closed") == ["a"]


def test_a_crash_is_reported_with_its_cause(toy):
    toy.write(thing("crash") + 'resource "terraform_data" "b" {}')
    text = toy.apply(code=1).text
    assert "example/toy exited with status 2 during ApplyResourceChange" in text
    assert "panic: the toy broke" in text and "hunter2" not in text and text.count("stack line") < 50
    assert list(toy.instances()) == ["terraform_data.b"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "echo no such library >&2; exit 3",
            "status 3 before it answered. Its last output: no such library",
        ),
        ("echo hello; sleep 600", "its first line was 'hello'"),
        ("echo '1|4|unix|x|netrpc'; sleep 600", "It speaks protocol 4"),
        ("echo '1|5|tcp|127.0.0.1:0|grpc|'; sleep 600", "only over a private Unix socket"),
        ('echo "1|5|unix|$HOME/socket|grpc|"; sleep 600', "outside the private folder"),
        ('echo "1|5|unix|$TMPDIR/absent|grpc|"; sleep 600', "No such file or directory"),
    ],
)
def test_what_cannot_start(toy, script, message):
    toy.install(script)
    assert message in toy.write(thing("")).run("plan", code=1).text


def test_a_program_that_cannot_run(toy):
    toy.program.chmod(0o644)
    assert "Permission denied" in toy.write(thing("")).run("plan", code=1).text


def test_schemas_are_cached_until_they_may_differ(toy):
    def fetches(**environment):
        toy.forget_calls()
        toy.run("validate", **environment)
        return len(toy.noted("GetProviderSchema"))

    toy.write(thing("") + 'provider "toy" {}').apply()
    assert fetches() == 0
    (entry,) = (toy.directory / ".cache/berm/schemas").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"digest", b"digets"))
    assert (fetches(), fetches()) == (1, 0)
    toy.program.write_text(toy.program.read_text() + "# another version\n")
    assert (fetches(), fetches()) == (1, 0)
    assert '"label" is required' in toy.run("validate", code=1, TOY_STRICT="1").text
    assert fetches(TOY_STRICT="1", TOY_LABEL="1") == 1


def test_showing_state_starts_no_plugin(toy):
    toy.write(thing("")).apply()
    toy.forget_calls()
    assert "toy-a" in toy.run("show").text
    assert started(toy) == []


def test_values_far_larger_than_a_window(toy):
    toy.write("""
        resource "toy_thing" "a" {
          count    = 3
          name     = count.index
          anything = format("%0300000d", count.index)
        }
        output "length" { value = length(provider::toy::join("", toy_thing.a[*].anything...)) }
    """).apply()
    assert toy.outputs() == {"length": 900_000}
    toy.assert_no_changes()
