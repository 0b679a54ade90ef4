"""Absurd sizes are refused under a stated limit, and large ones work."""

import pytest

from berm.hcl.scanner import MAX_NESTING as MAX_SYNTAX_NESTING
from berm.values import MAX_NESTING


def chain(first, step, length):
    """Locals that each apply `step` to the one before, at `@`. The last is `local.last`."""
    lines = [f"a{n + 1} = {step.replace('@', f'local.a{n}')}\n" for n in range(length)]
    return f"locals {{\na0 = {first}\n{''.join(lines)}last = local.a{length}\n}}\n"


def output(expression):
    return f'output "a" {{\nvalue = {expression}\n}}\n'


def test_a_chain_of_ten_thousand_locals(project):
    project.write(chain("0", "@ + 1", 10_000) + output("local.last")).apply()
    assert project.outputs() == {"a": 10_000}


@pytest.mark.parametrize(
    ("expression", "value"),
    [("1 + " * 10_000 + "1", 10_001), ("false ? 1 : " * 10_000 + "2", 2), ("try(" * 98 + "1" + ")" * 98, 1)],
    ids=["operators", "conditionals", "calls"],
)
def test_long_expressions(project, expression, value):
    project.write(output(expression)).apply()
    assert project.outputs() == {"a": value}


@pytest.mark.parametrize("step", ["[@]", "{ a = @ }", "tolist([@])", "tomap({ a = @ })"])
def test_the_deepest_value_survives_the_state(project, step):
    resource = 'resource "terraform_data" "a" { input = local.last }\n'
    project.write(chain("0", step, MAX_NESTING) + resource + output("terraform_data.a.output"))
    project.run("plan", "-out=saved")
    project.run("apply", "saved")
    project.assert_no_changes()
    project.run("show", "-json")
    project.destroy()


@pytest.mark.parametrize(
    ("step", "length", "limit"),
    [
        ("[@]", 300, f"{MAX_NESTING} levels"),
        ("{ a = @ }", 300, f"{MAX_NESTING} levels"),
        ("[@, @]", 60, "100,000,000 parts"),
        ("{ a = @, b = @ }", 60, "100,000,000 parts"),
        ("[for n in range(10) : @]", 20, "100,000,000 parts"),
        ("try([@, @], 1)", 60, "100,000,000 parts"),
        ('"' + "${@}" * 1000 + '"', 4, "268,435,456 characters"),
        ('"%{for n in range(1000)}${@}%{endfor}"', 4, "268,435,456 characters"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_values_that_keep_growing(project, step, length, limit):
    project.write(chain('"a"', step, length) + output("local.last"))
    assert f"more than {limit}" in project.run("plan", code=1).text


def test_loops_that_would_never_end(project):
    project.write(output("[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : a + b + c]]]"))
    assert "more than 500,000,000 times" in project.run("plan", code=1).text


@pytest.mark.parametrize("opener", ["(", "[", "{a=", "-", "!", "f(", '"${', "a[", "a?", "[for a in ", "<<A\n${"])
def test_deep_syntax(project, opener):
    project.write(output(opener * 10_000))
    assert f"at most {MAX_SYNTAX_NESTING} levels" in project.run("validate", code=1).text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", "a {\n" * 10_000),
        ("main.tf", output('"' + "%{if a}" * 10_000 + '"')),
        ("main.tf", output("a" + "[*]" * 10_000)),
        ("main.tf.json", '{"a":' * 10_000),
        ("terraform.tfvars", "a = " + "[" * 10_000),
        ("terraform.tfvars.json", '{"a":' + "[" * 10_000),
    ],
    ids=lambda given: given[:21],
)
def test_deep_files(project, name, text):
    project.write("").write(text, name)
    assert f"at most {MAX_SYNTAX_NESTING} levels" in project.run("plan", code=1).text


@pytest.mark.parametrize(
    "text",
    [
        output("1 / 0"),
        output("{ a = [-1 / 0] }"),
        'resource "terraform_data" "a" { input = [sensitive(1 / 0)] }',
        'resource "terraform_data" "a" { input = length(timestamp()) / 0 }',
    ],
)
def test_an_infinite_number_is_never_stored(project, text):
    assert "Infinite number" in project.write(text).apply(code=1).text
    assert not project.state_path.exists() or (project.instances(), project.outputs()) == ({}, {})


def test_an_infinite_number_that_is_not_stored(project):
    project.write('resource "terraform_data" "a" {\ncount = 0\ninput = 1 / 0\n}\n' + output("min(1 / 0, 3)")).apply()
    assert project.outputs() == {"a": 3}
