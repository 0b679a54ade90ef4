"""Secrets that the Go provider does not call sensitive."""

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


def test_changes_and_show_hide_them_but_state_has_no_marks(lab, start):
    project = start(CONTAINER, lab["demo"], secret=SECRET)
    shown = project.apply().text + project.apply("-var=edited=true").text + project.run("show").text
    (instance,) = project.instances().values()
    assert instance["attributes"]["container_sync_key"] == f"{SECRET}true"
    assert not instance.get("sensitive_attributes")  # which the peers would plan to take away
    assert SECRET not in shown + project.destroy().text
