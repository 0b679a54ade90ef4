"""Literals, tuples, objects and `for` expressions."""

from collections.abc import Iterable

from berm.hcl.errors import EvaluationError, Problem, attempt, conclude, problem
from berm.hcl.indexing import kind_of
from berm.hcl.interface import Context, Expression, Traversal
from berm.hcl.memo import Memoized
from berm.values import (
    BOOL,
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
    Type,
    Value,
    convert,
    entries,
    mark,
    quote,
    unmark,
)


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


class TupleConstructor(Memoized):
    elements: list[Expression]

    def children(self) -> Iterable[Expression]:
        return self.elements

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        return conclude(Tuple([attempt(element, context, problems) for element in self.elements]), problems)


# The type wanted, then the summary and detail for a null, and for a value that does not convert.
Role = tuple[Type, str, str, str, str]

_OBJECT_KEY: Role = (
    STRING,
    "Null value as key",
    "Can't use a null value as a key.",
    "Incorrect key type",
    "Can't use this value as a key",
)
_FOR_KEY: Role = (
    STRING,
    "Invalid object key",
    "Key expression in 'for' expression must not produce a null value.",
    "Invalid object key",
    "The key expression produced an invalid result",
)
_FOR_CONDITION: Role = (
    BOOL,
    "Invalid 'for' condition",
    "The value of the 'if' clause must not be null.",
    "Invalid 'for' condition",
    "The 'if' clause value is invalid",
)


def evaluate_as(role: Role, expression: Expression, context: Context, problems: list[Problem]) -> tuple[Value, Marks]:
    """A value that is unmarked, not null and of the role's type; unknown if that cannot be had."""
    value, marks = unmark(attempt(expression, context, problems))
    if isinstance(value, Null):
        problems.append(problem(role[1], role[2], expression, context))
        return UNKNOWN, marks
    try:
        return convert(value, role[0]), marks
    except ConversionError as reason:
        problems.append(problem(role[3], f"{role[4]}: {reason}.", expression, context))
        return UNKNOWN, marks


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
            if type(key) is BareKey:
                name = key.value
            else:
                name, key_marks = evaluate_as(_OBJECT_KEY, key, context, problems)
                marks |= key_marks
            value = attempt(element, context, problems)
            if not isinstance(name, str):
                known = False
                continue
            if name in result:
                self.repeated(name, key, context)
            result[name] = value
        return conclude(mark(result if known else UNKNOWN, marks), problems)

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
        if marks:
            context = Context(context.scope, context.names, True)
        if self.condition and kind != "dynamic":
            # A condition that could never work is an error even when there is nothing to iterate over.
            before = len(problems)
            marks |= evaluate_as(_FOR_CONDITION, self.condition, self._bind(context, UNKNOWN, UNKNOWN), problems)[1]
            if len(problems) > before:
                raise EvaluationError(problems)
        result = self._collect(collection, context, problems) if isinstance(collection, (Sequence, Keyed)) else UNKNOWN
        return conclude(mark(result, marks), problems)

    def _bind(self, context: Context, key: Value, element: Value) -> Context:
        names = {**context.names, self.key_name: key} if self.key_name else {**context.names}
        names[self.value_name] = element
        return Context(context.scope, names, context.secret)

    def _collect(self, collection: Sequence | Keyed, context: Context, problems: list[Problem]) -> Value:
        elements: list[Value] = []
        groups: dict[str, list[Value]] = {}
        marks = NO_MARKS
        known = True
        for position, element in entries(collection):
            inner = self._bind(context, position, element)
            if self.condition:
                included, condition_marks = evaluate_as(_FOR_CONDITION, self.condition, inner, problems)
                marks |= condition_marks
                if included is not True:
                    known &= included is False
                    continue
            if not self.key:
                elements.append(attempt(self.value, inner, problems))
                continue
            name, key_marks = evaluate_as(_FOR_KEY, self.key, inner, problems)
            marks |= key_marks
            if not isinstance(name, str):
                known = False
                continue
            if name in groups and not self.grouped:
                problems.append(_duplicate(name, self.key, inner, bool(marks) or context.secret))
            groups.setdefault(name, []).append(attempt(self.value, inner, problems))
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
