"""Each type: create, empty plan, update, drift, import with an empty plan, and destroy.

A case is a configuration in types/member/ or types/admin/, run as that user. It is applied with `var.edited` false and
then true. `var.prefix` is a unique name, and `var.files` is the folder types/files/. For an administrator,
`var.member` has the IDs of a member's `user` and `project`. A case's outputs say what to check:

expected      By API path, part of the body that the cloud must show. Checked after every apply.
data_sources  By address, some of the attributes that a data source must have.
replaced      The addresses that the edit replaces. It may update anything else, but not delete it.
drift         By address, requests that change the object behind berm's back: {method, path, body, headers, text}.
              The next plan must change those addresses, and its apply must restore `expected`.
              With `slow`, a DELETE is waited for. `until` has bodies, as in `expected`, to wait for.
kept          Like `expected`, for what the drift added and that apply must leave alone.
import_ids    By address, the import ID where that is not `id`, or null for what cannot be imported.
destroyed     By API path, what a destroy leaves behind. Every other path of `expected` must be gone.
"""

import json
import re
from pathlib import Path

import pytest

from berm.providers.openstack import OpenStackProvider
from tests.support.clouds import PROVIDER, Client, differences, eventually, stack_variables, unique_name
from tests.support.proxy import DROP

HERE = Path(__file__).parent
CASES = sorted(HERE.glob("types/*/*.tf"))
ONLY_IN_STATE = {"openstack_objectstorage_tempurl_v1"}  # so nothing can drift
NOTHING_TO_FIND = {"openstack_blockstorage_snapshot_v3"}  # no resource makes one, so test_data_sources.py does
# These run on the cloud that conftest.py chooses. The others need the lab.
ON_ANY_CLOUD = ("compute", "networking", "privileged_arguments")
# The cases in which every type can prove that an object is its own.
RECOVERABLE = ("dns", "identity", "network_policies", "routes_and_ports")


class Case:
    def __init__(self, project, client):
        self.project = project
        self.client = client

    def output(self, name):
        return self.project.state()["outputs"].get(name, {}).get("value", {})

    def ids(self):
        instances = self.project.instances().items()
        return {address: each["attributes"]["id"] for address, each in instances if not address.startswith("data.")}

    def unshown(self, bodies):
        return [each for path, body in bodies.items() for each in differences(body, self.show(path), path)]

    def assert_cloud_shows(self, bodies):
        assert self.unshown(bodies) == []

    def show(self, path):
        """A reply that is not JSON appears as its text and its headers, with their names in lower case."""
        reply = self.client.request("GET", path)
        assert reply.ok, f"{path}: {reply.status_code} {reply.text}"
        if reply.content and "json" in reply.headers.get("Content-Type", "") and isinstance(reply.json(), dict):
            return self.client.get(path)
        return {"text": reply.text, "headers": {name.lower(): value for name, value in reply.headers.items()}}

    def apply(self):
        """Gives the actions that it took."""
        actions = self.project.actions()
        self.project.run("apply", "test.plan")
        self.assert_cloud_shows(self.output("expected"))
        self.project.assert_no_changes()
        return actions

    def create(self):
        self.apply()
        for address, attributes in self.output("data_sources").items():
            assert differences(attributes, self.project.attributes(address), address) == []

    def edit(self):
        self.project.write("edited = true", "edit.auto.tfvars")
        actions = self.apply()
        assert {address for address, action in actions.items() if "delete" in action} == set(self.output("replaced"))

    def drift(self):
        drift = self.output("drift")
        for request in (request for requests in drift.values() for request in requests):
            options = {"headers": request.get("headers") or {}, "data": request.get("text")}

            def send(request=request, options=options):
                reply = self.client.request(request["method"], request["path"], request.get("body"), **options)
                assert reply.ok or reply.status_code == 409, f"{request}: {reply.status_code} {reply.text}"
                return reply.ok  # a conflict passes once the object has taken the change before

            eventually(send)
            if request.get("slow"):
                eventually(lambda request=request: not self.client.exists(request["path"]))
            eventually(lambda request=request: not self.unshown(request.get("until") or {}))
        assert set(drift) - set(self.apply()) == set()
        self.assert_cloud_shows(self.output("kept"))

    def import_everything(self):
        ids = self.ids() | self.output("import_ids")
        state = self.project.state_path.read_text()
        blocks = [f"import {{\nto = {address}\nid = {json.dumps(id)}\n}}\n" for address, id in ids.items() if id]
        kept = {address.partition("[")[0] for address, id in ids.items() if not id}
        resources = [each for each in self.project.state()["resources"] if f"{each['type']}.{each['name']}" in kept]
        self.project.write("".join(blocks), "imports.tf")
        self.project.state_path.write_text(json.dumps(json.loads(state) | {"resources": resources}))
        try:
            changes = self.project.plan_json()["resource_changes"]
        finally:
            self.project.state_path.write_text(state)
            self.project.write("", "imports.tf")
        assert {
            each["address"]: change.get("replace_paths")
            or [name for name, value in (change["before"] or {}).items() if change["after"].get(name) != value]
            for each in changes
            if (change := each["change"])["actions"] != ["no-op"] and each["mode"] == "managed"
        } == {}

    def destroy(self):
        paths, left = self.output("expected"), self.output("destroyed")
        self.project.destroy()
        assert self.project.state()["resources"] == []
        self.assert_cloud_shows(left)
        assert [path for path in paths if path not in left and self.client.exists(path)] == []


