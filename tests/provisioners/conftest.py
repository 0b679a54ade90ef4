"""SSH servers and an agent on loopback, run as the current user, with all of their files in a temporary folder."""

import getpass
import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.ports import reserved_port


@pytest.fixture(params=["berm", "tofu"])
def either(request, project):
    """A test that takes this project passes with both tools."""
    return project if request.param == "berm" else project.using(request.getfixturevalue("tofu"))


@contextmanager
def running(words, ready):
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            while not ready():
                assert process.poll() is None, f"{words} exited"
                time.sleep(0.01)
            yield
        finally:
            process.terminate()


class Keys:
    """`user` is authorized everywhere, `stranger` nowhere, and `signed` through a certificate from `authority`."""

    def __init__(self, folder):
        self.folder = folder
        self.generate("user", "stranger", "signed", "authority", "target", "bastion", "certified", "gate")
        self.generate("rsa", options=("-t", "rsa", "-b", "2048", "-m", "PEM", "-N", ""))
        self.generate("locked", options=("-t", "ed25519", "-a", "1", "-N", "passphrase"))
        sign = ["ssh-keygen", "-q", "-s", folder / "authority", "-I", "test"]
        subprocess.run([*sign, "-n", getpass.getuser(), folder / "signed.pub"], check=True)
        subprocess.run([*sign, "-h", "-n", "127.0.0.1", folder / "certified.pub"], check=True)

    def generate(self, *names, options=("-t", "ed25519", "-N", "")):
        for name in names:
            subprocess.run(["ssh-keygen", "-q", *options, "-C", f"key-{name}", "-f", self.folder / name], check=True)

    def __getitem__(self, name):
        return (self.folder / name).read_text()


@pytest.fixture(scope="session")
def keys():
    if not all(map(shutil.which, ("ssh-keygen", "ssh-agent", "ssh-add", "scp"))):
        pytest.skip("needs OpenSSH: apt-get install openssh-server")
    with tempfile.TemporaryDirectory(prefix="berm-ssh") as folder:  # short enough for an agent's socket
        yield Keys(Path(folder))


class Sshd:
    def __init__(self, program, keys, port, host_key, authorized, *settings):
        self.keys, self.port = keys, port
        folder = Path(tempfile.mkdtemp(dir=keys.folder))
        self.log, self.pid_file = folder / "log", folder / "pid"
        (folder / "authorized").write_text("".join(keys[f"{name}.pub"] for name in authorized))
        lines = (
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {keys.folder / host_key}",
            f"AuthorizedKeysFile {folder / 'authorized'}",
            f"TrustedUserCAKeys {keys.folder / 'authority.pub'}",
            f"PidFile {self.pid_file}",
            f"SetEnv HOME={folder}",  # keeps the user's shell away from their own start-up files
            *("StrictModes no", "PermitUserRC no", "PrintLastLog no", "LogLevel VERBOSE"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no", "KexAlgorithms curve25519-sha256"),
            *settings,
        )
        (folder / "config").write_text("\n".join(lines) + "\n")
        self.words = [program, "-D", "-f", folder / "config", "-E", self.log]

    def running(self):
        return running(self.words, self.pid_file.exists)

    def connection(self, **arguments):
        """A connection block. An argument that is None is left out."""
        defaults = {"host": "127.0.0.1", "port": self.port, "user": getpass.getuser(), "timeout": "30s"}
        defaults |= {"private_key": self.keys["user"], "script_path": str(self.keys.folder / "script_%RAND%.sh")}
        lines = [f"{name} = {json.dumps(value)}" for name, value in (defaults | arguments).items() if value is not None]
        return "\n".join(["connection {", *lines, "}"])


@pytest.fixture(scope="session")
def new_sshd(keys):
    program = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
    if not program:
        pytest.skip("needs sshd: apt-get install openssh-server")
    if os.getuid() == 0 and not Path("/run/sshd").is_dir():
        pytest.skip("as root, sshd needs its own folder: mkdir -p /run/sshd")
    with ExitStack() as reservations:
        yield lambda *arguments: Sshd(program, keys, reservations.enter_context(reserved_port()), *arguments)


@pytest.fixture(scope="session")
def start_sshd(new_sshd):
    with ExitStack() as stack:

        def start(*arguments):
            server = new_sshd(*arguments)
            stack.enter_context(server.running())
            return server

        yield start


@pytest.fixture(scope="session")
def sshd(start_sshd):
    return start_sshd("target", ["user", "rsa"])


@pytest.fixture(scope="session")
def bastion(start_sshd):
    return start_sshd("bastion", ["gate"])


@pytest.fixture(scope="session")
def agent(keys):
    """The socket of an agent that holds `stranger`, `gate` and then `user`."""
    path = keys.folder / "agent"
    with running(["ssh-agent", "-D", "-a", path], path.exists):
        files = [keys.folder / name for name in ("stranger", "gate", "user")]
        subprocess.run(["ssh-add", "-q", *files], env={"PATH": os.environ["PATH"], "SSH_AUTH_SOCK": path}, check=True)
        yield str(path)
