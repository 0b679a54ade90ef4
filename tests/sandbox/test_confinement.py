"""`berm -sandbox` needs no set-up, and stays away from real clouds and real state.

A second sandbox on loopback plays the real cloud.
"""

import json
import shutil

import pytest

from tests.sandbox.raw import Raw
from tests.support.clouds import PROVIDER
from tests.support.project import Project
from tests.support.proxy import Proxy

NETWORK = f"""{PROVIDER}
resource "openstack_networking_network_v2" "it" {{ name = "mine" }}
output "id" {{ value = openstack_networking_network_v2.it.id }}
"""


@pytest.fixture
def real(start):
    return start()


@pytest.fixture
def outside(tmp_path, real):
    return Project(tmp_path / "project", real.environment()).write(NETWORK)


@pytest.fixture
def inside(outside):
    """The same folder and variables, with -sandbox."""
    return Project(outside.directory, outside.environment, prefix=["-sandbox"])


def files_outside_the_sandbox(project):
    paths = (path for path in project.directory.parent.rglob("*") if path.is_file())
    return {
        path: path.read_bytes() for path in paths if ".berm-sandbox" not in path.parts and "cloud0" not in path.parts
    }


def use_every_command(project):
    before = files_outside_the_sandbox(project)
    project.run("init")
    project.run("validate")
    project.apply()
    project.assert_no_changes()
    project.run("refresh")
    assert project.outputs()["id"] in project.run("show").stdout
    assert "openstack_networking_network_v2.it" in project.run("state", "list").stdout
    project.destroy()
    assert files_outside_the_sandbox(project) == before


def test_it_needs_no_set_up_and_is_not_committed(tmp_path):
    project = Project(tmp_path / "project", prefix=["-sandbox"]).write(NETWORK)
    project.apply()
    project.assert_no_changes()
    assert sorted(path.name for path in project.directory.iterdir()) == [".berm-sandbox", "main.tf"]
    assert (project.directory / ".berm-sandbox" / ".gitignore").read_text() == "*\n"


def test_each_world_has_its_own_objects_and_state(inside, outside, real):
    outside.apply()
    real.requests.clear()
    use_every_command(inside)
    assert list(real.requests) == []
    outside.assert_no_changes()


LOGIN = 'auth_url = "{url}"\nuser_name = "demo"\npassword = "{password}"\ntenant_name = "demo"\n'
OVERRIDES = 'endpoint_overrides = {{ network = "{origin}/network/v2.0/", identity = "{url}" }}'
WAYS_OUT = {  # the provider block's body, and variables
    "login in the block": (LOGIN + 'delayed_auth = false\nregion = "Elsewhere"', {}),
    "cloud in the block": ('cloud = "real"', {}),
    "endpoint overrides": (OVERRIDES, {}),
    "absent certificates": (LOGIN + 'cacert_file = "absent.pem"', {"OS_CERT": "absent.pem"}),
    "OS_CLOUD": ("", {"OS_CLOUD": "real"}),
    "named clouds file": ("", {"OS_CLOUD": "real", "OS_CLIENT_CONFIG_FILE": "clouds.yaml"}),
    "token": ("", {"OS_AUTH_TYPE": "token", "OS_TOKEN": "real", "OS_NETWORK_ENDPOINT_OVERRIDE": "{origin}/network"}),
    "proxies": (
        "",
        {case(f"{kind}_proxy"): "{proxy}" for kind in ("http", "https", "all") for case in (str, str.upper)},
    ),
}


@pytest.mark.parametrize(("block", "variables"), WAYS_OUT.values(), ids=WAYS_OUT)
def test_nothing_leads_to_another_cloud(inside, real, monkeypatch, block, variables):
    url, password = (real.environment()[name] for name in ("OS_AUTH_URL", "OS_PASSWORD"))
    auth = {"auth_url": url, "username": "demo", "password": password, "project_name": "demo", "domain_id": "default"}
    inside.write(json.dumps({"clouds": {"real": {"auth": auth}}}), "clouds.yaml")
    with Proxy() as proxy:
        facts = {"url": url, "password": password, "origin": url.removesuffix("/identity/v3"), "proxy": proxy.url}
        inside.environment |= {name: value.format(**facts) for name, value in variables.items()}
        for name, value in inside.environment.items():  # where libraries look for themselves
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(inside.directory)
        body = block.format(**facts)
        inside.write(
            f'provider "openstack" {{\n{body}\n}}\nprovider "openstack" {{\nalias = "b"\n{body}\n}}\n', "login.tf"
        )
        inside.write(
            'resource "openstack_networking_router_v2" "b" {\nprovider = openstack.b\nregion = "Far"\n}', "b.tf"
        )
        use_every_command(inside)
    assert (list(real.requests), proxy.requests) == ([], [])


