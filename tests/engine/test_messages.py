"""Where berm's errors say more than the peers'."""

import pytest


def test_all_errors_come_at_once_with_suggestions(project):
    text = (
        project.write("""
        variable "flavor" { default = "small" }
        resource "terraform_data" "a" { input = var.flavour }
        resource "terraform_data" "b" { inptu = 1 }
        resource "terraform_dta" "c" {}
        output "d" { value = lenght([]) }
    """)
        .run("plan", code=1)
        .text
    )
    for meant in ("flavor", "input", "terraform_data", "length"):
        assert f'Did you mean "{meant}"?' in text


@pytest.mark.parametrize(
    "trigger",
    [
        "data.terraform_remote_state.none",
        "upper(terraform_data.a[0].id)",
        "terraform_data.a[*].id",
        '"${terraform_data.a[0].id}"',
        "(terraform_data.a)",
        "[terraform_data.a]",
        "terraform_data.a[null]",
        "terraform_data.a[0.5]",
        "terraform_data.a[true]",
    ],
)
def test_a_trigger_that_names_no_managed_object_is_refused(project, trigger):
    project.write(f"""
        resource "terraform_data" "a" {{ count = 2 }}
        data "terraform_remote_state" "none" {{
          count   = 0
          backend = "local"
        }}
        resource "terraform_data" "b" {{
          lifecycle {{ replace_triggered_by = [{trigger}] }}
        }}
    """)
    assert "Invalid replace_triggered_by expression" in project.run("plan", code=1).text


@pytest.mark.parametrize("secret", ["sensitive", "ephemeral"])
@pytest.mark.parametrize("wrong", ['"x"', "[1]"])
@pytest.mark.parametrize(
    "use",
    [
        'output "size" { value = length(var.typed) }',
        'module "m" { source = "./${length(var.typed)}" }',
        'module "m" {\n source = "./m"\n typed = var.untyped\n}',
    ],
)
def test_a_secret_of_the_wrong_type_shows_no_key(project, secret, wrong, use):
    variable = 'variable "{}" {{\n type = {}\n default = null\n {} = true\n}}\n'
    project.write(variable.format("typed", "map(number)", secret) + variable.format("untyped", "any", secret) + use)
    project.write(variable.format("typed", "map(number)", "nullable"), "m/main.tf")
    name = "untyped" if "untyped" in use else "typed"
    text = project.run("plan", f"-var={name}={{hush = {wrong}}}", code=1).text
    assert "Invalid value for input variable" in text and "hush" not in text


def test_false_is_no_module_key(project):
    project.write('output "o" { value = 1 }', "m/main.tf")
    project.write('module "m" {\n source = "./m"\n count = 1\n}\noutput "o" { value = module.m[false].o }')
    assert "Invalid index" in project.run("plan", code=1).text


def test_a_cycle_is_its_shortest_loop_with_each_place(project):
    text = (
        project.write("""\
        resource "terraform_data" "a" { input = [local.b, local.long1] }
        locals {
          b     = terraform_data.a.id
          long1 = local.long2
          long2 = local.b
        }
    """)
        .run("validate", code=1)
        .text
    )
    assert "Cycle" in text and "main.tf:1" in text and "main.tf:3" in text
    assert "local.long2" not in text
