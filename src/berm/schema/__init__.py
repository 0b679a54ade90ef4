"""Provider schemas, and the values that follow them."""

from berm.schema.model import AttributeSchema, BlockSchema, Nested, Nesting, Schema
