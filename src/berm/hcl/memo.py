"""Evaluates a costly subexpression once per scope or loop, however many instances or iterations share it."""

from collections.abc import Iterable, Iterator
from itertools import count

from msgspec import Struct

from berm.hcl.interface import Context, Expression
from berm.values import Value

_keys = count()  # unlike `id`, never reused after a node is freed


class Inputs(Struct, frozen=True):
    key: int
    roots: frozenset[str]
    functions: frozenset[str]


class Memoized(Expression, kw_only=True):
    inputs: Inputs | None = None

    def compute(self, context: Context) -> Value:
        raise NotImplementedError

    def called(self) -> Iterable[str]:
        """The function that this node itself calls, if any."""
        return ()

    def evaluate(self, context: Context) -> Value:
        if not context.names:
            return self.compute(context)
        inputs = self.inputs or self._find_inputs()
        scope, loop = context.scope, context.loop
        if inputs.roots.isdisjoint(context.names):
            memo = scope.memo
        elif loop and inputs.roots.isdisjoint(loop.names):
            memo = loop.memo
        else:
            return self.compute(context)
        value = memo.get(inputs.key)
        if value is None:
            value = self.compute(context)
            if all(function.pure for function in map(scope.function, inputs.functions) if function):
                memo[inputs.key] = value
        return value

    def _find_inputs(self) -> Inputs:
        roots = frozenset(traversal.root for traversal in self.traversals())
        functions = frozenset(name for node in walk(self) if isinstance(node, Memoized) for name in node.called())
        self.inputs = Inputs(next(_keys), roots, functions)
        return self.inputs


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all of its parts, in source order."""
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        pending += reversed(list(node.children()))
