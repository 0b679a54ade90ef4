import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from berm.api.reference import references, type_homes
from berm.provider.resource import Resource
from berm.providers.kubermatic import KubermaticProvider
from berm.providers.openstack import OpenStackProvider
from berm.providers.openstack.plugin_types import PLUGIN_TYPES
from berm.views.reference import reference_text

DECLARED = [
    (mode, type, resolve_name(place))
    for provider in (OpenStackProvider, KubermaticProvider)
    for mode, types in provider.types.items()
    for type, place in types.items()
]


def names_in(fields, depth=1):
    for name, field in fields.items():
        yield f"\n{'  ' * depth}{name} "
        yield from names_in(field.fields, depth + 1)


def test_every_field_of_every_type_is_there():
    for mode, type, declaration in DECLARED:
        (page,) = (each for each in references(type) if each.mode == mode)
        text = reference_text(page)
        assert [name for name in names_in(declaration.fields) if name not in text] == [], type
        assert max(map(len, text.splitlines())) <= 120, type


def test_a_type_that_parses_its_own_import_id_declares_the_form():
    own = {type for _, type, each in DECLARED if getattr(each, "identify", Resource.identify) is not Resource.identify}
    # These two also take a plain ID.
    assert {type for type in own if references(type)[0].import_form == "ID"} == {
        "openstack_dns_zone_v2",
        "openstack_lb_monitor_v2",
    }


@pytest.mark.parametrize(
    ("type", "lines"),
    [
        (
            "openstack_compute_instance_v2",
            [
                "openstack_compute_instance_v2 (resource): server",
                "name string required",
                "admin_pass string optional; sensitive",
                "key_pair string optional; forces replacement",
                'power_state string default "active"',
                "floating_ip string optional; retired: Use openstack_networking_floatingip_associate_v2",
                "Attributes: access_ip_v4 string",
                'create string default "30m"',
                "Import ID: ID",
                "openstack_compute_instance_v2 (data source)",
            ],
        ),
        ("lb_member_v2", ["Import ID: POOL_ID/ID"]),
        ("networking_floatingip_v2", ["pool string required; or set OS_POOL_NAME; forces replacement"]),
        ("kubermatic_sshkey", ["Import ID: [PROJECT:]KEY"]),
        ("terraform_data", ["triggers_replace any optional; forces replacement"]),
        ("terraform_remote_state", ["backend string required"]),
        ("openstack_compute_secgroup_v2", ["retired, though berm still runs it"]),
        ("openstack_vpnaas_service_v2", ["hands this type to the Go plugin"]),
        ("openstack_lb_vip_v1", ["no longer exists", "Use openstack_lb_loadbalancer_v2"]),
    ],
)
def test_a_reference(project, type, lines):
    text = project.run("docs", type).text
    assert [line for line in lines if line not in text] == []


def test_only_the_data_source(project):
    text = project.run("docs", "data.openstack_networking_subnet_v2").text
    assert "(data source)" in text and "(resource)" not in text and "forces replacement" not in text


def test_the_list_says_where_each_type_runs(project):
    native, plugin, gone, _ = project.run("docs").stdout.split("\n\n")
    for text, home in ((native, "native"), (plugin, "plugin"), (gone, "gone")):
        listed = {line.split()[0] for line in text.splitlines()[1:]}
        assert listed == {type for (_, type), each in type_homes().items() if each == home}
    assert "Go plugin" in plugin and "openstack_db_user_v1" in plugin and "kubermatic_cluster" in native


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("openstack_compute_instanse_v2", 'Did you mean "openstack_compute_instance_v2"?'),
        ("networking_netwrk", 'Did you mean "openstack_networking_network_v2"?'),
        ("kubermatic_clustr", 'Did you mean "kubermatic_cluster"?'),
        ("aws_instance", '"berm docs" lists'),
    ],
)
def test_a_misspelt_type(project, typed, hint):
    assert hint in project.run("docs", typed, code=1).text


def test_the_plugins_types_are_those_that_berm_lacks(reference):
    go = json.loads((reference / "openstack-3.4.0.json").read_text())
    for mode, section in (("managed", "resources"), ("data", "data_sources")):
        assert sorted(PLUGIN_TYPES[mode]) == sorted(
            type for type in go[section] if not OpenStackProvider.knows(mode, type)
        )


def test_the_manual_lists_the_plugins_types():
    page = (Path(__file__).parents[2] / "docs/openstack.md").read_text()
    section = page.partition("## Types that go to the Go plugin")[2].partition("\n## ")[0]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("|")]
    for mode, column in (("managed", 2), ("data", 3)):
        listed = [f"openstack_{name}" for row in rows for name in re.findall(r"`(\w+)`", row[column])]
        assert sorted(listed) == sorted(PLUGIN_TYPES[mode])
