"""A project that the `openstack` command has built on the lab. That command needs its Octavia and Designate plugins."""

import os
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.adopt.checks import assert_only_imports, resources
from tests.support.clouds import Client
from tests.support.project import Project

EXPECTED = {
    **dict.fromkeys(("networking_network_v2", "networking_subnet_v2", "networking_router_interface_v2"), 2),
    **dict.fromkeys(("networking_secgroup_v2", "networking_floatingip_v2", "blockstorage_volume_v3"), 2),
    **dict.fromkeys(("networking_router_v2", "networking_router_route_v2", "networking_subnet_route_v2"), 1),
    **dict.fromkeys(("networking_port_v2", "networking_floatingip_associate_v2", "dns_zone_v2"), 1),
    **dict.fromkeys(("compute_keypair_v2", "compute_servergroup_v2", "compute_volume_attach_v2"), 1),
    **dict.fromkeys(("lb_loadbalancer_v2", "lb_listener_v2", "lb_pool_v2", "lb_member_v2", "lb_monitor_v2"), 1),
    "networking_secgroup_rule_v2": 4,
    "compute_instance_v2": 3,
    "dns_recordset_v2": 2,
}


@pytest.fixture
def tenant(lab, tmp_path):
    """A new project. What is left in it at the end is adopted, and so destroyed."""
    admin = Client(lab["admin"])
    with admin.cleanup:
        member = Client(admin.new_member())
        yield member.environment
        for _ in range(2):  # a boot volume outlasts its server
            sweeper = Project(tmp_path / "sweeper", member.environment)
            sweeper.run("adopt")
            if resources(sweeper):
                sweeper.apply()
                sweeper.destroy()
            shutil.rmtree(sweeper.directory)
        for group in member.get(f"network/security-groups?project_id={member.project_id}"):
            admin.remove(f"network/security-groups/{group['id']}")


@pytest.mark.timeout(1800)  # some 30 commands, each of which waits for the lab
def test_adopt_init_and_plan_show_imports_and_no_changes(openstack_command, tenant, project):
    outside = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
    script = (Path(__file__).parent / "project.txt").read_text().replace("{zone}", f"{tenant['OS_USERNAME']}.example.")
    for words in filter(None, (shlex.split(line, comments=True) for line in script.splitlines())):
        done = subprocess.run([openstack_command, *words], env=outside | tenant, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"

    project.environment |= tenant
    project.run("adopt")
    project.run("init")
    assert Counter(name.partition(".")[0] for name in resources(project)) == EXPECTED
    assert_only_imports(project)
    project.apply()
    project.assert_no_changes()
