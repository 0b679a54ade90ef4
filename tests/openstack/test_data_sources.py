"""Each argument of a data source narrows its search."""

import json
import time

import pytest

from tests.openstack.conftest import QUIRKS
from tests.support.clouds import Client, differences, eventually
from tests.support.proxy import Proxy

OBJECTS = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }

locals { sides = ["a", "b"] }

resource "openstack_networking_network_v2" "it" {
  count       = 2
  name        = var.prefix
  description = local.sides[count.index]
  tags        = ["both", local.sides[count.index]]
  mtu         = 1300 + count.index
}

resource "openstack_networking_subnet_v2" "it" {
  count                = 2
  name                 = var.prefix
  description          = local.sides[count.index]
  tags                 = ["both", local.sides[count.index]]
  network_id           = openstack_networking_network_v2.it[count.index].id
  cidr                 = ["10.62.0.0/24", "fd00:62::/64"][count.index]
  ip_version           = [4, 6][count.index]
  ipv6_address_mode    = [null, "slaac"][count.index]
  ipv6_ra_mode         = [null, "slaac"][count.index]
  enable_dhcp          = count.index == 1
  dns_publish_fixed_ip = count.index == 1
}

resource "openstack_networking_router_v2" "it" {
  count               = 2
  name                = var.prefix
  description         = local.sides[count.index]
  tags                = ["both", local.sides[count.index]]
  admin_state_up      = count.index == 1
  external_network_id = count.index == 1 ? data.openstack_networking_network_v2.outside.id : null
}

resource "openstack_networking_secgroup_v2" "it" {
  count       = 2
  name        = var.prefix
  description = local.sides[count.index]
  tags        = ["both", local.sides[count.index]]
  stateful    = count.index == 1
}

