"""`remote-exec` and `file`, against a real sshd."""

import json
import os
import stat

import pytest


def remote(type, connection, **arguments):
    lines = "\n".join(f"{name} = {json.dumps(value, default=str)}" for name, value in arguments.items())
    return f'resource "terraform_data" "a" {{\n{connection}\nprovisioner "{type}" {{\n{lines}\n}}\n}}'


def printed(result):
    lines = [line.partition("(remote-exec): ")[2] for line in result.stdout.splitlines() if "(remote-exec): " in line]
    return lines[lines.index("Connected!") + 1 :]


def tree(folder):
    return {
        str(path.relative_to(folder)): (stat.S_IMODE(path.stat().st_mode), path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.fixture
def far(tmp_path):
    """A folder on the "remote" host."""
    (tmp_path / "far").mkdir()
    return tmp_path / "far"


def test_inline_is_one_script_on_a_terminal(either, sshd, far):
    inline = ["x=shared", "false", "test -t 1 && echo $x", "echo é >&2"]
    result = either.write(remote("remote-exec", sshd.connection(script_path=f"{far}/%RAND%"), inline=inline)).apply()
    assert printed(result) == ["shared", "é"]
    assert "Private key: true" in result.text
    assert [(path.name.isdigit(), path.read_text()) for path in far.iterdir()] == [(True, "")]


def test_scripts_run_in_order_until_one_fails(either, sshd, far):
    either.write(f"#!/usr/bin/env bash\necho ${{BASH:+bash}} >> {far}/log", "1").write(
        f"echo two >> {far}/log; exit 7", "2"
    )
    result = either.write(remote("remote-exec", sshd.connection(), scripts=["1", "2", "1"])).apply(code=1)
    assert "Process exited with status 7" in result.text
    assert (far / "log").read_text() == "bash\ntwo\n"


def test_a_script_is_private_and_its_path_stays_text(project, sshd, far):
    path = far / "a b;$(touch x)'.sh"
    path.touch(0o666)
    project.write('ls -l "$0" | cut -c1-10', "s").write(
        remote("remote-exec", sshd.connection(script_path=str(path)), script="s")
    )
    assert printed(project.apply()) == ["-rwx------"]


def test_a_provisioner_overrides_its_resources_connection(either, sshd):
    either.write(f"""
resource "terraform_data" "a" {{
  input = {sshd.port}
  {sshd.connection(port=None, bastion_host="127.0.0.1", bastion_port=sshd.port)}
  provisioner "remote-exec" {{
    inline = ["echo hi"]
    connection {{
      port         = self.output
      host         = "127.0.0.1"
      bastion_host = null
    }}
  }}
}}""")
    result = either.apply()
    assert (printed(result), "bastion host" in result.text) == (["hi"], False)


def test_files_and_content(either, sshd, far):
    data = os.urandom(1_000_000)
    (either.directory / "data").write_bytes(data)
    (far / "a $b;'c").mkdir()
    cases = [
        {"source": "~/data", "destination": far / "a $b;'c" / "-d e"},
        {"content": "é\n", "destination": far / "text"},
        {"content": "", "destination": far / "empty"},
    ]
    blocks = [remote("file", sshd.connection(), **case).replace('"a"', f'"a{n}"', 1) for n, case in enumerate(cases)]
    either.write("\n".join(blocks)).apply()
    files = {name: found for name, found in tree(far).items() if found[1] is not False}
    assert files == {"a $b;'c/-d e": (0o644, data), "text": (0o644, "é\n".encode()), "empty": (0o644, b"")}


def test_a_source_that_ends_in_a_dot_sends_the_contents(project, sshd, far):
    project.write("1", "d/f").write(remote("file", sshd.connection(), source="d/.", destination=far)).apply()
    assert tree(far) == {"f": (0o644, b"1")}


@pytest.mark.parametrize(("source", "destination", "root"), [("d", "", "d/"), ("d/", "", ""), ("d", "new", "new/")])
def test_directories(either, sshd, far, source, destination, root):
    either.write("1", "d/.hidden").write("2", "d/sub dir/f")
    (either.directory / "d/link").symlink_to("sub dir")
    either.write(remote("file", sshd.connection(), source=source, destination=far / destination)).apply()
    folder = (0o755, False)
    expected = {".hidden": (0o644, b"1"), "sub dir": folder, "link": folder}
    expected |= {"sub dir/f": (0o644, b"2"), "link/f": (0o644, b"2")}
    assert tree(far / root) == expected


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        ("file", {"source": "absent", "destination": "x"}, "absent: No such file"),
        ("file", {"content": "x", "destination": "absent/x"}, "absent: No such file"),
        ("file", {"content": "x", "destination": "taken"}, "Is a directory"),
        ("file", {"content": "x", "destination": "a\nb"}, "holds a line break"),
        ("file", {"source": "loop", "destination": ""}, "link to a directory that holds it"),
        ("file", {"source": "fifo", "destination": "x"}, "not a regular file"),
        ("remote-exec", {"script": "absent"}, "absent: No such file"),
        ("remote-exec", {"inline": ["true", None]}, "empty or null"),
        ("remote-exec", {"inline": ["kill -9 $$"]}, "error executing"),
    ],
)
def test_failures_are_named(project, sshd, far, type, arguments, message):
    (far / "taken").mkdir()
    os.mkfifo(project.directory / "fifo")
    (project.directory / "loop").mkdir()
    (project.directory / "loop/again").symlink_to(".")
    if "destination" in arguments:
        arguments = arguments | {"destination": far / arguments["destination"]}
    assert message in project.write(remote(type, sshd.connection(), **arguments)).apply(code=1).text
    assert not [path for path in far.rglob("*") if path.is_file()]


def test_the_sandbox_connects_to_nothing(project, sshd, far):
    project.write(remote("file", sshd.connection(), content="x", destination=far / "x"))
    project.run("-sandbox", "apply", "-auto-approve")
    assert tree(far) == {}
    project.run("-sandbox", "-sandbox-allow=file", "apply", "-auto-approve", "-replace=terraform_data.a")
    assert tree(far) == {"x": (0o644, b"x")}
