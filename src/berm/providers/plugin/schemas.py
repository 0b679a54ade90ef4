"""A plugin's schemas. Each is decoded when first asked for, since a large provider has thousands."""

from functools import cache, cached_property
from typing import Any

from berm.addresses import Mode
from berm.providers.plugin.messages import MESSAGES
from berm.schema import AttributeSchema, BlockSchema, Nested, Nesting, Schema
from berm.values import Type, list_of, load_json, map_of, set_of, type_from_json

_NESTINGS: dict[int, Nesting] = {1: "single", 2: "list", 3: "set", 4: "map", 5: "group"}


@cache
def read_type(document: bytes) -> Type:
    return type_from_json(load_json(document))


class Schemas:
    def __init__(self, protocol: int, reply: Any) -> None:
        self.abilities = reply.abilities
        self._reply = reply
        self._attribute_message = MESSAGES[f"Attribute{protocol}"]
        self._entries: dict[str, dict[str, Any]] = {}
        self._decoded: dict[tuple[Mode, str], Schema] = {}

    def entries(self, kind: str) -> dict[str, Any]:
        """`kind` is a mode, or "functions"."""
        if kind not in self._entries:
            self._entries[kind] = {entry.key: entry for entry in getattr(self._reply, kind)}
        return self._entries[kind]

    def get(self, mode: Mode, type: str) -> Schema | None:
        if (mode, type) not in self._decoded and type in self.entries(mode):
            self._decoded[mode, type] = self._schema(self.entries(mode)[type].value)
        return self._decoded.get((mode, type))

    @cached_property
    def config(self) -> BlockSchema:
        return self._schema(self._reply.provider).block

    @cached_property
    def meta(self) -> BlockSchema | None:
        present = MESSAGES["Schema"].FromString(self._reply.meta).HasField("block")
        return self._schema(self._reply.meta).block if present else None

    def _schema(self, encoded: bytes) -> Schema:
        schema = MESSAGES["Schema"].FromString(encoded)
        return Schema(self._block(schema.block), schema.version)

    def _block(self, block: Any) -> BlockSchema:
        blocks = {
            each.name: Nested(_NESTINGS[each.nesting], self._block(each.block), each.min_items, each.max_items)
            for each in block.blocks
        }
        return BlockSchema(self._attributes(block.attributes), blocks, block.description, block.deprecated)

    def _attributes(self, encoded: list[bytes]) -> dict[str, AttributeSchema]:
        return {each.name: self._attribute(each) for each in map(self._attribute_message.FromString, encoded)}

    def _attribute(self, attribute: Any) -> AttributeSchema:
        nested = None
        if attribute.type:
            type = read_type(attribute.type)
        else:
            members = BlockSchema(self._attributes(attribute.nested.attributes))
            nested = Nested(_NESTINGS[attribute.nested.nesting], members)
            # Unlike blocks, these form a collection even if a member is dynamic.
            collection = {"list": list_of, "set": set_of, "map": map_of}.get(nested.nesting)
            type = collection(members.type) if collection else members.type
        return AttributeSchema(
            type,
            required=attribute.required,
            optional=attribute.optional,
            computed=attribute.computed,
            sensitive=attribute.sensitive,
            write_only=attribute.write_only,
            deprecated=attribute.deprecated,
            description=attribute.description,
            nested=nested,
        )
