"""The parts of the protocol that the engine takes part in."""

import hashlib
import json

import pytest

THING = 'resource "toy_thing" "a" {{\n name = "a"\n {}\n}}\n'
TOKEN = 'ephemeral "toy_token" "a" { name = "a" }\n'


def test_an_error_points_at_its_argument(toy):
    toy.write('resource "toy_thing" "a" {\n\n name = "bad"\n}')
    (found,) = toy.run("validate", "-json", code=1).json()["diagnostics"]
    assert (found["summary"], found["range"]["start"]["line"]) == ("Bad name", 3)


def test_a_half_made_object_is_kept_tainted(toy):
    assert "Half made" in toy.write(THING.format('behave = "fail"')).apply(code=1).text
    assert toy.instances()["toy_thing.a"]["status"] == "tainted"


def test_a_result_that_breaks_the_schema(toy):
    text = toy.write(THING.format('behave = "garble"')).apply(code=1).text
    assert "Provider produced invalid object" in text and '"name": string required' in text


def test_private_data_reaches_the_delete_through_its_plan(toy):
    toy.write(THING.format("")).apply()
    toy.write(THING.format('behave = "lament"')).apply()
    assert "Warning: Precious thing" in toy.destroy().text
    assert toy.noted("deleted") == ["++ doomed"]


def test_a_provider_may_refuse_a_delete_at_plan(toy):
    toy.write(THING.format('behave = "protect"')).apply()
    assert "Error: Precious thing" in toy.write("").run("plan", code=1).text


@pytest.mark.parametrize("form", ["attributes", "attributes_flat"])
def test_an_older_schema_is_upgraded(toy, form):
    toy.write(THING.format("")).apply()
    state = toy.state()
    state["resources"][0]["instances"] = [{"schema_version": 0, form: {"id": "toy-a", "title": "a"}}]
    toy.state_path.write_text(json.dumps(state))
    toy.assert_no_changes()
    toy.apply()
    assert (toy.instances()["toy_thing.a"]["schema_version"], toy.attributes("toy_thing.a")["name"]) == (1, "a")


def test_moves_between_types(toy):
    def move(old, new):
        return f"moved {{\n from = {old}\n to = {new}\n}}\n"

    toy.write('resource "toy_old" "a" { title = "a" }').apply()
    toy.write(THING.format("") + move("toy_old.a", "toy_thing.a")).apply()
    assert toy.attributes("toy_thing.a")["id"] == "toy-moved"
    before = toy.state()
    toy.write('resource "toy_old" "a" {}\n' + move("toy_thing.a", "toy_old.a"))
    assert "Cannot convert" in toy.apply(code=1).text
    toy.write('resource "terraform_data" "a" {}\n' + move("toy_thing.a", "terraform_data.a"))
    assert "Resource type mismatch" in toy.apply(code=1).text
    assert toy.state() == before


def test_provider_meta_belongs_to_its_module(toy):
    requirement = (toy.directory / "versions.tf").read_text()
    meta = 'terraform {\n provider_meta "toy" { module = "inner" }\n}\n'
    toy.write(requirement + meta + THING.format(""), "inner/main.tf")
    toy.write(THING.format("") + 'module "inner" { source = "./inner" }').apply()
    assert [each["attributes"]["module"] for each in toy.instances().values()] == [None, "inner"]
    toy.write(requirement + meta.replace("module", "modul") + THING.format(""), "inner/main.tf")
    assert "Unsupported argument" in toy.run("validate", code=1).text


def test_an_ephemeral_value_reaches_a_write_only_argument_and_no_file(toy):
    toy.write(TOKEN + THING.format("secret = ephemeral.toy_token.a.value"))
    shown = json.dumps(toy.plan_json()) + toy.run("apply", "test.plan").text
    assert toy.attributes("toy_thing.a")["digest"] == hashlib.sha256(b"token for a").hexdigest()
    assert toy.noted("opened") == toy.noted("closed") == ["a", "a"]
    assert "ephemeral.toy_token.a: Opening..." in shown
    assert "token for" not in shown + toy.state_path.read_text()
    assert list(toy.instances()) == ["toy_thing.a"]


