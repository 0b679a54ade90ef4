"""Which types go to a plugin, and what a plugin may do in the sandbox."""

import pytest

from berm.addresses import BUILTIN_PROVIDER
from berm.api.catalog import OPENSTACK, needs_plugin
from berm.config.provider_sources import implied_source
from berm.providers.openstack import OpenStackProvider
from tests.support.clouds import PROVIDER

NETWORK = ("managed", "openstack_networking_network_v2")
# A type of the Go provider that the sandbox serves and the native provider lacks.
LACKING = ("data", "openstack_identity_auth_scope_v3")
MIXED = (
    PROVIDER
    + """
provider "openstack" { auth_url = "http://127.0.0.1:0/v3" }
data "openstack_identity_auth_scope_v3" "a" { name = "a" }
resource "openstack_networking_secgroup_v2" "a" { name = data.openstack_identity_auth_scope_v3.a.user_name }
"""
)


def test_what_init_must_install():
    assert not needs_plugin(BUILTIN_PROVIDER, [], {"BERM_USE_PLUGINS": "terraform"})
    assert not needs_plugin(implied_source("openstack"), [NETWORK], {})
    assert needs_plugin(OPENSTACK, [NETWORK, ("managed", "openstack_unheard_of_v1")], {})
    assert needs_plugin(OPENSTACK, [NETWORK], {"BERM_USE_PLUGINS": "other,openstack"})
    assert needs_plugin(implied_source("random"), [], {})


def test_a_lacking_type_without_the_plugin(project):
    text = project.write('resource "openstack_networking_netwrok_v2" "a" {}').run("validate", code=1).text
    assert 'Did you mean "openstack_networking_network_v2"?' in text and 'Run "berm init"' in text


@pytest.fixture
def sandboxed(project, tofu):
    def prepare(text):
        project.write(text).using(tofu).run("init")
        project.prefix = ("-sandbox",)
        return project

    return prepare


@pytest.mark.parametrize("declined", ["", "openstack"])
def test_the_go_plugin_reaches_only_the_sandbox(sandboxed, monkeypatch, declined):
    monkeypatch.delitem(OpenStackProvider.types["data"], LACKING[1], raising=False)
    project = sandboxed(MIXED)
    project.environment |= {"OS_CLOUD": "production", "OS_USERNAME": "real", "BERM_USE_PLUGINS": declined}
    project.apply()
    group = project.attributes("openstack_networking_secgroup_v2.a")
    assert group["name"] == "demo"
    assert ("stateful" in group) == (not declined)  # the plugin's version is too old to have it
    project.assert_no_changes()


def test_the_go_plugin_takes_the_provider_block(project, tofu, tmp_path, monkeypatch):
    from berm.sandbox import Sandbox

    monkeypatch.delitem(OpenStackProvider.types["data"], LACKING[1], raising=False)
    monkeypatch.delitem(OpenStackProvider.types["managed"], "openstack_compute_servergroup_v2")
    with Sandbox(tmp_path / "cloud") as cloud:
        project.environment |= cloud.environment()
        url = project.environment.pop("OS_AUTH_URL")
        group = 'resource "openstack_compute_servergroup_v2" "a" {\n name = "a"\n policies = ["affinity"]\n}'
        peer = project.write(MIXED.replace("http://127.0.0.1:0/v3", url) + group).using(tofu)
        peer.run("init")
        project.apply()
        peer.assert_no_changes()
        project.write(PROVIDER + f'provider "openstack" {{ auth_url = "{url}" }}').apply()
    assert project.instances() == {}


def test_the_go_plugin_reads_nothing_with_an_unknown_login(project, tofu, monkeypatch):
    monkeypatch.delitem(OpenStackProvider.types["data"], LACKING[1], raising=False)
    text = MIXED.replace('"http://127.0.0.1:0/v3"', "terraform_data.a.id") + 'resource "terraform_data" "a" {}'
    project.write(text).using(tofu).run("init")
    assert "configuration is not known yet" in project.run("plan", code=1).text


def test_the_go_plugin_downloads_nothing_in_the_sandbox(sandboxed):
    image = 'name = "a"\n container_format = "bare"\n disk_format = "raw"\n image_source_url = "http://127.0.0.1:0/"'
    project = sandboxed(PROVIDER + f'resource "openstack_images_image_v2" "a" {{\n {image}\n}}')
    assert "Not allowed in the sandbox" in project.run("plan", code=1, BERM_USE_PLUGINS="openstack").text


def test_only_harmless_types_run_in_the_sandbox(sandboxed):
    harmless = 'resource "tls_private_key" "a" { algorithm = "ED25519" }\nresource "random_pet" "a" {}\n'
    project = sandboxed(harmless + 'resource "local_file" "a" {\n filename = "id"\n content = "new"\n}')
    project.write("precious", "id")
    assert "local_file could act outside the sandbox" in project.apply(code=1).text
    assert (project.directory / "id").read_text() == "precious"
    project.write(harmless).apply()
    assert len(project.instances()) == 2


def test_other_plugins_must_be_named_for_the_sandbox(toy):
    toy.write('resource "toy_thing" "a" { name = "a" }')
    assert "pass -sandbox-allow=toy" in toy.run("-sandbox", "plan", code=1).text
    assert toy.noted("started") == []
    assert "1 to add" in toy.run("-sandbox", "-sandbox-allow=toy", "plan").text


def test_the_locked_version_must_meet_the_constraint(project, tofu):
    project.write('resource "random_pet" "a" {}').using(tofu).run("init")
    project.write('terraform {\n required_providers {\n random = "< 1.0"\n }\n}', "versions.tf")
    assert "Inconsistent dependency lock file" in project.run("plan", code=1).text
