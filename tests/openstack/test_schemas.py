"""The declarations against the schemas of the Go provider 3.4.0."""

import json
from pkgutil import resolve_name

import pytest

from berm.provider import fields as declared
from berm.providers.openstack import OpenStackProvider

FLAGS = {
    "required": declared.REQUIRED,
    "optional": declared.OPTIONAL,
    "computed": declared.COMPUTED,
    "force_new": declared.REPLACE,
    "sensitive": declared.SENSITIVE,
}
SECTIONS = {"managed": "resources", "data": "data_sources"}
TYPES = [(mode, name) for mode, names in OpenStackProvider.types.items() for name in names]
TYPES = [(mode, name) for mode, name in TYPES if not resolve_name(OpenStackProvider.types[mode][name]).successor]
COMPARED = {*FLAGS, "type", "elem", "attributes", "default", "env", "min_items", "max_items"}
COMPARED |= {"conflicts_with", "required_with"}
# The Go provider replaces the object for these, and berm decides case by case.
IN_PLACE = {("managed", "openstack_compute_instance_v2"): ("network", "network_mode", "block_device")}


@pytest.fixture(scope="module")
def go(reference):
    return json.loads((reference / "openstack-3.4.0.json").read_text())


def ours(field):
    facts = {name: True for name, flag in FLAGS.items() if field.flags & flag} | {
        "type": field.kind,
        "elem": field.element and ours(field.element)["type"],
        "attributes": {name: ours(inner) for name, inner in field.fields.items() if not inner.retired},
        "env": list(field.env),
        "min_items": field.min_items,
        "max_items": field.max_items,
        "conflicts_with": sorted(field.conflicts_with),
        "required_with": sorted(field.required_with),
    }
    return {name: fact for name, fact in facts.items() if fact} | {"default": field.default}


def theirs(attribute):
    facts = {"default": None} | {name: fact for name, fact in attribute.items() if name in COMPARED}
    for name, convert in {
        "elem": lambda element: element["type"],
        "attributes": lambda inner: {key: theirs(each) for key, each in inner.items()},
        "conflicts_with": sorted,
        "required_with": sorted,
    }.items():
        if name in facts:
            facts[name] = convert(facts[name])
    return facts


def in_place(attribute):
    inner = {name: in_place(each) for name, each in attribute.get("attributes", {}).items()}
    return {name: fact for name, fact in attribute.items() if name != "force_new"} | (
        {"attributes": inner} if inner else {}
    )


def assert_same(fields, attributes):
    fields = {name: field for name, field in fields.items() if not field.retired}
    assert {name: ours(field) for name, field in fields.items()} == {
        name: theirs(attribute) for name, attribute in attributes.items()
    }
    for name, field in fields.items():
        rule = attributes[name].get("validate", {})
        allowed = [*rule.get("enum", ()), *(rule[end] for end in ("min", "max") if end in rule)]
        allowed += [choice for each in rule.get("any_of", ()) for choice in each.get("enum", ())]
        assert field.check or not rule, name
        assert [choice for choice in allowed if field.check(choice)] == [], name
        if field.fields:
            assert_same(field.fields, attributes[name]["attributes"])


@pytest.mark.parametrize(("mode", "name"), TYPES)
def test_type(go, mode, name):
    declaration, expected = resolve_name(OpenStackProvider.types[mode][name]), go[SECTIONS[mode]][name]
    changed_in_place = IN_PLACE.get((mode, name), ())
    attributes = {
        key: in_place(each) if key in changed_in_place else each for key, each in expected["attributes"].items()
    }
    assert_same(declaration.fields, attributes)
    assert declaration.timeouts == expected.get("timeouts_s", {})
    assert declaration.schema_version == expected["schema_version"]


def test_provider_block(go):
    assert_same(OpenStackProvider.config_fields, go["provider"]["attributes"])
