"""What a plan refuses, and what it says will be lost."""

import pytest

from tests.support.proxy import Reply

CLUSTER = "kubermatic_cluster.main"


def kubelet(version):
    return "operating_system {", f'versions {{ kubelet = "{version}" }}\n operating_system {{'


def in_spec(line):
    return 'version = "1.33.0"', f'version = "1.33.0"\n {line}'


AZURE_NODES = 'openstack {\n          flavor = "m1.medium"\n          image  = "cirros"', 'azure {\n size = "F2"'
NEW = [
    (("sandbox-1", "sandbox-2"), 'Did you mean "sandbox-1"? The datacenters for openstack are: sandbox-1.'),
    (("1.33.0", "1.99.0"), "KKP does not offer this version. It offers: 1.33.0, 1.34.0."),
    (("1.33.0", "latest"), "must be a Kubernetes version"),
    (kubelet("1.34.0"), "Nodes newer than their control plane"),
    (kubelet("1.20.0"), "With the control plane on 1.33.0, nodes can run: 1.33.0."),
    (AZURE_NODES, "The cluster is on openstack, so its nodes must be too."),
    (("ubuntu {}", "centos {}"), "Use one of: ubuntu, flatcar, rockylinux"),
    (("ubuntu {}", ""), "Give one of these blocks: ubuntu"),
    (("ubuntu {}", "ubuntu {}\n flatcar {}"), "Give only one of flatcar and ubuntu."),
    (("replicas = 3", "dynamic_config = true"), "Kubernetes dropped it in 1.24."),
    (in_spec("pod_security_policy = true"), "Kubernetes dropped them in 1.25."),
    (("replicas = 3", "replicas = -1"), '"replicas" must be from 0'),
    (('= "workers"', '= "Workers"'), "must be a Kubernetes name"),
    (('= "workers"', '= "w"\n dc_name = "other"'), 'The cluster is in "sandbox-1".'),
    (("kubermatic_cluster.main.id", '"nowhere"'), "This token can see no cluster nowhere."),
    (("template {", 'template {\n labels = { "system/x" = "y" }'), "which KKP reserves"),
]
EXISTING = [
    (("1.33.0", "1.32.0"), "can stay on 1.33.0, or be upgraded to: 1.34.0."),
    (("1.33.0", "1.35.0"), "KKP does not offer 1.35.0."),
    (kubelet("1.34.0"), "Nodes newer than their control plane"),
    (in_spec("enable_user_ssh_key_agent = false"), "The SSH key agent cannot be switched"),
    (('= "main"', '= "main"\n credential = "sandbox"'), "The preset cannot be changed"),
]


@pytest.mark.parametrize(("edit", "message"), NEW)
def test_before_anything_exists(start, kkp, edit, message):
    assert message in start().edit(*edit).apply(code=1).text
    assert kkp.writes() == []


@pytest.mark.parametrize(("edit", "message"), EXISTING)
def test_of_a_running_cluster(start, kkp, edit, message):
    stack = start()
    stack.apply()
    kkp.writes()
    assert message in stack.edit(*edit).apply(code=1).text
    assert kkp.writes() == []


def test_a_downgrade_takes_an_explicit_replacement(start):
    stack = start().edit("1.33.0", "1.34.0")
    stack.apply()
    shown = stack.edit("1.34.0", "1.33.0").run("plan", code=1).text
    assert "Kubernetes cannot be downgraded" in shown
    assert "can stay on 1.34.0, or be upgraded to: none." in shown
    assert "all of its Kubernetes objects are deleted" in stack.apply(f"-replace={CLUSTER}").text
    stack.assert_no_changes()


def test_a_downgrade_that_the_plan_cannot_see_is_not_sent(start, kkp):
    stack = start().edit("1.33.0", "1.34.0")
    stack.apply()
    stack.write('resource "terraform_data" "version" { input = "1.33.0" }', "late.tf")
    assert "cannot be downgraded" in stack.edit('"1.34.0"', "terraform_data.version.output").apply(code=1).text
    assert kkp.seen("PATCH", "") == []


def test_nodes_that_hold_an_upgrade_back(start, kkp):
    stack = start()
    stack.apply()
    kkp.intercept("GET", "/upgrades", Reply.of(200, [{"version": "1.34.0", "restrictedByKubeletVersion": True}]))
    assert "The nodes are too old" in stack.edit("1.33.0", "1.34.0").run("plan", code=1).text


def test_nodes_of_a_cluster_that_is_managed_elsewhere(start):
    owner, guest = start(), start(folder="guest")
    owner.apply()
    text = (guest.directory / "main.tf").read_text()
    guest.write(text[text.index('resource "kubermatic_node_deployment"') :])
    guest.edit("kubermatic_cluster.main.id", f'"{owner.attributes(CLUSTER)["id"]}"', '= "workers"', '= "guests"')
    assert "Nodes newer than their control plane" in guest.edit(*kubelet("1.34.0")).run("plan", code=1).text
    guest.edit("1.34.0", "1.33.0").apply()
    guest.assert_no_changes()


def test_losses(start):
    stack = start()
    stack.apply()
    assert "is lost" not in stack.edit("replicas = 3", "replicas = 4").run("plan").text
    assert "KKP replaces the nodes one by one" in stack.edit("m1.medium", "m1.small").run("plan").text
    assert stack.edit('"tenant"', '"another"').actions()[CLUSTER] == "delete,create"
    assert "Kubernetes objects are deleted, because the resource is replaced (" in stack.run("plan").text
    assert "still in the project is deleted" in stack.run("plan", "-destroy").text
