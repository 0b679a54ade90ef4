"""What a failed call says, what is tried again, and what the log shows."""

import json
import socket
from email.utils import formatdate
from time import time

import pytest

from berm.provider import http
from berm.provider.masking import Transcript, safe_url
from berm.sandbox import Sandbox
from tests.support.proxy import DROP, Reply

FIND = 'data "openstack_networking_network_v2" "it" { name = var.external_network }\n'
NETWORK = 'resource "openstack_networking_network_v2" "it" { name = var.prefix }\n'
SERVER = """
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.9.0.0/24"
}
resource "openstack_compute_instance_v2" "it" {
  name        = var.edited ? "renamed" : var.prefix
  image_name  = var.image
  flavor_name = var.flavor
  admin_pass  = "secret-pass"
  user_data   = "secret user data"
  metadata    = { name = "secret-metadata" }
  network { uuid = openstack_networking_subnet_v2.it.network_id }
}
"""
HTML = (("Content-Type", "text/html"),)


def test_a_refusal_says_what_who_why_and_what_next(start, prefix):
    subnets = """
        resource "openstack_networking_subnet_v2" "it" {
          network_id = openstack_networking_network_v2.it.id
          cidr       = "10.9.0.0/24"
          value_specs = { no_such_field = "1" }
        }
    """
    project = start(NETWORK + subnets)
    shown = project.apply(code=1).text
    for part in (
        "Cannot create the subnet",
        "with openstack_networking_subnet_v2.it",
        "/v2.0/subnets answered 400",
        "Unrecognized attribute(s) 'no_such_field'",
        "Change the argument that the message names",
        "Request ID: req-",
    ):
        assert part in shown
    assert prefix not in shown.partition("Cannot create the subnet")[2]


def test_an_id_in_the_clouds_words_gets_its_name(start, prefix):
    twice = """
        resource "openstack_networking_subnet_v2" "it" {
          count      = 2
          network_id = openstack_networking_network_v2.it.id
          cidr       = "10.9.0.0/24"
        }
    """
    project = start(NETWORK + twice)
    shown = " ".join(project.apply("-parallelism=1", code=1).text.split())
    assert f'{project.attributes("openstack_networking_network_v2.it")["id"]} ("{prefix}")' in shown


@pytest.mark.parametrize(
    ("status", "kind", "step"),
    [
        (403, "PolicyNotAuthorized", "policy forbids this"),
        (409, "OverQuota", "openstack quota show"),
        (409, "Conflict", "stands in the way"),
        (429, "Slow", "lower -parallelism"),
        (500, "Broken", "(5 attempts in"),
        (503, "Down", "Try again later"),
    ],
)
def test_each_kind_of_refusal_has_its_next_step(watched, proxy, status, kind, step):
    proxy.intercept("GET", "/networks", *[Reply.of(status, {"NeutronError": {"type": kind, "message": "No."}})] * 20)
    assert step in watched(FIND).run("plan", code=1).text


def test_a_server_in_error_gives_novas_fault(start, tmp_path):
    with Sandbox(tmp_path / "cloud", quirks=["server-errors"]) as cloud:
        project = start(NETWORK + SERVER, cloud.environment())
        assert "No valid host was found" in project.apply(code=1).text
        assert project.instances()["openstack_compute_instance_v2.it"]["status"] == "tainted"
        project.destroy()


def test_each_way_of_not_reaching_the_cloud_is_named(start, sandbox, proxy, monkeypatch):
    project = start(FIND, sandbox.environment())

    def failure(**variables):
        return project.run("plan", code=1, **variables).text

    assert "TLS handshake failed" in failure(OS_AUTH_URL=proxy.url.replace("http:", "https:") + "/v3")
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{own.getsockname()[1]}"
        assert "Connection refused" in failure(OS_AUTH_URL=f"{url}/v3")
        shown = failure(HTTP_PROXY=url.replace("://", "://me:hidden@"))
        assert f"cannot connect to the proxy {url.removeprefix('http://')}" in shown
        assert "hidden" not in shown
        own.listen()
        monkeypatch.setattr(http, "_REPLY_SECONDS", 0.05)
        assert "timed out after 0.05 seconds" in failure(OS_AUTH_URL=f"{url}/v3")

    def no_such_host(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_host)
    assert 'DNS has no address for "cloud.invalid"' in failure(OS_AUTH_URL="http://cloud.invalid/v3")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(429),
        Reply(503, b"<html><h1>503 Service Unavailable</h1>No server is available to handle this request.", HTML),
        Reply.of(503, {"error": {"message": "The Keystone service is temporarily unavailable."}}),
        Reply.of(409, {"NeutronError": {"type": "Conflict", "message": "Failed due to a concurrent update."}}),
    ],
)
def test_a_create_that_was_turned_away_is_sent_again_as_it_was(watched, proxy, reply):
    proxy.intercept("POST", "/networks", reply, reply)
    watched(NETWORK).apply()
    sent = [request.body for request in proxy.seen("POST", "/networks")]
    assert sent == sent[:1] * 3
    assert not proxy.seen("GET", "/networks")


