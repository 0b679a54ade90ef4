"""The values that cross a module's border: its variables and its outputs."""

from msgspec import Struct

from berm.config.model import Variable
from berm.diagnostics import BermError, Diagnostic, Range, failure, warning
from berm.engine.linking import deprecated_by
from berm.engine.nodes import OutputNode, VariableNode
from berm.engine.scope import ModuleScope
from berm.values import (
    EPHEMERAL,
    HAS_INFINITY,
    SENSITIVE,
    ConversionError,
    Null,
    Unknown,
    Value,
    has_mark,
    mark,
    traits,
    unmark,
    without_optional,
)

DEPRECATED_ROOT_VARIABLE = "Deprecated variable used from the root module"


class Given(Struct, frozen=True):
    """A variable's value before conversion, and where it is written."""

    value: Value
    range: Range | None = None


def missing_value(variable: Variable) -> BermError:
    return failure(
        "No value for required variable",
        f'The root module input variable "{variable.name}" is not set, and has no default value. '
        "Give it one with -var or -var-file.",
        variable.range,
    )


def variable_value(node: VariableNode, given: Given | None) -> Value:
    variable = node.declaration
    # The line that sets a secret must not be shown as the error's snippet.
    place = given.range if given and not variable.secret else None
    if given is None or (isinstance(unmark(given.value)[0], Null) and not variable.nullable):
        if variable.default is None and given:
            detail = f"The given value is not suitable for {node.address}: required variable may not be set to null."
            raise failure("Required variable not set", detail, place)
        if variable.default is None:
            raise missing_value(variable)
        value = variable.default
    else:
        try:
            value = variable.converted(given.value)
        except ConversionError as problem:
            detail = f"The given value is not suitable for {node.address} declared at {variable.range}: {problem}."
            raise failure("Invalid value for input variable", detail, place) from None
        if not variable.ephemeral and has_mark(value, EPHEMERAL):
            detail = f"{node.address} is given an ephemeral value, so it must be declared with ephemeral = true."
            raise failure("Variable does not allow ephemeral value", detail, place)
    return variable.marked(value)


def any_value(node: VariableNode) -> Value:
    return node.declaration.marked(Unknown(without_optional(node.declaration.constraint.type)))


def deprecation(node: VariableNode, given: Given) -> list[Diagnostic]:
    variable = node.declaration
    if node.module.call is None:
        detail = f'The root variable "{variable.name}" is deprecated with the following message: {variable.deprecated}'
        return [warning(DEPRECATED_ROOT_VARIABLE, detail, variable.range)]
    if isinstance(unmark(given.value)[0], Null):
        return []
    detail = f'Variable "{variable.name}" is marked as deprecated with the following message:\n{variable.deprecated}'
    place = None if variable.secret else given.range
    return [deprecated_by(node.module, warning("Variable marked as deprecated by the module author", detail, place))]


def refuse_infinity(value: Value, range: Range | None) -> None:
    """For a value that is bound for the state, whose JSON has no way to write one."""
    if traits(value) & HAS_INFINITY:
        detail = "The value holds an infinite number, which the state cannot store. Look for a division by zero."
        raise failure("Infinite number", detail, range)


def output_value(node: OutputNode, scope: ModuleScope, stage: str) -> Value:
    output = node.declaration
    value = output.expression.evaluate(scope.context)
    if not output.ephemeral and has_mark(value, EPHEMERAL):
        detail = "The value is ephemeral, which only a child module's output with ephemeral = true can pass on."
        raise failure("Output does not allow ephemeral value", detail, output.expression.range)
    if scope.parent is None and not output.sensitive and stage != "validate" and has_mark(value, SENSITIVE):
        raise failure(
            "Output refers to sensitive values",
            "So that a secret is not exported by accident, a root module's output that holds sensitive data must say "
            "so. If you mean to export it, add:\n    sensitive = true",
        )
    if scope.parent is None and stage != "validate":
        refuse_infinity(value, output.expression.range)
    value = mark(value, SENSITIVE) if output.sensitive else value
    return mark(value, EPHEMERAL) if output.ephemeral else value
