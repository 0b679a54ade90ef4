"""A floating IP gets its port in the request that erases its marker."""

import pytest

from tests.crashes.inventory import bodies
from tests.crashes.mishaps import ids, kill_at
from tests.support.proxy import Reply

ADDRESS = "openstack_networking_floatingip_v2.it"
STACK = """
variable "generation" { default = 0 }

data "openstack_networking_network_v2" "outside" { name = var.external_network }
resource "openstack_networking_network_v2" "it" {}
resource "openstack_networking_router_v2" "it" { external_network_id = data.openstack_networking_network_v2.outside.id }

resource "openstack_networking_subnet_v2" "it" {
  network_id = openstack_networking_network_v2.it.id
  cidr       = "10.0.0.0/24"
}

resource "openstack_networking_router_interface_v2" "it" {
  router_id = openstack_networking_router_v2.it.id
  subnet_id = openstack_networking_subnet_v2.it.id
}

resource "openstack_networking_port_v2" "it" {
  network_id  = openstack_networking_subnet_v2.it.network_id
  mac_address = "fa:16:3e:00:00:0${var.generation}"
}

resource "openstack_networking_floatingip_v2" "it" {
  pool        = var.external_network
  description = "mine"
  port_id     = openstack_networking_port_v2.it.id
  depends_on  = [openstack_networking_router_interface_v2.it]
}
"""


def assert_associated(site, *words):
    (found,) = (body for (type, _), body in bodies(site.client).items() if "floatingip" in type)
    assert (found["port_id"], found["description"]) == (
        site.attributes("openstack_networking_port_v2.it")["id"],
        "mine",
    )
    assert site.attributes(ADDRESS)["fixed_ip"] == found["fixed_ip_address"]
    site.assert_no_changes(*words)
    return found["id"]


@pytest.mark.parametrize("marked", [True, False])
def test_it_is_associated_once(in_sandbox, proxy, marked):
    associations = []

    def tamper(request, forward):
        sent = request.json().get("floatingip", {}) if "/floatingips" in request.url and request.body else {}
        if not marked and "berm-creating" in sent.get("description", ""):
            return Reply.of(400, {"NeutronError": {"message": "Unrecognized attribute(s) 'description'"}})
        associations.extend([request.method] * ("port_id" in sent))
        return forward()

    proxy.tamper = tamper
    in_sandbox.write(STACK).apply()
    assert associations == ["PUT"]
    assert_associated(in_sandbox)


def test_a_refused_association_leaves_no_address_behind(in_sandbox, proxy):
    def tamper(request, forward):
        refused = request.method == "PUT" and "/floatingips/" in request.url
        return Reply.of(400, {"NeutronError": {"message": "No such luck"}}) if refused else forward()

    proxy.tamper = tamper
    assert "No such luck" in in_sandbox.write(STACK).run("apply", "-auto-approve", code=1).text
    assert (ids(in_sandbox, "floatingip"), ADDRESS in in_sandbox.instances()) == ([], False)
    assert in_sandbox.actions() == {ADDRESS: "create"}


@pytest.mark.parametrize("generation", [0, 1], ids=["same port", "port replaced"])
def test_the_run_after_a_crash_associates_it(in_sandbox, proxy, generation):
    kill_at(in_sandbox.write(STACK), proxy, "/floatingips")
    (made,) = ids(in_sandbox, "floatingip")
    in_sandbox.apply(f"-var=generation={generation}")
    assert assert_associated(in_sandbox, f"-var=generation={generation}") == made
