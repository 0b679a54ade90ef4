"""Each failure gives its cause and the next step, shows no secret, and loses nothing."""

import socket
import threading

import pytest

from berm.sandbox import Sandbox
from tests.kubermatic.conftest import Kkp
from tests.support.certificates import Authority
from tests.support.proxy import DROP, Reply

CLUSTER = "kubermatic_cluster.main"
HTML = (("Content-Type", "text/html"),)


def failure_of(stack, *words, **environment):
    shown = stack.run(*(words or ("apply", "-auto-approve")), code=1, **environment).text
    assert "cloud-password" not in shown
    assert environment.get("KUBERMATIC_TOKEN", stack.environment["KUBERMATIC_TOKEN"]) not in shown
    return shown


def test_a_refused_connection(start):
    with socket.socket() as bound:  # held, and never listening
        bound.bind(("127.0.0.1", 0))
        shown = failure_of(start(), "plan", KUBERMATIC_HOST=f"http://127.0.0.1:{bound.getsockname()[1]}")
    assert "(5 attempts in" in shown
    assert "Connection refused. Check the address and port." in shown


def test_a_time_out(start, monkeypatch):
    monkeypatch.setattr("berm.provider.http._REPLY_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shown = failure_of(start(), KUBERMATIC_HOST=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert "/api/v1/me failed (1 attempt in" in shown
    assert "timed out after 0.05 seconds without a reply. The server may be overloaded" in shown


def test_a_bad_certificate(start, sandbox, tmp_path):
    stack = start()
    with Kkp(sandbox, Authority(tmp_path).server_context()) as front:
        shown = failure_of(stack, KUBERMATIC_HOST=front.url)
        assert "certificate is not trusted" in shown
        assert "Give the provider the certificate of the CA" in shown
        stack.write('provider "kubermatic" { cacert_file = "../ca.pem" }', "provider.tf").apply(
            KUBERMATIC_HOST=front.url
        )


def test_a_wrong_token(start):
    shown = failure_of(start(), KUBERMATIC_TOKEN="expired-secret")
    assert "401 Unauthorized: not authorized The token is wrong or has expired. Put a new one in" in shown
    assert shown.count("Error:") == 1


@pytest.mark.parametrize("status", [200, 404, 502])
def test_a_proxys_page_is_no_deletion(start, kkp, status):
    stack = start()
    stack.apply()
    kkp.tamper = lambda request, _: Reply(status, f"<h1>Gate</h1>{request.headers['Authorization']}".encode(), HTML)
    for words in (("plan",), ("destroy", "-auto-approve", "-refresh=false")):
        shown = failure_of(stack, *words)
        assert "Gate Bearer (sensitive value)" in shown
        assert 'This is not a reply of the KKP API. Check "host"' in shown
    assert len(stack.instances()) == 3


def test_an_api_error(start, kkp):
    fault = {"code": 400, "message": "cannot log in with cloud-password", "details": ["domain Default"]}
    kkp.intercept("POST", "/clusters", Reply.of(400, {"error": fault}))
    stack = start()
    assert "400 Bad Request: cannot log in with (sensitive value) domain Default Correct the" in failure_of(stack)
    assert list(stack.instances()) == ["kubermatic_project.team"]


def test_a_name_that_is_taken_is_not_adopted(start, kkp):
    owner, rival = start(), start(folder="rival")
    owner.apply()
    rival.edit("kubermatic_project.team.id", f'"{owner.attributes(CLUSTER)["project_id"]}"')
    kkp.intercept("POST", "/clusters", lambda _: DROP)
    assert "already exists" in failure_of(rival)
    assert not rival.instances().get(CLUSTER, {}).get("attributes", {}).get("id")


@pytest.mark.parametrize("loss", [lambda _: DROP, lambda _: Reply(504, b"<h1>Timeout</h1>", HTML), DROP])
def test_lost_creates_end_with_one_of_each(start, kkp, loss):
    lost = set()

    def tamper(request, forward):
        name = request.method == "POST" and (request.url, request.json().get("cluster", request.json()).get("name"))
        if not name or name in lost:
            return forward()
        lost.add(name)
        return loss(forward()) if callable(loss) else loss

    kkp.tamper, stack = tamper, start("everything.tf")
    stack.apply()
    stack.assert_no_changes()
    assert len(lost) == 12
    (project,) = kkp.call("GET", "v1/projects")
    assert project["labels"] == {"team": "a"}
    tracked = {
        each["attributes"]["id"] for to, each in stack.instances().items() if to.startswith("kubermatic_cluster")
    }
    assert {each["id"] for each in kkp.clusters()} == tracked
    token = stack.attributes("kubermatic_service_account_token.ci")["token"]
    start(folder="robot").write('data "kubermatic_project" "p" { name = "team" }').apply(KUBERMATIC_TOKEN=token)


@pytest.mark.parametrize("ending", ["/projects", "/clusters", "/machinedeployments"])
def test_a_crash_in_a_create(start, kkp, ending):
    made, killed, stack = threading.Event(), threading.Event(), start()

    def hold(_):
        made.set()
        killed.wait()
        return DROP

    kkp.intercept("POST", ending, hold)
    with stack.start("apply", "-auto-approve") as process:
        assert made.wait(120)
        process.kill()
    killed.set()
    assert "0 destroyed" in stack.apply().text
    stack.assert_no_changes()
    assert len(kkp.seen("POST", ending)) == len(kkp.call("GET", "v1/projects")) == 1
    assert [each["id"] for each in kkp.clusters()] == [stack.attributes(CLUSTER)["id"]]


def test_what_is_out_of_sight_is_not_gone(start, kkp, tmp_path):
    stack = start()
    stack.apply()
    assert "doesn't belong to project" in failure_of(stack, "plan", **kkp.environment("other"))
    with Sandbox(tmp_path / "another") as another, Kkp(another) as elsewhere:
        assert "Wrong Kubermatic installation" in failure_of(stack, "plan", **elsewhere.environment())
    with Kkp(kkp.sandbox) as moved:
        stack.run("plan", "-detailed-exitcode", **moved.environment())

    def seed_is_down(request, forward):
        if request.matches("GET", "/clusters"):
            return Reply.of(200, {"clusters": [], "errorMessage": "Failed to fetch data for one or more seeds."})
        missing = Reply.of(404, {"error": {"code": 404, "message": "cluster-provider not found"}})
        return missing if "/clusters/" in request.url else forward()

    kkp.tamper = seed_is_down
    assert "may only have lost touch with it" in failure_of(stack, "plan")
    assert "may only have lost touch with it" in failure_of(stack, "destroy", "-auto-approve", "-refresh=false")
    assert len(stack.instances()) == 3


def test_the_token_file_and_the_log(start, kkp):
    stack = start()
    token = stack.environment.pop("KUBERMATIC_TOKEN")
    assert ".kubermatic/auth: No such file or directory. Set KUBERMATIC_TOKEN" in stack.run("plan", code=1).text
    assert "one line of ASCII" in stack.write("a\nb\n", ".kubermatic/auth").run("plan", code=1).text
    assert "must be a URL" in stack.run("plan", code=1, KUBERMATIC_TOKEN=token, KUBERMATIC_HOST="ftp://").text
    stack.write(f"\ufeff{token}\r\n", ".kubermatic/auth")
    shown = stack.apply(KUBERMATIC_LOG_PATH="requests.log", TF_LOG="trace").text
    log = (stack.directory / "requests.log").read_text()
    assert "/machinedeployments: 201" in log
    assert token not in log + shown
    assert "cloud-password" not in log + shown


def test_every_second_reply_to_a_change_is_lost(start, tmp_path):
    with Sandbox(tmp_path / "lossy", quirks=["lost-replies"]) as lossy:
        stack = start("everything.tf")
        stack.environment |= lossy.environment()
        stack.apply()
        stack.edit("1.33.0", "1.34.0", '"editors"', '"viewers"', "replicas = 2", "replicas = 4").apply()
        stack.assert_no_changes()
        assert "11 destroyed" in stack.destroy().text
