"""Rounding, reading and printing numbers."""

import math
from fractions import Fraction
from random import Random

import pytest

from berm.values import format_number, parse_number, round_number
from berm.values.numbers import PRECISION, NumberRangeError

TOP = 2**PRECISION


def random_numbers(seed, count):
    random = Random(seed)
    for _ in range(count):
        top, bottom = (random.getrandbits(random.choice([3, 60, 511, 513, 900])) + 1 for _ in range(2))
        yield Fraction(random.choice([-top, top]), random.choice([1, bottom, 2 ** bottom.bit_length()]))


def test_rounding_gives_the_nearest_512_bit_number():
    for exact in random_numbers(1, 500):
        unit = Fraction(2) ** (exact.numerator.bit_length() - exact.denominator.bit_length() - PRECISION - 1)
        while abs(exact) / unit >= TOP:
            unit *= 2
        rounded = round_number(exact)
        assert rounded == round(exact / unit) * unit
        assert isinstance(rounded, int) == (rounded.denominator == 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_goes_to_the_even_neighbour(sign):
    assert [sign * round_number(sign * (TOP + more)) - TOP for more in range(6)] == [0, 0, 2, 4, 4, 4]


def test_printed_numbers_read_back():
    for number in map(round_number, random_numbers(2, 60)):
        assert parse_number(format_number(number)) == number


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("007", "7"),
        ("1.50", "1.5"),
        (".1", "0.1"),
        ("+2.", "2"),
        ("1e-7", "0.0000001"),
        ("1p4", "16"),
        ("-inf", "-Inf"),
    ],
)
def test_spellings(written, printed):
    assert format_number(parse_number(written)) == printed


@pytest.mark.parametrize("written", ["", " 1", "1\n", "1_000", "0x10", "1,5", "nan", "1e", "\u0663"])
def test_what_python_would_read_is_not_always_a_number(written):
    with pytest.raises(ValueError, match="a number is required"):
        parse_number(written)


@pytest.mark.parametrize("written", ["1e4002", "1e-4002", "1e" + "9" * 50, "9" * 20_000], ids=len)
def test_range(written):
    with pytest.raises(NumberRangeError):
        parse_number(written)


def test_a_python_float_is_taken_as_it_prints():
    assert round_number(0.1) == parse_number("0.1")
    with pytest.raises(ValueError, match="not a number"):
        round_number(math.nan)


def test_a_large_power_is_no_change_once_stored(project):
    project.write("""
        resource "terraform_data" "a" {
          input            = [pow(2, 60), pow(2, 60) - 1]
          triggers_replace = pow(2, 64)
        }
        output "a" { value = terraform_data.a.output }
    """)
    project.run("plan", "-out=saved")
    project.run("apply", "saved")
    project.assert_no_changes()
    assert project.outputs() == {"a": [1152921504606847000, 2**60 - 1]}
