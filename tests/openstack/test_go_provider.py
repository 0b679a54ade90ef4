"""State passes between berm and tofu with the Go provider, in both directions."""

import pytest


@pytest.fixture
def pair(start, tofu):
    project = start("every_type.tf")
    peer = project.using(tofu)
    peer.run("init")
    return project, peer


def leaves(value, place):
    if not (value and isinstance(value, (dict, list))):
        return {place: value if value and value != "null" else None}  # "null" is an empty binding profile
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for key, item in items for path, leaf in leaves(item, f"{place}.{key}").items()}


def attributes(project):
    managed = {name: each["attributes"] for name, each in project.instances().items() if not name.startswith("data.")}
    return leaves(managed, "")


def assert_refused(project, stranger):
    assert "Wrong OpenStack project" in project.run("plan", code=1, **stranger).text


def test_berm_takes_over(stranger, pair):
    project, peer = pair
    peer.apply("-parallelism=20")
    assert_refused(project, stranger)
    project.assert_no_changes()
    project.apply()
    peer.assert_no_changes()


def test_the_go_provider_takes_over(stranger, pair):
    project, peer = pair
    project.apply()
    project.apply("-refresh-only")
    ours = attributes(project)
    peer.assert_no_changes()

    # An update makes the Go provider write an object's private data afresh.
    project.write('resource "openstack_compute_instance_v2" "it" { force_delete = true }', "override.tf")
    peer.apply()
    theirs = attributes(project)
    differing = {path: (ours[path], theirs[path]) for path in ours.keys() & theirs.keys() if ours[path] != theirs[path]}
    assert differing == {".openstack_compute_instance_v2.it.force_delete": (None, True)}
    assert_refused(project, stranger)
    project.assert_no_changes()


@pytest.mark.parametrize("maker", ["berm", "go"])
def test_identity_and_network_policies(lab, start, tofu, maker):
    project = start("go_identity_and_policies.tf", lab["admin"])
    peer = project.using(tofu)
    peer.run("init")
    first, second = (project, peer) if maker == "berm" else (peer, project)
    first.apply()
    second.assert_no_changes()
