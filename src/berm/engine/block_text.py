"""Values as the body of a block, for configuration that berm writes. `fmt` then lays it out."""

from collections.abc import Collection

from berm.functions.tfvars import format_expression
from berm.schema import BlockSchema
from berm.values import Keyed, Null, Path, Sequence, Value, quote_hcl


class Code(str):
    """An expression, which is written as it is. It may stand for an argument, or for an element of a list."""


def body_text(
    schema: BlockSchema,
    value: Keyed,
    dropped: Collection[Path] = (),
    path: Path = (),
    *,
    by_hand: bool = False,
    keep_empty: bool = False,
) -> str:
    """`by_hand` keeps the value's own order, and sets nested blocks apart. Otherwise names are sorted."""
    lines = []
    names = list(value) if by_hand else sorted(value)
    for name in filter(schema.attributes.__contains__, names):
        attribute, given = schema.attributes[name], value[name]
        empty = isinstance(given, (str, Keyed, Sequence)) and not given
        unset = isinstance(given, Null) or (empty and not keep_empty)
        unwanted = not attribute.optional or attribute.deprecated or unset
        unwanted = unwanted or (*path, name) in dropped or (name == "id" and not path)
        if attribute.required or not unwanted:
            lines.append(f"{name} = {'null # sensitive' if attribute.sensitive else _expression(given)}\n")
    for name in filter(schema.blocks.__contains__, names):
        nested = schema.blocks[name]
        if (*path, name) in dropped or (nested.block.deprecated and not nested.min_items):
            continue
        for key, element in _elements(nested.nesting, value[name]):
            label = f" {quote_hcl(key)}" if isinstance(key, str) else ""
            inner = (*path, name) if key is None else (*path, name, key)
            if isinstance(element, Keyed):
                gap = "\n" if by_hand and lines else ""
                body = body_text(nested.block, element, dropped, inner, by_hand=by_hand, keep_empty=keep_empty)
                lines.append(f"{gap}{name}{label} {{\n{body}}}\n")
    return "".join(lines)


def _expression(value: Value) -> str:
    if isinstance(value, Sequence) and any(isinstance(item, Code) for item in value):
        items = [_expression(item) for item in value]
        return f"[{items[0]}]" if len(items) == 1 else "[\n" + "".join(f"{item},\n" for item in items) + "]"
    return value if isinstance(value, Code) else format_expression(value)


def _elements(nesting: str, value: Value) -> list[tuple[str | int | None, Value]]:
    if isinstance(value, Sequence):
        return list(enumerate(value))
    return sorted(value.items()) if nesting == "map" and isinstance(value, Keyed) else [(None, value)]
