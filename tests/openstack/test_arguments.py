"""Arguments whose effect a cloud's objects do not show."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.clouds import Client, differences
from tests.support.proxy import Reply

CASES = yaml.safe_load((Path(__file__).parent / "requests.yaml").read_text())
SERVER = """
resource "openstack_networking_network_v2" "it" {}

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.63.0.0/24"
}

resource "openstack_networking_port_v2" "it" {
  network_id = openstack_networking_subnet_v2.it.network_id
}

resource "openstack_compute_instance_v2" "it" {
  name        = var.prefix
  image_name  = var.image
  flavor_name = var.flavor

  network {
    port = openstack_networking_port_v2.it.id
  }
  %s
}
"""


def server_actions(proxy):
    return [name for request in proxy.seen("POST", "/action") for name in request.json()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["type"])
def test_request(watched, proxy, case):
    project = watched("")
    project.write(json.dumps({"resource": {f"openstack_{case['type']}": {"it": case["arguments"]}}}), "it.tf.json")
    proxy.intercept("POST", case["path"], Reply.of(400, {"badRequest": {"message": "Seen."}}))
    assert "Seen." in project.apply("-preflight=false", code=1).text
    (request,) = proxy.seen("POST", case["path"])
    assert differences(case["body"], request.json()) == []
    assert request.headers.get("OpenStack-API-Version") == case.get("version")


def test_what_comes_before_a_server_is_deleted(watched, proxy):
    options = "stop_before_destroy = true\nforce_delete = true\nvendor_options { detach_ports_before_destroy = true }"
    project = watched(SERVER % options)
    project.apply()
    port = project.attributes("openstack_networking_port_v2.it")["id"]
    project.destroy()
    assert server_actions(proxy) == ["os-stop", "forceDelete"]
    assert proxy.seen("DELETE", f"/os-interface/{port}")


def test_a_new_password_and_new_files(watched, proxy):
    project = watched(SERVER % 'admin_pass = "one"')
    project.apply()
    project.write(SERVER % 'admin_pass = "two"\npersonality {\nfile = "/a"\ncontent = "b"\n}').apply()
    password, rebuild = (request.json() for request in proxy.seen("POST", "/action"))
    assert password == {"changePassword": {"adminPass": "two"}}
    assert rebuild["rebuild"]["personality"] == [{"path": "/a", "contents": "Yg=="}]
    project.assert_no_changes()


def test_a_resize_that_the_cloud_confirms_itself(watched, proxy):
    options = 'vendor_options { ignore_resize_confirmation = true }\ntimeouts { update = "100ms" }'
    project = watched(SERVER % options)
    project.apply()
    # The sandbox never does, so the wait runs out.
    shown = project.apply("-var=flavor=m1.small", code=1).text
    assert server_actions(proxy) == ["resize"]
    assert 'Gave up after 0.1 seconds. To wait longer, set "update" in a timeouts block.' in shown


def test_a_binding_profile(start, sandbox):
    """A real Neutron lets only services set one."""
    port = """
        resource "openstack_networking_network_v2" "it" {}

        resource "openstack_networking_port_v2" "it" {
          network_id = openstack_networking_network_v2.it.id
          binding { profile = %s }
        }
    """
    project = start("", sandbox.environment("admin"))
    for profile in ({"b": 1, "a": True}, {"b": 2}, {}):
        project.write(port % json.dumps(json.dumps(profile))).apply()
        project.assert_no_changes()
        id = project.attributes("openstack_networking_port_v2.it")["id"]
        assert Client(project.environment).get(f"network/ports/{id}")["binding:profile"] == profile


def test_a_dns_name_that_the_cloud_drops_does_not_release_the_address(watched, proxy):
    proxy.rewrite(lambda _, document: document.get("floatingip", {}).update(dns_name="", dns_domain=""))
    project = watched("""
        resource "openstack_networking_floatingip_v2" "it" {
          pool       = var.external_network
          dns_name   = "host"
          dns_domain = "zone.example."
        }
    """)
    assert "The cloud ignored the floating IP's DNS name" in project.apply().text
    project.assert_no_changes()


def test_force_destroy_drops_only_the_routes_through_the_interface(start, member):
    project = start("""
        resource "openstack_networking_network_v2" "it" {}
        resource "openstack_networking_router_v2" "it" {}

        resource "openstack_networking_subnet_v2" "it" {
          count      = 2
          network_id = openstack_networking_network_v2.it.id
          cidr       = "10.64.${count.index}.0/24"
        }

        resource "openstack_networking_router_interface_v2" "it" {
          count         = var.edited ? 1 : 2
          router_id     = openstack_networking_router_v2.it.id
          subnet_id     = openstack_networking_subnet_v2.it[count.index].id
          force_destroy = true
        }
    """)
    project.apply()
    router = f"network/routers/{project.attributes('openstack_networking_router_v2.it')['id']}"
    routes = [{"destination": f"10.65.{n}.0/24", "nexthop": f"10.64.{n}.9"} for n in (0, 1)]
    member.call("PUT", router, {"router": {"routes": routes}})
    project.write("edited = true", "edit.auto.tfvars").apply()
    assert member.get(router)["routes"] == routes[:1]
