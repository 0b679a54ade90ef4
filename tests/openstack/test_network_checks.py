"""What is refused, or worked out, for networking and identity types without a cloud's help."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from berm.diagnostics import BermError
from berm.providers.openstack.identity.grants import RoleAssignment
from berm.providers.openstack.network.routes import RouterRoute
from berm.providers.openstack.network.subnet_pools import _outside
from tests.support.clouds import PROVIDER

REFUSED = [
    ("networking_address_group_v2", 'addresses = ["10.0.0.1"]', "CIDR notation"),
    ("networking_subnetpool_v2", 'name = "a"\nprefixes = ["10.0.0.0/8", "fd00::/8"]', "one IP version"),
    ("networking_subnetpool_v2", 'name = "a"\nprefixes = ["10.0.0.0/8"]\nip_version = 6', "one IP version"),
    ("networking_subnetpool_v2", 'name = "a"\nprefixes = [null]', "CIDR notation"),
    ("networking_router_route_v2", 'router_id = "a"\ndestination_cidr = "::/0"\nnext_hop = "gw"', "an IP address"),
    ("networking_qos_dscp_marking_rule_v2", 'qos_policy_id = "a"\ndscp_mark = 7', "must be one of 0, 8"),
    ("identity_role_assignment_v3", 'role_id = "a"\nuser_id = "b"', 'Exactly one of "domain_id" and "project_id"'),
    ("identity_application_credential_v3", 'name = "a"\nexpires_at = "2030-13-01T00:00:00Z"', "must be a time"),
]
NETWORKS = st.builds(
    lambda host, length: ipaddress.ip_network((host, length), strict=False), st.integers(0, 63), st.integers(26, 32)
)


@pytest.mark.parametrize(("type", "arguments", "message"), REFUSED)
def test_refused_by_validate(project, type, arguments, message):
    project.write(f'{PROVIDER}resource "openstack_{type}" "it" {{\n{arguments}\n}}')
    assert message in project.run("validate", code=1).text


@given(NETWORKS, st.lists(NETWORKS, max_size=4))
def test_a_pool_gives_up_only_what_is_not_kept(network, kept):
    surplus = {address for part in _outside(network, kept) for address in ipaddress.ip_network(part)}
    assert surplus == set(network).difference(*kept)


def test_import_ids():
    route = RouterRoute().identify("1a-2b-route-fd00::/64-fd01::1")
    assert (route["router_id"], route["destination_cidr"], route["next_hop"]) == ("1a-2b", "fd00::/64", "fd01::1")
    grant = RoleAssignment().identify("/p//u/r")
    assert [grant[f"{end}_id"] for end in ("domain", "project", "group", "user", "role")] == ["", "p", "", "u", "r"]
    with pytest.raises(BermError) as raised:
        RoleAssignment().identify("p/u/r")
    assert "DOMAIN_ID/PROJECT_ID/GROUP_ID/USER_ID/ROLE_ID" in raised.value.diagnostics[0].detail
