"""Load balancers on the sandbox: the whole life cycle, the queue, lost replies, and what a plan refuses."""

import json
import signal
from pathlib import Path

import pytest

from berm.providers.openstack.load_balancing.members import Member
from berm.sandbox import Sandbox
from tests.openstack.conftest import REAL
from tests.openstack.test_types import Case
from tests.support.handover import assert_state_passes
from tests.support.proxy import DROP, Reply

CASE = (Path(__file__).parent / "types/member/load_balancer.tf").read_text()
BASE = """
resource "openstack_networking_network_v2" "it" {}
resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.0.0.0/24"
}
resource "openstack_lb_loadbalancer_v2" "it" {
  vip_network_id = openstack_networking_network_v2.it.id
  vip_address    = "10.0.0.9"
}
resource "openstack_lb_listener_v2" "it" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.it.id
  protocol        = "HTTP"
  protocol_port   = 80
}
resource "openstack_lb_pool_v2" "it" {
  listener_id = openstack_lb_listener_v2.it.id
  protocol    = "HTTP"
  lb_method   = "ROUND_ROBIN"
}
"""
BALANCER = "loadbalancer_id = openstack_lb_loadbalancer_v2.it.id"
LISTENER = "listener_id = openstack_lb_listener_v2.it.id"
POOL = "pool_id = openstack_lb_pool_v2.it.id"
MONITOR = f"{POOL}; delay = 1; timeout = 1; max_retries = 1"
SECOND = f"{BALANCER}; protocol_port = 81; protocol ="
SPARE = f'{BALANCER}; lb_method = "SOURCE_IP"; protocol ='


def resource(type, arguments, name="more"):
    return f'resource "openstack_lb_{type}_v2" "{name}" {{\n{arguments}\n}}\n'.replace("; ", "\n")


def members(count):
    return resource("member", f'count = {count}; {POOL}; address = "10.0.1.${{count.index}}"; protocol_port = 80')


def said(result):
    return " ".join(result.text.split())


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    if not REAL:
        monkeypatch.setattr("berm.provider.waiting._GAPS", (0.02,))


def test_life_cycle(start, member):
    case = Case(start(CASE), member)
    case.create()
    case.edit()
    case.drift()
    case.import_everything()
    case.destroy()


def test_changes_queue_behind_their_load_balancer(start, tmp_path):
    with Sandbox(tmp_path / "slow", build_time=0.05) as sandbox:
        project = start(BASE + members(12), sandbox.environment())
        project.apply()
        project.assert_no_changes()
        project.destroy()
        requests = [each for each in sandbox.requests if "/lbaas/" in each.path]
    assert [each for each in requests if each.status == 409] == []
    assert sum(each.method == "POST" for each in requests) == 15


def test_a_timeout_does_not_count_the_turns_of_others(start, monkeypatch):
    """Each member's change takes 400 of its 600 seconds on a clock that only those changes move."""
    now, post = [0], Member.post

    async def slow_post(self, op):
        now[0] += 400
        assert now[0] < op.deadline.end
        return await post(self, op)

    for module in ("berm.provider.waiting", "berm.providers.openstack.load_balancing.turns"):
        monkeypatch.setattr(f"{module}.monotonic", lambda: now[0])
    monkeypatch.setattr(Member, "post", slow_post)
    start(BASE + members(4)).apply()
    assert now == [1600]


def test_members_are_read_together(watched, proxy):
    project = watched(BASE + members(30))
    project.apply()
    proxy.requests.clear()
    project.assert_no_changes()
    assert 0 < len([each for each in proxy.requests if "/members" in each.url]) <= 3


def immutable():
    return Reply.of(409, {"faultstring": "Load Balancer x is immutable and cannot be updated."})


def test_a_change_waits_for_that_of_someone_else(watched, proxy):
    project = watched(BASE)
    proxy.intercept("POST", "/listeners", immutable(), immutable())
    project.apply()
    assert len(proxy.seen("POST", "/listeners")) == 3


def test_a_load_balancer_in_error_is_not_waited_for(watched, proxy):
    project = watched(BASE)
    project.apply()

    def tamper(request, forward):
        if request.matches("POST", "/members"):
            return immutable()
        reply = forward()
        return (
            reply._replace(body=reply.body.replace(b"ACTIVE", b"ERROR")) if "/loadbalancers" in request.url else reply
        )

    proxy.tamper = tamper
    assert "is in ERROR, and takes no change" in said(project.write(BASE + members(1)).apply(code=1))
    assert len(proxy.seen("POST", "/members")) == 1
    proxy.tamper = lambda request, forward: forward()


def test_a_part_that_ends_in_error_is_tainted(watched, proxy):
    project = watched(BASE)
    proxy.rewrite(lambda request, document: document.get("pool", {}).update(provisioning_status="ERROR"))
    assert "in ERROR. Octavia gives no reason" in said(project.apply(code=1))
    proxy.tamper = lambda request, forward: forward()
    assert project.actions() == {"openstack_lb_pool_v2.it": "delete,create"}


