"""References, and the attributes, indexes and splats that follow a value."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from berm.diagnostics import Range
from berm.hcl.errors import EvaluationError, Problem, attempt, conclude, problem
from berm.hcl.indexing import StepError, get_attribute, get_index
from berm.hcl.interface import Context, Expression, Step, Traversal
from berm.hcl.memo import Memoized
from berm.values import (
    DYNAMIC,
    UNKNOWN,
    CollectionType,
    List,
    Null,
    Object,
    Sequence,
    Tuple,
    Type,
    Unknown,
    Value,
    convert,
    kind_of,
    list_of,
    mark,
    member_types,
    settle,
    tuple_of,
    type_of,
    unmark,
)


def _take(value: Value, step: Step) -> Value:
    return get_attribute(value, str(step.key)) if step.is_attribute else get_index(value, step.key)


def _step_problem(failed: StepError, subject: Expression, context: Context, range: Range) -> Problem:
    # Its frames hold the list that this problem joins: a cycle, left behind by every `try` that moves on.
    failed.__traceback__ = failed.__context__ = None
    return problem(failed.summary, lambda: failed.explain(context.secret), subject, context, range)


class Reference(Expression):
    traversal: Traversal

    def evaluate(self, context: Context) -> Value:
        traversal = self.traversal
        steps = traversal.steps
        value = context.names.get(traversal.root)
        if value is None:
            value, used = context.scope.resolve(traversal)
            steps = steps[used:]
        for step in steps:
            if type(value) is Object and type(step.key) is str and step.key in value:
                value = value[step.key]
                continue
            try:
                value = _take(value, step)
            except StepError as failed:
                raise EvaluationError([_step_problem(failed, self, context, step.range)]) from None
        return value

    def traversals(self) -> Iterable[Traversal]:
        return (self.traversal,)


class Index(Struct):
    """An index whose key is not a literal."""

    key: Expression
    range: Range


class Each(Struct):
    """A splat and the steps that it applies to each element."""

    steps: list["Accessor"]
    range: Range


Accessor: TypeAlias = Step | Index | Each


def _keys(steps: list[Accessor]) -> Iterator[Expression]:
    for step in steps:
        if isinstance(step, Index):
            yield step.key
        elif isinstance(step, Each):
            yield from _keys(step.steps)


class Access(Memoized):
    """Steps after any expression. A splat can only be the last: the parser nests what follows one."""

    source: Expression
    steps: list[Accessor]

    def children(self) -> Iterable[Expression]:
        return self.source, *_keys(self.steps)

    def compute(self, context: Context) -> Value:
        problems: list[Problem] = []
        source = attempt(self.source, context, problems)
        return conclude(self._follow(source, self.steps, context, problems), problems)

    def _follow(self, value: Value, steps: list[Accessor], context: Context, problems: list[Problem]) -> Value:
        for step in steps:
            try:
                if isinstance(step, Step):
                    value = _take(value, step)
                elif isinstance(step, Index):
                    value = get_index(value, attempt(step.key, context, problems))
                elif problems:
                    value = UNKNOWN
                else:
                    value = self._splat(value, step.steps, context, problems)
            except StepError as failed:
                problems.append(_step_problem(failed, self, context, step.range))
                value = UNKNOWN
        return value

    def _splat(self, given: Value, steps: list[Accessor], context: Context, problems: list[Problem]) -> Value:
        source, marks = unmark(given)
        if marks:
            context = Context(context.scope, context.names, True)
        kind = kind_of(source)
        if kind in ("tuple", "list", "set"):
            return mark(self._each(source, steps, context, problems), marks)
        if isinstance(source, Null):
            return mark(Tuple(), marks)
        single = UNKNOWN if kind == "dynamic" else self._each(Tuple([given]), steps, context, problems)
        return mark(UNKNOWN if isinstance(source, Unknown) and not source.not_null else single, marks)

    def _each(self, source: Value, steps: list[Accessor], context: Context, problems: list[Problem]) -> Value:
        if isinstance(source, Null):
            detail = "Splat expressions (with the * symbol) cannot be applied to null sequences."
            raise StepError("Splat of null value", detail)
        if isinstance(source, Unknown):
            type = self._splat_type(source, steps, context, problems)
            return settle(Unknown(type, True, min_length=source.min_length, max_length=source.max_length))
        assert isinstance(source, Sequence)
        results = [self._follow(element, steps, context, problems) for element in source] if steps else source
        if problems:
            return Unknown(self._splat_type(source, steps, context, []))
        if isinstance(source, Tuple):
            return Tuple(results)
        if not results:
            return convert(Tuple(), self._splat_type(source, steps, context, problems))
        element = next((type for type in map(type_of, results) if type is not DYNAMIC), DYNAMIC)
        return List(results, element) if all(type_of(result) is element for result in results) else Tuple(results)

    def _splat_type(self, source: Value, steps: list[Accessor], context: Context, problems: list[Problem]) -> Type:
        type = type_of(source)
        members = [type_of(self._follow(Unknown(member), steps, context, problems)) for member in member_types(type)]
        return list_of(members[0]) if isinstance(type, CollectionType) else tuple_of(members)
