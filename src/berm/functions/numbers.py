"""Functions on numbers."""

import math
import string
from functools import reduce

from berm.functions.declare import INNER_MARKS, SEQUENCES, QuotingError, Takes, builtin, require_kind, whole
from berm.hcl.interface import FunctionError
from berm.values import (
    DYNAMIC,
    NUMBER,
    ConversionError,
    List,
    Number,
    Sequence,
    Unknown,
    Value,
    convert,
    from_double,
    is_known,
    is_number,
    list_of,
    quote,
    round_number,
)
from berm.values.numbers import MAX_DECIMAL_EXPONENT, NumberRangeError

_MAX_RANGE = 1024
_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# The odd and the even coefficients of a polynomial for the logarithm, highest first.
_LOG_SERIES = (
    (0.14798198605116586, 0.1818357216161805, 0.2857142874366239, 0.6666666666666735),
    (0.15313837699209373, 0.22222198432149784, 0.3999999999940942),
)


@builtin(NUMBER, num=Takes(NUMBER, INNER_MARKS))
def abs_(number: Number) -> Value:
    return -number if number < 0 else number


@builtin(NUMBER, num=NUMBER)
def ceil(number: Number) -> Value:
    return number if isinstance(number, (int, float)) else math.ceil(number)


@builtin(NUMBER, num=NUMBER)
def floor(number: Number) -> Value:
    return number if isinstance(number, (int, float)) else math.floor(number)


@builtin(NUMBER, num=NUMBER)
def signum(number: Number) -> Value:
    return (whole(number) > 0) - (number < 0)


def _at_least_one(numbers: tuple[Number, ...]) -> tuple[Number, ...]:
    if not numbers:
        raise FunctionError("must pass at least one number")
    return numbers


@builtin(NUMBER, numbers=NUMBER)
def min_(*numbers: Number) -> Value:
    return min(_at_least_one(numbers))


@builtin(NUMBER, numbers=NUMBER)
def max_(*numbers: Number) -> Value:
    return max(_at_least_one(numbers))


def _add(a: Number, b: Number) -> Number:
    if isinstance(a, float) and a == -b:
        raise FunctionError("can't compute sum of opposing infinities")
    return a if isinstance(a, float) else b if isinstance(b, float) else round_number(a + b)


def _addend(value: Value) -> Number:
    try:
        if is_number(number := convert(value, NUMBER)):
            return number
    except ConversionError:
        pass
    raise FunctionError("argument must be list, set, or tuple of number values", 0)


@builtin(NUMBER, list=DYNAMIC)
def sum_(addends: Sequence) -> Value:
    require_kind(addends, SEQUENCES, 0)
    if not addends:
        raise FunctionError("cannot sum an empty list", 0)
    return reduce(_add, map(_addend, addends)) if is_known(addends) else Unknown(NUMBER)


@builtin(list_of(NUMBER), params=NUMBER)
def range_(*bounds: Number) -> Value:
    if not 1 <= len(bounds) <= 3:
        raise FunctionError("must have one, two, or three arguments")
    number, end = bounds[:2] if len(bounds) > 1 else (0, bounds[0])
    step = bounds[2] if len(bounds) == 3 else -1 if end < number else 1
    if step < 0 and end > number:
        raise FunctionError("end must be less than start when step is negative", 1)
    if step >= 0 and end < number:
        raise FunctionError("end must be greater than start when step is positive", 1)
    numbers: list[Number] = []
    while number > end if step < 0 else number < end:
        if not step:
            raise FunctionError("step must not be zero")
        if len(numbers) == _MAX_RANGE:
            raise FunctionError(f"more than {_MAX_RANGE} values were generated; use a shorter range or a larger step")
        numbers.append(number)
        number = _add(number, step)
    return List(numbers, NUMBER)


@builtin(NUMBER, number=Takes(DYNAMIC, kinds=("string",)), base=NUMBER)
def parseint(number: str, base: Number) -> Value:
    if not 2 <= (radix := whole(base, 1)) <= len(_DIGITS):
        raise FunctionError("base must be a whole number between 2 and 62 inclusive", 1)
    digits = number[1:] if number.startswith(("+", "-")) else number
    if radix <= 36 and digits.isascii():
        digits = digits.lower()
    if not digits or not set(digits) <= set(_DIGITS[:radix]):
        raise QuotingError("cannot parse {} as a base {} integer", quote(number), radix, argument=0)
    if len(digits.lstrip("0")) * math.log10(radix) > MAX_DECIMAL_EXPONENT:
        raise NumberRangeError
    size = reduce(lambda total, digit: total * radix + _DIGITS.index(digit), digits, 0)
    return -size if number[0] == "-" else size


def _double(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        raise FunctionError("value must lie between -1.8e308 and 1.8e308") from None


def _from_double(number: float) -> Number:
    if math.isnan(number):
        raise FunctionError("the result is not a real number")
    return from_double(number)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _logarithm(number: float) -> float:
    """By fdlibm's method, as the peers do: the C library's last digit often differs."""
    if not 0 < number < math.inf:
        return math.nan if number < 0 else number or -math.inf
    mantissa, exponent = math.frexp(number)
    if mantissa < math.sqrt(0.5):
        mantissa, exponent = mantissa * 2, exponent - 1
    excess = mantissa - 1
    ratio = excess / (2 + excess)
    square = ratio * ratio
    fourth = square * square
    odd, even = (reduce(lambda total, term: term + fourth * total, terms) for terms in _LOG_SERIES)
    half_square = 0.5 * excess * excess
    correction = ratio * (half_square + (square * odd + fourth * even)) + exponent * _LN2_LOW
    return exponent * _LN2_HIGH - (half_square - correction - excess)


@builtin(NUMBER, num=NUMBER, base=NUMBER)
def log(number: Number, base: Number) -> Value:
    return _from_double(_divide(_logarithm(_double(number)), _logarithm(_double(base))))


def _power(base: float, exponent: float) -> float:
    """By repeated squaring, as the peers do: C's `pow` rounds better, and so gives other last digits."""
    if math.isinf(exponent) or math.isinf(base):
        return math.pow(base, exponent)
    fraction, count = math.modf(abs(exponent))
    if fraction and base < 0:
        return math.nan
    if fraction > 0.5 and base:
        fraction, count = fraction - 1, count + 1
    result = 1.0 if not fraction else math.sqrt(base) if abs(exponent) == 0.5 else math.exp(fraction * _logarithm(base))
    for bit in reversed(f"{int(count):b}"):
        result *= base if bit == "1" else 1
        base *= base
    return _divide(1, result) if exponent < 0 else result


@builtin(NUMBER, num=NUMBER, power=NUMBER)
def pow_(number: Number, power: Number) -> Value:
    return _from_double(_power(_double(number), _double(power)))
