"""Whole stacks: what is configured is what the cloud shows, before and after an edit, and after an import."""

import json
import random

from tests.support.clouds import Client, differences, eventually


def assert_cloud_matches(project, client):
    expected = project.outputs()["expected"]
    assert [each for path, body in expected.items() for each in differences(body, client.get(path), path)] == []


def managed(project):
    return {name: each["attributes"] for name, each in project.instances().items() if not name.startswith("data.")}


def apply_and_edit(project, client):
    project.apply()
    assert_cloud_matches(project, client)
    project.assert_no_changes()

    ids = {name: attributes["id"] for name, attributes in managed(project).items()}
    project.write("edited = true", "edit.auto.tfvars")
    assert set(project.actions().values()) == {"update"}
    project.apply()
    assert {name: attributes["id"] for name, attributes in managed(project).items()} == ids
    assert_cloud_matches(project, client)
    project.assert_no_changes()


def changes_after_import(project):
    """Imports everything into an empty state. Gives the arguments that would then change, by address."""
    state = project.state_path.read_text()
    blocks = (f"import {{\nto = {name}\nid = {json.dumps(each['id'])}\n}}\n" for name, each in managed(project).items())
    project.write("".join(blocks), "imports.tf")
    project.state_path.unlink()
    try:
        changes = project.plan_json()["resource_changes"]
    finally:
        project.state_path.write_text(state)
        project.write("", "imports.tf")
    assert all(each["change"].get("importing") for each in changes if each["mode"] == "managed")
    return {
        each["address"]: [path[0] for path in change.get("replace_paths", ())]
        or [name for name, value in change["after"].items() if change["before"][name] != value]
        for each in changes
        if (change := each["change"])["actions"] != ["no-op"]
    }


def destroy(project, client):
    paths = project.outputs()["expected"]
    project.destroy()
    assert project.state()["resources"] == []
    assert [path for path in paths if client.exists(path)] == []


def test_networking(start, member, prefix):
    pool = member.make("network/subnetpools", {"subnetpool": {"name": prefix, "prefixes": ["10.75.0.0/16"]}})
    project = start("networking.tf", subnet_pool=pool["id"])
    apply_and_edit(project, member)
    # Only what lives in state alone is left to record.
    assert changes_after_import(project) == {
        "openstack_networking_router_interface_v2.by_subnet": ["force_destroy"],
        "openstack_networking_router_v2.late_gateway": ["vendor_options"],
    }
    destroy(project, member)


def test_compute(start, member, prefix):
    image = member.make_image(f"{prefix}:second")
    project = start("compute.tf", second_image={"id": image["id"], "name": image["name"]})
    apply_and_edit(project, member)
    assert project.outputs()["access_ip_v4"] == "10.81.0.40"
    assert "PRIVATE KEY" in project.attributes("openstack_compute_keypair_v2.generated")["private_key"]
    assert "PRIVATE KEY" not in project.run("show").text
    server = member.get(f"compute/servers/{project.attributes('openstack_compute_instance_v2.from_volume')['id']}")
    destroy(project, member)
    (root,) = server["os-extended-volumes:volumes_attached"]
    eventually(lambda: not member.exists(f"block-storage/volumes/{root['id']}"))


def test_administration(admin, start, users, prefix):
    demo = Client(users["demo"])
    policies = [admin.make("network/qos/policies", {"policy": {"name": prefix, "shared": True}}) for _ in range(2)]
    types = [
        admin.make("block-storage/types", {"volume_type": {"name": f"{prefix}-{number}", "extra_specs": specs}})
        for number, specs in enumerate([{}, {}, {"multiattach": "<is> True"}])
    ]
    project = start(
        "admin.tf",
        admin.environment,
        project=demo.project_id,
        user=demo.session.get_user_id(),
        vlan=random.randrange(100, 4000),
        qos_policies=[policy["id"] for policy in policies],
        volume_types=[{"id": each["id"], "name": each["name"]} for each in types],
    )
    apply_and_edit(project, admin)
    destroy(project, admin)


def test_every_type_imports_with_no_change(start):
    project = start("every_type.tf")
    # No API shows these to a member.
    lifecycle = "lifecycle { ignore_changes = [user_data, scheduler_hints] }"
    project.write(f'resource "openstack_compute_instance_v2" "it" {{\n{lifecycle}\n}}\n', "override.tf")
    project.apply()
    assert changes_after_import(project) == {}
