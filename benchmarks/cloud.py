"""Workloads on the lab, which nothing else may use meanwhile, and on a sandbox that is far away."""

import asyncio
import json
import os
import re
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.measure import apart, run, write
from benchmarks.workload import Setting, Workload
from tools.lab.login import lab_login

ROOT = Path(__file__).parent.parent
LAB_LOGS = Path(os.environ.get("OPENSTACK_LAB_HOME", "~/.cache/openstack-lab")).expanduser() / "log"
CLIENTS = re.compile(rb' "(berm|HashiCorp Terraform)[^"]*"$')  # the services also call each other
QUOTAS = {
    "compute/os-quota-sets": ("quota_set", ("instances", "cores", "ram")),
    "network/quotas": ("quota", ("port", "floatingip", "security_group_rule")),
}
# With the registry named, the three tools can share one state.
PROVIDER = """
terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/terraform-provider-openstack/openstack" }
  }
}
"""


def fleet(servers):
    """Each server has a port and a floating IP. Their security group has 6 rules."""
    values = {"prefix": "benchmark", "image": "cirros", "flavor": "m1.tiny", "external_network": "ext-net"}
    variables = "".join(
        f'variable "{name}" {{ default = {json.dumps(value)} }}\n'
        for name, value in (values | {"servers": servers}).items()
    )
    return {"setup.tf": PROVIDER + variables, "main.tf": (ROOT / "tests/openstack/stacks/fleet.tf").read_text()}


def group(rules):
    return {
        "setup.tf": PROVIDER,
        "main.tf": f"""
resource "openstack_networking_secgroup_v2" "it" {{ name = "benchmark" }}
resource "openstack_networking_secgroup_rule_v2" "it" {{
  count             = {rules}
  security_group_id = openstack_networking_secgroup_v2.it.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 8000 + count.index
  port_range_max    = 8000 + count.index
}}
""",
    }


def as_administrator(variables, work):
    from benchmarks.floor import logged_in  # its imports would count as every later child's memory

    async def session():
        async with logged_in(variables) as api:
            return await work(api)

    return asyncio.run(session())


async def make_project(name, api):
    project = await api.make("identity/projects", "project", name=name)
    user = await api.make("identity/users", "user", name=name, password=name)
    (role,) = await api.list("identity/roles?name=member")
    await api.call("PUT", f"identity/projects/{project}/users/{user}/roles/{role['id']}")
    for path, (key, names) in QUOTAS.items():
        await api.call("PUT", f"{path}/{project}", {key: dict.fromkeys(names, 1_000_000)})
    return project, user


async def delete_project(project, user, api):
    groups = await api.list(f"network/security-groups?project_id={project}")
    await api.delete("network/security-groups", *(each["id"] for each in groups))
    for path in (*QUOTAS, "identity/projects"):
        await api.delete(path, project)
    await api.delete("identity/users", user)


@contextmanager
def counting_lab_requests():
    with ExitStack() as stack:
        logs = [stack.enter_context(path.open("rb")) for path in LAB_LOGS.glob("*.access.log")]
        for log in logs:
            log.seek(0, os.SEEK_END)
        count = 0

        def served():
            nonlocal count
            time.sleep(0.2)  # a request is logged after its reply
            count += sum(bool(CLIENTS.search(line)) for log in logs for line in log)
            return count

        yield served


@contextmanager
def lab_project():
    """After a failure the project stays, with what is in it."""
    admin = lab_login("admin")
    name = f"berm-benchmark-{uuid.uuid4().hex[:8]}"
    project, user = as_administrator(admin, partial(make_project, name))
    with counting_lab_requests() as served:
        yield Setting(admin | dict.fromkeys(("OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME"), name), served)
    as_administrator(admin, partial(delete_project, project, user))


@contextmanager
def sandbox(directory, **options):
    from berm.sandbox import Sandbox

    with Sandbox(directory, **options) as cloud:
        count = 0

        def served():
            nonlocal count
            count += len(cloud.requests)
            cloud.requests.clear()
            return count

        yield Setting(cloud.environment(), served)


sandbox_process = partial(apart, sandbox)


@contextmanager
def applied(files, setting):
    """A folder in which berm has applied the files."""
    with tempfile.TemporaryDirectory() as name:
        write(files, Path(name))
        run("berm", "apply", name, setting)
        yield Path(name)


def state_in(folder):
    return {"terraform.tfstate": (folder / "terraform.tfstate").read_text()}


@contextmanager
def far_sandbox(files):
    """berm applies once, with no latency. Every tool then plans from that state."""
    with tempfile.TemporaryDirectory() as name:
        with sandbox_process(Path(name)) as near, applied(files, near) as folder:
            state = state_in(folder)
        port = int(re.search(r":(\d+)", near.environment["OS_AUTH_URL"])[1])
        with sandbox_process(Path(name), port=port, latency=0.1) as far:
            yield far._replace(files=state)


@contextmanager
def lab_with(files):
    """berm applies once. Every tool then plans from that state."""
    with lab_project() as setting, applied(files, setting) as folder:
        yield setting._replace(files=state_in(folder))
        run("berm", "destroy", folder, setting)


def floor(servers, rules):
    return sys.executable, str(Path(__file__).with_name("floor.py")), str(servers), str(rules)


def unchanged(name, setting, servers):
    files = fleet(servers)
    return Workload(name, files, ("no-change plan",), setting=partial(setting, files), floor=floor(servers, 6))


# terraform is left out: it runs the same plugin as tofu, and would double the time.
CHANGING_LAB = {"tools": ("berm", "tofu"), "setting": lab_project, "most_runs": 1}
RULES = Workload("lab-rules", group(350), ("apply", "destroy"), floor=floor(0, 350), **CHANGING_LAB)

WORKLOADS = [
    Workload("lab-servers", fleet(20), ("plan", "apply", "destroy"), floor=floor(20, 6), **CHANGING_LAB),
    unchanged("lab-unchanged-20", lab_with, 20),
    unchanged("lab-unchanged-100", lab_with, 100),
    # The Go provider 1.31 deletes a group's rules one at a time, and sleeps 5 seconds after each.
    RULES._replace(berm_only=("destroy",)),
    RULES._replace(name="lab-rules-destroy", berm_only=("apply",), only_by_name=True),
    unchanged("far-sandbox", far_sandbox, 200),
]
