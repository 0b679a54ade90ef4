"""Literals, tuples, objects and `for` expressions."""

from collections.abc import Iterable

from msgspec import Struct, structs

from berm.diagnostics import failure
from berm.hcl.errors import EvaluationError, Problem, attempt, conclude, problem, too_large
from berm.hcl.interface import Context, Expression, Loop, Traversal
from berm.hcl.memo import Memoized
from berm.hcl.references import Reference
from berm.values import (
    BOOL,
    MAX_NESTING,
    MAX_PARTS,
    NO_MARKS,
    STRING,
    UNKNOWN,
    ConversionError,
    Keyed,
    Marks,
    Null,
    Object,
    Sequence,
    Tuple,
    Unknown,
    Value,
    convert,
    entries,
    extent,
    format_number,
    kind_of,
    mark,
    quote,
    unmark,
)

MAX_REPEATS = 500_000_000


class Literal(Expression):
    value: Value

    def evaluate(self, context: Context) -> Value:
        return self.value

    def traversals(self) -> Iterable[Traversal]:
        return ()


class BareKey(Literal):
    """An object's key written as a plain name."""


class Parentheses(Expression):
    inner: Expression

    def evaluate(self, context: Context) -> Value:
        return self.inner.evaluate(context)

    def children(self) -> Iterable[Expression]:
        return (self.inner,)


def _limit(parts: int, levels: int, subject: Expression) -> None:
    if parts > MAX_PARTS:
        raise too_large(subject, f"{MAX_PARTS:,} parts")
    if levels > MAX_NESTING:
        raise too_large(subject, f"{MAX_NESTING} levels")


class TupleConstructor(Memoized):
    elements: list[Expression]

    def children(self) -> Iterable[Expression]:
        return self.elements

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        result = Tuple([attempt(element, context, problems) for element in self.elements])
        _limit(*extent(result), self)
        return conclude(result, problems)


class Role(Struct, frozen=True):
    """A place that needs a string or a bool, and what to say of a value that is neither."""

    wanted: type
    summary: str
    detail: str
    null_detail: str
    null_summary: str = ""
    checks_unknown: bool = False  # whether an unknown of the wrong type is an error already
    stand_in: Value = UNKNOWN  # what evaluation goes on with, after a value that is null or of the wrong type


_OBJECT_KEY = Role(
    str,
    "Incorrect key type",
    "Can't use this value as a key",
    "Can't use a null value as a key.",
    "Null value as key",
    checks_unknown=True,
)
_FOR_KEY = Role(
    str,
    "Invalid object key",
    "The key expression produced an invalid result",
    "Key expression in 'for' expression must not produce a null value.",
)
_FOR_CONDITION = Role(
    bool,
    "Invalid 'for' condition",
    "The 'if' clause value is invalid",
    "The value of the 'if' clause must not be null.",
)
_KEYED_FOR_CONDITION = structs.replace(_FOR_CONDITION, checks_unknown=True)
_ANY_FOR_CONDITION = structs.replace(_KEYED_FOR_CONDITION, null_summary="Condition is null")
_AMBIGUOUS = (
    "If this key is meant as a reference, wrap it in parentheses. If it is a name with periods, put it in quotes."
)


def evaluate_as(
    role: Role, expression: Expression, context: Context, problems: list[Problem], strict: bool = True
) -> tuple[Value, Marks]:
    """A value that is unmarked, not null and of the role's type, unless it is unknown or a stand-in.

    Unless `strict`, a value that does not suit the role is not a problem.
    """
    value = attempt(expression, context, problems)
    if type(value) is role.wanted:
        return value, NO_MARKS
    if type(value) is int and role.wanted is str:
        return format_number(value), NO_MARKS
    value, marks = unmark(value)
    if isinstance(value, Unknown) and not role.checks_unknown:
        return value, marks
    summary, detail = role.null_summary or role.summary, role.null_detail
    if not isinstance(value, Null):
        try:
            return convert(value, BOOL if role.wanted is bool else STRING), marks
        except ConversionError as reason:
            summary, detail = role.summary, f"{role.detail}: {reason}."
    if strict:
        problems.append(problem(summary, detail, expression, context))
    return role.stand_in, marks


class ObjectConstructor(Memoized):
    pairs: list[tuple[Expression, Expression]]

    def children(self) -> Iterable[Expression]:
        return [part for pair in self.pairs for part in pair]

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        result = Object()
        marks = NO_MARKS
        known = True
        for key, element in self.pairs:
            if isinstance(key, Literal) and type(key.value) is str:
                name: Value = key.value
            elif type(key) is Reference:
                problems.append(problem("Ambiguous attribute key", _AMBIGUOUS, key, context))
                name = UNKNOWN
            else:
                before = len(problems)
                name, key_marks = evaluate_as(_OBJECT_KEY, key, context, problems)
                known &= len(problems) == before
                marks |= key_marks
            value = element.value if type(element) is Literal else attempt(element, context, problems)
            if not isinstance(name, str):
                known = False
                continue
            if name in result:
                self.repeated(name, key, context)
            result[name] = value
        _limit(*extent(result), self)
        return conclude(mark(result, marks) if known else UNKNOWN, problems)

    def repeated(self, name: str, key: Expression, context: Context) -> None:
        """The native syntax lets the last one win."""


