"""A router interface that is deleted or replaced under what leads through it."""

import pytest

INTERFACE = "openstack_networking_router_interface_v2.it"
BASE = """
data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_network_v2" "it" { name = var.prefix }
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }
resource "openstack_networking_subnet_v2" "it" {
  count      = 2
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.7.${count.index}.0/24"
}
resource "openstack_networking_router_interface_v2" "it" {
  count         = 2
  router_id     = openstack_networking_router_v2.it.id
  subnet_id     = openstack_networking_subnet_v2.it[count.index].id
  force_destroy = var.edited
}
"""
USERS = {
    "router_route": """
        router_id        = openstack_networking_router_v2.it.id
        destination_cidr = "172.20.0.0/24"
        next_hop         = "10.7.0.5"
    }""",
    "router_routes": """
        router_id = openstack_networking_router_v2.it.id
        routes {
          destination_cidr = "172.20.0.0/24"
          next_hop         = "10.7.0.5"
        }
    }""",
    "floatingip": """
        pool    = var.external_network
        port_id = openstack_networking_port_v2.it.id
    }
    resource "openstack_networking_port_v2" "it" {
      network_id = openstack_networking_network_v2.it.id
      fixed_ip { subnet_id = openstack_networking_subnet_v2.it[0].id }
    }""",
}


def stack(user):
    return f'{BASE}resource "openstack_networking_{user}_v2" "it" {{{USERS[user]}\n'


@pytest.mark.parametrize("user", USERS)
def test_a_plan_refuses_unless_the_user_goes_too(start, user):
    project, address = start(stack(user)), f"openstack_networking_{user}_v2.it"
    project.apply()
    shown = " ".join(project.run("plan", f"-replace={INTERFACE}[0]", code=1).text.split())
    assert f"while these lead through it: {address}." in shown
    project.run("plan", f"-replace={INTERFACE}[1]")
    project.apply(f"-replace={INTERFACE}[0]", f"-replace={address}")
    project.assert_no_changes()


def test_force_destroy_warns_of_the_routes_that_it_removes(start):
    project = start(stack("router_route"))
    project.apply("-var=edited=true")
    assert (
        "Routes go with the router interface"
        in project.run("plan", "-var=edited=true", f"-replace={INTERFACE}[0]").text
    )


def add_route_by_hand(project, member):
    path = f"network/routers/{project.attributes('openstack_networking_router_v2.it')['id']}"
    routes = [*member.get(path)["routes"], {"destination": "172.21.0.0/24", "nexthop": "10.7.0.6"}]
    member.call("PUT", path, {"router": {"routes": routes}})


def test_a_route_that_the_plan_does_not_manage_is_named(start, member):
    project = start(stack("router_route"))
    project.apply()
    add_route_by_hand(project, member)
    shown = " ".join(project.run("plan", "-destroy", code=1).text.split())
    assert "while these lead through it: the route to 172.21.0.0/24 by 10.7.0.6." in shown
    project.run("plan", f"-replace={INTERFACE}[1]")
    project.apply("-var=edited=true")
    project.destroy("-var=edited=true")


def test_such_a_route_is_only_a_warning_if_a_provisioner_may_remove_it(start, member):
    cleaner = 'resource "terraform_data" "it" {\nprovisioner "local-exec" {\nwhen = destroy\ncommand = "true"\n}\n}'
    project = start(BASE + cleaner)
    project.apply()
    add_route_by_hand(project, member)
    assert "Warning: The router interface is still in use" in project.run("plan", "-destroy").text
    project.run("plan", f"-replace={INTERFACE}[0]", code=1)
    project.apply("-var=edited=true")
    project.destroy("-var=edited=true")
