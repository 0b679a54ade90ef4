"""Changes and deletions made behind berm's back."""

from tests.support.clouds import eventually


def identify(project):
    return lambda type, name="it": project.attributes(f"openstack_{type}.{name}")["id"]


def short(actions):
    return {address.removeprefix("openstack_"): action for address, action in actions.items()}


def test_edits_are_noticed_and_undone(start, member):
    project = start("every_type.tf")
    project.apply()
    id = identify(project)
    server, port = f"compute/servers/{id('compute_instance_v2')}", f"network/ports/{id('networking_port_v2')}"
    edits = {
        f"network/networks/{id('networking_network_v2')}": {"network": {"description": "x"}},
        f"network/subnets/{id('networking_subnet_v2')}": {"subnet": {"dns_nameservers": []}},
        f"network/routers/{id('networking_router_v2')}/tags": {"tags": ["theirs"]},
        f"network/security-groups/{id('networking_secgroup_v2')}": {"security_group": {"name": "x"}},
        port: {"port": {"allowed_address_pairs": [], "extra_dhcp_opts": [{"opt_name": "mtu", "opt_value": "1400"}]}},
        f"network/floatingips/{id('networking_floatingip_v2')}": {"floatingip": {"port_id": None, "description": "x"}},
        f"block-storage/volumes/{id('blockstorage_volume_v3')}": {"volume": {"name": "x"}},
        f"{server}/metadata": {"metadata": {"role": "db", "theirs": "x"}},
    }
    for path, body in edits.items():
        member.call("PUT", path, body)
    stopped = f"compute/servers/{id('compute_instance_v2', 'from_volume')}"
    member.call("POST", f"{stopped}/action", {"os-stop": None})
    eventually(lambda: member.get(stopped)["status"] == "SHUTOFF")

    assert short(project.actions()) == dict.fromkeys(
        [
            *(f"networking_{type}_v2.it" for type in ("network", "subnet", "router", "secgroup", "port")),
            *("networking_floatingip_v2.it", "networking_floatingip_associate_v2.it", "blockstorage_volume_v3.it"),
            *("compute_instance_v2.it", "compute_instance_v2.from_volume"),
        ],
        "update",
    )
    project.apply()
    project.assert_no_changes()
    assert member.get(stopped)["status"] == "ACTIVE"
    assert [option["opt_name"] for option in member.get(port)["extra_dhcp_opts"]] == ["bootfile-name"]
    # What others added to tags and metadata stays.
    assert member.get(server)["metadata"] == {"role": "web", "theirs": "x"}
    assert sorted(member.get(f"network/routers/{id('networking_router_v2')}")["tags"]) == ["mine", "theirs"]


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
