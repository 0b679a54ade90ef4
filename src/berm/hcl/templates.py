"""Strings made of parts."""

from collections.abc import Iterable

from berm.hcl.constructors import Literal, Parentheses, Role, evaluate_as
from berm.hcl.errors import Problem, attempt, conclude, too_large
from berm.hcl.interface import Context, Expression
from berm.hcl.memo import Memoized
from berm.values import (
    MAX_TEXT,
    NO_MARKS,
    STRING,
    Sequence,
    Unknown,
    Value,
    is_known,
    mark,
    safe_prefix,
    text,
    unmark,
    unmark_deep,
)

_PART = Role(
    str,
    "Invalid template interpolation value",
    "Cannot include the given value in a string template",
    "The expression result is null. Cannot include a null value in a string template.",
    stand_in="",
)


def _join(pieces: list[str], subject: Expression) -> str:
    if sum(map(len, pieces)) > MAX_TEXT:
        raise too_large(subject, f"{MAX_TEXT:,} characters")
    return text("".join(pieces))


class Interpolation(Parentheses):
    """A template that is only `${...}`. It gives that value as it is, whatever its type."""


class Template(Memoized):
    parts: list[Expression]

    def children(self) -> Iterable[Expression]:
        return self.parts

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        pieces: list[str] = []
        marks = NO_MARKS
        known = True
        for part in self.parts:
            if type(part) is Literal and type(part.value) is str:
                piece: Value = part.value
            else:
                piece, part_marks = evaluate_as(_PART, part, context, problems)
                marks |= part_marks
            if not isinstance(piece, str):
                known = False
            elif known:
                pieces.append(piece)
        joined = _join(pieces, self)
        return conclude(mark(joined if known else Unknown(STRING, True, safe_prefix(joined)), marks), problems)


class Join(Expression):
    """The `%{for}` directive: a `for` expression whose results are all strings."""

    loop: Expression

    def children(self) -> Iterable[Expression]:
        return (self.loop,)

    def evaluate(self, context: Context) -> Value:
        problems: list[Problem] = []
        results, marks = unmark(attempt(self.loop, context, problems))
        if isinstance(results, Sequence) and is_known(results):
            pieces, inner_marks = unmark_deep(results)
            assert isinstance(pieces, Sequence)
            return conclude(mark(_join(list(map(str, pieces)), self), marks | inner_marks), problems)
        return conclude(mark(Unknown(STRING), marks) if isinstance(results, Sequence) else Unknown(STRING), problems)
