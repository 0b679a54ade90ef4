"""A kubeconfig configures the real `kubernetes` plugin in the run that makes the cluster."""

import base64
import os
import re
from pathlib import Path

import pytest
import yaml

from tests.kubermatic.conftest import Kkp
from tests.support.certificates import Authority
from tests.support.proxy import Reply

CONSUMER = """
data "kubermatic_cluster_kubeconfig" "main" {
  cluster_id = local.cluster_id
}
locals {
  cluster_id = kubermatic_cluster.main.id
  kubeconfig = yamldecode(data.kubermatic_cluster_kubeconfig.main.kubeconfig)
}
provider "kubernetes" {
  host                   = local.kubeconfig.clusters[0].cluster.server
  cluster_ca_certificate = base64decode(local.kubeconfig.clusters[0].cluster["certificate-authority-data"])
  token                  = local.kubeconfig.users[0].user.token
}
resource "kubernetes_namespace_v1" "apps" {
  metadata {
    name = "apps"
  }
}
"""


@pytest.fixture
def kubernetes_plugin(tofu):
    if not any(Path(os.environ["TF_CLI_CONFIG_FILE"]).parent.glob("mirror/*/hashicorp/kubernetes")):
        pytest.skip('needs the kubernetes plugin: eval "$(tools/lab/peers kubernetes)"')


def test_a_namespace_is_made_with_its_cluster(kubernetes_plugin, start, sandbox, tmp_path):
    namespaces, logins, authority = {}, set(), Authority(tmp_path)
    certificate = base64.b64encode((tmp_path / "ca.pem").read_bytes()).decode()

    def kubernetes(request, forward):
        """Stands in for the cluster's API server, at the address in the kubeconfig."""
        if "/kubernetes/" not in request.url:
            reply = forward()
            return reply._replace(body=re.sub(rb"authority-data: \S+\n    server: \S+", trusted, reply.body))
        logins.add(request.headers.get("Authorization"))
        if request.matches("POST", "/api/v1/namespaces") and b"apps" in request.body:  # which is protobuf
            namespaces["apps"] = {"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "apps"}}
        found = namespaces.pop("apps", None) if request.method == "DELETE" else namespaces.get("apps")
        missing = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404}
        return Reply.of(200, found) if found else Reply.of(404, missing)

    with Kkp(sandbox, authority.server_context()) as front:
        trusted = f"authority-data: {certificate}\n    server: {front.url}/kubernetes".encode()
        front.tamper, stack = kubernetes, start().write(CONSUMER, "apps.tf")
        stack.environment |= {"KUBERMATIC_HOST": front.url, "KUBERMATIC_CACERT": "../ca.pem"}
        stack.environment["KUBE_HOST"] = f"{front.url}/kubernetes/unconfigured"  # in place of its default, localhost
        stack.run("init")
        assert "4 added" in stack.apply().text
        assert list(namespaces) == ["apps"]
        kubeconfig = yaml.safe_load(stack.attributes("data.kubermatic_cluster_kubeconfig.main")["kubeconfig"])
        stack.assert_no_changes()
        assert "0 added, 1 changed" in stack.edit("1.33.0", "1.34.0").apply().text
        assert "4 destroyed" in stack.destroy().text
    assert (namespaces, logins) == ({}, {f"Bearer {kubeconfig['users'][0]['user']['token']}"})