def test_no_create_is_answered(watched, proxy):
    def tamper(request, forward):
        reply = forward()
        return DROP if request.method == "POST" and "/lbaas/" in request.url else reply

    project = watched(CASE)
    proxy.tamper = tamper
    project.apply()
    assert len([each for each in proxy.requests if each.method == "POST" and "/lbaas/" in each.url]) == 9
    assert "berm-creating" not in json.dumps([each["attributes"] for each in project.instances().values()])
    project.assert_no_changes()


def test_policies_get_their_positions_in_one_apply(start):
    policies = resource("l7policy", f'count = 5; {LISTENER}; action = "REJECT"; position = 5 - count.index')
    project = start(BASE + policies)
    project.apply()
    project.assert_no_changes()


def test_a_pool_that_a_policy_uses_is_not_deleted_first(start):
    policy = resource(
        "l7policy", f'{LISTENER}; action = "REDIRECT_TO_POOL"; redirect_pool_id = openstack_lb_pool_v2.%s.id'
    )
    pool = resource("pool", f'{BALANCER}; lb_method = "SOURCE_IP"; protocol = %s')
    project = start(BASE + policy % "more" + pool % '"HTTP"')
    project.apply()
    assert "The pool is in use" not in project.write(BASE + policy % "it").apply().text
    project.assert_no_changes()
    project.write(BASE + policy % "more" + pool % '"HTTP"').apply()
    assert (
        "Error: The pool is in use" in project.write(BASE + policy % "more" + pool % '"PROXY"').run("plan", code=1).text
    )
    project.write(BASE + policy % "more" + pool % '"PROXY"\nlifecycle { create_before_destroy = true }').apply()
    project.assert_no_changes()


def test_an_imported_pool_may_name_its_load_balancer(start):
    project = start(BASE)
    project.apply()
    id = project.attributes("openstack_lb_pool_v2.it")["id"]
    project.run("state", "rm", "openstack_lb_pool_v2.it")
    project.write(BASE.replace(LISTENER, BALANCER)).run("import", "openstack_lb_pool_v2.it", id)
    project.assert_no_changes()


def test_losses(start):
    project = start(BASE + members(2))
    project.apply()

    def losses(*words):
        return [each["detail"] for each in project.plan_json(*words).get("berm", {}).get("losses", ())]

    assert losses("-replace=openstack_lb_loadbalancer_v2.it") == []
    assert losses("-destroy") == ["The address 10.0.0.9 is released, because the resource is destroyed."]
    project.write(resource("members", POOL), "more.tf")
    assert losses() == ["The pool loses 2 member(s) that this resource does not list."]


def test_the_quota_is_checked_at_plan(start, admin, tenant):
    project = start(BASE, tenant)
    project.apply()
    owner = project.attributes("openstack_lb_pool_v2.it")["tenant_id"]
    admin.call("PUT", f"load-balancer/lbaas/quotas/{owner}", {"quota": {"listener": 2}})
    more = resource("listener", f'count = %d; {BALANCER}; protocol = "TCP"; protocol_port = 81 + count.index')
    assert "The plan needs 2 more. 1 are in use, and the limit is 2" in said(
        project.write(BASE + more % 2).run("plan", code=1)
    )
    project.write(BASE + more % 1).apply()


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        ("loadbalancer", "", 'At least one of "vip_network_id"'),
        ("loadbalancer", 'vip_subnet_id = "absent"', "No such subnet"),
        ("listener", f'{BALANCER}; protocol = "TCP"; protocol_port = 80', "has the same port of the load balancer"),
        ("listener", f'{BALANCER}; protocol = "TERMINATED_HTTPS"; protocol_port = 1', "default_tls_container_ref"),
        ("listener", 'loadbalancer_id = "absent"; protocol = "TCP"; protocol_port = 1', "No such load balancer"),
        ("listener", f'{SECOND} "TCP"; insert_headers = {{ X-Forwarded-For = "true" }}', 'needs a "protocol" of HTTP'),
        ("listener", f'{SECOND} "HTTP"; insert_headers = {{ X-SSL-Issuer = "true" }}', "can hold only these for HTTP"),
        ("listener", f'{SECOND} "HTTPS"; default_tls_container_ref = "a"', 'needs a "protocol" of TERMINATED_HTTPS'),
        ("listener", f'{SECOND} "HTTP"; hsts_max_age = 1', '"hsts_max_age" needs a "protocol"'),
        ("listener", f'{SECOND} "HTTP"; client_authentication = "OPTIONAL"', 'needs "client_ca_tls_container_ref"'),
        ("listener", f'{SECOND} "UDP"; default_{POOL}', "that of its pool must be one of UDP"),
        ("listener", f'{SECOND} "PROMETHEUS"; default_{POOL}', "it takes no pool"),
        ("pool", f'{LISTENER}; protocol = "HTTP"; lb_method = "SOURCE_IP"', "has the same listener"),
        ("pool", f'{SPARE} "HTTP"; crl_container_ref = "a"', 'needs "ca_tls_container_ref"'),
        ("pool", f'{SPARE} "UDP"; persistence {{ type = "HTTP_COOKIE" }}', "SOURCE_IP in a UDP or SCTP pool"),
        ("pool", f'{SPARE} "HTTP"; persistence {{\ntype = "APP_COOKIE"; cookie_name = "a b"\n}}', "free of spaces"),
        ("monitor", f'{MONITOR}; type = "HTTP"; url_path = "health"', 'a path that starts with "/"'),
        ("monitor", f'{MONITOR}; type = "HTTP"; expected_codes = "200-204,301"', '"200, 202" or "200-204"'),
        ("monitor", f'{MONITOR}; type = "UDP-CONNECT"', "The monitor does not fit its pool"),
        ("pool", 'protocol = "TCP"; lb_method = "SOURCE_IP"', 'Exactly one of "listener_id"'),
        ("pool", f'{LISTENER}; protocol = "TCP"; lb_method = "SOURCE_IP"', "must be one of HTTP, PROXY, PROXYV2"),
        (
            "pool",
            f'{BALANCER}; protocol = "HTTP"; lb_method = "SOURCE_IP"; persistence {{ type = "APP_COOKIE" }}',
            "cookie_name",
        ),
        ("member", f'count = 2; {POOL}; address = "10.0.0.1"; protocol_port = 1', "has the same address and port"),
        ("monitor", f'{MONITOR}; type = "TCP"; url_path = "/"', '"url_path" needs a "type" of HTTP'),
        ("monitor", f'{MONITOR}; type = "HTTP"; domain_name = "a.test"', 'needs an "http_version" of "1.1"'),
        ("monitor", f'count = 2; {MONITOR}; type = "TCP"', "has the same pool"),
        ("l7policy", f'{LISTENER}; action = "REDIRECT_TO_URL"', '"redirect_url" must be set if'),
        ("l7rule", 'l7policy_id = "x"; type = "header"; compare_type = "REGEX"; value = "a"', '"key" must be set if'),
    ],
)
def test_a_plan_refuses(start, type, arguments, message):
    assert message in said(start(BASE + resource(type, arguments)).run("plan", code=1))


