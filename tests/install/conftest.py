import shutil
import socket

import pytest

from tests.install.folder import Folder
from tests.install.server import Server, SigningKey, make_certificate


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def server(certificate, tmp_path):
    with Server(certificate, SigningKey(), tmp_path) as server:
        yield server


@pytest.fixture
def other_server(certificate, tmp_path):
    with Server(certificate, SigningKey(), tmp_path) as server:
        yield server


@pytest.fixture
def folder(server, certificate, tmp_path, caplog):
    caplog.set_level("DEBUG", logger="berm")
    return Folder.served_by(server, certificate, tmp_path)


@pytest.fixture
def git():
    return shutil.which("git") or pytest.skip("needs git")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A test that forgets to redirect a public host fails here, before any look-up."""
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **named):
        assert host == "127.0.0.1", f"a test asked for {host}"
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr("berm.install.transfer.FIRST_PAUSE", 0)
