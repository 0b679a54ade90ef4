"""The ways to write an attribute that its type alone does not allow."""

from berm.schema.model import AttributeSchema, BlockSchema, Nested
from berm.values import (
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    Type,
    list_of,
    map_of,
    object_of,
    set_of,
)


def written_type(attribute: AttributeSchema) -> Type:
    """In a nested attribute, the members that are not required may be left out."""
    if not attribute.nested:
        return attribute.type
    members = attribute.nested.block.attributes
    optional = frozenset(name for name, member in members.items() if not member.required)
    inner = object_of({name: written_type(member) for name, member in members.items()}, optional)
    collection = {"list": list_of, "set": set_of, "map": map_of}.get(attribute.nested.nesting)
    return collection(inner) if collection else inner


def as_blocks(schema: BlockSchema, name: str) -> Nested | None:
    """A list or set of objects may be written as blocks, if the schema could come from the old plugin SDK."""
    type = schema.attributes[name].type if name in schema.attributes else None
    if not isinstance(type, CollectionType) or not isinstance(type.element, ObjectType) or not _fits_old_sdk(schema):
        return None
    attributes = {name: AttributeSchema(member, optional=True) for name, member in type.element.attributes.items()}
    return Nested("list" if isinstance(type, ListType) else "set", BlockSchema(attributes))


def _fits_old_sdk(schema: BlockSchema) -> bool:
    def fits(type: Type) -> bool:
        if not isinstance(type, CollectionType):
            return type.kind not in ("object", "tuple")
        if isinstance(type.element, CollectionType):
            return isinstance(type.element.element, Primitive)
        return not (isinstance(type, MapType) and isinstance(type.element, ObjectType))

    attributes_fit = all(not each.nested and fits(each.type) for each in schema.attributes.values())
    return attributes_fit and all(_fits_old_sdk(nested.block) for nested in schema.blocks.values())
