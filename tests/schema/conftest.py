from pathlib import Path

import pytest

from berm.config import EarlyEvaluator, Module
from berm.diagnostics import Source
from berm.hcl import Context, parse_expression, parse_file
from berm.schema import AttributeSchema as Attribute
from berm.schema import BlockSchema, Decoder, Nested
from berm.values import DYNAMIC, NUMBER, STRING, UNKNOWN, convert, list_of, map_of, object_of


@pytest.fixture
def context():
    return Context(EarlyEvaluator(Module(directory="."), Path(), {}, lambda _: None), {"unknown": UNKNOWN})


@pytest.fixture
def server():
    """A schema in the style of the old plugin SDK."""
    address = Attribute(STRING, optional=True, computed=True)
    route = BlockSchema({"to": Attribute(STRING, required=True)})
    network = BlockSchema({"name": Attribute(STRING, required=True), "ip": address}, {"route": Nested("list", route)})
    rule = BlockSchema(
        {"port": Attribute(NUMBER, required=True), "id": Attribute(STRING, computed=True), "ip": address}
    )
    login = BlockSchema(
        {
            "user": Attribute(STRING, optional=True),
            "password": Attribute(STRING, optional=True, sensitive=True),
            "token": Attribute(STRING, optional=True, write_only=True),
        }
    )
    return BlockSchema(
        {
            "id": Attribute(STRING, computed=True),
            "name": Attribute(STRING, optional=True),
            "size": Attribute(NUMBER, optional=True, computed=True),
            "tags": Attribute(map_of(STRING), optional=True),
            "old": Attribute(STRING, optional=True, deprecated=True),
            "secret": Attribute(STRING, optional=True, sensitive=True),
            "pools": Attribute(list_of(object_of({"start": STRING, "end": STRING})), optional=True),
        },
        {
            "network": Nested("list", network, max_items=3),
            "rule": Nested("set", rule),
            "admin": Nested("single", login),
            "login": Nested("map", login),
            "guest": Nested("set", login),
            "defaults": Nested("group", BlockSchema({"zone": address})),
        },
    )


@pytest.fixture
def modern():
    """A schema with nested attributes and a dynamic type."""
    disk = BlockSchema({"size": Attribute(NUMBER, required=True), "id": Attribute(STRING, computed=True)})
    disks, boot = Nested("list", disk), Nested("single", disk)
    return BlockSchema(
        {
            "disks": Attribute(disks.type, optional=True, nested=disks),
            "boot": Attribute(boot.type, optional=True, computed=True, nested=boot),
        },
        {"item": Nested("list", BlockSchema({"value": Attribute(DYNAMIC, optional=True)}))},
    )


@pytest.fixture
def decoder():
    return lambda schema, text, filename="main.tf": Decoder(parse_file(Source(filename, text)), schema)


@pytest.fixture
def value(context):
    """An object of a schema from HCL that may leave out anything, and may set computed attributes."""

    def filled(schema, given):
        result = type(schema.empty)(schema.empty)
        for name, member in given.items():
            nested = schema.children.get(name)
            if nested and isinstance(member, (dict, tuple)):
                members = dict(enumerate(member)) if isinstance(member, tuple) else member
                members = members if nested.repeats else {0: member}
                result[name] = nested.gather({key: filled(nested.block, each) for key, each in members.items()})
            else:
                result[name] = convert(member, schema.type.attributes[name])
        return result

    return lambda schema, text: filled(schema, parse_expression(Source("value", f"{{{text}}}")).evaluate(context))
