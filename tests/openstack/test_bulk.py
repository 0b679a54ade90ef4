"""Security group rules are made together, and go with their group. A fleet takes few requests."""

import signal

import pytest

from tests.support.clouds import Client
from tests.support.proxy import DROP, Reply

RULES = "/security-group-rules"
GROUP = """
resource "openstack_networking_secgroup_v2" "it" {
  name                 = var.prefix
  delete_default_rules = true
}
"""
RULE = """
resource "openstack_networking_secgroup_rule_v2" "it" {
  count             = var.rules
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 8000 + count.index
  port_range_max    = 8000 + count.index
  %s
}
"""
STACK = GROUP + RULE % ""
FORBIDDEN = Reply.of(403, {"NeutronError": {"type": "PolicyNotAuthorized", "message": "No."}})


def in_state(project):
    rules = [each["attributes"] for address, each in project.instances().items() if "secgroup_rule" in address]
    return {rule["id"]: rule["port_range_min"] for rule in rules}


def in_cloud(project, sandbox):
    group = project.attributes("openstack_networking_secgroup_v2.it")["id"]
    rules = Client(sandbox.environment()).get(f"network/security-groups/{group}")["security_group_rules"]
    return {rule["id"]: rule["port_range_min"] for rule in rules}


def is_bulk(request):
    return request.matches("POST", RULES) and "security_group_rules" in request.json()


def rule_deletes(proxy):
    return [request for request in proxy.requests if request.method == "DELETE" and RULES in request.url]


def test_many_rules_take_few_requests(watched, proxy, sandbox):
    project = watched(STACK, rules=350)
    project.apply()
    assert len(proxy.requests) <= 40
    assert in_state(project) == in_cloud(project, sandbox)
    assert sorted(in_state(project).values()) == list(range(8000, 8350))

    proxy.requests.clear()
    project.run("plan", "-destroy", "-out=saved")
    assert "351 destroyed" in project.run("apply", "saved").text
    assert len(proxy.requests) <= 10
    assert not project.instances()


def test_each_group_has_its_own_batch(watched, proxy):
    project = watched("""
      resource "openstack_networking_secgroup_v2" "it" {
        count = 2
        name  = var.prefix
      }
      resource "openstack_networking_secgroup_rule_v2" "it" {
        count             = 6
        security_group_id = openstack_networking_secgroup_v2.it[count.index % 2].id
        remote_group_id   = openstack_networking_secgroup_v2.it[1 - count.index % 2].id
        direction         = "ingress"
        ethertype         = "IPv4"
        protocol          = 140 + count.index
      }
    """)
    project.apply()
    assert [len(request.json()["security_group_rules"]) for request in proxy.seen("POST", RULES)] == [3, 3]
    project.destroy()
    assert not rule_deletes(proxy)


def test_a_refusal_lands_on_its_own_rule(watched, sandbox):
    project = watched(GROUP + RULE % 'remote_group_id = count.index == 3 ? uuidv5("dns", "none") : null', rules=6)
    shown = project.apply("-preflight=false", code=1).text
    assert shown.count("Error:") == 1
    assert "with openstack_networking_secgroup_rule_v2.it[3]" in shown
    assert in_state(project) == in_cloud(project, sandbox)
    assert sorted(in_state(project).values()) == [8000, 8001, 8002, 8004, 8005]


def test_a_cloud_that_is_too_busy_is_not_asked_rule_by_rule(watched, proxy, impatient):
    project = watched(STACK, rules=6)
    proxy.tamper = lambda request, forward: Reply(429) if request.matches("POST", RULES) else forward()
    assert project.apply(code=1).text.count("Cannot create the security group rule") == 6
    assert all(map(is_bulk, proxy.seen("POST", RULES)))
    assert not in_state(project)


