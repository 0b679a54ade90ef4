"""What a provider says its blocks look like."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, get_args

from msgspec import Struct

from berm.values import (
    DYNAMIC,
    List,
    Map,
    Null,
    Object,
    ObjectType,
    Tuple,
    Type,
    Value,
    list_of,
    make_set,
    map_of,
    object_of,
    set_of,
)

Nesting = Literal["single", "group", "list", "set", "map"]
Flag = Literal["required", "computed", "read_only", "sensitive", "write_only", "concealed"]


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
    # For a secret that the peers take for plain. Views hide a string, or a map's entries, whose name has this pattern.
    concealed: str = ""

    @property
    def read_only(self) -> bool:
        return self.computed and not self.optional


class Nested(Struct, frozen=True, dict=True):
    nesting: Nesting
    block: "BlockSchema"
    min_items: int = 0
    max_items: int = 0  # no limit

    @property
    def repeats(self) -> bool:
        return self.nesting not in ("single", "group")

    @cached_property
    def type(self) -> Type:
        inner = self.block.type
        if not self.repeats:
            return inner
        if self.nesting == "set":
            return set_of(inner)
        if inner.has_dynamic:
            return DYNAMIC  # the blocks may differ in type, so they form a tuple or an object
        return list_of(inner) if self.nesting == "list" else map_of(inner)

    def gather(self, members: Mapping[str | int, Value]) -> Value:
        """The value that these blocks have together. The keys are labels for a map, and do not matter otherwise."""
        inner = self.block.type
        if not self.repeats:
            absent = self.block.empty if self.nesting == "group" else Null(inner)
            return next(iter(members.values()), absent)
        if self.nesting == "set":
            return make_set(members.values(), inner)
        if self.nesting == "list":
            return Tuple(members.values()) if inner.has_dynamic else List(members.values(), inner)
        labelled = {str(label): member for label, member in members.items()}
        return Object(labelled) if inner.has_dynamic else Map(labelled, inner)


class BlockSchema(Struct, frozen=True, dict=True):
    attributes: dict[str, AttributeSchema] = {}
    blocks: dict[str, Nested] = {}
    description: str = ""
    deprecated: bool = False

    @cached_property
    def type(self) -> ObjectType:
        members: dict[str, AttributeSchema | Nested] = {**self.attributes, **self.blocks}
        return object_of({name: member.type for name, member in members.items()})

    @cached_property
    def empty(self) -> Object:
        value = Object({name: Null(attribute.type) for name, attribute in self.attributes.items()})
        value.update({name: nested.gather({}) for name, nested in self.blocks.items()})
        return value

    @cached_property
    def block_labels(self) -> dict[str, int]:
        """The types of block that a body may hold, and how many labels each takes."""
        labels = {name: int(nested.nesting == "map") for name, nested in self.blocks.items()}
        return labels if "dynamic" in self.attributes else labels | {"dynamic": 1}

    @cached_property
    def children(self) -> dict[str, Nested]:
        """The nested blocks, and the attributes whose members have flags of their own."""
        return {name: each.nested for name, each in self.attributes.items() if each.nested} | self.blocks

    @cached_property
    def flagged(self) -> dict[Flag, "Flagged"]:
        return {
            flag: Flagged(
                tuple([name for name, attribute in self.attributes.items() if getattr(attribute, flag)]),
                {name: nested for name, nested in self.children.items() if nested.block.flagged[flag]},
            )
            for flag in get_args(Flag)
        }


class Flagged(Struct, frozen=True):
    """Where a block has one flag, so that a walk over a value can skip everything else."""

    names: tuple[str, ...]
    children: dict[str, Nested]

    def __bool__(self) -> bool:
        return bool(self.names or self.children)


class Schema(Struct, frozen=True):
    block: BlockSchema
    version: int = 0
    # Sensitive attributes that state does not list as such: under an older provider, the peers would plan an update.
    once_plain: tuple[str, ...] = ()
