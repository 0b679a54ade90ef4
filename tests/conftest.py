"""Fixtures for what a plain checkout lacks. Each one skips visibly, unless BERM_TEST_NO_SKIP forbids that."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.backends import servers
from tests.support.project import Project
from tools.lab.login import lab_login

ROOT = Path(__file__).parent.parent

settings.register_profile("berm", derandomize=True, deadline=None, database=None)
settings.load_profile("berm")
# Hypothesis also draws on the literals of imported modules, and those depend on what a worker has run before.
providers.is_local_module_file = lambda _: False
# Under nohup or in a script's background, children would inherit an ignored signal. They inherit no handler.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("BERM_TEST_NO_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"BERM_TEST_NO_SKIP allows no skip: {report.longrepr}"
    return report


def peer(name):
    # Without the mirror that tools/lab/peers configures, a peer would contact a registry.
    if not (shutil.which(name) and os.environ.get("BERM_TEST_PEERS")):
        pytest.skip(f'needs {name}: eval "$(tools/lab/peers)"')
    return shutil.which(name)


@pytest.fixture(scope="session")
def tofu():
    return peer("tofu")


@pytest.fixture(scope="session")
def terraform():
    return peer("terraform")


@pytest.fixture(scope="session")
def openstack_command():
    return shutil.which("openstack") or pytest.skip("needs the openstack command on PATH")


@pytest.fixture(scope="session")
def server_home():
    return Path(os.environ.get("BERM_TEST_SERVERS") or pytest.skip('needs servers: eval "$(tools/lab/servers)"'))


@pytest.fixture(scope="session")
def moto(server_home):
    """Its port."""
    with servers.moto(server_home) as port:
        yield port


@pytest.fixture(scope="session")
def reference():
    """The folder that holds the Go providers' schemas."""
    folder = ROOT.parent / "shared" / "reference"
    return folder if folder.is_dir() else pytest.skip("needs ../shared/reference")


@pytest.fixture(scope="session")
def lab():
    """OS_* variables of the running lab, by user: `lab["demo"]` and `lab["admin"]`."""
    if not os.environ.get("BERM_TEST_LAB"):
        pytest.skip("needs the lab: tools/lab/openstack up, then BERM_TEST_LAB=1")

    return {user: lab_login(user) for user in ("demo", "admin")}


@pytest.fixture
def project(tmp_path, caplog):
    caplog.set_level("DEBUG", logger="berm")  # so that a failure's report has any internal traceback
    return Project(tmp_path / "project")
