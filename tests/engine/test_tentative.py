"""Replacements that are planned only because a value is unknown."""

import os
import random

import pytest

from berm.engine import applier, decisions

# compact() makes the whole list unknown as soon as one port is new.
SERVERS = """
variable "servers" { default = 2 }
variable "name" { default = "web" }
variable "ports" { default = "first" }
resource "fake_thing" "port" {
  count            = var.servers
  triggers_replace = var.ports
  lifecycle { create_before_destroy = PORTS_FIRST }
}
locals { ports = compact(fake_thing.port[*].id) }
resource "fake_thing" "server" {
  count            = var.servers
  input            = var.name
  triggers_replace = element(local.ports, count.index)
  lifecycle { create_before_destroy = SERVERS_FIRST }
}
resource "fake_thing" "disk" {
  count            = var.servers
  triggers_replace = fake_thing.server[count.index].id
}
"""


def servers(ports_first=False, servers_first=False):
    return SERVERS.replace("PORTS_FIRST", str(ports_first).lower()).replace("SERVERS_FIRST", str(servers_first).lower())


def ids(project):
    return {name: each["attributes"]["id"] for name, each in project.instances().items()}


@pytest.mark.parametrize("servers_first", [False, True])
def test_one_more_server_touches_nothing_else(project, cloud, servers_first):
    project.write(servers(servers_first=servers_first)).apply()
    before = ids(project)
    text = project.run("plan", "-var=servers=3", "-out=saved").text
    assert text.count("may be replaced") == 4 and "must be replaced" not in text
    actions = {
        each["address"]: each["change"]["actions"]
        for each in project.run("show", "-json", "saved").json()["resource_changes"]
    }
    assert sorted(actions["fake_thing.server[0]"]) == ["create", "delete"]
    text = project.run("apply", "saved").text
    assert "3 added, 0 changed, 0 destroyed" in text and "fake_thing.server[0]: Kept" in text
    assert before.items() <= ids(project).items() and cloud.calls["delete"] == cloud.calls["update"] == 0
    project.assert_no_changes("-var=servers=3")


def test_a_spared_object_still_gets_its_update(project, cloud):
    project.write(servers()).apply()
    assert "3 added, 2 changed, 0 destroyed" in project.apply("-var=servers=3", "-var=name=new").text
    project.assert_no_changes("-var=servers=3", "-var=name=new")


@pytest.mark.parametrize("ports_first", [False, True])
def test_a_replaced_source_makes_it_certain(project, cloud, ports_first):
    project.write(servers(ports_first)).apply()
    text = project.apply("-var=ports=second").text
    assert "may be replaced" not in text and "6 added, 0 changed, 6 destroyed" in text


@pytest.mark.parametrize("how", ["taint", "replace", "trigger"])
def test_what_the_user_asked_for_is_never_skipped(project, cloud, how):
    trigger = "replace_triggered_by = [terraform_data.reason]" if how == "trigger" else ""
    project.write(f"""
        variable "round" {{ default = 1 }}
        resource "terraform_data" "reason" {{ input = var.round }}
        resource "fake_thing" "it" {{
          triggers_replace = terraform_data.reason.output > 0
          lifecycle {{
            {trigger}
          }}
        }}
    """).apply()
    if how == "taint":
        project.run("taint", "fake_thing.it")
    text = project.apply("-var=round=2", *["-replace=fake_thing.it"] * (how == "replace")).text
    assert "may be replaced" not in text and cloud.calls["delete"] == 1


def test_a_value_that_did_change_replaces_it_and_what_follows(project, cloud):
    project.write("""
        variable "size" { default = "small" }
        resource "fake_thing" "source" { input = var.size }
        resource "fake_thing" "server" { triggers_replace = fake_thing.source.output }
        resource "fake_thing" "disk" { triggers_replace = fake_thing.server.id }
    """).apply()
    result = project.apply("-var=size=large")
    assert result.text.count("may be replaced") == 2
    steps = [
        line.split(" [")[0] for line in result.stdout.splitlines() if line.endswith(("...", "]")) and "ing..." in line
    ]
    assert steps == [
        "fake_thing.source: Modifying...",
        "fake_thing.disk: Destroying...",
        "fake_thing.server: Destroying...",
        "fake_thing.server: Creating...",
        "fake_thing.disk: Creating...",
    ]
    project.assert_no_changes("-var=size=large")


