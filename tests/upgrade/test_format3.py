import json
import shutil
from pathlib import Path

import pytest

ESTATE = Path(__file__).parent / "states/estate.tfstate"
WEB = "openstack_compute_instance_v2.web"


@pytest.fixture
def estate(project):
    shutil.copy(ESTATE, project.write('provider "openstack" {}').state_path)
    return project


def shown(project):
    root = project.run("show", "-json").json()["values"]["root_module"]
    resources = [each for module in (root, *root["child_modules"]) for each in module["resources"]]
    return {each["address"] + " (deposed)" * ("deposed_key" in each): each for each in resources}


def test_flat_attributes_get_their_types(estate):
    objects = shown(estate)
    server = objects[f"{WEB}[0]"]["values"]
    assert server["metadata"] == {"role": "web", "example.org/tier": "1"}
    assert server["security_groups"] == ["default", "web"]
    assert [(nic["uuid"], nic["access_network"]) for nic in server["network"]] == [("n1", False), ("n2", True)]
    assert (server["block_device"][0]["volume_size"], server["scheduler_hints"][0]["same_host"]) == (10, ["h"])
    subnet = objects["module.net.openstack_networking_subnet_v2.this"]["values"]
    assert subnet["dns_nameservers"] == ["10.0.0.3", "10.0.0.2"]
    assert (objects[f"{WEB}[1]"]["tainted"], objects[f"{WEB}[0] (deposed)"]["values"]["id"]) == (True, "old")
    assert estate.state_path.read_bytes() == ESTATE.read_bytes()


def test_dependencies_reach_into_modules(estate):
    assert shown(estate)[f"{WEB}[0]"]["depends_on"] == [
        "module.net.openstack_networking_network_v2.this",
        "module.net.openstack_networking_subnet_v2.this",
        "openstack_compute_keypair_v2.me",
    ]


def test_outputs(estate):
    outputs = estate.run("output", "-json").json()
    assert outputs["names"] == {"sensitive": False, "type": ["list", "string"], "value": ["web-0", "web-1"]}
    assert outputs["secret"] == {"sensitive": True, "type": ["map", "string"], "value": {"a.b": "c"}}


def test_the_first_write_keeps_the_old_file(estate):
    estate.run("state", "rm", f"{WEB}[1]")
    state = estate.state()
    assert (state["version"], state["serial"], state["lineage"]) == (4, 42, json.loads(ESTATE.read_text())["lineage"])
    assert ESTATE.read_bytes() in [path.read_bytes() for path in estate.directory.glob("*.backup")]
    assert shown(estate)[f"{WEB}[0]"]["values"]["security_groups"] == ["default", "web"]


def test_tofu_upgrades_the_file_alike(estate, tofu):
    """But for the two deliberate differences: berm keeps dependencies, and finds each provider's address."""
    ours = estate.run("state", "pull").json()
    for instance in (each for resource in ours["resources"] for each in resource["instances"]):
        instance.pop("dependencies", None)
    assert ours == json.loads(estate.using(tofu).run("state", "pull").stdout.replace("/-/", "/hashicorp/"))


def set_in(value):
    """Leaves out what is unset, which providers of different ages show differently."""
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if key != "timeouts" and (kept := set_in(each))}
    return [set_in(each) for each in value] if isinstance(value, list) else value


def test_the_go_provider_reads_the_same_values(estate, tofu):
    ours = shown(estate)
    peer = estate.using(tofu)
    peer.run("state", "replace-provider", "-auto-approve", "--", "-/openstack", "hashicorp/openstack")
    peer.run("init")
    theirs = {address: {"power_state": "active"} | set_in(each["values"]) for address, each in shown(peer).items()}
    assert {address: {"power_state": "active"} | set_in(each["values"]) for address, each in ours.items()} == theirs


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"network.#": "2"', '"network.#": "many"', "not a number"),
        ('"network.#": "2"', '"network.#": "99999999999"', "claims 99999999999 elements"),
        ('"path": ["root", "net"]', '"path": ["net"]', "not a module path"),
        ('"openstack_compute_keypair_v2.me": {', '"me": {', "not a resource address"),
        ('"provider.openstack.west"', '"provider.a.b.c"', "not a provider's name"),
        ('"modules"', '"other"', "modules"),
        ('"version": 3', '"version": 2', "format version is 2"),
    ],
)
def test_damage_is_named(estate, old, new, said):
    estate.state_path.write_text(ESTATE.read_text().replace(old, new))
    assert said in estate.run("show", code=1).text