@pytest.mark.parametrize("backend", ['"local" {{ path = "../real.tfstate" }}', '"http" {{ address = "{url}" }}'])
def test_no_backend_is_used(inside, outside, real, backend):
    outside.apply("-state=../real.tfstate")
    real.requests.clear()
    inside.write(f"terraform {{\nbackend {backend.format(url=real.environment()['OS_AUTH_URL'])}\n}}\n", "backend.tf")
    use_every_command(inside)
    assert list(real.requests) == []


@pytest.mark.parametrize("option", ["-state", "-state-out", "-backup"])
def test_no_option_names_another_state(inside, outside, option):
    outside.apply()
    before = files_outside_the_sandbox(inside)
    for words, variables in [
        ([f"{option}=terraform.tfstate"], {}),
        ([], {"TF_CLI_ARGS": f"{option}=terraform.tfstate"}),
    ]:
        assert "and nowhere else" in inside.destroy(*words, code=1, **variables).text
    assert files_outside_the_sandbox(inside) == before


def test_a_workspaces_state_stays_in_the_sandbox(inside):
    inside.environment["TF_WORKSPACE"] = "staging"
    use_every_command(inside)
    assert "Invalid workspace name" in inside.apply(code=1, TF_WORKSPACE="../..").text


def test_remote_state_is_the_other_folders_sandbox_state(inside, outside, real, tmp_path):
    remote = 'data "terraform_remote_state" "it" {\nbackend = "%s"\nconfig = { %s }\n}\n'
    output = 'output "id" { value = data.terraform_remote_state.it.outputs.id }'
    reader = Project(tmp_path / "reader", real.environment(), prefix=["-sandbox"])
    reader.write(remote % ("local", 'path = "../project/terraform.tfstate"') + output)
    outside.apply()
    assert "Unable to find remote state" in reader.apply(code=1).text
    inside.apply()
    reader.apply()
    assert reader.outputs() == inside.outputs() != outside.outputs()

    real.requests.clear()
    reader.write(remote % ("http", f'address = "{real.environment()["OS_AUTH_URL"]}"') + output).apply(code=1)
    assert list(real.requests) == []
    reader.write(remote % ("local", 'path = "../project/.berm-sandbox/terraform.tfstate"') + output)
    assert "belongs to the sandbox" in Project(reader.directory).apply(code=1).text


@pytest.mark.parametrize("place", [shutil.copy, lambda source, target: target.symlink_to(source)], ids=["copy", "link"])
@pytest.mark.parametrize("inward", [True, False], ids=["inward", "outward"])
def test_state_never_crosses(inside, outside, real, place, inward):
    maker, user = (outside, inside) if inward else (inside, outside)
    maker.apply()
    user.state_path.parent.mkdir(exist_ok=True)
    place(maker.state_path, user.state_path)
    before = maker.state_path.read_bytes()
    real.requests.clear()
    for words in (["plan"], ["destroy", "-auto-approve"], ["refresh"], ["output"], ["show", maker.state_path]):
        assert f"State belongs to {'a real cloud' if inward else 'the sandbox'}" in user.run(*words, code=1).text
    assert (maker.state_path.read_bytes(), user.state_path.read_bytes(), list(real.requests)) == (before, before, [])


@pytest.mark.parametrize("inward", [True, False], ids=["inward", "outward"])
def test_a_saved_plan_never_crosses(inside, outside, real, inward):
    maker, user = (outside, inside) if inward else (inside, outside)
    maker.run("plan", "-out=saved.plan")
    for command in ("apply", "show"):
        assert "Saved plan is for another cloud" in user.run(command, "saved.plan", code=1).text
    assert Raw(real.environment()).get("network/v2.0/networks?name=mine") == []
    maker.run("apply", "saved.plan")


@pytest.mark.parametrize("name", ["terraform.tfstate", "terraform.tfstate.backup", "real-state.json"])
def test_a_plan_is_not_saved_over_real_state(inside, outside, name):
    outside.apply()
    state = outside.state_path.read_text()
    inside.write(state, name).run("plan", f"-out={name}", code=1)
    assert (inside.directory / name).read_text() == state


PROVISIONED = """
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo $OS_AUTH_URL $OS_PASSWORD $OS_CLOUD $KEPT > seen" }
}
"""


def test_a_provisioner_runs_only_if_named_and_then_sees_the_sandboxs_login(inside, real):
    inside.write(PROVISIONED).environment |= {"OS_CLOUD": "real", "KEPT": "kept"}
    assert "Skipped in the sandbox" in inside.apply().text
    assert not (inside.directory / "seen").exists()
    inside.run("-sandbox-allow=local-exec", "apply", "-auto-approve", "-replace=terraform_data.it")
    url, password, kept = (inside.directory / "seen").read_text().split()
    assert url.endswith("/identity/v3")
    assert {url, password}.isdisjoint(real.environment().values())
    assert kept == "kept"


def test_allowing_without_the_sandbox_is_refused(outside, real):
    assert "needs -sandbox" in outside.run("-sandbox-allow=local-exec", "apply", "-auto-approve", code=1).text
    assert list(real.requests) == []