@pytest.fixture
def client(path, request):
    administers = path.parent.name == "admin"
    if path.stem in ON_ANY_CLOUD:
        return request.getfixturevalue("admin" if administers else "member")
    return Client(request.getfixturevalue("lab")["admin" if administers else "demo"])


@pytest.fixture
def case(path, client, project, request):
    project.environment |= client.environment
    variables = stack_variables(unique_name()) | {"files": str(HERE / "types/files"), "edited": False}
    if "var.member" in path.read_text():
        member = Client(request.getfixturevalue("users")["demo"])
        variables["member"] = {"project": member.project_id, "user": member.session.get_user_id()}
    project.write(PROVIDER + "".join(f'variable "{name}" {{}}\n' for name in variables), "setup.tf")
    project.write(json.dumps(variables), "terraform.tfvars.json")
    project.write(path.read_text())
    yield Case(project, client)
    if project.state_path.exists() and project.state()["resources"]:
        project.destroy(code=None)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.chosen_cloud] * (path.stem in ON_ANY_CLOUD))
        for path in CASES
    ],
)
def test_life_cycle(case):
    case.create()
    case.edit()
    case.drift()
    case.import_everything()
    case.destroy()


@pytest.mark.parametrize("path", [path for path in CASES if path.stem in RECOVERABLE], ids=lambda path: path.stem)
def test_no_create_is_answered(proxy, case):
    """berm finds each object, and sends no create twice."""

    def tamper(request, forward):
        reply = forward()
        return DROP if request.method == "POST" and not request.url.endswith("/auth/tokens") else reply

    proxy.tamper = tamper
    case.project.environment["HTTP_PROXY"] = proxy.url
    case.create()
    creates = [each for each in proxy.requests if each.method == "POST" and not each.url.endswith("/auth/tokens")]
    assert 0 < len(creates) == len({(each.url, each.body) for each in creates})
    case.destroy()


def test_every_type_has_a_case():
    """Retired types have tests of their own."""
    cases = "".join(path.read_text() for path in CASES)

    def lacking(mode, output, start):
        named = "".join(re.findall(rf'^output "{output}" {{.*?^}}', cases, re.DOTALL | re.MULTILINE))
        current = (name for name, place in OpenStackProvider.types[mode].items() if ".retired" not in place)
        return {name for name in current if f'"{start}{name}.' not in named}

    assert lacking("managed", "drift", "") == ONLY_IN_STATE
    assert lacking("data", "data_sources", "data.") == NOTHING_TO_FIND
