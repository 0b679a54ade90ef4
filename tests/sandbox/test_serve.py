"""`berm sandbox serve`."""

import shlex
import signal
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from berm.sandbox import Sandbox, server
from tests.sandbox.raw import Raw


@contextmanager
def serving(project, *words):
    """Gives the process, and the variables that it exports up to OS_CLOUD."""
    with project.start("sandbox", "serve", *words) as process:
        try:
            variables = {}
            while "OS_CLOUD" not in variables:
                line = process.stdout.readline()
                assert line.startswith("export "), line + process.stdout.read()
                variables.update([shlex.split(line)[1].split("=", 1)])
            yield process, variables
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_serves_until_a_signal_and_loses_nothing(project, number):
    with serving(project, "--dir", "data", "--latency", "1", "--build-time", "1000") as (process, variables):
        client = Raw(variables)
        id = client.boot()
        assert "Another sandbox is running on" in project.run("sandbox", "serve", "--dir=data", code=1).text
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == ("", -number if number == signal.SIGKILL else 0)
    with Sandbox(project.directory / "data") as sandbox:
        assert Raw(sandbox.environment()).get(f"compute/v2.1/servers/{id}")["status"] == "BUILD"


def test_it_takes_quirks_and_empties_another_clouds_variables(project):
    project.environment |= {"OS_CLOUD": "production", "OS_PROJECT_ID": "real", "OS_USERNAME": "real"}
    with serving(project, "--quirk", "floats", "--quirk", "empty-strings") as (process, variables):
        assert (variables["OS_CLOUD"], variables["OS_USERNAME"]) == ("", "demo")
        assert process.stdout.readline() == "export OS_PROJECT_ID=''\n"
        flavor = Raw(variables).get("compute/v2.1/flavors/1")
        assert (repr(flavor["ram"]), flavor["swap"]) == ("512.0", "")


def test_it_listens_on_loopback_alone(start, monkeypatch):
    listeners, create = [], socket.create_server
    monkeypatch.setattr(
        server.socket, "create_server", lambda *given, **more: listeners.append(create(*given, **more)) or listeners[-1]
    )
    url = urlsplit(start().environment()["OS_AUTH_URL"])
    assert [listener.getsockname() for listener in listeners] == [("127.0.0.1", url.port)]


def test_a_port_in_use(project, start):
    port = urlsplit(start().environment()["OS_AUTH_URL"]).port
    assert f"port {port}: Address already in use" in project.run("sandbox", "serve", "--port", port, code=1).text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--port 65536", "from 0 to 65535"),
        ("--port http", "from 0 to 65535"),
        ("--latency -1", "must be a number, zero or more"),
        ("--latency 20ms", "must be a number, zero or more"),
        ("--build-time nan", "must be a number, zero or more"),
        ("--build-time 1e30", "build time must be from 0 to"),
        ("--quirk slow", 'no quirk "slow"'),
        ("--dir main.tf", "Cannot keep the sandbox's data in"),
        ("--dir main.tf/below", "Not a directory"),
    ],
)
def test_bad_options(project, words, message):
    assert message in project.write("").run("sandbox", "serve", *words.split(), code=1).text
