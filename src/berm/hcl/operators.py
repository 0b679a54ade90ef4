"""Arithmetic, comparison and logic."""

import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from berm.diagnostics import Range
from berm.hcl.errors import Problem, attempt, conclude, problem
from berm.hcl.interface import Context, Expression
from berm.hcl.memo import Memoized
from berm.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    ConversionError,
    Null,
    Number,
    Type,
    Unknown,
    Value,
    convert,
    equals,
    is_number,
    mark,
    number_bounds,
    round_number,
    unmark,
)

_SOME_BOOL = Unknown(BOOL, not_null=True)
_SOME_NUMBER = Unknown(NUMBER, not_null=True)


def _sign(number: Number) -> float:
    return -1.0 if number < 0 else 1.0 if number else 0.0


def _arithmetic(exact: Callable[[Any, Any], Number], undefined: str) -> Callable[[Value, Value], Value]:
    def apply(a: Value, b: Value) -> Value:
        if not (is_number(a) and is_number(b)):
            return _SOME_NUMBER
        if isinstance(a, float) or isinstance(b, float):
            # Next to an infinity only the sign matters, and a huge number would not fit a float.
            a, b = (number if isinstance(number, float) else _sign(number) for number in (a, b))
        result = exact(a, b)
        if isinstance(result, float) and math.isnan(result):
            raise ValueError(undefined)
        return round_number(result)

    return apply


def _divide(a: Number, b: Number) -> Number:
    if not b:
        return _sign(a) * math.inf
    return a / b if isinstance(a, float) or isinstance(b, float) else Fraction(a, b)


def _modulo(a: Number, b: Number) -> Number:
    if isinstance(a, float):
        return math.nan
    return a - round_number(b * math.trunc(round_number(Fraction(a) / b))) if b else a


def _less(a: Value, b: Value) -> Value:
    if is_number(a) and is_number(b):
        return a < b
    ((a_min, _), (a_max, _)), ((b_min, _), (b_max, _)) = number_bounds(a), number_bounds(b)
    return True if a_max < b_min else False if a_min > b_max else _SOME_BOOL


def _less_or_equal(a: Value, b: Value) -> Value:
    less = _less(a, b)
    equal = less is True or equals(a, b)
    return True if equal is True else False if less is False and equal is False else _SOME_BOOL


def _not(value: Value) -> Value:
    value, marks = unmark(value)
    return mark(_SOME_BOOL if isinstance(value, Unknown) else not value, marks)


_subtract = _arithmetic(operator.sub, "can't subtract infinity from itself")

# The type of the operands, the type of the result, and the operation.
_BINARY: dict[str, tuple[Type, Type, Callable[[Value, Value], Value]]] = {
    "+": (NUMBER, NUMBER, _arithmetic(operator.add, "can't compute sum of opposing infinities")),
    "-": (NUMBER, NUMBER, _subtract),
    "*": (NUMBER, NUMBER, _arithmetic(operator.mul, "can't multiply zero by infinity")),
    "/": (NUMBER, NUMBER, _arithmetic(_divide, "can't divide zero by zero or infinity by infinity")),
    "%": (NUMBER, NUMBER, _arithmetic(_modulo, "can't use modulo with infinity")),
    "<": (NUMBER, BOOL, _less),
    ">": (NUMBER, BOOL, lambda a, b: _less(b, a)),
    "<=": (NUMBER, BOOL, _less_or_equal),
    ">=": (NUMBER, BOOL, lambda a, b: _less_or_equal(b, a)),
    "==": (DYNAMIC, BOOL, equals),
    "!=": (DYNAMIC, BOOL, lambda a, b: _not(equals(a, b))),
    "&&": (BOOL, BOOL, lambda a, b: a and b),
    "||": (BOOL, BOOL, lambda a, b: a or b),
}


# Known, unmarked operands of one plain type need none of the checks. By symbol and Python type.
_DIRECT: dict[tuple[str, type], Callable[[Any, Any], Value]] = {
    **{("==", plain): operator.eq for plain in (str, int, bool)},
    **{("!=", plain): operator.ne for plain in (str, int, bool)},
    ("<", int): operator.lt,
    (">", int): operator.gt,
    ("<=", int): operator.le,
    (">=", int): operator.ge,
    ("&&", bool): operator.and_,
    ("||", bool): operator.or_,
}


