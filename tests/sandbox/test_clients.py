"""Other people's clients manage a whole stack on the sandbox."""

import json
import shlex
import subprocess
from pathlib import Path

from tests.sandbox.raw import Raw
from tests.support.clouds import PROVIDER, stack_variables
from tests.support.project import Project

STACK = Path(__file__).parent.parent / "openstack" / "stacks" / "every_type.tf"
COLLECTIONS = [
    *(f"compute/v2.1/{kind}" for kind in ("servers", "os-keypairs", "os-server-groups")),
    *(f"network/v2.0/{kind}" for kind in ("networks", "subnets", "routers", "ports", "floatingips", "security-groups")),
    "volume/v3/volumes",
]
CREATE = """
network create net
subnet create --network net --subnet-range 10.5.0.0/24 subnet
router create --external-gateway ext-net router
router add subnet router subnet
security group create group
security group rule create --protocol tcp --dst-port 22 group
port create --network net --security-group group port
floating ip create --port port ext-net
keypair create key
server group create --policy anti-affinity apart
volume create --size 1 data
server create --flavor m1.tiny --image cirros --port port --key-name key --server-group apart web
server add volume web data
"""
CHANGE = """
network set --description changed --tag mine net
subnet set --dns-nameserver 192.0.2.1 subnet
router set --route destination=10.9.0.0/24,gateway=10.5.0.9 router
security group set --description changed group
port set --allowed-address ip-address=10.5.1.1 port
server set --property role=web web
server resize --flavor m1.small web
server resize confirm web
volume set --size 2 data
server show web
server list --long
"""
DELETE = """
server remove volume web data
server delete web
volume delete data
server group delete apart
keypair delete key
floating ip delete {address}
port delete port
security group delete group
router set --no-route router
router remove subnet router subnet
router delete router
subnet delete subnet
network delete net
"""
CHANGES = """
resource "openstack_networking_network_v2" "it" { description = "changed" }
resource "openstack_networking_subnet_v2" "it" { dns_nameservers = ["192.0.2.2"] }
resource "openstack_networking_router_v2" "it" { tags = ["changed"] }
resource "openstack_networking_secgroup_v2" "it" { description = "changed" }
resource "openstack_networking_port_v2" "it" { name = "changed" }
resource "openstack_networking_floatingip_v2" "it" { description = "changed" }
resource "openstack_compute_instance_v2" "it" { metadata = { role = "changed" } }
resource "openstack_blockstorage_volume_v3" "it" { description = "changed" }
"""


def inventory(client):
    return {path: len(client.get(path)) for path in COLLECTIONS}


def test_the_openstack_command(openstack_command, start, project):
    sandbox = start()
    client, environment = Raw(sandbox.environment()), project.environment | sandbox.environment() | {"OS_CLOUD": ""}

    def run(script):
        # One process reads them all, since each start takes seconds. It reports a failure only on standard error.
        done = subprocess.run([openstack_command], input=script, env=environment, capture_output=True, text=True)
        assert done.stderr == ""

    empty = inventory(client)
    run(CREATE)
    assert all(count > empty[path] for path, count in inventory(client).items())
    run(CHANGE)
    (server,), (volume,) = client.get("compute/v2.1/servers/detail"), client.get("volume/v3/volumes/detail")
    assert (server["status"], server["flavor"]["ram"], server["metadata"]) == ("ACTIVE", 2048, {"role": "web"})
    assert (volume["status"], volume["size"]) == ("in-use", 2)
    run(DELETE.format(address=server["addresses"]["net"][1]["addr"]))
    assert inventory(client) == empty


def test_tofu_with_the_go_provider(tofu, start, tmp_path):
    sandbox = start()
    client, variables = Raw(sandbox.environment()), stack_variables("stack")
    project = Project(tmp_path / "project", sandbox.environment() | {"OS_CLOUD": ""}, tool=tofu).write(
        STACK.read_text()
    )
    declarations = "".join(
        f'variable "{name}" {{ default = {json.dumps(value)} }}\n' for name, value in variables.items()
    )
    project.write(PROVIDER + declarations, "setup.tf").run("init")

    empty = inventory(client)
    project.apply()
    assert all(count > empty[path] for path, count in inventory(client).items())
    project.write(CHANGES, "override.tf")
    assert project.actions() == {".".join(shlex.split(line)[1:3]): "update" for line in CHANGES.strip().splitlines()}
    project.apply()
    project.assert_no_changes()
    assert [volume["description"] for volume in client.get("volume/v3/volumes/detail?name=stack")] == ["changed"]
    project.destroy()
    assert inventory(client) == empty
