"""DNS beyond the table of types: what a plan refuses, secondary zones, and state from the Go provider."""

import socket

import pytest

from tests.support.clouds import Client, unique_name
from tests.support.handover import assert_state_passes

ZONE = """
resource "openstack_dns_zone_v2" "it" {
  name  = "${var.prefix}.test."
  email = "a@example.com"
}
"""
RECORDS = """
resource "openstack_dns_recordset_v2" "it" {
  zone_id = openstack_dns_zone_v2.it.id
  records = ["192.0.2.1"]
  %s
}
"""


def refusal(project):
    return " ".join(project.run("plan", code=1).text.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ZONE.replace('.test."', '.test"'), "a full domain name, which ends with a dot"),
        (ZONE.replace("email", "description"), 'A primary zone needs "email"'),
        (ZONE.replace('email = "a@example.com"', 'type = "SECONDARY"'), 'A secondary zone needs "masters"'),
        (ZONE + RECORDS % 'name = "www.${var.prefix}.test."', 'A record set needs a "type"'),
        (ZONE + RECORDS % 'name = "www${var.prefix}.test."\ntype = "A"', "The name is outside its zone"),
        (ZONE + RECORDS % 'count = 2\nname = "${var.prefix}.test."\ntype = "A"', "has the same name and type"),
    ],
)
def test_a_plan_refuses(start, text, message):
    assert message in refusal(start(text))


def test_designates_reason_is_shown_and_a_zone_is_a_loss(lab, start, prefix):
    project = start(ZONE + RECORDS % 'name = "${var.prefix}.test."\ntype = "MX"', lab["demo"])
    assert "'192.0.2.1' is not a 'MX' Record" in " ".join(project.apply(code=1).text.split())
    assert [each["detail"] for each in project.plan_json("-destroy")["berm"]["losses"]] == [
        f"Every record in {prefix}.test. is deleted, because the resource is destroyed."
    ]


def test_the_zone_quota_is_checked_at_plan(lab, start):
    admin = Client(lab["admin"])
    with admin.cleanup:
        tenant = admin.new_member()
        owner = Client(tenant).project_id
        admin.call("PATCH", f"dns/quotas/{owner}", {"zones": 0}, headers={"X-Auth-All-Projects": "true"})
        assert "Not enough quota for DNS zones" in refusal(start(ZONE, tenant))


def in_error(proxy, polls):
    """The next so many replies about one zone show it in ERROR."""
    remaining = [polls]

    def edit(request, document):
        if "serial" in document and remaining[0]:
            remaining[0] -= 1
            document["status"] = "ERROR"

    proxy.rewrite(edit)
    return remaining


def test_a_zone_in_error_is_waited_for_until_its_timeout(lab, proxy, start):
    text = ZONE.replace("email", 'description = var.edited\ntimeouts { update = "1s" }\nemail')
    project = start(text, lab["demo"] | {"HTTP_PROXY": proxy.url})
    remaining = in_error(proxy, 3)
    project.apply()
    assert remaining == [0]
    project.assert_no_changes()
    in_error(proxy, 1000)
    shown = " ".join(project.apply("-var=edited=true", code=1).text.split())
    assert "is in ERROR: the name servers have not taken the change" in shown
    assert "Gave up after 1 seconds" in shown
    in_error(proxy, 2)
    project.destroy()


def test_a_secondary_zone(lab, start):
    """Its master is a port that this test holds, and on which nothing listens."""
    with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        stream.bind(("127.0.0.1", 0))
        datagrams.bind(stream.getsockname())
        master = f"127.0.0.1:{stream.getsockname()[1]}"
        arguments = f'type = "SECONDARY"\nmasters = ["{master}"]\ndisable_status_check = true'
        project = start(ZONE.replace('email = "a@example.com"', arguments), lab["demo"])
        project.apply()
        zone = Client(lab["demo"]).get(f"dns/zones/{project.attributes('openstack_dns_zone_v2.it')['id']}")
        assert (zone["type"], zone["masters"]) == ("SECONDARY", [master])
        project.assert_no_changes()
        project.destroy()


def test_state_passes_to_and_from_the_go_provider(lab, start, tofu):
    arguments = 'name = "${var.edited}.${var.prefix}.test."\ntype = "A"'
    assert_state_passes(start(ZONE + RECORDS % arguments, lab["demo"]), tofu)


def test_a_zone_passes_to_another_project(lab, start):
    giver, admin = Client(lab["demo"]), Client(lab["admin"])
    with admin.cleanup:
        taker = Client(admin.new_member())
        zone = giver.call("POST", "dns/zones", {"name": f"{unique_name()}.test.", "email": "a@example.com"})
        path = f"dns/zones/{zone['id']}"
        admin.cleanup.callback(admin.request, "DELETE", path, headers={"X-Auth-All-Projects": "true"})
        offer = giver.call("POST", f"{path}/tasks/transfer_requests", {"target_project_id": taker.project_id})
        arguments = f'zone_transfer_request_id = "{offer["id"]}"\nkey = "{offer["key"]}"'
        project = start(f'resource "openstack_dns_transfer_accept_v2" "it" {{\n{arguments}\n}}', taker.environment)
        project.apply()
        project.assert_no_changes()
        project.destroy()
        assert taker.get(path)["project_id"] == taker.project_id
