"""Types and arguments that provider 3.0 no longer has."""

import json
from pkgutil import resolve_name

import pytest

from berm.api.catalog import OPENSTACK, needs_plugin
from berm.providers.openstack import OpenStackProvider
from berm.providers.openstack.retired import GONE
from tests.openstack.conftest import STACKS
from tests.support.clouds import Client, differences

GROUP = "openstack_compute_secgroup_v2.it"
SUBNET = "openstack_networking_subnet_v2.it"
ROUTER = "openstack_networking_router_v2.it"
ADDRESS = "openstack_compute_floatingip_v2.it"
ASSOCIATION = "openstack_compute_floatingip_associate_v2.it"
VOLUME = "openstack_blockstorage_volume_v2.it"
MODES = {"resources": "managed", "resource": "managed", "data_sources": "data", "data_source": "data"}


def ingress(member, project):
    rules = member.get(f"network/security-groups/{project.attributes(GROUP)['id']}")["security_group_rules"]
    keys = ("protocol", "port_range_min", "port_range_max")
    return {
        (*map(rule.get, keys), rule["remote_group_id"] or rule["remote_ip_prefix"]): rule["id"]
        for rule in rules
        if rule["direction"] == "ingress"
    }


def group(*rules):
    blocks = "".join("rule {\n" + rule.replace(";", "\n") + "\n}\n" for rule in rules)
    return f'resource "openstack_compute_secgroup_v2" "it" {{\nname = var.prefix\ndescription = "d"\n{blocks}}}\n'


def test_a_stack_for_provider_1(start, member):
    project = start("retired.tf")
    project.apply()
    project.assert_no_changes()
    own, peers = (project.attributes(f"openstack_compute_secgroup_v2.{name}")["id"] for name in ("it", "peers"))
    before = ingress(member, project)
    assert {key for key in before if key[0] != "udp"} == {
        ("tcp", 22, 22, "0.0.0.0/0"),
        ("icmp", None, None, "10.0.0.0/8"),
        ("tcp", 80, 81, peers),
    }
    assert ("udp", None, None, own) in before
    router = project.attributes(ROUTER)
    gateway = member.get(f"network/routers/{router['id']}")["external_gateway_info"]["network_id"]
    assert router["external_gateway"] == router["external_network_id"] == gateway

    assert project.actions("-var=edited=true") == {GROUP: "update", SUBNET: "update"}
    project.apply("-var=edited=true")
    project.assert_no_changes("-var=edited=true")
    after = ingress(member, project)
    assert {key[1] for key, _ in before.items() ^ after.items()} == {22, 2222}
    pools = [{"start": "10.77.0.100", "end": "10.77.0.150"}, {"start": "10.77.0.10", "end": "10.77.0.20"}]
    subnet = project.attributes(SUBNET)
    expected = {"allocation_pools": pools, "host_routes": [{"destination": "10.78.0.0/24", "nexthop": "10.77.0.3"}]}
    assert differences(expected, member.get(f"network/subnets/{subnet['id']}")) == []
    assert subnet["allocation_pools"] == pools
    address, server = project.attributes(ADDRESS), project.attributes("openstack_compute_instance_v2.it")
    assert (address["instance_id"], address["fixed_ip"]) == (server["id"], server["access_ip_v4"])
    assert project.attributes(ASSOCIATION)["id"] == f"{address['address']}/{server['id']}/"

    member.call("PUT", f"network/floatingips/{address['id']}", {"floatingip": {"port_id": None}})
    member.call("DELETE", f"network/security-group-rules/{after['tcp', 80, 81, peers]}")
    assert project.actions("-var=edited=true") == {ASSOCIATION: "create", GROUP: "update"}
    project.apply("-var=edited=true")
    assert ingress(member, project).keys() == after.keys()


