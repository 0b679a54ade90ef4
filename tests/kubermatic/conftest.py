"""Every test reaches the sandbox through a front, which checks each exchange against the published API document.

Without the document the tests run unchecked, and test_contract.py skips to say so.
"""

import json
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from berm.sandbox import Sandbox
from tests.kubermatic import contract
from tests.support.project import Project
from tests.support.proxy import Proxy

DOCUMENT = Path(__file__).parents[3] / "shared" / "reference" / "kubermatic-api.json"
STACKS = Path(__file__).parent / "stacks"


class Kkp(Proxy):
    """What the sandbox answers is checked before a test's `tamper` changes it."""

    def __init__(self, sandbox, tls=None):
        self.sandbox, self.faults = sandbox, []
        super().__init__(sandbox.environment()["KUBERMATIC_HOST"], tls)

    def __setattr__(self, name, value):
        super().__setattr__(name, self._checking(value) if name == "tamper" else value)

    def _checking(self, tamper):
        def checked(request, forward):
            if not DOCUMENT.exists() or "/kubernetes/" in request.url:
                return tamper(request, forward)

            def note(faults):
                self.faults += [f"{request.method} {request.url}: {fault}" for fault in faults]

            def forward_and_check():
                reply = forward()
                note(contract.load(DOCUMENT).reply_faults(request, reply))
                return reply

            note(contract.load(DOCUMENT).request_faults(request))
            return tamper(request, forward_and_check)

        return checked

    def __exit__(self, *exception):
        super().__exit__(*exception)
        assert self.faults == []

    def environment(self, user="demo"):
        return {"KUBERMATIC_HOST": self.url, "KUBERMATIC_TOKEN": self.sandbox.environment(user)["KUBERMATIC_TOKEN"]}

    def call(self, method, path, body=None, token=None):
        """As someone at KKP's dashboard would."""
        headers = {"Authorization": f"Bearer {token or self.environment()['KUBERMATIC_TOKEN']}"}
        request = Request(f"{self.url}/api/{path}", body and json.dumps(body).encode(), headers, method=method)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def clusters(self):
        lists = [self.call("GET", f"v2/projects/{each['id']}/clusters") for each in self.call("GET", "v1/projects")]
        return [cluster for each in lists for cluster in each["clusters"]]

    def writes(self):
        """The changes that berm asked for since the last call."""
        requests, self.requests = self.requests, []
        return [request for request in requests if request.method != "GET" and "berm" in request.headers["User-Agent"]]


@pytest.fixture
def build_time():
    return 0


@pytest.fixture
def sandbox(tmp_path, build_time):
    with Sandbox(tmp_path / "sandbox", build_time=build_time) as running:
        yield running


@pytest.fixture
def kkp(sandbox):
    with Kkp(sandbox) as front:
        yield front


class Stack(Project):
    def edit(self, *texts):
        """Takes pairs of old and new text."""
        text = (self.directory / "main.tf").read_text()
        for old, new in zip(texts[::2], texts[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return self.write(text)

    def cluster_path(self):
        cluster = self.attributes("kubermatic_cluster.main")
        return f"v2/projects/{cluster['project_id']}/clusters/{cluster['id']}"


@pytest.fixture
def start(tmp_path, kkp):
    """Makes a project from a file in stacks/."""

    def start(name="small.tf", folder="project"):
        return Stack(tmp_path / folder, kkp.environment()).write((STACKS / name).read_text())

    return start


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("berm.provider.http._FIRST_PAUSE", 0.001)
    monkeypatch.setattr("berm.provider.recovery._PATIENCE", 0.01)
    monkeypatch.setattr("berm.provider.waiting._GAPS", (0.02,))
