"""Checks a reference or an `ignore_changes` path against a schema, before any value exists."""

from collections.abc import Sequence

from berm.diagnostics import Diagnostic, did_you_mean, error, warning
from berm.hcl import Step
from berm.schema.model import BlockSchema, Nested
from berm.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    ConversionError,
    Key,
    ListType,
    MapType,
    ObjectType,
    Path,
    SetType,
    TupleType,
    Type,
    convert,
    format_path,
    quote,
)

AnyStep = Step | str | int


def check_path(block: BlockSchema, steps: Sequence[AnyStep]) -> Diagnostic | None:
    """An error, or else a warning if the path uses a deprecated attribute. A `Step` gives it a range."""
    if not steps:
        return None
    step, rest = steps[0], steps[1:]
    name = _text(step)
    if not _is_attribute(step):
        hint = f" Write .{name} instead." if name in block.type.attributes else ""
        return _at(step, error("Invalid index operation", f"This object has attributes, not elements.{hint}"))
    if name in block.blocks:
        return _check_blocks(name, block.blocks[name], rest)
    if name not in block.attributes:
        detail = f"This object has no argument, nested block, or exported attribute named {quote(name)}."
        return _at(step, error("Unsupported attribute", detail + did_you_mean(name, block.type.attributes)))
    attribute = block.attributes[name]
    problem = _check_type(attribute.type, rest)
    if problem or not attribute.deprecated:
        return problem
    return _at(step, warning("Deprecated attribute", f'The provider has deprecated the attribute "{name}".'))


def check_ignored_path(block: BlockSchema, path: Path) -> Diagnostic | None:
    """Like `check_path`, and also warns of an `ignore_changes` element that can have no effect."""
    if problem := check_path(block, path):
        return problem
    *parents, last = [str(step) for step in path if _is_attribute(step)]
    for name in parents:
        block = block.children[name].block if name in block.children else BlockSchema()
    if _is_attribute(path[-1]) and last in block.flagged["read_only"].names:
        detail = f"Only the provider decides {format_path(path)[1:]}, so there is no configured value to ignore."
        return warning("Redundant ignore_changes element", detail)
    return None


def _check_blocks(name: str, nested: Nested, steps: Sequence[AnyStep]) -> Diagnostic | None:
    if not nested.repeats or not steps:
        return check_path(nested.block, steps)
    if nested.nesting == "set":
        detail = f'The "{name}" blocks form a set, whose elements have no keys. Pick some with a "for" expression.'
        return _at(steps[0], error("Cannot index a set value", detail))
    if nested.nesting == "list" and _is_attribute(steps[0]):
        detail = f'The "{name}" blocks form a list. Pick one by its number, as in .{name}[0].'
        return _at(steps[0], error("Invalid operation", detail))
    return check_path(nested.block, steps[1:])


def _check_type(type: Type, steps: Sequence[AnyStep]) -> Diagnostic | None:
    for step in steps:
        name, index = _text(step), _index(step)
        if type is DYNAMIC:
            break
        if isinstance(type, MapType) or (isinstance(type, ListType) and index is not None):
            type = type.element
        elif isinstance(type, ObjectType) and name in type.attributes:
            type = type.attributes[name]
        elif isinstance(type, TupleType) and index is not None and 0 <= index < len(type.elements):
            type = type.elements[index]
        elif _is_attribute(step):
            hint = did_you_mean(name, type.attributes) if isinstance(type, ObjectType) else ""
            return _at(step, error("Unsupported attribute", f"This {type} has no attribute named {quote(name)}.{hint}"))
        else:
            reason = (
                "A set's elements have no keys." if isinstance(type, SetType) else f"This {type} has no such element."
            )
            return _at(step, error("Invalid index", reason))
    return None


def _is_attribute(step: AnyStep) -> bool:
    return step.is_attribute if isinstance(step, Step) else not isinstance(step, (int, Key))


def _text(step: AnyStep) -> str:
    return str(convert(step.key if isinstance(step, Step) else str(step), STRING))


def _index(step: AnyStep) -> int | None:
    if _is_attribute(step):
        return None
    try:
        number = convert(_text(step), NUMBER)
    except ConversionError:
        return None
    return number if isinstance(number, int) else None


def _at(step: AnyStep, diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic.at(step.range) if isinstance(step, Step) else diagnostic
