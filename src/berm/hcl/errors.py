"""Failures of evaluation. `try` and conditionals discard most of them, so their text is only made on demand."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from berm.diagnostics import BermError, Diagnostic, Range, failure
from berm.hcl.interface import Context, Expression, Step, Traversal
from berm.values import (
    DYNAMIC,
    EPHEMERAL,
    UNKNOWN,
    Keyed,
    Marked,
    Null,
    ObjectType,
    Sequence,
    Unknown,
    Value,
    format_number,
    is_number,
    quote,
    type_of,
)

Problem = Callable[[], Diagnostic]
Detail = str | Callable[[], str]

_LONGEST_SHOWN = 10_000


class EvaluationError(BermError):
    """`value` stands in for the result: evaluation goes on with it, to find more errors and to infer types."""

    def __init__(self, problems: list[Problem], value: Value = UNKNOWN) -> None:
        self.problems = problems
        self.value = value

    def __getattr__(self, name: str) -> tuple[Diagnostic, ...]:
        if name != "diagnostics":
            raise AttributeError(name)
        self.diagnostics = tuple(dict.fromkeys(problem() for problem in self.problems))
        return self.diagnostics


def problem(summary: str, detail: Detail, subject: Expression, context: Context, range: Range | None = None) -> Problem:
    def build() -> Diagnostic:
        text = detail if isinstance(detail, str) else detail()
        values = () if context.secret else tuple(sorted(dict(referenced_values(subject, context)).items()))
        return Diagnostic("error", summary, text, range or subject.range, values=values)

    return build


def attempt(expression: Expression, context: Context, problems: list[Problem]) -> Value:
    """The expression's value, or its stand-in once its problems are added to the list."""
    try:
        return expression.evaluate(context)
    except EvaluationError as failed:
        problems += failed.problems
        return failed.value


def conclude(value: Value, problems: list[Problem]) -> Value:
    if problems:
        raise EvaluationError(problems, value)
    return value


def too_large(subject: Expression, excess: str) -> BermError:
    """Not an `EvaluationError`: if `try` could hide it, the limit would change a result instead of refusing it."""
    return failure("Value too large", f"This would make a value with more than {excess}.", subject.range)


def referenced_values(subject: Expression, context: Context) -> Iterator[tuple[str, str]]:
    from berm.hcl.references import Reference  # which imports this module

    for traversal in subject.traversals():
        for length in range(len(traversal.steps), 0, -1):
            start = Traversal(traversal.root, traversal.steps[:length], traversal.range)
            with suppress(BermError):
                value = Reference(start.range, start).evaluate(context)
                yield start.root + "".join(map(_spell, start.steps)), _describe(value)
                break


def _spell(step: Step) -> str:
    return f".{step.key}" if step.is_attribute else f"[{_brief(step.key)}]"


def _describe(value: Value) -> str:
    if isinstance(value, Marked):
        return "has an ephemeral value" if value.marks == EPHEMERAL else "has a sensitive value"
    if isinstance(value, Unknown):
        return (
            "will be known only after apply" if value.type is DYNAMIC else f"is a {value.type}, known only after apply"
        )
    return f"is {_brief(value)}"


def _brief(value: Value) -> str:
    if isinstance(value, str):
        return quote(value) if len(value) <= _LONGEST_SHOWN else f"a string of {len(value):,} characters"
    if is_number(value):
        return format_number(value)
    if isinstance(value, Null):
        return "null"
    if not isinstance(value, (Sequence, Keyed)):
        return "true" if value else "false"
    type = type_of(value)
    if isinstance(type, ObjectType):
        if len(value) == 1:
            return f"object with 1 attribute {quote(*type.attributes)}"
        return f"object with {len(value) or 'no'} attributes"
    return f"{type} with {len(value)} element{'s' * (len(value) > 1)}" if value else f"empty {type}"
