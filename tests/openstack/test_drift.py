"""A whole stack is deleted behind berm's back. test_types.py has the changes to each type."""

from tests.support.clouds import eventually


def identify(project):
    return lambda type, name="it": project.attributes(f"openstack_{type}.{name}")["id"]


def short(actions):
    return {address.removeprefix("openstack_"): action for address, action in actions.items()}


def test_deletions_are_noticed_and_made_good(start, member, prefix):
    project = start("every_type.tf")
    project.apply()
    id = identify(project)
    router, volume = id("networking_router_v2"), f"block-storage/volumes/{id('blockstorage_volume_v3')}"

    member.remove(f"compute/servers/{id('compute_instance_v2')}/os-volume_attachments/{id('blockstorage_volume_v3')}")
    member.remove(f"network/security-group-rules/{id('networking_secgroup_rule_v2')}")
    eventually(lambda: member.get(volume)["status"] == "available")
    missing = ["compute_volume_attach_v2.it", "networking_secgroup_rule_v2.it"]
    assert short(project.actions()) == dict.fromkeys(missing, "create")

    for name in ("it", "from_volume"):
        member.remove(f"compute/servers/{id('compute_instance_v2', name)}")
    member.remove(f"network/floatingips/{id('networking_floatingip_v2')}")
    member.call("PUT", f"network/routers/{router}/remove_router_interface", {"subnet_id": id("networking_subnet_v2")})
    for path in (
        volume,
        f"compute/os-keypairs/{prefix}",
        f"compute/os-server-groups/{id('compute_servergroup_v2')}",
        f"network/ports/{id('networking_port_v2')}",
        f"network/routers/{router}",
        f"network/security-groups/{id('networking_secgroup_v2')}",
        f"network/networks/{id('networking_network_v2')}",
    ):
        member.remove(path)
    managed = [address for address in project.instances() if not address.startswith("data.")]
    assert project.actions() == dict.fromkeys(managed, "create")

    # Deleting what is gone already succeeds.
    project.destroy("-refresh=false")
    assert project.state()["resources"] == []