def test_todays_spellings_and_imports_change_nothing(start):
    project = start("retired.tf")
    project.apply()
    for address in (GROUP, ADDRESS, ASSOCIATION, ROUTER):
        id = project.attributes(address)["id"]
        project.run("state", "rm", address)
        project.run("import", address, id)
    text = (STACKS / "retired.tf").read_text().replace("wait_until_associated = true", "")
    project.write(text).assert_no_changes()
    text = text.replace("external_gateway", "external_network_id").replace("allocation_pools", "allocation_pool")
    project.write(text).assert_no_changes()


@pytest.mark.parametrize("command", ["validate", "plan"])
def test_each_use_gets_one_warning_with_the_successor(start, command):
    project = start("retired.tf").write('provider "openstack" { use_octavia = true }', "provider.tf")
    output = project.run(command, "-json")
    if command == "validate":
        found = output.json()["diagnostics"]
    else:
        found = [each["diagnostic"] for each in map(json.loads, output.stdout.splitlines()) if "diagnostic" in each]
    successors = {
        "openstack_networking_secgroup_v2": 2,
        "openstack_networking_floatingip_v2": 1,
        "openstack_networking_floatingip_associate_v2": 1,
        "openstack_networking_subnet_route_v2": 1,
        '"external_network_id"': 1,
        '"allocation_pool"': 1,
        "Octavia": 1,
    }
    assert {name: sum(name in each["detail"] for each in found) for name in successors} == successors
    assert len(found) == sum(successors.values())


def test_spellings_of_a_rule(start, member):
    project = start(
        group(
            'ip_protocol = "TCP"; from_port = 22; to_port = 22; cidr = "2001:DB8::/32"',
            'ip_protocol = "icmp"; from_port = -1; to_port = -1; cidr = "::/0"',
            'ip_protocol = "icmp"; from_port = 0; to_port = 0; cidr = "10.1.2.3"',
            'ip_protocol = "icmp"; from_port = 8; to_port = -1; cidr = "10.1.2.3/8"',
            'ip_protocol = "tcp"; from_port = 1; to_port = 65535',
            'ip_protocol = "tcp"; from_port = 1; to_port = 65535; cidr = "0.0.0.0/0"',
        )
    )
    project.apply()
    project.assert_no_changes()
    assert len(ingress(member, project)) == 5

    rule = {"security_group_id": project.attributes(GROUP)["id"], "direction": "ingress"}
    stray = member.call("POST", "network/security-group-rules", {"security_group_rule": rule})
    project.apply()
    assert stray["id"] not in ingress(member, project).values()
    assert len(ingress(member, project)) == 5


def test_a_group_without_rule_blocks_leaves_rules_to_others(start, member):
    rule = """
        resource "openstack_networking_secgroup_rule_v2" "it" {
          security_group_id = openstack_compute_secgroup_v2.it.id
          direction         = "ingress"
          ethertype         = "IPv4"
        }
    """
    project = start(group() + rule)
    project.apply()
    project.assert_no_changes()
    project.write(group().replace('"d"', '"e"') + rule).apply()
    assert len(ingress(member, project)) == 1


def test_volumes_change_in_place_and_are_found(start, member, prefix):
    volume = """
        resource "openstack_blockstorage_volume_v2" "it" {
          name     = var.prefix
          size     = var.edited ? 2 : 1
          metadata = { owner = var.prefix }
        }
    """
    project = start(volume)
    project.apply()
    id = project.attributes(VOLUME)["id"]
    project.apply("-var=edited=true")
    assert member.get(f"block-storage/volumes/{id}")["size"] == 2

    finder = start('data "openstack_blockstorage_volume_v2" "it" { metadata = { owner = var.prefix } }')
    finder.apply()
    assert differences({"id": id, "size": 2, "bootable": "false"}, finder.attributes(f"data.{VOLUME}")) == []


