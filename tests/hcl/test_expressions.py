"""Expressions give tofu's results: values, types, refinements, marks and error summaries."""

from pathlib import Path
from random import Random

import pytest
from msgspec import structs

from berm.functions import lookup_function
from tests.support.expressions import LOCALS, load_cases, run_berm, run_tofu
from tests.support.random_expressions import random_expression

CASES = load_cases(*sorted((Path(__file__).parent / "cases").glob("*.txt")))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.expression[:60])
def test_case(case):
    assert run_berm(case.expression) == case.expected


def test_the_cases_hold_for_tofu(tofu, tmp_path):
    expressions = [case.expression for case in CASES]
    assert list(zip(expressions, run_tofu(tofu, expressions, tmp_path), strict=True)) == CASES


def test_random_expressions_agree_with_tofu(tofu, tmp_path):
    random = Random(7)
    expressions = [f"local.{name}" for name in LOCALS]
    expressions += [random_expression(random, depth=random.choice([2, 3])) for _ in range(800)]
    results = run_tofu(tofu, expressions, tmp_path)
    assert dict(zip(expressions, results, strict=True)) == {code: run_berm(code) for code in expressions}


def test_a_loop_works_out_once_what_its_rounds_share():
    seen = []
    noting = structs.replace(lookup_function("upper"), body=lambda text: seen.append(text) or text)
    result = run_berm('[for a in ["x", "y"] : [for n in [1, 2] : "${upper(a)}${n}"]]', lambda _: noting)
    assert (result, seen) == ('[["x1", "x2"], ["y1", "y2"]]', ["x", "y"])


def test_there_is_no_negative_zero():
    """A deliberate difference: tofu writes "-0"."""
    assert run_berm('"${-0} ${0 * -1}"') == '"0 0"'
