"""Each test has a cloud project to itself, so that it can count everything in it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from berm.sandbox import Sandbox
from tests.support.clouds import PROVIDER, Client, stack_variables, unique_name
from tests.support.project import Project
from tests.support.proxy import Proxy

HERE = Path(__file__).parent


class Site(Project):
    """A configuration, with another client of its cloud."""

    def __init__(self, directory, environment):
        super().__init__(directory, environment)
        self.client = Client(environment)
        self.variables = stack_variables(unique_name())
        self.write(PROVIDER + "".join(f'variable "{name}" {{}}\n' for name in self.variables), "setup.tf")
        self.write(json.dumps(self.variables), "terraform.tfvars.json")
        self.write((HERE / "stack.tf").read_text())

    def doomed(self, kind, amount, share, *words):
        command = [sys.executable, HERE / "doomed.py", kind, str(amount), str(share), *words, "-no-color"]
        return subprocess.run(command, cwd=self.directory, env=self.environment, capture_output=True, text=True)


@pytest.fixture
def sandbox_options():
    return {}


@pytest.fixture
def in_sandbox(tmp_path, monkeypatch, sandbox_options):
    monkeypatch.setattr("berm.provider.http._FIRST_PAUSE", 0.001)
    monkeypatch.setattr("berm.provider.recovery._PATIENCE", 0.1)
    with Sandbox(tmp_path / "cloud", **sandbox_options) as sandbox:
        yield Site(tmp_path / "site", sandbox.environment())


@pytest.fixture
def proxy(in_sandbox):
    with Proxy() as running:
        in_sandbox.environment["HTTP_PROXY"] = running.url
        yield running


@pytest.fixture
def site(in_sandbox, proxy):
    return in_sandbox


@pytest.fixture
def in_lab(tmp_path, lab):
    admin = Client(lab["admin"])
    with admin.cleanup:
        site = Site(tmp_path / "site", admin.new_member())
        with site.client.cleanup:
            yield site
            site.destroy()
        for group in site.client.get(f"network/security-groups?project_id={site.client.project_id}"):
            admin.remove(f"network/security-groups/{group['id']}")
