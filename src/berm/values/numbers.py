"""Numbers that round and print as the peers' 512-bit binary floats do.

A whole number is an `int`, any other a `Fraction`. `float` stands only for the two infinities.
"""

import math
import re
from bisect import bisect_left
from decimal import Context, Decimal
from fractions import Fraction

Number = int | Fraction | float

PRECISION = 512
MAX_DECIMAL_EXPONENT = 4000
_MAX_BINARY_EXPONENT = math.ceil(MAX_DECIMAL_EXPONENT * math.log2(10))
_EXACT = 1 << PRECISION
_MOST_DIGITS = 157  # enough to tell any two 512-bit mantissas apart
_SYNTAX = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([eEpP])([+-]?[0-9]+))?|[+-]?[iI]nf")


class NumberRangeError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a number's size must lie between 1e-{MAX_DECIMAL_EXPONENT} and 1e{MAX_DECIMAL_EXPONENT}")


class WholeDouble(int):
    """A result such as `pow(2, 63)`. It is exact in arithmetic, but prints with only the digits of a 53-bit float."""


def from_double(number: float) -> Number:
    printed = round_number(number)
    return WholeDouble(number) if number.is_integer() and printed != number else printed


def round_number(exact: Number) -> Number:
    """Every arithmetic result goes through here. A finite `float` is taken at its shortest decimal form."""
    if isinstance(exact, float):
        if math.isnan(exact):
            raise ValueError("the result is not a number")
        return exact if math.isinf(exact) else parse_number(_shortest(exact))
    numerator, denominator = exact.numerator, exact.denominator
    if denominator == 1 and -_EXACT <= numerator <= _EXACT:
        return numerator
    exponent = numerator.bit_length() - denominator.bit_length()
    if abs(exponent) > _MAX_BINARY_EXPONENT:
        raise NumberRangeError
    if denominator.bit_count() == 1 and -_EXACT <= numerator <= _EXACT:
        return exact
    if abs(numerator) << max(-exponent, 0) >= denominator << max(exponent, 0):
        exponent += 1
    up, down = max(PRECISION - exponent, 0), max(exponent - PRECISION, 0)
    mantissa, rest = divmod(numerator << up, divisor := denominator << down)
    mantissa += 2 * rest + (mantissa & 1) > divisor  # a tie goes to the even one
    rounded = Fraction(mantissa << down, 1 << up)
    return rounded.numerator if rounded.denominator == 1 else rounded


def _shortest(number: float) -> str:
    """Below a power of two, floats lie twice as close. The peers overlook that, and so may print fewer digits."""
    if abs(math.frexp(number)[0]) != 0.5:
        return repr(number)
    exact, margin = Fraction(number), Fraction(math.ulp(number)) / 2
    spellings = (f"{number:.{digits}e}" for digits in range(17))
    return next(spelling for spelling in spellings if abs(Fraction(spelling) - exact) <= margin)


def parse_number(text: str) -> Number:
    if len(text) < 100 and text.isascii() and text.isdigit():
        return int(text)
    match = _SYNTAX.fullmatch(text)
    if not match:
        raise ValueError("a number is required")
    mantissa, marker, exponent = match.groups()
    if mantissa is None:
        return float(text)
    if len(text) > 3 * MAX_DECIMAL_EXPONENT or (marker and abs(Decimal(exponent)) > _MAX_BINARY_EXPONENT):
        raise NumberRangeError
    exact = Fraction(Decimal(mantissa))
    return round_number(exact * Fraction(10 if marker in "eE" else 2) ** int(Decimal(exponent)) if marker else exact)


def format_number(number: Number) -> str:
    """The shortest decimal, without an exponent, that reads back as this number."""
    if isinstance(number, float):
        return "+Inf" if number > 0 else "-Inf"
    if type(number) is WholeDouble:
        number = round_number(float(number))
        assert isinstance(number, int)
    if isinstance(number, int) and -_EXACT <= number <= _EXACT:
        return str(number)

    def reads_back(digits: int) -> bool:
        return round_number(Fraction(to_decimal(number, digits))) == number

    digits = 17 if reads_back(17) else bisect_left(range(_MOST_DIGITS), True, lo=18, key=reads_back)
    return format(to_decimal(number, digits), "f")


def to_decimal(number: int | Fraction, digits: int) -> Decimal:
    """Rounds to significant digits, and drops trailing zeros."""
    context = Context(prec=digits)
    return context.normalize(context.divide(Decimal(number.numerator), Decimal(number.denominator)))


def numbers_equal(a: Number, b: Number) -> bool:
    """Numbers that print alike are equal, so that one read back from the state is no change."""
    inexact = type(a) is type(b) is Fraction or WholeDouble in (type(a), type(b))
    return a == b or (inexact and format_number(a) == format_number(b))
