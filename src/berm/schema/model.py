"""What a provider says its blocks look like."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from berm.values import DYNAMIC, ObjectType, Type, list_of, map_of, object_of, set_of

Nesting = Literal["single", "group", "list", "set", "map"]


class AttributeSchema(Struct, frozen=True):
    type: Type
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    description: str = ""
    # For an attribute whose members have flags of their own; `type` is then `nested.type`.
    nested: "Nested | None" = None


class Nested(Struct, frozen=True, dict=True):
    nesting: Nesting
    block: "BlockSchema"
    min_items: int = 0
    max_items: int = 0  # no limit

    @cached_property
    def type(self) -> Type:
        inner = self.block.type
        if self.nesting in ("single", "group"):
            return inner
        if self.nesting == "set":
            return set_of(inner)
        if inner.has_dynamic:
            return DYNAMIC  # the blocks may differ in type, so they form a tuple or an object
        return list_of(inner) if self.nesting == "list" else map_of(inner)


class BlockSchema(Struct, frozen=True, dict=True):
    attributes: dict[str, AttributeSchema] = {}
    blocks: dict[str, Nested] = {}

    @cached_property
    def type(self) -> ObjectType:
        members: dict[str, AttributeSchema | Nested] = {**self.attributes, **self.blocks}
        return object_of({name: member.type for name, member in members.items()})


class Schema(Struct, frozen=True):
    block: BlockSchema
    version: int = 0
