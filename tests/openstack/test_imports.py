"""An import takes the configuration's word only for what the cloud cannot show to be otherwise."""

import json

import pytest

IMAGE = {"container_format": "bare", "disk_format": "raw", "local_file_path": "one"}
CREDENTIAL = {"secret": "s3cret-one", "roles": ["member"], "expires_at": "2099-01-01T14:00:00+02:00"}
CREDENTIAL["access_rules"] = [{"method": "GET", "path": "/v2.0/networks", "service": "network"}]
# The type, the arguments that it is made with, those that differ at the import, and the plan's action.
CASES = {
    "another file": ("images_image_v2", IMAGE, {"local_file_path": "two"}, "delete,create"),
    "a URL": ("images_image_v2", IMAGE, {"local_file_path": None, "image_source_url": "http://127.0.0.1/a"}, None),
    "a secret": ("identity_application_credential_v3", CREDENTIAL, {}, None),
    "fewer roles": ("identity_application_credential_v3", CREDENTIAL, {"roles": ["reader"]}, "delete,create"),
    "value_specs": ("networking_network_v2", {"value_specs": {"mtu": "1400"}}, {}, None),
    "a tag that it lacks": ("networking_network_v2", {"tags": ["a"]}, {"tags": ["a", "b"]}, "update"),
}


@pytest.mark.parametrize(("type", "made", "differing", "action"), CASES.values(), ids=CASES)
def test_the_plan_after_an_import(start, prefix, type, made, differing, action):
    project, address = start(""), f"openstack_{type}.it"

    def configure(arguments):
        resources = {f"openstack_{type}": {"it": {"name": prefix} | arguments}}
        project.write(json.dumps({"resource": resources}, indent=1), "it.tf.json")

    project.write("one", "one").write("two", "two")
    configure(made)
    project.apply()
    id = project.attributes(address)["id"]
    project.run("state", "rm", address)
    project.run("import", address, id)
    configure(made | differing)
    assert project.actions().get(address) == action
    assert "s3cret" not in project.run("plan").text


def test_a_later_change_is_not_taken_on_trust(start):
    text = 'resource "openstack_identity_application_credential_v3" "it" {{\nname = var.prefix\nsecret = "{}"\n}}'
    project, address = start(text.format("one")), "openstack_identity_application_credential_v3.it"
    project.apply()
    id = project.attributes(address)["id"]
    project.run("state", "rm", address)
    project.write(f'import {{\nto = {address}\nid = "{id}"\n}}', "imports.tf")
    assert "cannot be checked" in project.apply().text
    assert project.write(text.format("two")).actions() == {address: "delete,create"}


def test_an_apply_that_changes_nothing_ends_the_trust(start):
    text = 'resource "openstack_identity_application_credential_v3" "it" {{\nname = var.prefix\n{}\n}}'
    project, address = start(text.format("")), "openstack_identity_application_credential_v3.it"
    project.apply()
    id = project.attributes(address)["id"]
    project.run("state", "rm", address)
    project.run("import", address, id)
    project.apply()
    assert project.write(text.format('secret = "new"')).actions() == {address: "delete,create"}
