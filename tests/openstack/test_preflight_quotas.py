"""A quota is checked against the most that the apply holds at once."""

import pytest

from tests.support.clouds import Client, stack_variables

VOLUMES = """
resource "openstack_blockstorage_volume_v3" "%s" {
  count = %d
  size  = %d
  %s
}
"""
FIRST = "lifecycle { create_before_destroy = true }"
PATHS = {
    "compute": ("os-quota-sets", "quota_set"),
    "block-storage": ("os-quota-sets", "quota_set"),
    "network": ("quotas", "quota"),
}


@pytest.fixture
def limit(admin, tenant):
    def limit(service, **limits):
        path, wrapper = PATHS[service]
        path = f"{service}/{path}/{Client(tenant).project_id}"
        admin.call("PUT", path, {wrapper: limits})
        admin.cleanup.callback(admin.request, "DELETE", path)

    return limit


def test_every_exceeded_quota_is_reported_once(limit, start, tenant):
    limit("compute", instances=2, cores=2, ram=1024, server_groups=0)
    limit("block-storage", volumes=3, gigabytes=10)
    limit("network", network=0, subnet=0, port=2, router=0, floatingip=0)
    text = (
        start(
            VOLUMES % ("it", 1, 5, "")
            + """
        resource "openstack_networking_network_v2" "it" {}
        resource "openstack_networking_subnet_v2" "it" {
          network_id = openstack_networking_network_v2.it.id
          cidr       = "10.7.0.0/24"
        }
        resource "openstack_networking_router_v2" "it" {}
        resource "openstack_networking_floatingip_v2" "it" { pool = var.external_network }
        resource "openstack_compute_servergroup_v2" "it" { name = "x" }
        resource "openstack_compute_instance_v2" "it" {
          count       = 3
          name        = "x"
          flavor_name = var.flavor
          network { uuid = openstack_networking_network_v2.it.id }
          block_device {
            source_type      = "blank"
            destination_type = "volume"
            volume_size      = 2
          }
        }
        """,
            tenant,
        )
        .run("plan", code=1)
        .text
    )
    nouns = "servers", "cores", "RAM (MB)", "server groups", "volumes", "volume storage (GB)"
    for noun in (*nouns, "networks", "subnets", "ports", "routers", "floating IPs"):
        assert text.count(f"Not enough quota for {noun} with") == 1, noun
    assert "for servers with openstack_compute_instance_v2.it[2]" in text
    assert "The plan needs 11 more. 0 are in use, and the limit is 10. Free 1," in text


def test_a_new_groups_default_rules_count(limit, start, tenant):
    text = 'resource "openstack_networking_secgroup_v2" "it" {\n count = %d\n name = "x"\n}'
    project = start(text % 1, tenant)
    project.apply()
    used = Client(tenant).get(f"network/quotas/{Client(tenant).project_id}/details")["security_group_rule"]["used"]
    limit("network", security_group_rule=used + 2)
    assert "Not enough quota for security group rules" in project.write(text % 3).run("plan", code=1).text
    project.write(text % 2).apply()


def test_what_the_plan_frees_counts_if_it_goes_first(limit, start, tenant):
    limit("block-storage", volumes=2, gigabytes=4)
    project = start(VOLUMES % ("old", 2, 1, ""), tenant)
    project.apply()
    replace = "-replace=openstack_blockstorage_volume_v3.old[0]"
    project.apply(replace)
    refusal = project.write(VOLUMES % ("old", 2, 1, FIRST)).run("plan", replace, code=1).text
    assert "The plan needs 1 more. 2 are in use, and the limit is 2." in refusal
    assert "The plan needs 3 more, and frees 2." in project.write(VOLUMES % ("new", 3, 1, "")).run("plan", code=1).text
    project.write(VOLUMES % ("new", 2, 1, "")).apply()
    assert "The plan needs 4 more. 2 are" in project.write(VOLUMES % ("new", 2, 3, "")).run("plan", code=1).text
    project.write(VOLUMES % ("new", 2, 2, "")).run("plan")


def test_what_another_provider_block_frees_counts(limit, start, tenant):
    limit("block-storage", volumes=1)
    alias = 'provider "openstack" { alias = "other" }'
    project = start(alias + VOLUMES % ("old", 1, 1, "provider = openstack.other"), tenant)
    project.apply()
    project.write(alias + VOLUMES % ("new", 1, 1, "")).apply()


def test_a_resize_needs_only_the_difference(limit, start, tenant):
    text = """
        resource "openstack_compute_instance_v2" "it" {
          name         = var.prefix
          image_name   = var.image
          flavor_name  = var.%s
          network_mode = "none"
        }
    """
    flavors = {each["name"]: each["ram"] for each in Client(tenant).get("compute/flavors/detail")}
    project = start(text % "flavor", tenant)
    project.apply()
    bigger = flavors[stack_variables("")["bigger_flavor"]]
    limit("compute", instances=1, ram=bigger)
    project.write(text % "bigger_flavor").run("plan")
    limit("compute", ram=bigger - 1)
    assert "Not enough quota for RAM (MB)" in project.run("plan", code=1).text