def test_a_policy_redirects_only_to_a_pool_that_fits_its_listener(start):
    policy = f'{LISTENER}; action = "REDIRECT_TO_POOL"; redirect_pool_id = openstack_lb_pool_v2.more.id'
    project = start(BASE + resource("pool", f'{SPARE} "TCP"') + resource("l7policy", policy))
    assert "The pool does not fit its listener" in project.run("plan", code=1).text


def test_a_listeners_pool_can_pass_to_another_resource(start):
    project = start(BASE)
    project.apply()
    project.write(BASE.replace('"openstack_lb_pool_v2" "it"', '"openstack_lb_pool_v2" "another"')).apply()
    project.assert_no_changes()


def test_empty_tls_lists_leave_the_choice_to_the_cloud(start):
    project = start(BASE + resource("pool", f'{SPARE} "HTTP"; tls_enabled = true; tls_versions = []'))
    project.apply()
    project.assert_no_changes()


def test_an_hsts_age_of_zero_is_sent(watched, proxy):
    settings = 'default_tls_container_ref = "a"; hsts_preload = true; hsts_max_age = var.age'
    project = watched(BASE + resource("listener", f'{SECOND} "TERMINATED_HTTPS"; {settings}'), age=0)
    for age in (0, 60, 0):
        project.apply(f"-var=age={age}")
    sent = [each.json()["listener"] for each in proxy.requests if b"hsts_max_age" in each.body]
    assert [each["hsts_max_age"] for each in sent] == [0, 60, 0]
    project.assert_no_changes()


def test_values_that_are_not_known_yet_raise_no_alarm(start):
    late = {"protocol": "UDP", "address": "10.0.0.5", "type": "HTTP", "action": "REJECT", "port": 80}
    text = "".join(
        [
            f'resource "terraform_data" "it" {{ input = {json.dumps(late)} }}\n',
            resource("listener", f"{BALANCER}; protocol = LATE.protocol; protocol_port = 80"),
            resource("member", f"{POOL}; address = LATE.address; protocol_port = LATE.port"),
            resource("monitor", f'{MONITOR}; type = LATE.type; url_path = "/"'),
            resource("l7policy", f"{LISTENER}; action = LATE.action"),
        ]
    )
    assert "Warning" not in start(BASE + text.replace("LATE", "terraform_data.it.output")).apply().text


def test_state_passes_to_and_from_the_go_provider(start, tofu, member):
    assert_state_passes(start("balanced.tf", member.environment | {"OS_USE_OCTAVIA": "true"}), tofu)


@pytest.mark.parametrize(("method", "ending"), [("POST", "/loadbalancers"), ("PUT", "/members"), ("POST", "/rules")])
def test_a_killed_apply_is_finished_by_the_next(watched, proxy, impatient, method, ending):
    project = watched("balanced.tf")

    def tamper(request, forward):
        reply = forward()
        if request.matches(method, ending):
            process.kill()
        return reply

    proxy.tamper = tamper
    process = project.start("apply", "-auto-approve")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    proxy.tamper = lambda request, forward: forward()
    project.apply()
    project.assert_no_changes()
    assert len([each for each in proxy.requests if each.method == "POST" and "/lbaas/" in each.url]) == 8
