import subprocess
from pathlib import Path
from random import Random

import pytest

from berm.diagnostics import BermError, Source
from berm.hcl import parse_expression
from berm.hcl.constraints import ANY, format_type, parse_constraint
from berm.values import ConversionError
from tests.support.expressions import describe, evaluate, load_cases, run_tofu
from tests.support.random_expressions import random_typed_value

CASES = load_cases(Path(__file__).parent / "constraints.txt")
REFUSED = "error: Invalid value for input variable"


def constraint(code):
    return parse_constraint(parse_expression(Source("type", code)))


def apply_in_berm(pair):
    type, value = pair.split(" <- ")
    try:
        return describe(constraint(type).apply(evaluate(value)))
    except ConversionError:
        return REFUSED


def apply_in_tofu(tofu, pairs, folder):
    """Passes each value through a module's variable."""
    expressions, calls = [], ""
    for number, pair in enumerate(pairs):
        type, value = pair.split(" <- ")
        (folder / f"c{number}").mkdir()
        (folder / f"c{number}/main.tf").write_text(
            f'variable "v" {{ type = {type} }}\noutput "v" {{ value = var.v }}\n'
        )
        call = f'module "c{number}" {{\nsource = "./c{number}"\nv = {value}\n}}\n'
        calls += call
        # The call goes within the case's own lines, so that it is dropped with the case once that has failed.
        expressions.append(f"module.c{number}.v)\n}}\n{call}locals {{\nunused{number} = (0")
    (folder / "main.tf").write_text(calls)
    subprocess.run([tofu, "get"], cwd=folder, check=True, capture_output=True)
    return run_tofu(tofu, expressions, folder)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.expression[:60])
def test_case(case):
    assert apply_in_berm(case.expression) == case.expected


def test_the_cases_and_random_ones_agree_with_tofu(tofu, tmp_path):
    random = Random(3)
    pairs = [case.expression for case in CASES] + [" <- ".join(random_typed_value(random)) for _ in range(120)]
    results = apply_in_tofu(tofu, pairs, tmp_path)
    assert dict(zip(pairs, results, strict=True)) == {pair: apply_in_berm(pair) for pair in pairs}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("strnig", 'Did you mean "string"?'),
        ("list", "requires one argument"),
        ("list(string, number)", "requires one argument"),
        ("string()", "does not expect arguments"),
        ('"string"', "either a primitive type keyword"),
        ("lsit(string)", 'Did you mean "list"?'),
        ("list(optional(string))", "only as a modifier"),
        ("object([string])", "as a map"),
        ("tuple({})", "as a list"),
        ('object({ "a" = string })', "must be attribute names"),
        ("object({ a = optional() })", "takes the attribute's type"),
        ('object({ a = optional(number, "x") })', "a number is required"),
        ("object({ a = optional(number, var.x) })", "Variables not allowed"),
    ],
)
def test_invalid_constraint(code, message):
    with pytest.raises(BermError) as raised:
        constraint(code)
    assert message in str(raised.value)


def test_a_value_of_the_right_type_is_not_rebuilt():
    wanted = constraint("list(object({ a = optional(string), b = optional(any, 1) }))")
    value = wanted.apply(evaluate("local.objects"))
    assert wanted.apply(value) is wanted.apply(value)
    assert constraint("list(object({ a = string, b = number }))").apply(value) is value
    assert ANY.apply(value) is value


def test_format_type():
    code = "object({a=list(any),b=tuple([string,set(number)]),c=map(bool)})"
    assert format_type(constraint(code).type) == code
