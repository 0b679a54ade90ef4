"""The provider's tests run on the sandbox, or with BERM_TEST_CLOUD=real on the cloud that the OS_* variables name.

BERM_TEST_IMAGE, BERM_TEST_FLAVOR, BERM_TEST_BIGGER_FLAVOR and BERM_TEST_EXTERNAL_NETWORK name what they use there.
BERM_TEST_QUIRKS names quirks, with commas between, that the sandbox then shows to berm.
"""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from berm.sandbox import Sandbox
from berm.sandbox.quirks import Behaviour
from tests.support.clouds import PROVIDER, Client, stack_variables, unique_name
from tests.support.project import Project
from tests.support.proxy import Proxy

REAL = os.environ.get("BERM_TEST_CLOUD") == "real"
QUIRKS = os.environ.get("BERM_TEST_QUIRKS", "").replace(",", " ").split()
STACKS = Path(__file__).parent / "stacks"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        names = set(item.fixturenames)
        if names & {"member", "users"} and not names & {"sandbox", "lab"}:
            item.add_marker("chosen_cloud")


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    """Tests that put a server in the way use it even when the others run on a real cloud."""
    with Sandbox(tmp_path_factory.mktemp("sandbox")) as running:
        yield running


@pytest.fixture(scope="session")
def awkward_sandbox(tmp_path_factory):
    """Requests that are not berm's, such as a test's own, go round the quirks."""
    around = Behaviour.around

    def for_berm_only(behaviour, plain):
        awkward = around(behaviour, plain)

        def handle(request):
            # Nothing can prove whose a server group is, so berm stops and asks if the reply to its create is lost.
            spared = "lost-replies" in QUIRKS and request.path.endswith("/os-server-groups")
            return (awkward if "berm/" in request.headers.get("user-agent", "") and not spared else plain)(request)

        return handle

    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Behaviour, "around", for_berm_only)
            running = stack.enter_context(Sandbox(tmp_path_factory.mktemp("awkward"), quirks=QUIRKS))
        yield running


def stand_in(request):
    """Tests that count or tamper with requests bring their own trouble, and a peer must see what berm sees."""
    if not QUIRKS or {"sandbox", "proxy", "tofu"} & set(request.fixturenames):
        return request.getfixturevalue("sandbox")
    request.getfixturevalue("impatient")
    return request.getfixturevalue("awkward_sandbox")


@pytest.fixture
def impatient(monkeypatch):
    """The sandbox is never slow, so there is no need to wait as long as it asks, or for what it has not done."""
    monkeypatch.setattr("berm.provider.http._LONGEST_PAUSE", 0.01)
    monkeypatch.setattr("berm.provider.recovery._PATIENCE", 0.1)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """No client can ride out the lack of a feature. berm's part is to say so."""
    try:
        return (yield)
    except AssertionError as failure:
        if "no-microversions" in QUIRKS and "cloud offers only" in " ".join(str(failure).split()):
            pytest.skip("needs microversions")
        raise


def client_for(environment):
    client = Client(environment)
    with client.cleanup:
        yield client


@pytest.fixture
def member(request):
    if REAL:
        yield from client_for({name: value for name, value in os.environ.items() if name.startswith("OS_")})
    else:
        yield from client_for(stand_in(request).environment())


@pytest.fixture
def users(request):
    """The variables of a member and of an administrator of one cloud."""
    if REAL:
        return request.getfixturevalue("lab")
    return {user: stand_in(request).environment(user) for user in ("demo", "admin")}


@pytest.fixture
def admin(users):
    yield from client_for(users["admin"])


@pytest.fixture
def stranger(request, admin):
    """The variables of a member of another project in the administrator's cloud."""
    if not REAL:
        return stand_in(request).environment("other")
    return admin.new_member()


@pytest.fixture
def tenant(admin):
    """The variables of a member of a new, empty project."""
    return admin.new_member()


@pytest.fixture
def prefix():
    return unique_name()


@pytest.fixture
def start(tmp_path, prefix, member, admin_cleanup_order):
    """Makes a project from text or a file in stacks/, and destroys whatever it has left when the test ends."""
    projects = []

    def start(configuration, environment=None, **variables):
        project = Project(tmp_path / f"project{len(projects)}", environment or member.environment)
        variables = stack_variables(prefix) | variables
        declarations = "".join(f'variable "{name}" {{}}\n' for name in variables)
        project.write(f'{PROVIDER}{declarations}variable "edited" {{ default = false }}\n', "setup.tf")
        project.write(json.dumps(variables), "terraform.tfvars.json")
        project.write((STACKS / configuration).read_text() if configuration.endswith(".tf") else configuration)
        projects.append(Project(project.directory, project.environment))
        return project

    yield start
    for project in projects:
        if project.state_path.exists() and any(each["mode"] == "managed" for each in project.state()["resources"]):
            project.destroy()


@pytest.fixture
def admin_cleanup_order(request):
    """What an administrator prepared must outlast the project that uses it."""
    if "admin" in request.fixturenames:
        request.getfixturevalue("admin")


@pytest.fixture
def proxy():
    with Proxy() as running:
        yield running


@pytest.fixture
def watched(proxy, start, sandbox):
    """Like `start`, but on the sandbox and through the proxy."""
    return lambda text, **variables: start(text, sandbox.environment() | {"HTTP_PROXY": proxy.url}, **variables)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("berm.provider.http._FIRST_PAUSE", 0.001)
