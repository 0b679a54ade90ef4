"""Routes, groups and grants are entries in a list that others change too."""

import json

import pytest

from tests.support.clouds import Client
from tests.support.proxy import DROP

OURS = {"destination": "172.20.0.0/24", "nexthop": "10.96.0.5"}
THEIRS = {"destination": "172.21.0.0/24", "nexthop": "10.96.0.6"}
ROUTE = """
resource "openstack_networking_subnet_route_v2" "it" {
  subnet_id        = var.subnet
  destination_cidr = "172.20.0.0/24"
  next_hop         = "10.96.0.5"
}
"""
GRANT = """
resource "openstack_identity_user_membership_v3" "%s" {
  user_id  = var.user
  group_id = var.group
}
"""


@pytest.fixture
def operator(lab):
    client = Client(lab["admin"])
    with client.cleanup:
        yield client


@pytest.fixture
def on_lab(operator, proxy, start):
    return lambda text, **variables: start(text, operator.environment | {"HTTP_PROXY": proxy.url}, **variables)


@pytest.fixture
def subnet(operator, prefix):
    network = operator.make("network/networks", {"network": {"name": prefix}})
    body = {"network_id": network["id"], "cidr": "10.96.0.0/24", "ip_version": 4}
    return operator.call("POST", "network/subnets", {"subnet": body})["id"]


def test_a_route_added_between_read_and_write_is_kept(operator, prefix, subnet, on_lab, proxy):
    router = operator.make("network/routers", {"router": {"name": prefix}})["id"]
    path = f"network/routers/{router}"
    operator.call("PUT", f"{path}/add_router_interface", {"subnet_id": subnet})
    operator.cleanup.callback(operator.call, "PUT", f"{path}/remove_router_interface", {"subnet_id": subnet})
    operator.cleanup.callback(operator.call, "PUT", path, {"router": {"routes": []}})
    intrusions = [THEIRS]

    def tamper(request, forward):
        if request.method == "PUT" and intrusions:
            operator.call("PUT", path, {"router": {"routes": [intrusions.pop()]}})
        return forward()

    proxy.tamper = tamper
    project = on_lab(ROUTE.replace("subnet", "router"), router=router)
    project.apply()
    assert sorted(operator.get(path)["routes"], key=json.dumps) == [OURS, THEIRS]
    project.destroy()
    assert operator.get(path)["routes"] == [THEIRS]


def test_a_route_is_ours_after_a_lost_reply_but_not_if_it_was_there(operator, subnet, on_lab, proxy):
    proxy.intercept("PUT", subnet, lambda reply: DROP)
    on_lab(ROUTE, subnet=subnet).apply()
    second = on_lab(ROUTE, subnet=subnet)
    assert f'import it with the ID "{subnet}-route-172.20.0.0/24-10.96.0.5"' in second.apply(code=1).text
    second.destroy()
    assert operator.get(f"network/subnets/{subnet}")["host_routes"] == [OURS]


def test_a_renamed_grant_is_not_lost(operator, prefix, on_lab, proxy):
    user, group = (operator.make(f"identity/{kind}s", {kind: {"name": prefix}})["id"] for kind in ("user", "group"))
    project = on_lab(GRANT % "old", user=user, group=group)
    project.apply()
    project.write(GRANT % "new").apply()
    assert [each.method for each in proxy.requests if each.url.endswith(f"{group}/users/{user}")][-3:] == [
        *("DELETE", "GET", "PUT")
    ]
    project.assert_no_changes()
