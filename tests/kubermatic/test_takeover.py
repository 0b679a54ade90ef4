"""Imports, and the state that either form of the Go provider wrote."""

import json

import pytest

CLUSTER, WORKERS = "kubermatic_cluster.main", "kubermatic_node_deployment.workers"


@pytest.mark.parametrize(
    ("cluster", "nodes", "key"),
    [
        ("{id}", "{id}", "{id}"),
        ("{project_id}:{id}", "{cluster_id}:{id}", "{project_id}:{id}"),
        ("{project_id}:seed:{id}", "{project_id}:seed:{cluster_id}:{id}", "{id}"),
    ],
)
def test_an_import_replaces_nothing(start, kkp, cluster, nodes, key):
    owner, heir = start("everything.tf"), start("everything.tf", "heir")
    owner.apply()
    forms = {"kubermatic_cluster": cluster, "kubermatic_node_deployment": nodes, "kubermatic_sshkey": key}
    ids = {
        to: forms.get(to.split(".")[0], "{id}").format_map(each["attributes"]) for to, each in owner.instances().items()
    }
    heir.write("".join(f'import {{\n to = {to}\n id = "{id}"\n}}\n' for to, id in ids.items()), "imports.tf")
    # No reply shows a cluster's credentials, so they are sent once more.
    assert heir.actions() == dict.fromkeys((CLUSTER, "kubermatic_cluster.aws", "kubermatic_cluster.azure"), "update")
    heir.apply()
    heir.assert_no_changes()
    owner.assert_no_changes()


def test_an_import_that_finds_nothing(start):
    stack = start()
    assert "CLUSTER or PROJECT:CLUSTER" in stack.run("import", CLUSTER, "a::b", code=1).text
    for address in (CLUSTER, WORKERS, "kubermatic_project.team"):
        assert "non-existent" in stack.run("import", address, "../nothing", code=1).text


def as_the_go_provider_wrote(stack, older):
    """The shapes are those of its schemas and its read functions."""
    project, id = (stack.attributes(CLUSTER)[name] for name in ("project_id", "id"))
    cluster_id = f"{project}:europe:{id}" if older else id
    times = {"creation_timestamp": "2021-01-01T00:00:00.000Z", "deletion_timestamp": "0001-01-01T00:00:00.000Z"}
    login = {"tenant": "tenant", "username": "cloud-user", "password": "cloud-password", "floating_ip_pool": "ext-net"}
    spec = {"version": "1.33.0", "audit_logging": False, "machine_networks": []}
    machine = {"flavor": "m1.medium", "image": "cirros", "disk_size": 0, "use_floating_ip": False}
    machine["tags"] = {"kubernetes-cluster": id, "system-cluster": id, "system-project": project}
    nodes = {"id": f"{cluster_id}:workers" if older else "workers", "name": "workers", "cluster_id": cluster_id}
    if older:
        spec["pod_security_policy"] = False
    else:
        login |= {"network": f"kubernetes-{id}", "router_id": "r", "security_groups": "g", "subnet_id": "s"}
        spec |= {"enable_user_ssh_key_agent": True, "use_pod_node_selector_admission_plugin": False, "mla": []}
        spec |= {"use_pod_security_policy_admission_plugin": False}
        spec["opa_integration"] = [{"enabled": False, "webhook_timeout_seconds": 10}]
        machine |= {"availability_zone": "nova", "instance_ready_check_period": "", "instance_ready_check_timeout": ""}
        nodes |= {"project_id": project, "dc_name": "sandbox-1"}
    spec["cloud"] = [{"aws": [], "azure": [], "bringyourown": [], "openstack": [login]}]
    template = {
        "cloud": [{"aws": [], "azure": [], "bringyourown": {}, "openstack": [machine]}],
        "labels": {"system/cluster": id, "system/project": project},
        "operating_system": [{"ubuntu": [{"dist_upgrade_on_boot": False}]}],
        "taints": [],
        "versions": [{"kubelet": "1.33.0"}],
    }
    cluster = {"id": cluster_id, "name": "main", "project_id": project, "dc_name": "sandbox-1", "type": "kubernetes"}
    attributes = {
        "kubermatic_project": {"id": project, "name": "team", "labels": {}, "status": "Active", "user": []},
        "kubermatic_cluster": cluster | {"credential": None, "labels": {}, "sshkeys": None, "spec": [spec]},
        "kubermatic_node_deployment": nodes
        | {"spec": [{"dynamic_config": False, "replicas": 3, "template": [template]}]},
    }
    state = stack.state()
    for resource in state["resources"]:
        resource["provider"] = 'provider["registry.terraform.io/kubermatic/kubermatic"]'
        written = {"schema_version": 0, "attributes": attributes[resource["type"]] | times, "private": "bnVsbA=="}
        resource["instances"] = [written | {"dependencies": resource["instances"][0].get("dependencies", [])}]
    stack.state_path.write_text(json.dumps(state))
    return cluster_id


@pytest.mark.parametrize("older", [False, True])
def test_the_go_providers_state_carries_on(start, kkp, older):
    stack = start()
    stack.apply()
    path, id = stack.cluster_path(), as_the_go_provider_wrote(stack, older)
    assert stack.actions("-refresh=false") == stack.actions() == {}
    assert "0 added, 2 changed" in stack.edit("1.33.0", "1.34.0", "replicas = 3", "replicas = 1").apply().text
    assert stack.attributes(CLUSTER)["id"] == id
    assert kkp.call("GET", f"{path}/machinedeployments/workers")["spec"]["replicas"] == 1
    stack.edit('= "workers"', '= "renamed"').apply()
    stack.assert_no_changes()
    stack.destroy()
    assert kkp.call("GET", "v1/projects") == []
