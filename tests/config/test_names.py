"""Addresses and versions, as text."""

import pytest

from berm.config import parse_instance_address, parse_module_instance, parse_provider_address, parse_target
from berm.config.versions import parse_version, parse_version_constraint
from berm.diagnostics import BermError


@pytest.mark.parametrize(
    "text", ["a.b", "data.a.b[0]", 'module.m["x\\"y"].module.n.ephemeral.a.b["$${k}"]', "module.module", "module.m[2]"]
)
def test_targets_read_back(text):
    assert str(parse_target(text)) == text


def test_instances():
    address = parse_instance_address('module.m[0].data.a.b["0"]')
    assert (address.module, address.resource.mode, address.key) == ((("m", 0),), "data", "0")
    assert parse_module_instance('module.m.module.n["k"]') == (("m", None), ("n", "k"))
    assert parse_module_instance("") == ()


@pytest.mark.parametrize(
    "text", ["", "a", "data.a", "a.b.c", "a.b[k]", "a.b[1.5]", "a.b[true]", "a.b[0][1]", "module", "module.m", "a.b c"]
)
def test_invalid_instances(text):
    with pytest.raises(BermError, match="Invalid address"):
        parse_instance_address(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('provider["registry.terraform.io/a/b"]', None),
        ('module.m.provider["example.com/a/b"].west["x"]', None),
        ("provider.openstack.west", 'provider["registry.opentofu.org/hashicorp/openstack"].west'),
        ('provider["registry.terraform.io/-/null"]', 'provider["registry.opentofu.org/hashicorp/null"]'),
        ("module.m.provider.terraform", 'module.m.provider["terraform.io/builtin/terraform"]'),
    ],
)
def test_provider_addresses(text, expected):
    assert str(parse_provider_address(text)) == (expected or text)


@pytest.mark.parametrize(
    "text", ["provider", "a.b", "provider[0]", 'provider["a/b"][0]', 'module.m[0].provider["a/b"]']
)
def test_invalid_provider_addresses(text):
    with pytest.raises(BermError, match="Invalid provider configuration address"):
        parse_provider_address(text)


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("1.2", "1.2.0 v1.2 1.2.0+build", "1.2.1 1.2.0-rc1"),
        (">= 1.2, <2, != 1.4.1", "1.2.0 1.10.0", "1.1.9 2.0.0 1.4.1 1.5.0-rc1"),
        ("~> 1", "1.0.0 3.0.0", "0.9.0"),
        ("~> 1.2", "1.2.0 1.99.0", "1.1.0 2.0.0"),
        ("~>1.2.3", "1.2.3 1.2.10", "1.2.2 1.3.0"),
        ("> 1.0.0-beta.2", "1.0.0-beta.10 1.0.0-rc 1.0.0 1.1.0", "1.0.0-beta.1 1.1.0-rc"),
    ],
)
def test_version_constraints(constraint, allowed, refused):
    versions = [*allowed.split(), *refused.split()]
    assert [
        each for each in versions if parse_version_constraint(constraint).allows(parse_version(each))
    ] == allowed.split()


@pytest.mark.parametrize("text", ["", "latest", "1.x", "^1.0", "=> 1", ">= 1 < 2", "1,"])
def test_invalid_version_constraints(text):
    with pytest.raises(ValueError, match="not a version number"):
        parse_version_constraint(text)