@pytest.mark.parametrize("arrives", [True, False], ids=["made", "not made"])
@pytest.mark.parametrize(
    "reply", [DROP, Reply(504), Reply.of(201, {"security_group_rules": []})], ids=["no reply", "time-out", "too few"]
)
def test_every_batch_loses_its_reply(watched, proxy, sandbox, impatient, reply, arrives):
    def tamper(request, forward):
        if arrives or not is_bulk(request):
            real = forward()
        return reply if is_bulk(request) else real

    project = watched(STACK, rules=12)
    proxy.tamper = tamper
    project.apply()
    assert in_state(project) == in_cloud(project, sandbox)
    assert sorted(in_state(project).values()) == list(range(8000, 8012))
    if arrives:
        assert (len(proxy.seen("POST", RULES)), len(proxy.seen("GET", RULES))) == (1, 2)


def kill_after(project, proxy, is_last, *words):
    def tamper(request, forward):
        reply = forward()
        if is_last(request):
            process.kill()
        return DROP if is_last(request) else reply

    proxy.tamper = tamper
    process = project.start(*words, "-auto-approve")
    shown = process.communicate()[0]
    assert process.returncode == -signal.SIGKILL, shown
    proxy.intercept("GET", "")


def test_a_crash_during_a_batch_loses_no_rule(watched, proxy, sandbox):
    project = watched(STACK, rules=12)
    kill_after(project, proxy, is_bulk, "apply")
    project.apply()
    assert len(proxy.seen("POST", RULES)) == 1
    assert in_state(project) == in_cloud(project, sandbox)
    assert sorted(in_state(project).values()) == list(range(8000, 8012))


def test_rules_are_made_again_after_a_crash_that_took_their_group(watched, proxy, sandbox, impatient):
    project = watched(STACK, rules=3)
    project.apply()
    kill_after(project, proxy, lambda request: request.method == "DELETE", "destroy")
    assert "4 added" in project.apply().text
    assert in_state(project) == in_cloud(project, sandbox)


def test_rules_stay_while_their_group_does(watched, proxy, sandbox):
    project = watched(STACK, rules=3)
    project.apply()
    proxy.intercept("DELETE", project.attributes("openstack_networking_secgroup_v2.it")["id"], FORBIDDEN)
    assert "Cannot delete the security group" in project.destroy(code=1).text
    assert len(in_state(project)) == 3
    assert in_state(project) == in_cloud(project, sandbox)
    project.assert_no_changes()


@pytest.mark.parametrize(
    "words",
    [("apply", "-var=rules=0"), ("destroy", "-target=openstack_networking_secgroup_rule_v2.it")],
    ids=["removed", "targeted"],
)
def test_rules_are_deleted_from_a_group_that_stays(watched, sandbox, words):
    project = watched(STACK, rules=3)
    project.apply()
    project.run(*words, "-auto-approve")
    assert in_state(project) == in_cloud(project, sandbox) == {}


@pytest.mark.parametrize(
    ("argument", "more"),
    [
        ('provisioner "local-exec" {\nwhen = destroy\ncommand = "true"\n}', ""),
        (
            "remote_address_group_id = openstack_networking_address_group_v2.it.id",
            'resource "openstack_networking_address_group_v2" "it" { addresses = ["10.0.0.0/8"] }',
        ),
    ],
    ids=["a provisioner", "another dependency"],
)
def test_a_rule_keeps_its_turn_if_something_relies_on_that(watched, proxy, argument, more):
    project = watched(GROUP + RULE % argument + more, rules=2)
    project.apply()
    proxy.requests.clear()
    project.destroy()
    assert [RULES in request.url for request in proxy.requests if request.method == "DELETE"][:3] == [True, True, False]


def test_a_fleet_takes_at_most_half_the_go_providers_requests(watched, proxy):
    project = watched("fleet.tf", servers=20)
    project.apply()
    assert len(proxy.requests) <= 462 / 2
    proxy.requests.clear()
    project.destroy()
    assert len(proxy.requests) <= 348 / 2
    assert not [request for request in proxy.requests if "/os-interface/" in request.url]


def test_a_port_that_stays_is_saved_whatever_an_earlier_plan_had_in_mind(watched, proxy):
    project = watched("fleet.tf", servers=1)
    project.apply()
    proxy.intercept("DELETE", project.attributes("openstack_compute_instance_v2.it[0]")["id"], FORBIDDEN)
    project.destroy(code=1)
    project.destroy("-refresh=false", "-target=openstack_compute_instance_v2.it")
    assert len([request for request in proxy.requests if "/os-interface/" in request.url]) == 1
