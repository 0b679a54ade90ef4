"""The forms in which Go providers store an object never cause a change."""

import hashlib
import json

from berm.provider.wire import zero
from berm.providers.openstack.compute.servers import Server


def rewrite(project, edit):
    state = project.state()
    for resource in state["resources"]:
        for instance in resource["instances"] if resource["mode"] == "managed" else ():
            instance.pop("private")
            edit(resource["type"], instance["attributes"])
    project.state_path.write_text(json.dumps(state))


def with_nulls(type, values):
    values.update({name: None for name, value in values.items() if not value})


def with_zeros(type, values):
    if type == "openstack_compute_instance_v2":
        values.update({name: zero(field) for name, field in Server.fields.items() if values[name] is None})
        values["user_data"] = values["user_data"] or hashlib.sha1(b"").hexdigest()


def from_version_1(type, values):
    for name in ("force_destroy", "volume_retype_policy", "rules", "tag", "stateful", "hypervisor_hostname"):
        values.pop(name, None)
    values["retired_since"] = []
    if type == "openstack_networking_subnet_v2":
        values["allocation_pools"] = values.pop("allocation_pool")


def test_stored_forms(start):
    project = start("every_type.tf")
    project.apply()
    server, volume, attachment, interface, association, address, key = (
        project.attributes(f"openstack_{type}.it")
        for type in (
            *("compute_instance_v2", "blockstorage_volume_v3", "compute_volume_attach_v2"),
            *("networking_router_interface_v2", "networking_floatingip_associate_v2", "networking_floatingip_v2"),
            "compute_keypair_v2",
        )
    )
    assert server["user_data"] == hashlib.sha1("#cloud-config\nhostname: ü\n".encode()).hexdigest()
    assert attachment["id"] == f"{server['id']}/{volume['id']}"
    assert (interface["id"], association["id"], key["id"]) == (interface["port_id"], address["id"], key["name"])

    original = project.state_path.read_text()
    for edit in (with_nulls, with_zeros, from_version_1):
        rewrite(project, edit)
        assert project.actions() == project.actions("-refresh=false") == {}, edit.__name__
        project.state_path.write_text(original)