resource "openstack_compute_keypair_v2" "it" { name = var.prefix }
"""
NOBODY = "0" * 32


def search(project, type, cases, **common):
    """Each case has arguments, and the ID that they must find, or None."""
    for found in (True, False):
        blocks = {str(n): (common | given, id) for n, (given, id) in enumerate(cases) if bool(id) == found}
        document = {"data": {f"openstack_{type}": {f"n{n}": given for n, (given, _) in blocks.items()}}}
        project.write(json.dumps(document if blocks else {}), "search.tf.json")
        if found:
            project.apply()
            results = [project.attributes(f"data.openstack_{type}.n{n}") for n in blocks]
            assert [each["id"] for each in results] == [id for _, id in blocks.values()]
        elif blocks:
            errors = project.run("plan", code=1).text
            assert [
                given for n, (given, _) in blocks.items() if f"with data.openstack_{type}.n{n}," not in errors
            ] == []
            assert errors.count("Error: No ") == len(blocks), errors
    project.write("{}", "search.tf.json")
    return results


def test_networking(start, member, prefix):
    project = start(OBJECTS)
    project.apply()
    networks, subnets, routers, groups = (
        [project.attributes(f"openstack_networking_{type}_v2.it[{n}]")["id"] for n in (0, 1)]
        for type in ("network", "subnet", "router", "secgroup")
    )

    def find(type, ids, *cases):
        shared = [
            ({"description": "a", "tenant_id": member.project_id}, ids[0]),
            ({"tags": ["both", "b"]}, ids[1]),
            ({f"{type}_id": ids[1]}, ids[1]),
            ({"tags": ["a", "b"]}, None),
            ({"tenant_id": NOBODY}, None),
        ]
        return search(project, f"networking_{type}_v2", [*shared, *cases], name=prefix)[1]

    network = find(
        "network",
        networks,
        ({"mtu": 1301, "status": "ACTIVE", "external": False}, networks[1]),
        ({"matching_subnet_cidr": "10.62.0.0/24"}, networks[0]),
        *(
            ({name: value}, None)
            for name, value in {"status": "DOWN", "external": True, "transparent_vlan": True}.items()
        ),
    )
    assert (
        differences({"subnets": subnets[1:], "admin_state_up": "true", "shared": "false", "mtu": 1301}, network) == []
    )

    first = {"cidr": "10.62.0.0/24", "gateway_ip": "10.62.0.1", "dhcp_enabled": False, "network_id": networks[0]}
    second = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac", "dns_publish_fixed_ip": True}
    subnet = find(
        "subnet",
        subnets,
        *(({name: value}, subnets[0]) for name, value in first.items()),
        *(({name: value}, subnets[1]) for name, value in second.items()),
        ({"subnetpool_id": networks[0]}, None),
    )
    assert differences(second | {"enable_dhcp": True, "all_tags": ["b", "both"], "host_routes": []}, subnet) == []

    router = find(
        "router",
        routers,
        ({"admin_state_up": False, "status": "ACTIVE"}, routers[0]),
        ({"enable_snat": True}, routers[1]),
        ({"distributed": True}, None),
        ({"status": "ERROR"}, None),
    )
    assert router["external_network_id"] == project.attributes("data.openstack_networking_network_v2.outside")["id"]

    find("secgroup", groups, ({"stateful": False}, groups[0]))

    (key,) = search(project, "compute_keypair_v2", [({"name": prefix}, prefix), ({"name": f"{prefix}-no"}, None)])
    assert key["fingerprint"] == project.attributes("openstack_compute_keypair_v2.it")["fingerprint"]

    project.write('data "openstack_networking_network_v2" "both" { name = var.prefix }', "both.tf")
    ambiguous = project.run("plan", code=1).text
    project.write("", "both.tf")
    assert all(id in ambiguous for id in networks)


def test_images(start, member, prefix):
    a = member.make_image(f"{prefix}-a", tags=["both", "a"], os_distro="one", min_disk=3)["id"]
    b = member.make_image(f"{prefix}-b", tags=["both"], visibility="private")["id"]
    hidden = member.make_image(f"{prefix}-c", os_hidden=True)["id"]
    cases = [
        ({"tag": "a", "owner": member.project_id, "size_min": 1024, "size_max": 1024}, a),
        ({"tags": ["both", "a"], "container_format": "bare", "disk_format": "raw"}, a),
        ({"properties": {"os_distro": "one"}}, a),
        ({"visibility": "private"}, b),
        ({"name_regex": f"^{prefix}-[b-z]$"}, b),
        ({"hidden": True}, hidden),
        ({"most_recent": True, "sort": "name:asc", "member_status": "all"}, b),
        *(({name: value}, None) for name, value in {"size_min": 1025, "size_max": 1023, "owner": NOBODY}.items()),
        ({"disk_format": "qcow2"}, None),
        ({"container_format": "ova"}, None),
    ]
    image = search(start(""), "images_image_v2", cases, name_regex=f"^{prefix}")[0]
    expected = {"name": f"{prefix}-a", "min_disk_gb": 3, "size_bytes": 1024, "properties": {"os_distro": "one"}}
    assert differences(expected, image) == []


def test_flavors(admin, start, prefix):
    sizes = {"ram": 77, "vcpus": 7, "disk": 7, "swap": 7}
    body = {"name": prefix, "description": prefix, "rxtx_factor": 1.5, "os-flavor-access:is_public": False, **sizes}
    id = admin.make("compute/flavors", {"flavor": body})["id"]
    admin.call("POST", f"compute/flavors/{id}/os-extra_specs", {"extra_specs": {"a": "b"}})
    misses = dict.fromkeys(sizes, 8) | {"min_ram": 78, "min_disk": 8, "is_public": True, "rx_tx_factor": 1}
    cases = [
        ({"flavor_id": id}, id),
        ({"name": prefix, "min_ram": 77, "min_disk": 7, "is_public": False, "rx_tx_factor": 1.5, **sizes}, id),
        *[({"description": prefix}, id)] * ("no-microversions" not in QUIRKS),  # Nova shows it from 2.55
        *(({"name": prefix, name: value}, None) for name, value in misses.items()),
    ]
    flavor = search(start("", admin.environment), "compute_flavor_v2", cases)[0]
    assert differences(sizes | {"extra_specs": {"a": "b"}, "name": prefix}, flavor) == []


def available(member, kind, **attributes):
    id = member.make(f"block-storage/{kind}s", {kind: attributes})["id"]
    eventually(lambda: member.get(f"block-storage/{kind}s/{id}")["status"] == "available")
    return id


def test_blockstorage_snapshot_v3(start, member, prefix):
    volume = available(member, "volume", size=1)
    snapshot = {"volume_id": volume, "description": "nightly", "metadata": {"by": "cron"}}
    first = available(member, "snapshot", name=f"{prefix}-1", **snapshot)
    time.sleep(1)  # Cinder keeps whole seconds
    last = available(member, "snapshot", name=f"{prefix}-2", **snapshot)
    project = start(f"""
        data "openstack_blockstorage_snapshot_v3" "named" {{ name = "{prefix}-1" }}
        data "openstack_blockstorage_snapshot_v3" "last" {{
          volume_id   = "{volume}"
          most_recent = true
        }}
    """)
    project.apply()
    named = project.attributes("data.openstack_blockstorage_snapshot_v3.named")
    assert differences({"id": first, "size": 1, "status": "available", **snapshot}, named) == []
    assert project.attributes("data.openstack_blockstorage_snapshot_v3.last")["id"] == last


@pytest.mark.parametrize("tool", ["berm", "tofu"])
def test_the_most_recent_of_one_second_is_the_last_listed(request, tool, start, sandbox, prefix):
    client, listed = Client(sandbox.environment()), {}

    def in_one_second(request, document):
        for kind in {"images", "snapshots"} & set(document):
            listed[kind] = [each["id"] for each in document[kind]]
            for each in document[kind]:
                each["created_at"] = "2026-01-01T00:00:00" + each["created_at"][19:]

    text = """
        data "openstack_images_image_v2" "it" {
          name        = var.prefix
          most_recent = true
        }
        data "openstack_blockstorage_snapshot_v3" "it" {
          name        = var.prefix
          most_recent = true
        }
    """
    origin = client.environment["OS_AUTH_URL"].removesuffix("/identity/v3")
    with client.cleanup, Proxy(origin) as front:  # Go sends nothing on loopback to an HTTP_PROXY
        project = start(text, client.environment | {"OS_AUTH_URL": f"{front.url}/identity/v3"})
        if tool == "tofu":
            project = project.using(request.getfixturevalue("tofu"))
            project.run("init")
        volume = available(client, "volume", size=1)
        for _ in range(3):
            client.make_image(prefix)
            available(client, "snapshot", name=prefix, volume_id=volume)
        front.rewrite(in_one_second)
        project.apply()
    assert project.attributes("data.openstack_images_image_v2.it")["id"] == listed["images"][2]
    assert project.attributes("data.openstack_blockstorage_snapshot_v3.it")["id"] == listed["snapshots"][2]
