"""Diagnostics, paths and values, out of a plugin's messages and into them."""

from typing import Any

from berm.diagnostics import BermError, Diagnostic, failure, has_errors
from berm.schema import BlockSchema
from berm.schema.members import members_of, with_members
from berm.values import Key, Null, Object, Path, Type, Value, from_stored, load_json
from berm.values.packed import pack, unpack

_WARNING = 2


def to_message(value: Value | None, type: Type) -> dict[str, bytes]:
    return {"packed": pack(Null(type) if value is None else value, type)}


def from_message(message: Any, type: Type) -> Value:
    try:
        if message.packed:
            return unpack(message.packed, type)
        return from_stored(load_json(message.json or b"null"), type)
    except ValueError as problem:
        detail = (
            f"The provider sent a value that does not fit its own schema: {problem}. This is a bug in the provider."
        )
        raise failure("Provider produced invalid object", detail) from None


def to_path(path: Any) -> Path:
    return tuple(
        step.name if step.HasField("name") else Key(step.key) if step.HasField("key") else step.index
        for step in path.steps
    )


def diagnostics_in(reply: Any) -> list[Diagnostic]:
    return [
        Diagnostic(
            "warning" if each.severity == _WARNING else "error", each.summary, each.detail, path=to_path(each.path)
        )
        for each in reply.diagnostics
    ]


def warnings_in(reply: Any) -> tuple[Diagnostic, ...]:
    """Raises if there are errors as well."""
    found = tuple(diagnostics_in(reply)) if reply.diagnostics else ()
    if has_errors(found):
        raise BermError(*found)
    return found


def with_empty_blocks(block: BlockSchema, value: Object) -> Object:
    """The old plugin SDK may give null for blocks that are absent, which no configuration can match."""
    result = Object(value) if block.blocks else value
    for name, nested in block.blocks.items():
        inner = value[name]
        if nested.block.type.has_dynamic or nested.nesting == "map":
            continue
        if isinstance(inner, Null):
            result[name] = nested.gather({})
        elif isinstance(inner, Object):
            result[name] = with_empty_blocks(nested.block, inner)
        elif nested.block.blocks:
            members = {
                key: with_empty_blocks(nested.block, member) if isinstance(member, Object) else member
                for key, member in members_of(inner).items()
            }
            result[name] = with_members(inner, members)
    return result
