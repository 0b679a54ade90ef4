"""Secrets that the Go provider does not call sensitive."""

from tests.support.handover import assert_state_passes

SECRET = "hunter2-canary"
CONTAINER = """
resource "openstack_objectstorage_container_v1" "it" {
  name               = var.prefix
  container_sync_key = "${var.secret}${var.edited}"
  metadata           = { Temp-URL-Key = "${var.secret}-signs${var.edited}", colour = "plain-blue" }
}
output "length" { value = length(openstack_objectstorage_container_v1.it.container_sync_key) }
"""
ACCEPT = """
resource "openstack_dns_transfer_accept_v2" "it" {
  zone_transfer_request_id = "offer"
  key                      = var.secret
}
"""


def test_no_view_of_a_plan_shows_them(start, sandbox):
    project = start(CONTAINER + ACCEPT, sandbox.environment(), secret=SECRET)
    views = [
        project.run("plan", "-out=saved"),
        *(project.run("show", form, "saved") for form in ("-html", "-markdown")),
    ]
    for view in views:
        assert "plain-blue" in view.text
        assert SECRET not in view.text
    assert SECRET in project.run("show", "-show-sensitive", "saved").text


def test_a_change_and_the_state_hide_them(lab, start):
    project = start(CONTAINER, lab["demo"], secret=SECRET)
    shown = project.apply().text + project.apply("-var=edited=true").text + project.run("show").text
    assert SECRET not in shown + project.destroy().text


def test_the_go_provider_sees_no_change(lab, start, tofu):
    assert_state_passes(start(CONTAINER, lab["demo"], secret=SECRET), tofu)
