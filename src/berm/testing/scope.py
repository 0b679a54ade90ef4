"""What the names in a test file's expressions mean."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from berm.diagnostics import did_you_mean, failure
from berm.hcl import Attribute, Block, Body, Content, Context, Expression, Function, Traversal
from berm.values import Object, Value

# Gives a value by name, or None. It may raise `BermError`.
Lookup = Callable[[str], Value | None]
Resolver = Callable[[Traversal], tuple[Value, int]]


class FunctionSource(Protocol):
    def function(self, name: str) -> Function | None: ...

    def function_names(self) -> Iterable[str]: ...


def name_in(traversal: Traversal) -> str:
    name = traversal.steps[0].key if traversal.steps else None
    if not isinstance(name, str):
        root = traversal.root
        raise failure("Invalid reference", f'A name must follow "{root}", as in {root}.example.', traversal.range)
    return name


class SuiteScope:
    """Knows `var` and `run`. Other names go to `module`, where an expression may see the module under test."""

    def __init__(
        self, functions: FunctionSource, variable: Lookup, runs: Mapping[str, Object], module: Resolver | None = None
    ) -> None:
        self.memo: dict[int, Value] = {}
        self.function = functions.function
        self.function_names = functions.function_names
        self._variable = variable
        self._runs = runs
        self._module = module

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        if traversal.root == "var":
            name = name_in(traversal)
            if (value := self._variable(name)) is None:
                detail = f"Nothing gives var.{name} a value here: no variables block, default, -var or .tfvars file."
                raise failure("Reference to undeclared input variable", detail, traversal.range)
            return value, 1
        if traversal.root == "run":
            name = name_in(traversal)
            if name not in self._runs:
                detail = f'No earlier run named "{name}" has applied its plan.{did_you_mean(name, self._runs)}'
                raise failure("Reference to unavailable run", detail, traversal.range)
            return self._runs[name], 1
        if self._module is None:
            detail = f'There is no "{traversal.root}" here. Only var.NAME and run.NAME are known before a run starts.'
            raise failure("Unknown variable", detail, traversal.range)
        return self._module(traversal)


class _Overlay:
    """A module's scope, except for the references that are the test file's own."""

    def __init__(self, context: Context, suite: SuiteScope, is_own: Callable[[Traversal], bool]) -> None:
        self.memo: dict[int, Value] = {}
        self.function = context.scope.function
        self.function_names = context.scope.function_names
        self.resolve: Resolver = lambda traversal: (suite if is_own(traversal) else context.scope).resolve(traversal)


class _Bound(Expression):
    inner: Expression
    suite: SuiteScope
    is_own: Callable[[Traversal], bool]

    def evaluate(self, context: Context) -> Value:
        return self.inner.evaluate(Context(_Overlay(context, self.suite, self.is_own), context.names, context.secret))

    def traversals(self) -> Iterable[Traversal]:
        return [traversal for traversal in self.inner.traversals() if not self.is_own(traversal)]

    def children(self) -> Iterable[Expression]:
        return (self.inner,)


class BoundBody(Body):
    """A test file's provider block, which the module evaluates although it may refer to runs and test variables."""

    def __init__(self, body: Body, suite: SuiteScope, is_own: Callable[[Traversal], bool]) -> None:
        self.range = body.range
        self._body = body
        self._suite = suite
        self._is_own = is_own

    def bind(self, expression: Expression) -> Expression:
        if any(map(self._is_own, expression.traversals())):
            return _Bound(expression.range, expression, self._suite, self._is_own)
        return expression

    def content(self, block_labels: Mapping[str, int]) -> Content:
        content = self._body.content(block_labels)
        return Content(
            {
                name: Attribute(name, self.bind(each.expression), each.name_range)
                for name, each in content.attributes.items()
            },
            [
                Block(
                    each.type,
                    each.labels,
                    BoundBody(each.body, self._suite, self._is_own),
                    each.range,
                    each.label_ranges,
                )
                for each in content.blocks
            ],
        )
