import json
import subprocess

import pytest

from berm.config import load_config
from berm.schema import AttributeSchema, BlockSchema, Decoder, Nested, Schema, ignore_changes, schema_to_json
from berm.values import DYNAMIC, to_plain, type_from_json

# The path in ignore_changes, then the input before and after.
IGNORED = [
    ("input", "1", "2"),
    ("input.a", "{ a = 1, b = 1 }", "{ a = 2, b = 2 }"),
    ("input.a", "{ b = 1 }", "{ a = 2, b = 2 }"),
    ('input["a"]', "{ a = 1, b = 1 }", "{ a = 2, b = 2 }"),
    ("input.a", "tomap({ a = 1, b = 1 })", "tomap({ a = 2, b = 2 })"),
    ('input["a"]', "tomap({ a = 1, b = 1 })", "tomap({ a = 2, b = 2 })"),
    ('input["a"]', "tomap({ a = 1, b = 1 })", "tomap({ b = 2 })"),
    ('input["a"]', "tomap({ b = 1 })", "tomap({ a = 2, b = 2 })"),
    ('input["a"].x', "tomap({ a = { x = 1, y = 1 } })", "tomap({ a = { x = 2, y = 2 } })"),
    ('input["a"].x', "{ a = { x = 1, y = 1 } }", "{ a = { x = 2, y = 2 } }"),
    ("input[1]", "[1, 1]", "[2, 2]"),
    ("input[1]", "tolist([1])", "tolist([2, 2])"),
    ("input[1]", "tolist([1, 1])", "tolist([2])"),
    ("input[0]", "toset([1])", "toset([2])"),
    ("input[0].a", "[{ a = 1, b = 1 }]", "[{ a = 2, b = 2 }]"),
    ("input.a", "null", "{ a = 2 }"),
]


@pytest.fixture
def run(tofu, tmp_path):
    return lambda *arguments: subprocess.run([tofu, *arguments], cwd=tmp_path, check=True, capture_output=True).stdout


def test_ignore_changes(run, tmp_path, context):
    schema = BlockSchema({"input": AttributeSchema(DYNAMIC, optional=True)})

    def configure(column):
        block = 'resource "terraform_data" "r{}" {{\ninput = {}\nlifecycle {{ ignore_changes = [{}] }}\n}}\n'
        (tmp_path / "main.tf").write_text(
            "".join(block.format(n, row[column], row[0]) for n, row in enumerate(IGNORED))
        )
        resources = load_config(tmp_path, root_variables=lambda _: None).root.module.resources.values()
        return {each.name.name: (each, Decoder(each.body, schema).evaluate(context)) for each in resources}

    before = configure(1)
    run("apply", "-auto-approve")
    ours = {
        name: to_plain(ignore_changes(schema, before[name][1], config, [resource.ignore_changes[0][0]])["input"])
        for name, (resource, config) in configure(2).items()
    }
    run("plan", "-out=plan")
    changes = json.loads(run("show", "-json", "plan"))["resource_changes"]
    assert ours == {change["name"]: change["change"]["after"]["input"] for change in changes}


def block_from_json(data):
    def attribute(description_kind, type, **flags):
        return AttributeSchema(type_from_json(type), **flags)

    def nested(nesting_mode, block, **limits):
        return Nested(nesting_mode, block_from_json(block), **limits)

    return BlockSchema(
        {name: attribute(**each) for name, each in data.get("attributes", {}).items()},
        {name: nested(**each) for name, each in data.get("block_types", {}).items()},
        data.get("description", ""),
        data.get("deprecated", False),
    )


def test_schema_to_json(run, tmp_path):
    (tmp_path / "main.tf").write_text('provider "openstack" {}')
    run("init")
    (provider,) = json.loads(run("providers", "schema", "-json"))["provider_schemas"].values()
    assert len(provider["resource_schemas"]) > 50
    for theirs in provider["resource_schemas"].values():
        ours = schema_to_json(Schema(block_from_json(theirs["block"]), theirs["version"]))
        assert json.dumps(ours) == json.dumps(theirs)