def _short_circuit(
    deciding: bool, a: Value, b: Value, a_problems: list[Problem], b_problems: list[Problem]
) -> tuple[Value, list[Problem]] | None:
    """The result of `&&` or `||` where one side settles it, with that side's problems alone."""
    a_unknown, b_unknown = isinstance(a, Unknown), isinstance(b, Unknown)
    if not a_unknown and (a is True) is deciding:
        return deciding, a_problems
    if not b_unknown and (b is True) is deciding:
        return deciding, b_problems
    if a_unknown and not (b_unknown and a_problems):
        return _SOME_BOOL, a_problems
    return (_SOME_BOOL, b_problems) if b_unknown and not a_unknown else None


class Operation(Memoized):
    """Binary operators applied from left to right. Being flat, a chain of any length needs no recursion."""

    first: Expression
    rest: list[tuple[str, Expression]]

    def children(self) -> Iterable[Expression]:
        return self.first, *(operand for _, operand in self.rest)

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        value = attempt(self.first, context, problems)
        for position in range(len(self.rest)):
            value, problems = self._apply(position, value, problems, context)
        return conclude(value, problems)

    def _apply(
        self, position: int, left: Value, left_problems: list[Problem], context: Context
    ) -> tuple[Value, list[Problem]]:
        symbol, operand = self.rest[position]
        right_problems: list[Problem] = []
        right = attempt(operand, context, right_problems)
        direct = type(left) is type(right) and _DIRECT.get((symbol, type(left)))
        if direct and not (left_problems or right_problems):
            return direct(left, right), left_problems
        operand_type, result_type, operate = _BINARY[symbol]
        problems: list[Problem] = []
        try:
            left = convert(left, operand_type)
        except ConversionError as reason:
            detail = f"Unsuitable value for left operand: {reason}."
            problems.append(problem("Invalid operand", detail, self._up_to(position), context))
        try:
            right = convert(right, operand_type)
        except ConversionError as reason:
            detail = f"Unsuitable value for right operand: {reason}."
            problems.append(problem("Invalid operand", detail, operand, context))
        if problems:
            return Unknown(result_type), left_problems + problems + right_problems
        left, marks = unmark(left)
        right, right_marks = unmark(right)
        marks |= right_marks
        if operand_type is BOOL and (
            early := _short_circuit(symbol == "||", left, right, left_problems, right_problems)
        ):
            return mark(early[0], marks), early[1]
        left_problems += right_problems
        if left_problems:
            return mark(Unknown(result_type), marks), left_problems
        try:
            if operand_type is not DYNAMIC and (isinstance(left, Null) or isinstance(right, Null)):
                raise ValueError("argument must not be null")
            return mark(operate(left, right), marks), problems
        except ValueError as reason:
            detail = f"Error during operation: {reason}."
            return Unknown(result_type), [problem("Operation failed", detail, self._up_to(position + 1), context)]

    def _up_to(self, position: int) -> Expression:
        if not position:
            return self.first
        end = self.rest[position - 1][1].range.end
        return Operation(Range(self.range.source, self.range.start, end), self.first, self.rest[:position])


class Unary(Expression):
    symbol: str
    operand: Expression

    def children(self) -> Iterable[Expression]:
        return (self.operand,)

    def evaluate(self, context: Context) -> Value:
        type = BOOL if self.symbol == "!" else NUMBER
        problems: list[Problem] = []
        try:
            value, marks = unmark(convert(attempt(self.operand, context, problems), type))
        except ConversionError as reason:
            detail = f"Unsuitable value for unary operand: {reason}."
            problems.append(problem("Invalid operand", detail, self.operand, context))
        else:
            if isinstance(value, Null) and not problems:
                detail = "Error during operation: argument must not be null."
                problems.append(problem("Operation failed", detail, self, context))
            if isinstance(value, Unknown) and not problems:
                return Unknown(type, not_null=True)  # as in the peers, the marks come back with the value
            if not problems:
                return mark(_not(value) if type is BOOL else _subtract(0, value), marks)
        return conclude(Unknown(type), problems)