def test_a_busy_server_and_a_dropped_connection_are_ridden_out(watched, proxy):
    project = watched(NETWORK + SERVER)
    project.apply()
    busy = Reply.of(409, {"conflictingRequest": {"message": "Cannot 'update' while it is in task_state migrating"}})
    proxy.intercept("PUT", project.attributes("openstack_compute_instance_v2.it")["id"], busy, DROP, Reply(502))
    project.apply("-var=edited=true")
    project.assert_no_changes("-var=edited=true")


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (429, True), (413, False), (503, False)])
def test_retry_after_is_obeyed(watched, proxy, monkeypatch, status, as_date):
    pauses, sleep = [], http.asyncio.sleep
    monkeypatch.setattr(http.asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    monkeypatch.setattr("berm.provider.pacing.monotonic", lambda: sum(pauses))
    asked = formatdate(time() + 3600, usegmt=True) if as_date else "7"
    proxy.intercept("GET", "/networks", Reply(status, headers=(("Retry-After", asked),)))
    watched(FIND).run("plan")
    assert max(pauses) == (60 if as_date else 7)


@pytest.mark.parametrize("switch", [{"TF_LOG": "debug"}, {"OS_DEBUG": "1"}], ids=str)
def test_the_log_has_requests_and_replies_but_no_secrets(watched, proxy, prefix, switch):
    project = watched(NETWORK + SERVER + 'resource "openstack_compute_keypair_v2" "it" { name = var.prefix }')
    log, _ = project.start("apply", "-auto-approve", **switch).communicate()
    assert "Apply complete" in log
    for part in ("> X-Auth-Token: ***", "< X-Subject-Token: ***", f'"name": "{prefix}"', '"status": "ACTIVE"', "req-"):
        assert part in log
    (create,) = proxy.seen("POST", "/servers")
    log = "\n".join(line for line in log.splitlines() if not line.startswith("  "))  # the plan shows its arguments
    private_key = project.attributes("openstack_compute_keypair_v2.it")["private_key"]
    secrets = [project.environment["OS_PASSWORD"], create.headers["X-Auth-Token"], private_key.splitlines()[1]]
    secrets += ["secret-pass", "secret-metadata", create.json()["server"]["user_data"]]
    assert [secret for secret in secrets if secret in log] == []


@pytest.mark.parametrize(
    "document",
    [
        {"auth": {"identity": {"token": {"id": "hunter2"}}}},
        {"access": {"token": {"id": "hunter2"}}},
        {"application_credential": {"secret": "hunter2"}},
        {"field_of_next_year": ["hunter2"]},
        {"labels": {"name": "hunter2", "inner": {"id": "hunter2"}}},
        {"url": "https://user:hunter2@host/path?temp_url_sig=hunter2"},
        {"adminPass": "hunter2", "message": "Invalid value: 'hunter2'"},
        [{"op": "add", "path": "/x", "value": "hunter2"}],
        "hunter2",
    ],
    ids=json.dumps,
)
def test_masking(document):
    lines = list(Transcript().lines(">", {"Authorization": "Bearer hunter2"}, json.dumps(document).encode()))
    assert len(lines) == 2
    assert "hunter2" not in "".join(lines)
    assert "hunter2" not in "".join(Transcript().lines(">", {}, json.dumps(document).encode()))


def test_a_url_keeps_what_is_no_secret():
    assert safe_url("https://a:b@host/p?name=x@y&temp_url_sig=1&z=2") == "https://host/p?name=x@y&temp_url_sig=***&z=2"


@pytest.mark.parametrize("type", ["objectstorage_container_v1", "keymanager_secret_v1", "dns_zone_v2"])
def test_the_sandbox_says_what_it_does_not_serve(start, sandbox, type):
    email = 'email = "a@example.com"' * type.startswith("dns")
    project = start(f'resource "openstack_{type}" "it" {{\nname = "it.example."\n{email}\n}}', sandbox.environment())
    assert "berm sandbox" in project.apply(code=1).text.lower()
