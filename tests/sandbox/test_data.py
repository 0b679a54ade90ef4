"""The data on disk: it lasts, has a version, and is never overwritten when it cannot be read."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from berm.sandbox import Sandbox, SandboxError
from berm.sandbox.store import FORMAT_VERSION
from tests.sandbox.raw import Raw

SAMPLES = Path(__file__).parent / "samples"


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_objects_tokens_and_unfinished_work_outlast_a_restart(tmp_path, skip_ahead):
    with Sandbox(tmp_path, build_time=1000) as sandbox:
        client = Raw(before := sandbox.environment())
        server = f"compute/v2.1/servers/{client.boot(networks=[{'uuid': client.network('kept')}])}"
    with Sandbox(tmp_path) as sandbox:
        assert sandbox.environment()["OS_PASSWORD"] == before["OS_PASSWORD"]
        client.origin = Raw(sandbox.environment()).origin
        assert client.get(server)["status"] == "BUILD"
        skip_ahead(1000)
        assert list(client.get(server)["addresses"]) == ["kept"]
    assert {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {
        "cloud.sqlite": 0o600,
        "lock": 0o600,
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_stored_sample_of_each_format_opens(tmp_path, version):
    execute(tmp_path / "cloud.sqlite", (SAMPLES / f"format-{version}.sql").read_text())
    with Sandbox(tmp_path) as sandbox:
        client = Raw(sandbox.environment())
        servers = {server["name"]: server for server in client.get("compute/v2.1/servers/detail")}
        assert [address["OS-EXT-IPS:type"] for address in servers["web"]["addresses"]["inside"]] == [
            "fixed",
            "floating",
        ]
        assert servers["unfinished"]["status"] == "ACTIVE"
        assert [volume["status"] for volume in client.get("volume/v3/volumes/detail")] == ["in-use"]
        for server in servers.values():
            client.call("DELETE", f"compute/v2.1/servers/{server['id']}")
        assert [volume["status"] for volume in client.get("volume/v3/volumes/detail")] == ["available"]
        assert client.get("compute/v2.1/limits")["absolute"]["totalInstancesUsed"] == 0
        assert client.get(f"compute/v2.1/servers/{client.boot(key_name='key')}")["status"] == "ACTIVE"


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


DAMAGE = {
    "text": (lambda path: path.write_text("notes\n" * 1000), "not a database"),
    "one byte": (lambda path: path.write_text("\n"), "not a database"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "Restore the file"),
    "zeroed page": (lambda path: overwrite(path, path.stat().st_size - 4096, bytes(4096)), "Restore the file"),
    "garbled document": (
        lambda path: overwrite(path, path.read_bytes().index(b'"m1.tiny"'), b"{"),
        "document is damaged",
    ),
    "lost table": (lambda path: execute(path, "DROP TABLE steps"), "a table is missing"),
    "newer": (lambda path: execute(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}"), "written by a newer berm"),
    "another program's": (lambda path: execute(path, "PRAGMA application_id = 0"), "does not hold a sandbox's data"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_data_that_cannot_be_read_is_named_and_left_alone(tmp_path, damage, message):
    path = tmp_path / "cloud.sqlite"
    with Sandbox(tmp_path):
        pass
    damage(path)
    before = path.read_bytes()
    with pytest.raises(SandboxError, match=message) as raised, Sandbox(tmp_path):
        pass
    assert str(path) in str(raised.value)
    assert path.read_bytes() == before
