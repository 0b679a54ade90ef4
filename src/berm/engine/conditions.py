"""Validation rules, preconditions, postconditions and assertions, and the record of how they came out."""

from collections.abc import Iterable
from typing import Literal

from msgspec import structs

from berm.config.model import Condition
from berm.diagnostics import BermError, Diagnostic, Difference, error, failure, warning
from berm.engine.nodes import CheckNode, Node, OutputNode, ResourceNode, VariableNode
from berm.hcl import Context, Expression, referenced_values
from berm.hcl.operators import Operation
from berm.state.model import CheckedObject, CheckResult, CheckStatus
from berm.values import (
    BOOL,
    EPHEMERAL,
    STRING,
    ConversionError,
    Marks,
    Null,
    Type,
    Unknown,
    Value,
    convert,
    traits,
    unmark,
)

Phase = Literal["validation", "precondition", "postcondition", "assertion"]

_WORST_FIRST: tuple[CheckStatus, ...] = ("error", "fail", "unknown", "pass")


def _worst(statuses: Iterable[CheckStatus]) -> CheckStatus:
    return min(statuses, key=_WORST_FIRST.index, default="pass")


def conditions_of(node: Node) -> dict[Phase, tuple[Condition, ...]]:
    rules: dict[Phase, tuple[Condition, ...]] = {}
    if isinstance(node, ResourceNode) and (block := node.declaration):
        if block.preconditions or block.postconditions:
            rules = {"precondition": block.preconditions, "postcondition": block.postconditions}
    elif isinstance(node, VariableNode):
        rules = {"validation": node.declaration.validations}
    elif isinstance(node, OutputNode):
        rules = {"precondition": node.declaration.preconditions}
    elif isinstance(node, CheckNode):
        rules = {"assertion": node.declaration.assertions}
    return {phase: conditions for phase, conditions in rules.items() if conditions}


def _kind(node: Node) -> str:
    return "resource" if isinstance(node, ResourceNode) else node.name.partition(".")[0]


def _summary(node: Node, phase: Phase) -> str:
    if phase == "validation":
        return "Invalid value for variable"
    if phase == "assertion":
        return "Check block assertion failed"
    return f"{'Resource' if isinstance(node, ResourceNode) else 'Module output value'} {phase} failed"


class Checks:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._rules = {node: rules for node in nodes if (rules := conditions_of(node))}
        self._outcomes: dict[Node, dict[str, dict[Phase, tuple[CheckStatus, list[str]]]]] = {}

    def __contains__(self, node: Node) -> bool:
        return node in self._rules

    def expect(self, node: Node, addresses: Iterable[str]) -> None:
        """Says which instances a block has, so that those never checked count as unknown."""
        outcomes = self._outcomes.setdefault(node, {})
        for address in addresses:
            outcomes.setdefault(address, {phase: ("unknown", []) for phase in self._rules[node]})

    def run(
        self, node: Node, address: str, phase: Phase, context: Context, *, warn_unknown: bool = False
    ) -> list[Diagnostic]:
        """Returns an error for each condition that is false or cannot be evaluated."""
        statuses: list[CheckStatus] = []
        messages: list[str] = []
        diagnostics: list[Diagnostic] = []
        for rule in self._rules[node].get(phase, ()):
            try:
                holds, message = judge(rule, context)
            except BermError as problem:
                statuses.append("error")
                diagnostics += problem.diagnostics
                continue
            statuses.append("unknown" if holds is None else "pass" if holds else "fail")
            if holds is False:
                messages.append(message)
                diagnostics.append(about(rule, context, error(_summary(node, phase), message), address))
            elif holds is None and warn_unknown:
                detail = "The condition cannot be evaluated yet. It is checked when this plan is applied."
                unknown = warning("Check block assertion known after apply", detail)
                diagnostics.append(about(rule, context, unknown, address))
        self.expect(node, [address])
        self._outcomes[node][address][phase] = _worst(statuses), messages
        return diagnostics

    def results(self) -> list[CheckResult]:
        results = []
        for node in self._rules:
            objects = [
                CheckedObject(
                    address,
                    _worst(status for status, _ in phases.values()),
                    [message for _, messages in phases.values() for message in messages],
                )
                for address, phases in sorted(self._outcomes.get(node, {}).items())
            ]
            status = _worst(checked.status for checked in objects) if node in self._outcomes else "unknown"
            results.append(CheckResult(_kind(node), node.address, status, objects or None))
        return sorted(results, key=lambda result: result.config_addr)


def as_warnings(diagnostics: Iterable[Diagnostic], checked: str = "") -> list[Diagnostic]:
    """`checked` is the check block that answers for the errors among them."""
    return [
        structs.replace(each, severity="warning", checked=checked or each.checked) if each.severity == "error" else each
        for each in diagnostics
    ]


def about(rule: Condition, context: Context, diagnostic: Diagnostic, checked: str = "") -> Diagnostic:
    values = tuple(sorted(set(referenced_values(rule.condition, context))))
    return structs.replace(
        diagnostic,
        range=rule.condition.range,
        values=values,
        difference=_difference(rule.condition, context),
        checked=checked,
    )


def _difference(condition: Expression, context: Context) -> Difference | None:
    """The sides of a condition that ends in `==`, unless one holds a secret or an unknown."""
    if not (isinstance(condition, Operation) and condition.rest[-1][0] == "=="):
        return None
    *earlier, (_, last) = condition.rest
    left, right = structs.replace(condition, rest=earlier).compute(context), last.evaluate(context)
    return None if context.secret or (traits(left) | traits(right)) else Difference(left, right)


def judge(rule: Condition, context: Context) -> tuple[bool | None, str]:
    """Whether the condition holds, or None if that is not known yet, and its message."""
    holds, _ = _typed(rule.condition, context, BOOL, "Invalid condition result")
    if isinstance(holds, Unknown):
        return None, ""
    message, marks = _typed(rule.message, context, STRING, "Invalid error message")
    if marks:
        kind = "ephemeral" if marks & EPHEMERAL else "sensitive"
        return bool(holds), f"The error message included a {kind} value, so it will not be displayed."
    return bool(holds), message.strip() if isinstance(message, str) else "The error message is not known yet."


def _typed(expression: Expression, context: Context, type: Type, summary: str) -> tuple[Value, Marks]:
    value, marks = unmark(expression.evaluate(context))
    try:
        if isinstance(value, Null):
            raise ConversionError(f"a {type} is required, not null")
        return convert(value, type), marks
    except ConversionError as problem:
        raise failure(summary, f"The expression's value is unsuitable: {problem}.", expression.range) from None
