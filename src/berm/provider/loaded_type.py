"""A declared type with its schema, between the engine's values and the plain data that a declaration works on."""

from collections.abc import Mapping
from typing import Any

from berm.provider.fields import Data, block_schema, to_object
from berm.provider.notes import with_notes
from berm.provider.protocol import Instance, Reply
from berm.provider.resource import Declaration, Operation
from berm.provider.retirement import Spellings
from berm.schema import Schema
from berm.values import Object, to_plain


class LoadedType:
    def __init__(self, declaration: Declaration, environment: Mapping[str, str]) -> None:
        self.declaration: Any = declaration
        self.fields = declaration.all_fields
        self.spellings = Spellings(self.fields)
        self.schema = Schema(block_schema(self.fields, environment), declaration.schema_version, declaration.once_plain)

    def value(self, data: Data) -> Object:
        return to_object(self.fields, self.schema.block, self.spellings.mirrored(data))

    def arguments(self, config: Object) -> Data:
        return self.spellings.modern(to_plain(config))

    def instance(self, values: Data, notes: Data, private: bytes) -> Instance:
        return Instance(self.value(values), with_notes(private, notes))

    def reply(self, op: Operation[Any], private: bytes, exists: bool) -> Reply:
        return Reply(self.instance(op.values, op.notes, private) if exists else None, tuple(op.warnings))