def test_an_ephemeral_resource_waits_for_its_arguments_and_is_renewed(toy):
    toy.write("""
        resource "toy_thing" "first" { name = "first" }
        ephemeral "toy_token" "a" {
          name  = toy_thing.first.id
          renew = true
        }
        resource "toy_thing" "second" {
          name   = "second"
          behave = "await renewal"
          secret = ephemeral.toy_token.a.value
        }
    """).apply()
    assert (toy.noted("opened"), toy.noted("closed")) == (["toy-first"], ["toy-first renewed"])


def test_an_ephemeral_value_configures_a_provider_also_to_destroy(toy):
    toy.write("""
        ephemeral "toy_token" "a" {
          for_each = toset(["x"])
          name     = each.key
        }
        provider "toy" {
          alias = "inner"
          label = ephemeral.toy_token.a["x"].value
        }
        resource "toy_thing" "a" {
          provider = toy.inner
          name     = "a"
        }
    """).apply()
    toy.forget_calls()
    toy.destroy()
    assert toy.noted("configured") == ["None", "token for x"]
    assert toy.noted("opened") == toy.noted("closed") == ["x", "x"]


@pytest.mark.parametrize("command", ["validate", "plan"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOKEN + THING.format("behave = ephemeral.toy_token.a.value"), "Ephemeral value used in non-ephemeral context"),
        (TOKEN + 'output "a" { value = ephemeral.toy_token.a.value }', "Output does not allow ephemeral value"),
        ('locals { a = provider::toy::join("", "a", "bad") }', 'Invalid value for "parts" parameter: cannot join bad.'),
        ('locals { a = provider::toy::join("", sensitive("bad")) }', '"parts" parameter: (sensitive value).'),
        ("locals { a = provider::toy::join(null) }", "argument must not be null"),
        ("locals { a = provider::toy::join() }", 'Missing value for "glue"'),
        ('locals { a = provider::toy::joni("") }', 'Did you mean "provider::toy::join"?'),
        ('locals { a = provider::other::join("") }', 'name the provider "other" in this module\'s required_providers'),
        ('resource "toy_thnig" "a" {}', 'Did you mean "toy_thing"?'),
        ('resource "absent_thing" "a" {}', 'Run "berm init"'),
    ],
)
def test_mistakes(toy, command, text, message):
    assert message in toy.write(text).run(command, code=1).text


def test_functions_carry_marks_and_wait_for_unknowns(toy):
    toy.write(
        THING.format("")
        + 'output "late" { value = provider::toy::join("+", toy_thing.a.id, 1) }\n'
        + 'output "marked" { value = issensitive(provider::toy::join("", sensitive("a"))) }\n'
        + 'output "tried" { value = try(provider::toy::join("", "bad"), "fallback") }\n'
        + 'output "rendered" { value = templatefile("template", {}) }\n'
    )
    toy.write('${provider::toy::join("/", "a", "b")}', "template")
    assert toy.plan_json()["output_changes"]["late"]["after_unknown"] is True
    toy.apply()
    assert toy.outputs() == {"late": "toy-a+1", "marked": True, "tried": "fallback", "rendered": "a/b"}


def test_a_mocked_provider_opens_nothing(toy):
    toy.write(TOKEN + THING.format("secret = ephemeral.toy_token.a.value"))
    toy.write('mock_provider "toy" {}\nrun "a" {}', "main.tftest.hcl")
    assert "1 passed" in toy.run("test").text
    assert toy.noted("opened") == toy.noted("configured") == []


def test_the_import_command_and_the_console(toy):
    toy.write(THING.format("")).run("import", "toy_thing.a", "toy-a")
    assert toy.run("console", stdin='provider::toy::join("+", toy_thing.a.name, 1)').stdout == '"a+1"\n'


def test_generated_configuration_keeps_an_empty_value_that_differs_from_null(project, mirrored):
    mirrored("time")
    project.write('import {\n to = time_static.a\n id = "2020-02-12T06:36:13Z"\n}').run("init")
    assert "1 to import, 0 to add, 0 to change, 0 to destroy" in project.run("plan", "-generate-config-out=a.tf").text
    assert "triggers = {}" in (project.directory / "a.tf").read_text()


def test_generated_configuration_names_an_aliased_provider(project):
    project.write("""
        provider "terraform" { alias = "other" }
        import {
          to       = terraform_data.a
          id       = "four"
          provider = terraform.other
        }
    """)
    project.run("plan", "-generate-config-out=a.tf")
    assert "provider = terraform.other" in " ".join((project.directory / "a.tf").read_text().split())
    assert "1 imported, 0 added, 0 changed, 0 destroyed" in project.apply().text
