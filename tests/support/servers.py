"""One server, whose arguments a test changes, beside two networks, a port and a security group."""

import json

from tests.support.clouds import Client

SERVER = "openstack_compute_instance_v2.it"
SURROUNDINGS = """
data "openstack_images_image_v2" "os" { name = var.image }

resource "openstack_networking_network_v2" "it" {
  count = 2
  name  = "${var.prefix}-${count.index}"
}

resource "openstack_networking_subnet_v2" "it" {
  count      = 2
  network_id = openstack_networking_network_v2.it[count.index].id
  cidr       = "10.9${count.index}.0.0/24"

  # Neutron picks addresses at random, so those that tests ask for lie outside the pool.
  allocation_pool {
    start = "10.9${count.index}.0.100"
    end   = "10.9${count.index}.0.199"
  }
}

resource "openstack_networking_port_v2" "it" {
  network_id = openstack_networking_subnet_v2.it[0].network_id

  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.it[0].id
    ip_address = "10.90.0.200"
  }
}

resource "openstack_networking_secgroup_v2" "it" { name = var.prefix }
"""


def blank(size, **arguments):
    device = {"source_type": "blank", "destination_type": "volume", "volume_size": size, "boot_index": -1}
    return device | {"delete_on_termination": True} | arguments


def root(size, **arguments):
    image = {"source_type": "image", "uuid": "${data.openstack_images_image_v2.os.id}", "boot_index": 0}
    return blank(size) | image | arguments


def nic(network, **arguments):
    return {"uuid": f"${{openstack_networking_subnet_v2.it[{network}].network_id}}", **arguments}


class Bench:
    """At its end it destroys the project, and deletes every volume that it has seen on the server."""

    def __init__(self, project, client=None):
        self.project = project.write(SURROUNDINGS, "surroundings.tf")
        self.client = client or Client(project.environment)
        self._seen = set()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.project.state_path.exists():
            self.project.destroy()
        for id in self._seen:
            self.client.remove(f"block-storage/volumes/{id}")

    def write(self, **arguments):
        usual = {"name": "${var.prefix}", "flavor_name": "${var.flavor}"}
        usual |= {} if "network_mode" in arguments else {"network": [nic(0)]}
        document = {"resource": {"openstack_compute_instance_v2": {"it": usual | arguments}}}
        self.project.write(json.dumps(document), "server.tf.json")

    def apply(self, **arguments):
        self.write(**arguments)
        result = self.project.apply()
        self.volumes()
        return result

    def update(self, **arguments):
        """Applies a change that must be made in place, and must leave nothing to plan."""
        result = self.apply(**arguments)
        assert "0 added, 1 changed, 0 destroyed" in result.text
        self.project.assert_no_changes()
        return result

    @property
    def id(self):
        return self.project.attributes(SERVER)["id"]

    def nics(self):
        return self.project.attributes(SERVER)["network"]

    def ports(self):
        return {port["mac_address"]: port for port in self.client.get(f"network/ports?device_id={self.id}")}

    def volumes(self):
        """In the order of their devices, each with whether it is "deleted" with the server."""
        attached = self.client.get(f"compute/servers/{self.id}/os-volume_attachments")
        self._seen.update(each["volumeId"] for each in attached)
        return [
            self.client.get(f"block-storage/volumes/{each['volumeId']}") | {"deleted": each["delete_on_termination"]}
            for each in sorted(attached, key=lambda each: each.get("device") or "")
        ]

    def volume_exists(self, volume):
        return self.client.exists(f"block-storage/volumes/{volume['id']}")

    def edit_state(self, edit=lambda instance: None, **attributes):
        state = self.project.state()
        ((instance,),) = (each["instances"] for each in state["resources"] if SERVER.startswith(each["type"]))
        instance["attributes"] |= attributes
        edit(instance)
        self.project.state_path.write_text(json.dumps(state))

    def forget_notes(self):
        self.edit_state(lambda instance: instance.pop("private"))
