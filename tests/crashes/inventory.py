"""What a cloud's project holds, and what a state holds, in one form: a set of (type, ID)."""

import json

from tests.support.clouds import eventually

NEUTRON = {
    "networks": "network",
    "subnets": "subnet",
    "routers": "router",
    "security-groups": "secgroup",
    "security-group-rules": "secgroup_rule",
    "floatingips": "floatingip",
    "ports": "port",
}


def bodies(client):
    """Every object, by type and ID."""
    lists = {
        f"networking_{type}_v2": client.get(f"network/{path}?project_id={client.project_id}")
        for path, type in NEUTRON.items()
    }
    for group in lists["networking_secgroup_v2"]:  # Neutron keeps them in no order
        group["security_group_rules"].sort(key=lambda rule: rule["id"])
    lists["compute_instance_v2"] = client.get("compute/servers/detail")
    lists["compute_servergroup_v2"] = client.get("compute/os-server-groups")
    lists["compute_keypair_v2"] = [
        {"id": each["keypair"]["name"], **each["keypair"]} for each in client.get("compute/os-keypairs")
    ]
    lists["blockstorage_volume_v3"] = client.get("block-storage/volumes/detail")
    return {(type, body["id"]): body for type, found in lists.items() for body in found}


def in_cloud(objects):
    """Leaves out the parts of objects that exist. A part that outlasts its object counts."""
    servers = {id for type, id in objects if type == "compute_instance_v2"}
    defaults = {id for (type, id), body in objects.items() if "secgroup" in type and body.get("name") == "default"}
    found = set()
    for (type, id), body in objects.items():
        owner = body.get("device_owner", "")
        attached = [each["server_id"] for each in body.get("attachments", ())]
        if id in defaults or body.get("security_group_id") in defaults:
            continue
        if not body.get("name") and servers.intersection([body.get("device_id"), *attached]):
            continue  # a port or a root volume that Nova made
        if owner.startswith("network:"):
            found.update([("networking_router_interface_v2", id)] * ("interface" in owner))
            continue
        found.add((type, id))
        found.update(("compute_volume_attach_v2", f"{server}/{id}") for server in attached)
        if body.get("port_id"):
            found.add(("networking_floatingip_associate_v2", id))
    return found


def in_state(project):
    instances = {address: each for address, each in project.instances().items() if address.startswith("openstack_")}
    assert not [address for address, each in instances.items() if "status" in each or "deposed" in each]
    return {
        (address.split(".")[0].removeprefix("openstack_"), each["attributes"]["id"])
        for address, each in instances.items()
    }


def assert_same(client, project, others=frozenset()):
    """`others` is what someone else has made."""
    expected = in_state(project)
    assert not expected & others
    try:
        # Nova deletes a server's ports and volumes a moment after the server.
        eventually(lambda: in_cloud(bodies(client)) == expected | others)
    except AssertionError:
        assert in_cloud(bodies(client)) - others == expected
        raise
    assert "berm-creating" not in json.dumps(list(bodies(client).values())) + project.state_path.read_text()


def plant_look_alikes(client, variables):
    """Objects with the names and settings of those in stack.tf. Returns their bodies once they are at rest."""
    name = variables["prefix"]
    before = bodies(client)

    def by_name(path, wanted):
        return next(each["id"] for each in client.get(path) if each["name"] == wanted)

    network = client.make("network/networks", {"network": {"name": name, "description": "mine"}})["id"]
    subnet = {"name": name, "network_id": network, "cidr": "10.70.0.0/24", "ip_version": 4}
    client.make("network/subnets", {"subnet": subnet})
    client.make("network/ports", {"port": {"name": name, "network_id": network}})
    client.make("network/routers", {"router": {"name": name}})
    client.make("network/security-groups", {"security_group": {"name": name}})
    outside = by_name("network/networks", variables["external_network"])
    client.make("network/floatingips", {"floatingip": {"floating_network_id": outside}})
    client.make("compute/os-server-groups", {"server_group": {"name": name, "policy": "affinity"}})
    volume = client.make("block-storage/volumes", {"volume": {"name": name, "size": 1}})["id"]
    server = {
        "name": name,
        "imageRef": client.call("GET", f"image/images?name={variables['image']}")["images"][0]["id"],
        "flavorRef": by_name("compute/flavors", variables["flavor"]),
        "metadata": {"role": "web"},
        "networks": "none",
    }
    server = client.make("compute/servers", {"server": server})["id"]
    eventually(lambda: client.get(f"compute/servers/{server}")["status"] == "ACTIVE")
    eventually(lambda: client.get(f"block-storage/volumes/{volume}")["status"] == "available")
    return {key: body for key, body in bodies(client).items() if key not in before}
