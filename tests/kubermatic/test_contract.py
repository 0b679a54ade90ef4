"""The check that conftest.py makes of every exchange, and the declarations against the Go provider's schemas."""

import json
from pkgutil import resolve_name

import pytest

from berm.provider.fields import COMPUTED, REQUIRED, SENSITIVE
from berm.providers.kubermatic import KubermaticProvider
from tests.kubermatic import contract
from tests.kubermatic.conftest import DOCUMENT
from tests.support.proxy import Reply, Request

CLUSTERS = "http://kkp/api/v2/projects/p/clusters"


@pytest.fixture
def published(reference):
    assert DOCUMENT.samefile(reference / "kubermatic-api.json")
    return contract.load(DOCUMENT)


def request(method, url, body=None):
    return Request(method, url, {"Authorization": "Bearer t"}, b"" if body is None else json.dumps(body).encode())


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        (request("POST", CLUSTERS, {"cluster": {"spec": {"cloud": {"openstack": {"tenant": "t"}}}}}), "'tenant'"),
        (request("POST", f"{CLUSTERS}/c/machinedeployments", {"spec": {"replicas": 1}}), "'template' is a required"),
        (request("PATCH", f"{CLUSTERS}/c", {"spec": {"version": 1, "mla": None}}), "not of type 'string'"),
        (request("GET", f"{CLUSTERS}?name=main"), "no parameter name"),
        (request("PUT", CLUSTERS), "no such operation"),
    ],
)
def test_a_wrong_request_is_caught(published, sent, fault):
    (found,) = published.request_faults(sent)
    assert fault in found


def test_a_wrong_reply_is_caught(published):
    asked = request("GET", f"{CLUSTERS}/c/health")
    assert published.reply_faults(asked, Reply.of(200, {"etcd": 1})) == ["$.etcd: 1 is not of type 'string'"]
    assert published.reply_faults(asked, Reply.of(202, {})) == ["no status 202"]
    assert published.reply_faults(asked, Reply.of(404, {"error": {"code": 404}})) != []


def assert_accepts(fields, attributes, whole):
    """Whatever was valid for the Go provider is valid here, and has the same type and default."""
    for name, theirs in attributes.items():
        ours = fields[name]
        assert ours.kind == theirs["type"], name
        assert ours.flags & SENSITIVE or not theirs.get("sensitive"), name
        if whole:
            assert ours.default == theirs.get("default"), name
            assert ours.configurable or not (theirs.get("optional") or theirs.get("required")), name
            assert ours.flags & COMPUTED or not theirs.get("computed"), name
        if "attributes" in theirs:
            assert_accepts(ours.fields, theirs["attributes"], whole)
    assert all(attributes.get(name, {}).get("required") for name, field in fields.items() if field.flags & REQUIRED)


def test_both_forms_of_the_go_providers_schemas_are_accepted(reference):
    go, types = json.loads((reference / "kubermatic.json").read_text()), KubermaticProvider.types
    assert (set(types["managed"]), set(types["data"])) == (set(go["resources"]), set(go["data_sources"]))
    assert_accepts(KubermaticProvider.config_fields, go["provider"]["attributes"], whole=True)
    for mode, declared in (
        ("managed", go["resources"]),
        ("managed", go["older"]["resources"]),
        ("data", go["data_sources"]),
    ):
        for name, theirs in declared.items():
            assert_accepts(resolve_name(types[mode][name])().all_fields, theirs["attributes"], mode == "managed")
