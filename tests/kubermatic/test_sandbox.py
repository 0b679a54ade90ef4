"""The sandbox's part, as other clients meet it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError

import pytest

from berm.sandbox import Sandbox
from tests.kubermatic.conftest import Kkp
from tests.sandbox.test_serve import serving


def status_of(kkp, *request, **options):
    with pytest.raises(HTTPError) as caught:
        kkp.call(*request, **options)
    caught.value.close()
    return caught.value.code


def test_serve_prints_a_login(project, start):
    with serving(project) as (_, variables):
        login = {name: variables[name] for name in ("KUBERMATIC_HOST", "KUBERMATIC_TOKEN")}
        assert "3 added" in start().apply(**login).text


def test_older_data_gains_the_api_and_keeps_what_is_made(tmp_path):
    with closing(sqlite3.connect(tmp_path / "cloud.sqlite")) as database:
        database.executescript((Path(__file__).parents[1] / "sandbox/samples/format-1.sql").read_text())
    with Sandbox(tmp_path) as sandbox, Kkp(sandbox) as kkp:
        id, token = kkp.call("POST", "v1/projects", {"name": "kept"})["id"], kkp.environment()["KUBERMATIC_TOKEN"]
    with Sandbox(tmp_path) as sandbox, Kkp(sandbox) as kkp:
        assert kkp.call("GET", f"v1/projects/{id}", token=token)["status"] == "Active"


def test_it_refuses_as_kkp_does(start, kkp):
    stack = start()
    stack.apply()
    cluster = stack.cluster_path()
    workers = f"{cluster}/machinedeployments/workers"
    assert [each["version"] for each in kkp.call("GET", "v1/upgrades/cluster")] == ["1.33.0", "1.34.0"]
    assert status_of(kkp, "GET", "v1/dc/elsewhere") == 404
    assert status_of(kkp, "GET", cluster, token="demo.forged") == 401
    assert status_of(kkp, "POST", f"{cluster}/machinedeployments", kkp.call("GET", workers)) == 409
    for path, spec in (
        (cluster, {"version": "1.32.0"}),
        (cluster, {"cloud": {"openstack": {"password": "without its user"}}}),
        (cluster, {"cloud": {"openstack": {"network": "another"}}}),
        (workers, {"template": {"versions": {"kubelet": "1.34.0"}}}),
    ):
        assert status_of(kkp, "PATCH", path, {"spec": spec}) == 400
    stack.assert_no_changes()


def test_a_service_accounts_token_has_its_rights_until_it_is_renewed(kkp):
    project = f"v1/projects/{kkp.call('POST', 'v1/projects', {'name': 'p'})['id']}"
    account = kkp.call("POST", f"{project}/serviceaccounts", {"name": "a", "group": "viewers"})
    tokens = f"{project}/serviceaccounts/{account['id']}/tokens"
    first = kkp.call("POST", tokens, {"name": "t"})
    assert status_of(kkp, "DELETE", project, token=first["token"]) == 403
    second = kkp.call("PUT", f"{tokens}/{first['id']}", {"id": first["id"], "name": "t"})
    assert status_of(kkp, "GET", project, token=first["token"]) == 401
    assert kkp.call("GET", project, token=second["token"])["name"] == "p"
    assert "token" not in kkp.call("GET", tokens)[0]
