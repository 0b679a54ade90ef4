"""Creating, changing, reading and destroying."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.project import Project
from tests.support.proxy import Reply

ROOT = Path(__file__).parents[2]
CLUSTER, WORKERS = "kubermatic_cluster.main", "kubermatic_node_deployment.workers"


def test_the_reported_case(reference, kkp, tmp_path):
    text = (reference.parent / "cases/kubermatic-cluster/main.tf").read_text()
    given = {"host": kkp.url, "datacenter": "sandbox-1", "kubernetes_version": "1.33.0", "cloud_password": "hunter22"}
    variables = {f"TF_VAR_{name}": value for name, value in given.items()}
    project = Project(tmp_path / "case", kkp.environment() | {"KUBERMATIC_HOST": ""} | variables).write(text)
    assert "built in" in project.run("init").text
    assert "hunter22" not in project.apply().text
    project.assert_no_changes()

    project.write(text.replace("replicas = 3", "replicas = 5"))
    assert "0 added, 1 changed, 0 destroyed" in project.apply().text
    project.environment["TF_VAR_kubernetes_version"] = "1.34.0"
    assert "0 added, 1 changed, 0 destroyed" in project.apply().text
    project.assert_no_changes()
    assert [each["status"]["version"] for each in kkp.clusters()] == ["1.34.0"]
    patches = [each.json() for each in kkp.writes() if each.method == "PATCH"]
    assert patches == [{"spec": {"replicas": 5}}, {"spec": {"version": "1.34.0"}}]

    assert "3 destroyed" in project.destroy().text
    assert kkp.call("GET", "v1/projects") == []


def test_the_example_stays_in_the_sandbox(kkp, tmp_path):
    project = Project(shutil.copytree(ROOT / "examples/kubernetes-cluster", tmp_path / "x"), kkp.environment())
    project.prefix = ("-sandbox",)
    block = f'provider "kubermatic" {{\n host = "{kkp.url}"\n token_path = "none"\n log_path = "log"\n}}\n'
    project.write(block, "provider.tf").apply(HTTP_PROXY=kkp.url)
    project.assert_no_changes()
    openstack = project.attributes(CLUSTER)["spec"][0]["cloud"][0]["openstack"][0]
    assert openstack["subnet_id"] == project.attributes("openstack_networking_subnet_v2.nodes")["id"]
    assert "2 changed, 0 destroyed" in project.apply("-var=kubernetes_version=1.34.0").text
    assert "7 destroyed" in project.destroy().text
    assert kkp.requests == []
    assert not (project.directory / "log").exists()


def test_every_argument_reaches_the_api(start, kkp):
    stack = start("everything.tf")
    stack.apply()
    writes, sent = kkp.writes(), {}
    for body in (each.json() for each in writes if each.method == "POST" and not each.url.endswith("/users")):
        body.get("labels", {}).pop("berm-creating", None)
        sent[f"cluster {body['cluster']['name']}" if "cluster" in body else body["name"]] = body.get("cluster", body)
    assert sent == yaml.safe_load(Path(__file__).with_name("requests.yaml").read_text())
    (project,) = kkp.call("GET", "v1/projects")
    assert project["labels"] == {"team": "a"}
    assert kkp.call("GET", f"v1/projects/{project['id']}/users")[1]["projects"][0]["group"] == "editors"
    assert [key["name"] for key in kkp.call("GET", f"{stack.cluster_path()}/sshkeys")] == ["key"]
    assert "changed outside" not in stack.assert_no_changes("-refresh-only").text
    stack.assert_no_changes()
    stack.destroy()
    assert kkp.call("GET", "v1/projects") == []


def test_changes_are_made_in_place(start, kkp):
    stack = start("everything.tf")
    stack.apply()
    token = stack.attributes("kubermatic_service_account_token.ci")["token"]
    project = f"v1/projects/{stack.attributes('kubermatic_project.team')['id']}"
    limits = {"allowedOperatingSystems": {"ubuntu": True}}
    kkp.call("PUT", project, {"name": "team", "labels": {"team": "a"}, "spec": limits})
    kkp.writes()
    stack.edit(
        *('name   = "team"', 'name = "crew"'),
        *('"editors"', '"viewers"'),
        *('"pipeline"', '"renamed"'),
        *(', tier = "one"', ""),
        *("[kubermatic_sshkey.key.id]", "[]"),
        *("cloud-password", "new-password"),
        *("audit_logging                          = true", ""),
        *('1.33.0"', '1.34.0"'),
        *('role = "web", disk = "fast"', 'role = "db"'),
        *("disk_size                    = 30", ""),
        *("flatcar {\n          disable_auto_update = true", "amzn2 {"),
        *('ami               = "ami-1"', ""),
        *("replicas = 2", "replicas = 0"),
        *("disk_size_gb     = 50", "disk_size_gb = 60"),
    )
    assert set(stack.actions().values()) == {"update"}
    stack.apply()
    stack.assert_no_changes()
    patches = {each.url.rpartition("/")[2]: each.json() for each in kkp.writes() if each.method == "PATCH"}
    login = {"project": "tenant", "domain": "corp", "username": "cloud-user", "password": "new-password"}
    assert patches[stack.attributes(CLUSTER)["id"]] == {
        "labels": {"tier": None},
        "spec": {"version": "1.34.0", "auditLogging": {"enabled": False}, "cloud": {"openstack": login}},
    }
    assert patches["workers"]["spec"] == {
        "replicas": 0,
        "template": {
            "labels": {"role": "db", "disk": None},
            "versions": {"kubelet": "1.34.0"},
            "cloud": {"openstack": {"diskSize": None}},
        },
    }
    assert patches["aws"]["spec"]["template"]["cloud"] == {"aws": {"ami": None}}
    assert kkp.call("GET", project)["spec"] == limits
    assert stack.attributes("kubermatic_service_account_token.ci")["token"] == token
    viewer = start(folder="viewer").write('data "kubermatic_project" "p" { name = "crew" }')
    viewer.apply(KUBERMATIC_TOKEN=token)

    stack.edit(
        "Other@example.com", "demo@example.com", '    group = "viewers"\n  }', '    group = "owners"\n  }'
    ).apply()
    assert [user["email"] for user in kkp.call("GET", f"{project}/users")] == ["demo@example.com"]
    stack.assert_no_changes()


def test_drift_is_seen_and_undone(start, kkp):
    stack = start("everything.tf")
    stack.apply()
    cluster = stack.cluster_path()
    kkp.call("PATCH", cluster, {"labels": None, "spec": {"auditLogging": None, "mla": None}})
    kkp.call("PATCH", f"{cluster}/machinedeployments/workers", {"spec": {"template": {"taints": None}}})
    kkp.call("DELETE", "v2/projects/{project_id}/clusters/{id}".format_map(stack.attributes("kubermatic_cluster.aws")))
    assert stack.actions() == {
        CLUSTER: "update",
        WORKERS: "update",
        "kubermatic_cluster.aws": "create",
        "kubermatic_node_deployment.aws": "create",
    }
    stack.apply()
    stack.assert_no_changes()
    assert kkp.call("GET", cluster)["spec"]["auditLogging"] == {"enabled": True}
    kkp.call("DELETE", f"v1/projects/{cluster.split('/')[2]}")
    assert list(stack.actions().values()) == ["create"] * 11


def test_an_object_on_its_way_out_is_pointed_out(start, kkp):
    stack = start()
    stack.apply()
    leaving = {"deletionTimestamp": "2030-01-01T00:00:00Z"}
    kkp.rewrite(lambda request, body: request.matches("GET", "/workers") and body.update(leaving))
    assert "The node deployment is being deleted" in stack.run("plan").text


def test_data_sources(start):
    stack = start("everything.tf")
    stack.apply()
    stack.write(
        """
        data "kubermatic_project" "p" { name = kubermatic_project.team.name }
        data "kubermatic_project" "by_id" { id = kubermatic_project.team.id }
        data "kubermatic_sshkey" "k" {
          project_id = data.kubermatic_project.p.id
          name       = "key"
        }
        data "kubermatic_cluster" "c" {
          project_id = data.kubermatic_project.p.id
          cluster_id = kubermatic_cluster.main.id
        }
        data "kubermatic_cluster_kubeconfig" "c" { cluster_id = kubermatic_cluster.main.id }
        data "kubermatic_node_deployment" "n" {
          cluster_id = kubermatic_cluster.main.id
          id         = "workers"
        }
        output "found" {
          value = [
            data.kubermatic_project.by_id.user,
            data.kubermatic_sshkey.k.id == kubermatic_sshkey.key.id,
            data.kubermatic_cluster.c.labels,
            data.kubermatic_cluster.c.spec[0].cloud[0].openstack[0].network,
            data.kubermatic_node_deployment.n.spec[0].template[0].labels,
            data.kubermatic_node_deployment.n.dc_name,
          ]
        }
        """,
        "data.tf",
    ).apply()
    user, labels = {"email": "other@example.com", "group": "editors"}, {"stage": "test", "tier": "one"}
    assert stack.outputs()["found"] == [[user], True, labels, "nodes", {"disk": "fast", "role": "web"}, "sandbox-1"]

    kubeconfig = yaml.safe_load(stack.attributes("data.kubermatic_cluster_kubeconfig.c")["kubeconfig"])
    secrets = [
        kubeconfig["users"][0]["user"]["token"],
        stack.attributes("kubermatic_service_account_token.ci")["token"],
    ]
    shown = stack.run("show").text + stack.run("plan", "-destroy").text
    assert [each for each in (*secrets, "cloud-password", "aws-secret", "azure-secret") if each in shown] == []
    stack.write('output "k" { value = data.kubermatic_cluster_kubeconfig.c.kubeconfig }', "leak.tf")
    assert "sensitive" in stack.run("plan", code=1).text


def test_reads_are_shared(start, kkp):
    stack = start().edit('name       = "workers"', 'count = 20\n name = "pool-${count.index}"')
    stack.apply()
    kkp.writes()
    stack.assert_no_changes()
    assert len(kkp.requests) < 15


def test_waiting_says_what_is_not_ready(start, kkp):
    answers = {
        "/health": [Reply.of(503, {"error": {"code": 503, "message": "restarting"}})] * 6
        + [Reply.of(200, {"etcd": "HealthStatusDown", "apiserver": "HealthStatusUp"})],
        "/workers": [Reply.of(200, {"spec": {"replicas": 3}, "status": {"replicas": 3, "updatedReplicas": 3}})],
        "/nodes": [Reply.of(200, [{"name": "a", "status": {"errorMessage": "No valid host"}}, {"name": "b"}])],
    }

    def tamper(request, forward):
        replies = next((each for ending, each in answers.items() if request.matches("GET", ending)), None)
        return replies.pop(0) if replies else forward()

    kkp.tamper = tamper
    shown = start().apply().text
    assert "Not ready yet: cloudProviderInfrastructure (unknown), etcd (down), controller (unknown)" in shown
    assert "0 of 3 nodes are ready. Not ready yet: a (No valid host), b (has not joined)." in shown


@pytest.mark.parametrize("build_time", [0.2])
def test_it_waits_for_a_slow_installation(start, kkp):
    stack = start()
    stack.apply()
    assert kkp.call("GET", f"{stack.cluster_path()}/machinedeployments/workers")["status"]["readyReplicas"] == 3
    stack.edit("1.33.0", "1.34.0").apply()
    assert kkp.clusters()[0]["status"]["version"] == "1.34.0"
    stack.destroy()
    assert kkp.call("GET", "v1/projects") == []


def test_the_status_from_before_a_change_does_not_count(start, kkp):
    stack = start()
    stack.apply()
    old = Reply.of(200, kkp.call("GET", f"{stack.cluster_path()}/machinedeployments/workers"))
    kkp.intercept("GET", "/workers", old, old, old)  # the refresh, the look before the change, and the first poll
    assert "KKP has not begun the change yet" in stack.edit("m1.medium", "m1.small").apply().text


def test_a_cluster_that_never_comes_up_is_kept_and_explained(start, kkp):
    kkp.rewrite(lambda request, body: request.matches("GET", "/health") and body.update(etcd="HealthStatusDown"))
    stack = start().edit('name       = "main"', 'name = "main"\n timeouts { create = "0.1s" }')
    assert "Not ready yet: etcd (down). Gave up after 0.1 seconds. To wait longer" in stack.apply(code=1).text
    assert stack.instances()[CLUSTER]["status"] == "tainted"
    assert stack.attributes(CLUSTER)["id"] == kkp.clusters()[0]["id"]


def test_values_that_are_known_only_at_apply(start):
    late = 'resource "terraform_data" "late" {\n input = { version = "1.33.0", dc = "sandbox-1", nodes = %d }\n}\n'
    stack = start().edit(
        *('"1.33.0"', "terraform_data.late.output.version"),
        *('"sandbox-1"', "terraform_data.late.output.dc"),
        *("replicas = 3", "replicas = terraform_data.late.output.nodes"),
        *("ubuntu {}", 'dynamic "ubuntu" {\n for_each = [terraform_data.late.output.dc]\n content {}\n}'),
    )
    stack.write(late % 2, "late.tf").apply()
    assert "0 added, 2 changed, 0 destroyed" in stack.write(late % 4, "late.tf").apply().text
    stack.assert_no_changes()


def test_a_new_token_configures_another_provider_block(start, kkp):
    stack = start("everything.tf").write(
        """
        provider "kubermatic" {
          alias = "ci"
          token = kubermatic_service_account_token.ci.token
        }
        resource "kubermatic_sshkey" "by_ci" {
          provider   = kubermatic.ci
          project_id = kubermatic_project.team.id
          name       = "by-ci"
          public_key = kubermatic_sshkey.key.public_key
        }
        """,
        "ci.tf",
    )
    stack.apply()
    (sent,) = (each for each in kkp.seen("POST", "/sshkeys") if each.json()["name"] == "by-ci")
    assert sent.headers["Authorization"] == f"Bearer {stack.attributes('kubermatic_service_account_token.ci')['token']}"
    stack.assert_no_changes()
    assert "12 destroyed" in stack.destroy().text


def test_a_node_label_may_have_the_name_of_a_tag_that_kkp_adds(start, kkp):
    stack = start().edit("template {", 'template {\nlabels = { kubernetes-cluster = "blue" }')
    stack.apply()
    (workers,) = kkp.call("GET", f"{stack.cluster_path()}/machinedeployments")
    assert workers["spec"]["template"]["labels"]["kubernetes-cluster"] == "blue"
    stack.assert_no_changes()


def test_a_service_account_can_manage_projects(start):
    stack = start("everything.tf")
    stack.edit('group      = "editors"', 'group = "projectmanagers"').apply()
    assert stack.attributes("kubermatic_service_account.ci")["group"] == "projectmanagers"
    stack.assert_no_changes()
