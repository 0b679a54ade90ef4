"""Evaluation where no variables or functions are allowed."""

from collections.abc import Iterable

from berm.diagnostics import error
from berm.hcl.errors import EvaluationError
from berm.hcl.interface import Context, Expression, Function, Traversal
from berm.values import Value


class NoScope:
    def __init__(self) -> None:
        self.memo: dict[int, Value] = {}

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        raise EvaluationError(
            [lambda: error("Variables not allowed", "Variables may not be used here.", traversal.range)]
        )

    def function(self, name: str) -> Function | None:
        return None

    def function_names(self) -> Iterable[str]:
        return ()


def constant(expression: Expression) -> Value:
    """A string in a JSON file is taken as it is here, not as a template."""
    return expression.evaluate(Context(NoScope()))
