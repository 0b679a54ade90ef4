"""`condition ? a : b`."""

from collections.abc import Iterable
from functools import lru_cache

from berm.diagnostics import Range
from berm.hcl.errors import Problem, attempt, conclude, problem
from berm.hcl.interface import Context, Expression
from berm.hcl.memo import Memoized
from berm.values import (
    BOOL,
    DYNAMIC,
    HAS_MARKS,
    UNKNOWN,
    CollectionType,
    ConversionError,
    Null,
    ObjectType,
    TupleType,
    Type,
    Unknown,
    Value,
    convert,
    either,
    mark,
    quote,
    traits,
    type_of,
    unify,
    unmark,
)

_INCONSISTENT = "Inconsistent conditional result types"

Outcome = tuple[Value, list[Problem]]


class Conditional(Memoized):
    """`a ? b : c ? d : e` is one node, so that a chain of any length needs no recursion."""

    cases: list[tuple[Expression, Expression]]
    otherwise: Expression

    def children(self) -> Iterable[Expression]:
        return *(part for case in self.cases for part in case), self.otherwise

    def compute(self, context: Context) -> Value:
        # Every arm is evaluated, since each has a say in the result's type. Only the chosen one's errors count.
        problems: list[Problem] = []
        value = attempt(self.otherwise, context, problems)
        for position in reversed(range(len(self.cases))):
            value, problems = self._choose(position, value, problems, context)
        return conclude(value, problems)

    def _choose(self, position: int, false: Value, false_problems: list[Problem], context: Context) -> Outcome:
        condition, arm = self.cases[position]
        true_problems: list[Problem] = []
        true = attempt(arm, context, true_problems)
        type = _result_type(true, false)
        if type is None:
            secret = context.secret or bool((traits(true) | traits(false)) & HAS_MARKS)

            def detail() -> str:
                difference = _difference(type_of(true), type_of(false), secret)
                return f"The true and false result expressions must have consistent types. {difference}."

            arms = Range(self.range.source, arm.range.start, self.range.end)
            return UNKNOWN, [problem(_INCONSISTENT, detail, self, context, arms)]
        problems: list[Problem] = []
        choice = attempt(condition, context, problems)
        if isinstance(choice, bool) and isinstance(true, str) and isinstance(false, str):
            return (true, problems + true_problems) if choice else (false, problems + false_problems)
        choice, marks = unmark(choice)
        if isinstance(choice, Null):
            reason = "The condition value is null. Conditions must either be true or false."
            return Unknown(type), [*problems, problem("Null condition", reason, condition, context)]
        (bare_true, true_marks), (bare_false, false_marks) = unmark(true), unmark(false)
        marks |= true_marks | false_marks
        if isinstance(choice, Unknown):
            return mark(either(bare_true, bare_false, type), marks), problems
        try:
            choice = convert(choice, BOOL)
        except ConversionError:
            reason = "The condition expression must be of type bool."
            return Unknown(type), [*problems, problem("Incorrect condition type", reason, condition, context)]
        problems += true_problems if choice else false_problems
        try:
            return mark(convert(true if choice else false, type), marks), problems
        except ConversionError as wrong:
            reason = f"The {'true' if choice else 'false'} result value has the wrong type"
            reason += "." if context.secret else f": {wrong}."
            return Unknown(type), [*problems, problem(_INCONSISTENT, reason, arm if choice else self, context)]


def _result_type(true: Value, false: Value) -> Type | None:
    true_type, false_type = type_of(true), type_of(false)
    if true_type is false_type or (false_type is DYNAMIC and isinstance(false, Null)):
        return true_type
    if true_type is DYNAMIC and isinstance(true, Null):
        return false_type
    return DYNAMIC if DYNAMIC in (true_type, false_type) else _shared_type(true_type, false_type)


@lru_cache(maxsize=256)  # a long tuple's type costs as much to unify as the tuple is long
def _shared_type(a: Type, b: Type) -> Type | None:
    return unify((a, b))


def _difference(true: Type, false: Type, secret: bool) -> str:
    members: list[tuple[str, Type, Type]] = []
    if isinstance(true, ObjectType) and isinstance(false, ObjectType) and not secret:
        for side, other, has, lacks in ("true", "false", true, false), ("false", "true", false, true):
            if extra := sorted(has.attributes.keys() - lacks.attributes.keys()):
                return (
                    f"The '{side}' value includes object attribute {quote(extra[0])},"
                    f" which is absent in the '{other}' value"
                )
        members = [
            (f"object attribute {quote(name)}", of, false.attributes[name]) for name, of in true.attributes.items()
        ]
    elif isinstance(true, TupleType) and isinstance(false, TupleType):
        if len(true.elements) != len(false.elements):
            lengths = len(true.elements), len(false.elements)
            return "The 'true' tuple has length {}, but the 'false' tuple has length {}".format(*lengths)
        members = [(f"tuple element {index}", of, false.elements[index]) for index, of in enumerate(true.elements)]
    elif isinstance(true, CollectionType) and isinstance(false, CollectionType) and true.kind == false.kind:
        return f"Mismatched {true.kind} element types: {_difference(true.element, false.element, secret)}"
    for place, a, b in members:
        if unify((a, b)) is None:
            return f"Type mismatch for {place}: {_difference(a, b, secret)}"
    if str(true) == str(false):
        return "At least one nested attribute or element is not compatible across the 'true' and 'false' values"
    return f"The 'true' value is {true}, but the 'false' value is {false}"