def test_multiattach_comes_from_the_volume_type(admin, start, prefix):
    admin.make("block-storage/types", {"volume_type": {"name": prefix, "extra_specs": {"multiattach": "<is> True"}}})
    project = start("""
        resource "openstack_blockstorage_volume_v3" "it" {
          size        = 1
          multiattach = true
          volume_type = var.edited ? var.prefix : null
        }
    """)
    assert "multiattach parameter has been removed" in project.apply(code=1).text
    project.apply("-var=edited=true")
    project.assert_no_changes("-var=edited=true")
    id = project.attributes("openstack_blockstorage_volume_v3.it")["id"]
    assert admin.get(f"block-storage/volumes/{id}")["multiattach"]


def test_snapshots_are_found(start, sandbox, prefix):
    cloud = Client(sandbox.environment())
    with cloud.cleanup:
        volume = cloud.make("block-storage/volumes", {"volume": {"size": 1}})
        snapshot = {"snapshot": {"volume_id": volume["id"], "name": prefix}}
        ids = {cloud.make("block-storage/snapshots", snapshot)["id"] for _ in range(2)}
        text = 'data "openstack_blockstorage_snapshot_v2" "it" {\nname = var.prefix\nmost_recent = var.edited\n}'
        project = start(text, cloud.environment)
        assert "More than one snapshot" in project.apply(code=1).text
        project.apply("-var=edited=true")
        found = project.attributes("data.openstack_blockstorage_snapshot_v2.it")
        assert (found["id"] in ids, found["volume_id"], found["size"]) == (True, volume["id"], 1)


def test_retired_arguments_of_searches(start):
    project = start("""
        resource "openstack_networking_network_v2" "it" { name = var.prefix }
        resource "openstack_networking_subnet_v2" "it" {
          count       = 2
          network_id  = openstack_networking_network_v2.it.id
          cidr        = "10.77.${count.index}.0/24"
          enable_dhcp = count.index == 0
        }
        data "openstack_networking_subnet_v2" "it" {
          network_id    = openstack_networking_subnet_v2.it[0].network_id
          dhcp_disabled = true
        }
        data "openstack_images_image_v2" "it" {
          name           = var.image
          sort_key       = "created_at"
          sort_direction = "desc"
        }
    """)
    project.apply()
    assert project.attributes(f"data.{SUBNET}")["cidr"] == "10.77.1.0/24"
    assert project.attributes("data.openstack_images_image_v2.it")["sort"] == "created_at:desc"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (group('ip_protocol = "tcp"; from_port = 1; to_port = 2; cidr = "::/0"; self = true'), "only one of"),
        (group('ip_protocol = "tcp"; from_port = 3; to_port = 2'), 'no more than "to_port"'),
        (group('ip_protocol = "tcp"; from_port = 1; to_port = 2; cidr = "all"'), "CIDR notation"),
        (group('ip_protocol = "http"; from_port = 1; to_port = 2'), "must be a number from 0 to 255"),
        (
            'resource "openstack_networking_router_v2" "it" {\nexternal_gateway = "a"\nexternal_network_id = "b"\n}',
            "conflicts with external_network_id",
        ),
        ('resource "openstack_lb_pool_v1" "it" {}', "Use openstack_lb_pool_v2 instead"),
        ('data "openstack_fw_policy_v1" "it" {}', "Use openstack_fw_policy_v2 instead"),
    ],
)
def test_refusals(start, text, message):
    project = start(text)
    project.run("init")
    assert message in project.run("validate", code=1).text


def test_state_with_a_type_that_is_gone_can_be_cleaned(start):
    project = start('resource "openstack_networking_network_v2" "it" {}')
    project.apply()
    state = project.state()
    state["resources"].append(state["resources"][0] | {"type": "openstack_lb_pool_v1"})
    project.state_path.write_text(json.dumps(state))
    assert "berm state rm" in project.run("plan", code=1).text
    project.run("state", "rm", "openstack_lb_pool_v1.it")
    project.assert_no_changes()


