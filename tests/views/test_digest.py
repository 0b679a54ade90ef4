"""The digest that ends a large plan."""

from tests.views.changing_stack import plan_changes

DIGEST = """
  1 create   openstack_blockstorage_volume_v3.web[12]
  1 create   openstack_compute_instance_v2.web[12]
  1 create   openstack_compute_volume_attach_v2.web[12]
  1 create   openstack_networking_network_v2.net["storage"]
  1 create   openstack_networking_port_v2.web[12]
  1 create   openstack_networking_router_interface_v2.net["storage"]
  1 create   openstack_networking_subnet_v2.net["storage"]
  8 update   openstack_compute_instance_v2.web[*] (metadata)
  1 update   openstack_blockstorage_volume_v3.spare (size)
  1 update   terraform_data.db_user_data (input)
  1 destroy  openstack_networking_router_interface_v2.net["back"]
  1 replace  openstack_compute_instance_v2.db (user_data)  LOSES DATA
  1 destroy  openstack_compute_instance_v2.cache[0]  LOSES DATA
"""


def test_like_changes_are_grouped_and_harm_comes_last(tmp_path):
    shown = plan_changes(tmp_path, "web=12").run("show", "plan")
    assert shown.stdout.endswith(f"\nAt a glance:{DIGEST}")
    assert shown.text.count("- - postgresql-16 + - postgresql-17") == 2


def test_only_a_large_plan_has_one(project):
    project.write('variable "n" {}\nresource "terraform_data" "a" { count = var.n }\nresource "terraform_data" "b" {}')
    assert "At a glance" not in project.run("plan", "-var=n=18").stdout
    assert "At a glance:\n  20 create  terraform_data in 2 blocks\n" in project.run("plan", "-var=n=19").stdout


def test_the_cause_of_a_replacement_splits_a_group(project):
    project.write('variable "v" {}\nresource "terraform_data" "a" {\n count = 21\n triggers_replace = var.v\n}')
    project.apply("-var=v=1")
    project.run("taint", "terraform_data.a[3]")
    lines = "  20 replace  terraform_data.a[*] (triggers_replace)\n   1 replace  terraform_data.a[3] (tainted)\n"
    assert lines in project.run("plan", "-var=v=2").stdout


def test_a_key_that_a_whole_group_shares_is_named(project):
    project.write('variable "v" {}\nresource "terraform_data" "a" {\n count = 20\n input = var.v\n}', "m/main.tf")
    project.write(
        'variable "sites" {}\nmodule "m" {\n source = "./m"\n for_each = toset(split(",", var.sites))\n v = 1\n}'
    )
    assert "  40 create  module.m[*].terraform_data.a[*]\n" in project.apply("-var=sites=prod,test").stdout
    assert '  20 destroy  module.m["test"].terraform_data.a[*]\n' in project.run("plan", "-var=sites=prod").stdout
