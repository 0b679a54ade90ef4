"""The functions of the built-in `terraform` provider: values to and from HCL text."""

import re

from berm.diagnostics import BermError, Source
from berm.functions.declare import NULLABLE, QuotingError, builtin, require_kind
from berm.functions.json_text import to_json
from berm.functions.templates import quoting_diagnostics
from berm.hcl import FunctionError, constant, is_identifier, just_attributes, parse_file
from berm.values import (
    DYNAMIC,
    STRING,
    Keyed,
    Object,
    Sequence,
    Unknown,
    Value,
    format_number,
    is_number,
    quote,
    quote_hcl,
)


def _attributes(mapping: Keyed, in_braces: bool = False) -> str:
    """Equals signs line up, in runs that a value of several lines interrupts."""
    runs: list[list[tuple[str, str]]] = [[]]
    for place, key in enumerate(sorted(mapping)):
        bare = is_identifier(key) and not (in_braces and (place, key) == (0, "for"))  # that starts a for expression
        name, expression = key if bare else quote_hcl(key), format_expression(mapping[key])
        if "\n" in expression:
            runs += [(name, expression)], []
        else:
            runs[-1].append((name, expression))
    lines = []
    for run in filter(None, runs):
        width = max(len(name) for name, _ in run)
        lines += [f"{name.ljust(width)} = {expression}\n" for name, expression in run]
    return "".join(lines)


def format_expression(value: Value) -> str:
    if isinstance(value, str):
        return quote_hcl(value)
    if isinstance(value, Keyed):
        return "{\n" + _attributes(value, in_braces=True) + "}" if value else "{}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(format_expression, value)) + "]"
    if isinstance(value, Unknown):
        raise FunctionError("input is not wholly known")
    return format_number(value) if is_number(value) else to_json(value)


def _indented(code: str) -> str:
    """As `fmt` indents: a line that opens any number of brackets adds one level."""
    lines = []
    levels: list[int] = []  # how many brackets each has open
    for line in code.split("\n"):
        brackets = re.sub(r'"(?:[^"\\]|\\.)*"', "", line)
        opened = sum(map(brackets.count, "[{")) - sum(map(brackets.count, "]}"))
        while opened < 0:
            closed = min(levels[-1], -opened)
            opened += closed
            levels[-1] -= closed
            if not levels[-1]:
                levels.pop()
        lines.append("  " * len(levels) + line)
        levels += [opened] if opened else []
    return "\n".join(lines)


@builtin(STRING, NULLABLE, expr=DYNAMIC)
def encode_expr(value: Value) -> Value:
    return _indented(format_expression(value))


@builtin(STRING, NULLABLE, input=DYNAMIC)
def encode_tfvars(variables: Object) -> Value:
    require_kind(variables, ("object",))
    for name in variables:
        if not is_identifier(name):
            raise QuotingError("object key {} must be a valid identifier", quote(name))
    return _indented(_attributes(variables))


@builtin(DYNAMIC, NULLABLE, content=STRING)
def decode_tfvars(content: str) -> Value:
    try:
        attributes = just_attributes(parse_file(Source("<tfvars>", content)))
        return Object({name: constant(attribute.expression) for name, attribute in attributes.items()})
    except BermError as problem:
        raise quoting_diagnostics(problem) from None
