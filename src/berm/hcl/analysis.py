"""Reads the shape of an expression without evaluating it, in either syntax."""

from berm.hcl.calls import Call
from berm.hcl.constructors import BareKey, Literal, ObjectConstructor, TupleConstructor
from berm.hcl.expression_parser import KEYWORDS
from berm.hcl.interface import Expression, Step, Traversal
from berm.hcl.references import Access, Each, Reference
from berm.hcl.templates import Interpolation, Template
from berm.values import Null


def as_traversal(expression: Expression) -> Traversal | None:
    expression = expression.as_code()
    if isinstance(expression, Reference):
        return expression.traversal
    if isinstance(expression, Access) and (start := as_traversal(expression.source)):
        # `null` is a keyword, but also the name of a provider, as in `null.west`.
        steps = [step for step in expression.steps if isinstance(step, Step)]
        whole = len(steps) == len(expression.steps)
        return Traversal(start.root, (*start.steps, *steps), expression.range) if whole else None
    if isinstance(expression, BareKey):
        return Traversal(str(expression.value), (), expression.range)
    if isinstance(expression, Literal) and isinstance(expression.value, (bool, Null)):
        keyword = next((word for word, value in KEYWORDS.items() if value == expression.value), "null")
        return Traversal(keyword, (), expression.range)
    return None


def as_keyword(expression: Expression) -> str | None:
    traversal = as_traversal(expression)
    return traversal.root if traversal and not traversal.steps else None


def as_list(expression: Expression) -> list[Expression] | None:
    return list(expression.elements) if isinstance(expression, TupleConstructor) else None


def as_pairs(expression: Expression) -> list[tuple[Expression, Expression]] | None:
    return list(expression.pairs) if isinstance(expression, ObjectConstructor) else None


def as_call(expression: Expression) -> Call | None:
    """The call has `name`, `name_range` and `arguments`."""
    expression = expression.as_code()
    return expression if isinstance(expression, Call) else None


def as_indexed_traversal(expression: Expression) -> tuple[str, list[str | Expression]] | None:
    """The root, then attribute names and index expressions, of such as `module.a[each.key].b`."""
    expression = expression.as_code()
    source, rest = (expression.source, expression.steps) if isinstance(expression, Access) else (expression, [])
    start = as_traversal(source)
    if start is None:
        return None
    parts: list[str | Expression] = []
    for step in *start.steps, *rest:
        if isinstance(step, Each):
            return None
        if isinstance(step, Step):
            parts.append(str(step.key) if step.is_attribute else Literal(step.range, step.key))
        else:
            parts.append(step.key)
    return start.root, parts


def is_quoted(expression: Expression) -> bool:
    """Whether this is a string in the native syntax, as references and types were written before Terraform 0.12."""
    if type(expression) is Literal:
        return isinstance(expression.value, str)
    return isinstance(expression, (Template, Interpolation))
