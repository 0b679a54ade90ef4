"""How the engine treats a provider: how often it calls, how many at once, and what it does with failures."""

import pytest

from berm.values import Object

MANY = 'resource "fake_thing" "many" { count = 12 }'


def test_a_run_logs_in_once_and_reads_each_object_once(project, cloud):
    project.write(f'provider "fake" {{ login = "me" }}\n{MANY}').apply()
    assert cloud.logins == ["me"]
    project.apply()
    assert cloud.calls["read"] == 12
    project.run("plan", "-refresh=false")
    assert cloud.calls["read"] == 12


@pytest.mark.parametrize(("flags", "expected"), [((), 4), (("-parallelism=1",), 1), (("-parallelism=7",), 7)])
def test_changes_in_flight_are_bounded(project, cloud, flags, expected):
    project.write(MANY).apply(*flags)
    assert cloud.most_in_flight == expected


def test_aliases_are_configured_apart(project, cloud):
    project.write("""
        provider "fake" { login = "first" }
        provider "fake" {
          alias = "other"
          login = "second"
        }
        resource "fake_thing" "a" {}
        resource "fake_thing" "b" { provider = fake.other }
    """).apply()
    assert sorted(cloud.logins) == ["first", "second"]
    assert [each["provider"].rpartition("]")[2] for each in project.state()["resources"]] == ["", ".other"]


def test_a_provider_can_be_configured_from_what_the_apply_makes(project, cloud):
    project.write("""
        resource "terraform_data" "account" {}
        provider "fake" { login = terraform_data.account.id }
        resource "fake_thing" "a" {}
    """).apply()
    assert cloud.logins[-1] == project.attributes("terraform_data.account")["id"]


def test_a_failure_skips_only_what_depends_on_it(project, cloud):
    cloud.fails = lambda step, value: value["input"] == "bad"
    result = project.write("""
        resource "fake_thing" "bad" {
          input = "bad"
        }
        resource "fake_thing" "after" { input = fake_thing.bad.id }
        resource "fake_thing" "apart" {}
        resource "fake_thing" "after_apart" { input = fake_thing.apart.id }
    """).apply(code=1)
    assert sorted(project.instances()) == ["fake_thing.after_apart", "fake_thing.apart"]
    assert 'with fake_thing.bad, on main.tf line 3, in resource "fake_thing" "bad": 3: input = "bad"' in result.text


def test_a_create_that_fails_halfway_is_kept_tainted(project, cloud):
    cloud.fails = lambda step, value: step == "created"
    project.write('resource "fake_thing" "a" {}').apply(code=1)
    assert project.instances()["fake_thing.a"]["status"] == "tainted"
    assert project.actions() == {"fake_thing.a": "delete,create"}


def test_a_failed_update_is_not_tainted(project, cloud):
    project.write('resource "fake_thing" "a" { input = 1 }').apply()
    cloud.fails = lambda step, value: step == "update"
    project.write('resource "fake_thing" "a" { input = 2 }').apply(code=1)
    assert project.actions() == {"fake_thing.a": "update"}


def test_a_failed_read_plans_nothing_and_keeps_the_state(project, cloud):
    project.write('resource "fake_thing" "a" {}').apply()
    before = project.state_path.read_bytes()
    cloud.fails = lambda step, value: step == "read"
    assert "The cloud refused" in project.apply(code=1).text
    assert (project.state_path.read_bytes(), len(cloud.objects)) == (before, 1)


def test_drift_and_deletions_are_repaired(project, cloud):
    project.write('resource "fake_thing" "a" {\n count = 2\n input = "wanted"\n}').apply()
    first, second = (project.attributes(f"fake_thing.a[{index}]")["id"] for index in range(2))
    cloud.objects[first] = Object({**cloud.objects[first], "input": "changed"})
    del cloud.objects[second]
    assert project.actions() == {"fake_thing.a[0]": "update", "fake_thing.a[1]": "create"}


def test_a_change_of_sensitivity_calls_no_provider(project, cloud):
    project.write('resource "fake_thing" "a" { input = "x" }').apply()
    project.write('resource "fake_thing" "a" { input = sensitive("x") }').apply()
    assert cloud.calls["update"] == 0
    assert project.instances()["fake_thing.a"]["sensitive_attributes"] == [[{"type": "get_attr", "value": "input"}]]
