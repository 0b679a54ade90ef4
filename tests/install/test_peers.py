"""The peers, against the same server: the same files, and folders that pass both ways."""

import os
import re
import shutil
from pathlib import Path

import pytest

from berm.install.installed import PLATFORM
from tests.install.folder import named
from tests.install.server import OTHER_PLATFORM, tarred, zipped

VERSIONS = ("0.9.0", "1.0.0", "1.0.5", "1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0", "3.0.0-beta.2")
# What OpenTofu chooses, and how it spells the constraint.
CHOICES = {
    "": ("2.0.0", None),
    "~> 1": ("1.10.0", "~> 1.0"),
    "~> 1.0": ("1.10.0", "~> 1.0"),
    "~>1.0.0": ("1.0.5", "~> 1.0.0"),
    "= 1.2": ("1.2.0", "1.2.0"),
    "<2, >=1, != 1.10.0, >= 1.0.0": ("1.2.0", ">= 1.0.0, != 1.10.0, < 2.0.0"),
    "~> 1.0, ~> 1.0.0, <= 1.0.0, 1.0.0": ("1.0.0", "1.0.0, ~> 1.0.0, ~> 1.0, <= 1.0.0"),
    "1.11.0-rc1": ("1.11.0-rc1", "1.11.0-rc1"),
    ">= 1.0, 3.0.0-beta.2": ("3.0.0-beta.2", ">= 1.0.0, 3.0.0-beta.2"),
    ">= 1.11.0-rc1": ("2.0.0", ">= 1.11.0-rc1"),
}


@pytest.fixture(params=["berm", "tofu"])
def tool(request):
    return None if request.param == "berm" else request.getfixturevalue("tofu")


def test_version_constraints(folder, server, tool):
    for number, constraint in enumerate(CHOICES):
        for version in VERSIONS:
            server.add_provider(f"acme/p{number}", version)
        folder.require(f"acme/p{number}", version=constraint, name=f"m{number}/main.tf")
        folder.write(f'module "m{number}" {{ source = "./m{number}" }}', f"m{number}.tf")
    folder.using(tool).run("init")
    chosen = re.findall(r'version += "(.*)"(?:\n  constraints = "(.*)")?', folder.lock_file.read_text())
    assert chosen == [(version, spelled or "") for version, spelled in CHOICES.values()]


@pytest.fixture
def stack(folder, server, git):
    """A real plugin and each kind of module."""
    mirror = re.search(r'path = "(.*)"', Path(os.environ["TF_CLI_CONFIG_FILE"]).read_text())[1]
    (program,) = Path(mirror).glob(f"registry.opentofu.org/hashicorp/null/*/{PLATFORM}/terraform-provider-*")
    server.add_provider("hashicorp/null", "3.3.0", {program.name: program.read_bytes(), "docs/LICENSE": "text"})
    inner = {"main.tf": 'module "inner" { source = "./sub/" }', "sub/main.tf": 'resource "null_resource" "a" {}'}
    server.commit("acme/net.git", inner, tag="v1")
    server.add_module("acme/net/cloud", "1.0.0", location=f"git::{server.url}/git/acme/net.git?ref=v1")
    server.pages["/a.zip"] = zipped({"top/main.tf": named("a")})
    server.pages["/a.tgz"] = tarred({"main.tf": named("a")})
    server.pages["/page"] = (200, {"X-Terraform-Get": f"{server.url}/a.zip//top"}, b"")
    folder.write("", "local/main.tf")
    sources = [
        f"{server.host}/acme/net/cloud",
        f"{server.host}/acme/net/cloud//sub/",
        "github.com/acme/net//sub?ref=v1",
        "git@code.example:acme/net.git?ref=v1&depth=1",
        f"git::{server.url}/git/acme/net.git//sub",
        f"{server.url}/a.zip//*",
        f"{server.url}/a.tgz?token=a%2Fb",
        f"{server.url}/page",
        f"{folder.directory}/local",
        "././local/",
    ]
    return folder.write("".join(f'module "m{at}" {{ source = "{source}" }}\n' for at, source in enumerate(sources)))


def test_folders_pass_both_ways_with_tofu(tofu, stack, server):
    prepared = []
    for first, second in ((stack.using(tofu), stack), (stack, stack.using(tofu))):
        first.run("init")
        prepared.append((stack.lock_file.read_text(), stack.manifest()))
        server.paths()
        assert "5 to add" in second.run("plan").text
        second.run("init")
        assert server.paths() == ["/providers/hashicorp/null/versions"] * bool(second.tool)  # tofu always asks
        assert (stack.lock_file.read_text(), stack.manifest()) == prepared[-1]
        stack.forget(locks=True)
    assert prepared[0] == prepared[1]


def test_a_folder_that_terraform_prepared(terraform, stack, server):
    stack.using(terraform).run("init")
    locks = stack.lock_file.read_text()
    server.paths()
    stack.run("init")
    assert "5 to add" in stack.run("plan").text
    assert (server.paths(), stack.lock_file.read_text()) == ([], locks)


def test_locks_and_mirrors_are_tofus(tofu, folder, server, tmp_path):
    server.add_provider("acme/thing", "1.0.0")
    folder.require("acme/thing", version="~> 1.0")
    platforms, made = (f"-platform={PLATFORM}", f"-platform={OTHER_PLATFORM}"), []
    for project in (folder, folder.using(tofu)):
        project.run("providers", "mirror", *platforms, "mirror")
        files = {path: path.read_bytes() for path in (folder.directory / "mirror").rglob("*") if path.is_file()}
        project.run("providers", "lock", *platforms)
        made.append((files, folder.lock_file.read_text()))
        folder.lock_file.unlink()
        shutil.rmtree(folder.directory / "mirror")
    assert made[0] == made[1]


def test_the_plugin_cache_is_shared_with_tofu(tofu, folder, server):
    archive = server.add_provider("acme/thing", "1.0.0")["download_url"]
    cache = folder.home / "cache"
    folder.require("acme/thing").environment["TF_PLUGIN_CACHE_DIR"] = str(cache)
    for first, second in ((folder.using(tofu), folder), (folder, folder.using(tofu))):
        cache.mkdir()
        first.run("init")
        folder.forget()
        second.run("init")
        assert server.paths().count(archive) == 1
        folder.forget(locks=True)
        shutil.rmtree(cache)