class For(Memoized):
    key_name: str | None
    value_name: str
    collection: Expression
    key: Expression | None  # given when the result is an object
    value: Expression
    condition: Expression | None = None
    grouped: bool = False

    def children(self) -> Iterable[Expression]:
        return self.collection, *self._body()

    def _body(self) -> list[Expression]:
        return [part for part in (self.key, self.value, self.condition) if part]

    def traversals(self) -> Iterable[Traversal]:
        own = self.key_name, self.value_name
        inner = [traversal for part in self._body() for traversal in part.traversals() if traversal.root not in own]
        return [*self.collection.traversals(), *inner]

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        collection, marks = unmark(attempt(self.collection, context, problems))
        kind = kind_of(collection)
        if isinstance(collection, Null) or kind in ("string", "number", "bool"):
            null = isinstance(collection, Null)
            summary = f"Iteration over {'null' if null else 'non-iterable'} value"
            what = "A null value" if null else f"A value of type {kind}"
            detail = f"{what} cannot be used as the collection in a 'for' expression."
            raise EvaluationError([*problems, problem(summary, detail, self.collection, context)])
        if kind == "dynamic":
            return conclude(UNKNOWN, problems)
        repeats = context.repeats * (len(collection) if isinstance(collection, (Sequence, Keyed)) else 0)
        if repeats > MAX_REPEATS:
            detail = f"With the loops around it, this one would run more than {MAX_REPEATS:,} times."
            raise failure("Too many iterations", detail, self.range)
        loop = Loop((self.key_name, self.value_name))
        context = Context(context.scope, context.names, context.secret or bool(marks), repeats, loop)
        condition_marks = NO_MARKS
        if self.condition:
            # A condition that could never work is an error even when there is nothing to iterate over.
            before = len(problems)
            anything = self._bind(context, UNKNOWN, UNKNOWN)
            _, condition_marks = evaluate_as(_ANY_FOR_CONDITION, self.condition, anything, problems)
            if len(problems) > before:
                raise EvaluationError(problems)
        if not isinstance(collection, (Sequence, Keyed)):
            return conclude(mark(UNKNOWN, marks | condition_marks), problems)
        return conclude(mark(self._collect(collection, context, problems), marks), problems)

    def _bind(self, context: Context, key: Value, element: Value) -> Context:
        names = {**context.names, self.key_name: key} if self.key_name else {**context.names}
        names[self.value_name] = element
        return Context(context.scope, names, context.secret, context.repeats, context.loop)

    def _collect(self, collection: Sequence | Keyed, context: Context, problems: list[Problem]) -> Value:
        elements: list[Value] = []
        groups: dict[str, list[Value]] = {}
        marks = NO_MARKS
        known = True  # once it is not, the peers leave unsuitable keys and conditions for the apply to find
        parts = 0
        for position, element in entries(collection):
            inner = self._bind(context, position, element)
            if self.condition:
                role = _KEYED_FOR_CONDITION if self.key else _FOR_CONDITION
                included, condition_marks = evaluate_as(role, self.condition, inner, problems, known)
                marks |= condition_marks
                if included is not True:
                    known &= included is False
                    continue
            group = elements
            if self.key:
                name, key_marks = evaluate_as(_FOR_KEY, self.key, inner, problems, known)
                marks |= key_marks
                if not isinstance(name, str):
                    known = False
                    continue
                if name in groups and not self.grouped:
                    problems.append(_duplicate(name, self.key, inner, bool(marks) or context.secret))
                group = groups.setdefault(name, [])
            group.append(value := attempt(self.value, inner, problems))
            if type(value) is not str:
                inner_parts, levels = extent(value)
                parts += inner_parts
                _limit(parts, levels + 1, self)
        if not known:
            return mark(UNKNOWN, marks)
        if not self.key:
            return mark(Tuple(elements), marks)
        return mark(Object({name: Tuple(group) if self.grouped else group[0] for name, group in groups.items()}), marks)


def _duplicate(name: str, key: Expression, context: Context, secret: bool) -> Problem:
    detail = (
        f"Two different items produced {'the same key' if secret else 'the key ' + quote(name)} in this 'for'"
        " expression. If duplicates are expected, use the ellipsis (...) after the value expression to enable grouping"
        " by key."
    )
    return problem("Duplicate object key", detail, key, context)
