"""Small configurations, and ways to lose or delay their creates."""

import re
import signal

from tests.crashes.inventory import bodies
from tests.support.proxy import DROP

# Each type's create. Sent again by someone else without berm's marker, it makes a look-alike.
MARKED = ["/networks", "/subnets", "/routers", "/ports", "/security-groups", "/floatingips", "/servers", "/volumes"]
NETWORK = """
resource "openstack_networking_network_v2" "it" {
  name = var.prefix
  tags = ["mine"]
  %s
}
"""
SERVER = """
data "openstack_images_image_v2" "os" { name = var.image }

resource "openstack_compute_instance_v2" "it" {
  name         = var.prefix
  flavor_name  = var.flavor
  network_mode = "none"

  block_device {
    source_type      = "image"
    destination_type = "volume"
    uuid             = data.openstack_images_image_v2.os.id
    volume_size      = 1
  }
}
"""
FIRST = "lifecycle { create_before_destroy = true }"
ADDRESS = "openstack_networking_network_v2.it"


def without_server_group(site):
    """Nothing proves who made one."""
    text = (site.directory / "main.tf").read_text()
    return site.write(re.sub(r'(?s)resource "openstack_compute_servergroup.*?}', "", text))


def is_create(request, ending):
    return request.matches("POST", ending) or ("add_" in ending and request.matches("PUT", ending))


def kill_at(site, proxy, ending, *words, arrives=True, method=None):
    """Kills an apply while this request is on its way. Returns the request."""
    caught = []

    def tamper(request, forward):
        if caught or not (request.matches(method, ending) if method else is_create(request, ending)):
            return forward()
        caught.append(request)
        if arrives:
            forward()
        process.kill()
        return DROP

    proxy.tamper = tamper
    process = site.start("apply", "-auto-approve", *words)
    shown = process.communicate()[0]
    assert process.returncode == -signal.SIGKILL, shown
    return caught[0]


def deliver(site, request):
    """The cloud gets round to a request."""
    reply = site.client.session.session.post(request.url, request.body, headers=request.headers)
    assert reply.ok, reply.text
    (made,) = reply.json().values()
    return made["id"]


def ids(site, kind):
    return sorted(id for type, id in bodies(site.client) if kind in type.split("_"))
