import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from berm.api.surroundings import surroundings
from tests.backends import places, servers
from tests.backends.gitlab import GitLab
from tests.state.conftest import HELD


@pytest.fixture(scope="session")
def postgres(server_home):
    with servers.postgres(server_home) as port:
        yield port


@pytest.fixture(scope="session")
def seaweed(server_home):
    with servers.seaweed(server_home) as port:
        yield port


@pytest.fixture
def gitlab():
    with GitLab() as server:
        yield server


@pytest.fixture
def make_place(request, tmp_path, caplog):
    """With `cable`, the server is reached through `place.cable`, which a test can cut."""
    caplog.set_level("DEBUG", logger="berm")
    need = request.getfixturevalue

    def make(kind, cable=False):
        name = f"berm{uuid.uuid4().hex}"
        if kind == "swift":
            cleanup.callback(remove_containers, need("lab")["demo"], name)
            return places.Place(tmp_path / name, "swift", {"container": name}, need("lab")["demo"])
        port = need("gitlab").server_port if kind == "http" else need("postgres" if kind == "pg" else "seaweed")
        cable = cable and cleanup.enter_context(servers.Cable(port))
        port = cable.port if cable else port
        described = places.s3(port, name, need("moto")) if kind == "dynamodb" else getattr(places, kind)(port, name)
        place = places.Place(tmp_path / name, *described)
        place.cable = cable
        return place

    with ExitStack() as cleanup:
        yield make


def remove_containers(login, prefix):
    account = surroundings(Path(), login).object_store({})
    # An archive goes first, or deletes would bring its objects back.
    for container in (f"{prefix}-archive", prefix, f"{prefix}_berm"):
        listing = account.send("GET", container, {}, None)
        for name in listing.body.decode().split() if listing.status == 200 else ():
            account.send("DELETE", f"{container}/{name}", {}, None)
        account.send("DELETE", container, {}, None)


@pytest.fixture(params=places.KINDS)
def place(request, make_place):
    return make_place(request.param)


@pytest.fixture(params=places.KINDS[:-1])
def shared_place(request, make_place, tofu):
    """One that OpenTofu can use too."""
    return make_place(request.param)


@pytest.fixture
def hold():
    """Starts an apply in a process of its own, and returns it once it is in the middle of its work."""
    started = []

    def hold(project):
        process = project.write(HELD).start("apply", "-auto-approve")
        started.append((project, process))
        servers.until((project.directory / "started").exists, process)
        return process

    yield hold
    for project, process in started:
        project.directory.mkdir(exist_ok=True)
        (project.directory / "go").touch()
        process.communicate()
