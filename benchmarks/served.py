"""Workloads that need a server: a registry, a backend, a stand-in for AWS, or a cloud to adopt.

The servers are the tests' own, on loopback. They are imported late, in the process that `apart` gives them.
"""

import os
import re
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.cloud import PROVIDER, applied, fleet, lab_project, sandbox_process
from benchmarks.local import tree
from benchmarks.measure import Failed, apart
from benchmarks.workload import UNIQUE, Setting, Workload

PLUGINS = ("null", "local", "random", "time", "tls")


def installable(plugins, modules):
    sources = "".join(f'    {name} = {{ source = "hashicorp/{name}" }}\n' for name in PLUGINS[:plugins])
    calls = "".join(f'module "m{n}" {{ source = "acme/m{n}/cloud" }}\n' for n in range(modules))
    return {"main.tf": f"terraform {{\n  required_providers {{\n{sources}  }}\n}}\n{calls}"}


@contextmanager
def registry(plugins, modules, delay):
    """It serves real plugins, signed, from the peers' mirror."""
    from tests.install.folder import Folder, named
    from tests.install.server import PLATFORM, Server, SigningKey, make_certificate

    def late(page, _):
        time.sleep(delay)
        return page

    mirror = Path(re.search(r'path = "(.*)"', Path(os.environ["TF_CLI_CONFIG_FILE"]).read_text())[1])
    with tempfile.TemporaryDirectory() as name:
        certificate = make_certificate(Path(name))
        with Server(certificate, SigningKey(), Path(name)) as server:
            for plugin in PLUGINS[:plugins]:
                (program,) = mirror.glob(f"registry.opentofu.org/hashicorp/{plugin}/*/{PLATFORM}/terraform-provider-*")
                server.add_provider(f"hashicorp/{plugin}", "1.0.0", {program.name: program.read_bytes()})
            for n in range(modules):
                server.add_module(f"acme/m{n}/cloud", "1.0.0", {"main.tf": named(n)})
            server.pages = {path: partial(late, page) for path, page in server.pages.items()}
            yield Setting(Folder.served_by(server, certificate, Path(name)).environment, server.requests.__len__)


def init(size, plugins, modules, delay):
    name, setting = f"init-{size}-{delay}ms", partial(apart, registry, plugins, modules, delay / 1000)
    workload = Workload(name, installable(plugins, modules), ("init", "init again"), setting=setting, needs_init=False)
    return workload._replace(most_runs=1) if delay and modules > 1 else workload


def _server(name):
    from tests.backends import servers

    if not os.environ.get("BERM_TEST_SERVERS"):
        raise Failed('The servers are not set up. Run: eval "$(tools/lab/servers)"')
    return getattr(servers, name)(Path(os.environ["BERM_TEST_SERVERS"]))


def _stored_in(*description):
    from tests.backends.places import Place

    place = Place(Path(), *description)
    return Setting(place.environment, files={"backend.tf": place.block})


@contextmanager
def backend(kind):
    from tests.backends import gitlab, places, servers
    from tests.backends.conftest import remove_containers

    if kind == "swift":
        with lab_project() as lab:
            yield _stored_in(kind, {"container": "benchmark", "state_name": UNIQUE}, lab.environment)
            remove_containers(lab.environment, "benchmark")
    elif kind == "http":
        with gitlab.GitLab() as server:
            yield _stored_in(*places.http(server.server_port, UNIQUE))._replace(requests=server.requests.__len__)
    else:
        with _server({"pg": "postgres", "s3": "seaweed"}[kind]) as port:
            if kind == "s3":  # SeaweedFS holds the first write into a folder for some 13 seconds
                servers.aws("s3", port).put_object(Bucket="states", Key="warm/up", Body=b"x")
            yield _stored_in(*getattr(places, kind)(port, UNIQUE))


def stored(kind, size, files):
    tools = ("berm",) if kind == "swift" else ("berm", "tofu", "terraform")  # the peers have dropped it
    steps = "apply", "no-change plan", "state pull"
    workload = Workload(f"{kind}-{size}", files, steps, tools, partial(apart, backend, kind))
    return workload._replace(most_runs=1) if size == 1000 else workload


@contextmanager
def moto():
    """With an empty schema cache, so that the figures do not depend on what the machine ran before."""
    with _server("moto") as port, tempfile.TemporaryDirectory() as cache:
        # The variable overrides the endpoint of every service.
        cloud = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}
        yield Setting(cloud | {"XDG_CACHE_HOME": cache})


def aws(resources, steps):
    text = f"""
provider "aws" {{
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}}
resource "aws_cloudwatch_log_group" "each" {{
  count = {resources}
  name  = "{UNIQUE}-${{count.index}}"
}}
"""
    return Workload(f"aws-{resources}", {"main.tf": text}, steps, setting=partial(apart, moto), most_runs=1)


@contextmanager
def unmanaged(files):
    """A sandbox with objects whose state is thrown away."""
    with tempfile.TemporaryDirectory() as name, sandbox_process(Path(name)) as cloud, applied(files, cloud):
        yield cloud


def adopt(servers):
    """The plan imports what was adopted. The peers have no such command."""
    setting = partial(unmanaged, fleet(servers))
    return Workload(f"adopt-{servers}", {"setup.tf": PROVIDER}, ("adopt", "plan"), ("berm",), setting)


WORKLOADS = [
    *(init(*size, delay) for size in (("small", 1, 1), ("large", 5, 20)) for delay in (0, 50)),
    *(stored(kind, size, tree(size)) for kind in ("http", "pg", "s3", "swift") for size in (10, 1000)),
    stored("s3", "null", {"main.tf": 'resource "null_resource" "each" { count = 200 }\n'}),
    aws(1, ("plan",)),
    aws(100, ("apply", "no-change plan")),
    *map(adopt, (20, 200)),
]
