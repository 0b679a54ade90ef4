"""Arguments and blocks that several kinds of block share."""

from collections.abc import Iterable
from typing import Literal

from berm.config.model import Condition, ProviderChoice, ProviderName, Repetition
from berm.config.reader import Reader
from berm.diagnostics import Range
from berm.hcl import Attribute, Block, Content, Expression, Traversal, as_indexed_traversal

_CONDITION = ("condition", "error_message")


def read_repetition(reader: Reader, content: Content, enabled: Attribute | None) -> Repetition | None:
    options: dict[Literal["count", "enabled", "for_each"], Attribute | None] = {
        "count": content.attributes.get("count"),
        "enabled": enabled,
        "for_each": content.attributes.get("for_each"),
    }
    given = [(kind, attribute) for kind, attribute in options.items() if attribute]
    if len(given) > 1:
        names = '"count", "enabled", and "for_each"' if given[2:] else f'"{given[0][0]}" and "{given[1][0]}"'
        first = min((attribute.name_range for _, attribute in given), key=lambda range: range.start)
        reader.error(f"Invalid combination of {names}", "Only one of these can decide the instances.", first)
    return Repetition(given[0][0], given[0][1].expression) if given else None


def read_depends_on(reader: Reader, content: Content) -> tuple[Traversal, ...]:
    elements = reader.elements(content.attributes.get("depends_on"))
    return tuple([traversal for element in elements if (traversal := reader.traversal(reader.unquoted(element)))])


def read_provider_choice(reader: Reader, expression: Expression) -> ProviderChoice | None:
    range = expression.range
    expression = reader.unquoted(expression)
    name, steps = as_indexed_traversal(expression) or ("", [])
    if name and not reader.check_provider_name(name, range):
        return None
    match steps:
        case [] if name:
            return ProviderChoice(ProviderName(name), range)
        case [str(alias)]:
            return ProviderChoice(ProviderName(name, alias), range)
        case [str(alias), Expression() as key]:
            return ProviderChoice(ProviderName(name, alias), range, key)
    detail = "A provider configuration is named as name, name.alias or name.alias[key]."
    reader.error("Invalid provider configuration reference", detail, range)
    return None


def read_conditions(reader: Reader, blocks: Iterable[Block], type: str) -> tuple[Condition, ...]:
    conditions = []
    for block in blocks:
        if block.type != type:
            continue
        attributes = reader.content(block.body, _CONDITION, required=_CONDITION).attributes
        if "condition" in attributes and not any(attributes["condition"].expression.traversals()):
            detail = "A condition that refers to nothing always gives the same answer, so it checks nothing."
            reader.error(f"Invalid {type} expression", detail, attributes["condition"].expression.range)
        if len(attributes) == len(_CONDITION):
            condition, message = (attributes[name].expression for name in _CONDITION)
            conditions.append(Condition(condition, message, block.range))
    return tuple(conditions)


def refers_to(expression: Expression, names: list[str]) -> Range | None:
    """Where an expression first refers to something, given as the parts of its address."""
    for traversal in expression.traversals():
        if [traversal.root, *(step.key for step in traversal.steps[: len(names) - 1])] == names:
            return traversal.range
    return None