def test_a_moved_block_leads_to_the_successor(start):
    text = """
        resource "openstack_compute_floatingip_v2" "it" { pool = var.external_network }
        resource "openstack_blockstorage_volume_v2" "it" { size = 1 }
    """
    project = start(text + group('ip_protocol = "tcp"; from_port = 22; to_port = 22'))
    project.apply()
    before = {each["attributes"]["id"] for each in project.instances().values()}
    text += group()
    for old in (ADDRESS, VOLUME, GROUP):
        new = old.replace("compute", "networking").replace("volume_v2", "volume_v3")
        text = text.replace(old.removesuffix(".it"), new.removesuffix(".it"))
        project.write(f"moved {{\nfrom = {old}\nto = {new}\n}}", f"{old}.tf")
    assert project.write(text).actions() == {}
    project.apply()
    assert {each["attributes"]["id"] for each in project.instances().values()} == before
    project.assert_no_changes()

    project.write(
        "moved {\nfrom = openstack_networking_secgroup_v2.it\nto = openstack_networking_router_v2.it\n}", "x.tf"
    )
    project.write(text.replace("networking_secgroup", "networking_router"))
    assert "Resource type mismatch" in project.run("plan", code=1).text
    (project.directory / "x.tf").unlink()
    project.write(text)


def test_shapes_that_early_providers_stored(start):
    project = start("retired.tf")
    project.apply()
    state = project.state()
    for resource in state["resources"]:
        values = resource["instances"][0]["attributes"]
        resource["instances"][0].pop("private", None)
        if resource["type"] == "openstack_networking_network_v2":
            values.update(admin_state_up="true", shared="false", segments=[], availability_zone_hints=[])
        for name in {"external_network_id", "allocation_pool", "no_gateway"} & values.keys():
            del values[name]
        if resource["type"] == "openstack_compute_floatingip_v2":
            del values["description"]
        if resource["type"] == "openstack_compute_instance_v2":
            values.update(floating_ip=None, volume=[], access_ip_v6="", power_state=None)
            values["network"][0]["floating_ip"] = ""
    project.state_path.write_text(json.dumps(state))
    assert project.actions() == {}


def test_plan_checks_cover_retired_types(start):
    missing = "0b7e3a52-58f1-4f0e-9c55-3f1f5e4a9d10"
    project = start(
        group(f'ip_protocol = "tcp"; from_port = 22; to_port = 22; from_group_id = "{missing}"')
        + 'resource "openstack_compute_floatingip_v2" "it" { pool = "nowhere" }'
    )
    shown = project.run("plan", code=1).text
    assert f'no security group with the ID "{missing}"' in shown
    assert 'no network named "nowhere"' in shown


def test_the_reference_is_covered(reference):
    retired = json.loads((reference / "openstack-retired.json").read_text())
    for section in ("resources", "data_sources"):
        mode = MODES[section]
        for name, facts in retired[section].items():
            assert not needs_plugin(OPENSTACK, [(mode, name)], {})
            if not (advice := GONE[mode].get(name)):
                declaration = resolve_name(OpenStackProvider.types[mode][name])
                assert facts["attributes"].keys() <= declaration.fields.keys()
                advice = declaration.successor
            assert all(successor in advice for successor in facts["successor"])
    # A name cannot be both a block and an argument, so of these only the state is converted.
    retyped = {(each["name"], each["path"]) for each in retired["retyped"] if each["now"] == "bool"}
    for each in retired["arguments"]:
        if (each["name"], each["path"].partition(".")[0]) in retyped:
            continue
        if place := OpenStackProvider.types.get(MODES.get(each["kind"]), {}).get(each["name"]):
            field = resolve_name(place)
            for step in each["path"].split("."):
                field = field.fields[step]
            assert field.retired, each


def test_state_passes_to_and_from_provider_1(lab, start, tofu):
    """The lab still has Nova's proxies to Neutron, which the Go provider needs for these types."""
    project = start("retired.tf", lab["demo"])
    peer = project.using(tofu)
    peer.run("init")
    peer.apply()
    project.assert_no_changes()
    project.apply("-var=edited=true")
    peer.assert_no_changes("-var=edited=true")