def test_waiting_that_would_make_a_cycle_makes_it_certain(project, cloud):
    project.write("""
        variable "round" { default = 1 }
        resource "fake_thing" "base" { triggers_replace = var.round }
        resource "fake_thing" "source" { input = var.round }
        resource "fake_thing" "it" {
          triggers_replace = fake_thing.source.output > 0
          depends_on       = [fake_thing.base]
        }
    """).apply()
    text = project.apply("-var=round=2").text
    assert "may be replaced" not in text and "2 added, 1 changed, 2 destroyed" in text


@pytest.mark.parametrize("certain_at", ["plan", "apply"])
def test_one_search_settles_a_chain_longer_than_the_stored_dependencies(project, cloud, monkeypatch, certain_at):
    searches, search = [], decisions.blocked_decisions

    def counted(pending):
        searches.append(search(pending))
        return searches[-1]

    monkeypatch.setattr(decisions, "blocked_decisions", counted)
    monkeypatch.setattr(applier, "blocked_decisions", counted)
    link = 'resource "fake_thing" "r{}" {{ triggers_replace = fake_thing.r{}.id }}\n'
    project.write("".join(link.format(index + 1, index) for index in range(250)), "chain.tf")
    project.write(f"""
        variable "round" {{ default = 1 }}
        resource "fake_thing" "base" {{ triggers_replace = {"var.round" if certain_at == "plan" else 0} }}
        resource "fake_thing" "source" {{ input = var.round }}
        resource "fake_thing" "r0" {{
          triggers_replace = fake_thing.source.output > 1
          depends_on       = [fake_thing.base]
        }}
    """).apply()
    text = project.apply("-var=round=2").text
    assert ("may be replaced" in text) == (certain_at == "apply")
    assert len(list(filter(None, searches))) == 1 and cloud.calls["delete"] == 251 + (certain_at == "plan")
    project.assert_no_changes("-var=round=2")


def test_nothing_is_destroyed_when_the_value_never_becomes_known(project, cloud):
    project.write(servers()).apply()
    cloud.fails = lambda step, value: step == "create"
    project.apply("-var=servers=3", code=1)
    assert cloud.calls["delete"] == 0


def test_dependents_count_on_nothing_that_the_outcomes_disagree_about(project, cloud):
    project.write("""
        variable "round" { default = 1 }
        resource "fake_thing" "source" { input = var.round }
        resource "fake_thing" "it" {
          input            = var.round
          triggers_replace = fake_thing.source.output > 0
          lifecycle { ignore_changes = [input] }
        }
        resource "fake_thing" "reader" { input = fake_thing.it.input }
    """).apply()
    project.apply("-var=round=2")
    assert project.attributes("fake_thing.reader")["input"]["value"] == 1
    project.assert_no_changes("-var=round=2")


def random_stack(chance, shape):
    """Each block uses earlier ones: by ID, by a value that changes with them, or by one that never does."""
    text = ""
    for index, (uses, create_first) in enumerate(shape):
        forms = {"id": "{}.id", "value": "{}.output[0]", "steady": "{}.output[0] >= 0"}
        trigger, given = (
            ", ".join(forms[form].format(f"fake_thing.r{need}") for need, form, place in uses if place == wanted)
            for wanted in ("trigger", "input")
        )
        text += f"""
            resource "fake_thing" "r{index}" {{
              input            = [{chance.choice([0, 0, 1])}, {given}]
              triggers_replace = [{int(chance.random() < 0.08)}, {trigger}]
              lifecycle {{ create_before_destroy = {str(create_first).lower()} }}
            }}"""
    return text


@pytest.mark.parametrize("seed", range(int(os.environ.get("BERM_TEST_SEEDS", 40))))
def test_any_mix_converges_and_does_no_more_than_was_planned(seed, project, cloud):
    chance = random.Random(seed)
    forms, places = ["id", "value", "steady", "steady"], ["trigger", "trigger", "input"]
    shape = [
        (
            [(need, chance.choice(forms), chance.choice(places)) for need in range(index) if chance.random() < 0.35],
            chance.random() < 0.15,
        )
        for index in range(7)
    ]
    project.write(random_stack(chance, shape)).apply()
    for _ in range(3):
        before, planned = ids(project), project.write(random_stack(chance, shape)).actions()
        project.run("apply", "test.plan")
        project.assert_no_changes()
        assert all("delete" in planned[name] for name, id in ids(project).items() if id != before[name])
        assert sorted(ids(project).values()) == sorted(cloud.objects)
