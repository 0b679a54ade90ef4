"""A schema as `providers schema -json` prints it."""

from typing import Any

from berm.schema.model import AttributeSchema, BlockSchema, Nested, Schema
from berm.values import type_to_json


def schema_to_json(schema: Schema) -> dict[str, Any]:
    return {"version": schema.version, "block": _block(schema.block)}


def _block(block: BlockSchema) -> dict[str, Any]:
    blocks = {name: _nested(block.blocks[name]) for name in sorted(block.blocks)}
    return _without_empty(attributes=_attributes(block), block_types=blocks, **_documentation(block))


def _nested(nested: Nested) -> dict[str, Any]:
    return _without_empty(
        nesting_mode=nested.nesting, block=_block(nested.block), min_items=nested.min_items, max_items=nested.max_items
    )


def _attributes(block: BlockSchema) -> dict[str, Any]:
    return {name: _attribute(block.attributes[name]) for name in sorted(block.attributes)}


def _attribute(attribute: AttributeSchema) -> dict[str, Any]:
    nested = attribute.nested
    return _without_empty(
        type=None if nested else type_to_json(attribute.type),
        nested_type=nested and _without_empty(attributes=_attributes(nested.block), nesting_mode=nested.nesting),
        **_documentation(attribute),
        required=attribute.required,
        optional=attribute.optional,
        computed=attribute.computed,
        sensitive=attribute.sensitive,
        write_only=attribute.write_only,
    )


def _documentation(subject: AttributeSchema | BlockSchema) -> dict[str, Any]:
    return {"description": subject.description, "description_kind": "plain", "deprecated": subject.deprecated}


def _without_empty(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
