"""A project for which both public registries and the code hosts are the test's own server."""

import json
import shutil

from berm.config import parse_provider_source
from berm.install.installed import find_provider
from berm.install.lock_file import read_locks
from tests.support.project import Project


class Folder(Project):
    @classmethod
    def served_by(cls, server, certificate, base):
        home = base / "home"
        home.mkdir()
        variables = {
            "HOME": home,
            "SSL_CERT_FILE": certificate,
            "GIT_SSL_CAINFO": certificate,
            "GIT_CONFIG_NOSYSTEM": 1,
        }
        variables |= {"TF_CLI_CONFIG_FILE": home / "cli.tfrc", "XDG_DATA_DIRS": home, "GIT_ALLOW_PROTOCOL": "https"}
        folder = cls(base / "project", {name: str(value) for name, value in variables.items()})
        folder.home = home
        services = f'"providers.v1" = "{server.url}/providers/", "modules.v1" = "{server.url}/modules/"'
        registries = ("registry.opentofu.org", "registry.terraform.io")
        folder.hosts = "".join(f'host "{host}" {{\n  services = {{ {services} }}\n}}\n' for host in registries)
        folder.configure("")
        code_hosts = ("https://github.com/", "https://bitbucket.org/", "ssh://git@code.example/")
        rewrites = "".join(f"insteadOf = {host}\n" for host in code_hosts)
        (home / ".gitconfig").write_text(f'[url "{server.url}/git/"]\n{rewrites}')
        return folder

    def configure(self, text):
        (self.home / "cli.tfrc").write_text(self.hosts + text)

    def require(self, *sources, version=None, name="main.tf"):
        constraint = f', version = "{version}"' if version else ""
        lines = [f'{source.split("/")[-1]} = {{ source = "{source}"{constraint} }}' for source in sources]
        return self.write("\n".join(["terraform {", "required_providers {", *lines, "}", "}"]), name)

    def call(self, source, version=None):
        constraint = f'version = "{version}"\n' if version else ""
        return self.write(
            f'module "m" {{\nsource = {json.dumps(source)}\n{constraint}}}\noutput "m" {{ value = module.m.name }}'
        )

    def called(self):
        """What the module says that it is."""
        return self.plan_json()["planned_values"]["outputs"]["m"]["value"]

    def find(self, source):
        return find_provider(parse_provider_source(source), self.directory, ".terraform", self.environment)

    def versions(self):
        return {
            str(source).removeprefix("registry.opentofu.org/"): lock.version
            for source, lock in read_locks(self.directory).items()
        }

    @property
    def lock_file(self):
        return self.directory / ".terraform.lock.hcl"

    def manifest(self):
        records = json.loads((self.directory / ".terraform/modules/modules.json").read_text())["Modules"]
        return {record["Key"]: record for record in records}

    def forget(self, locks=False):
        shutil.rmtree(self.directory / ".terraform")
        if locks:
            self.lock_file.unlink()

    def refuses(self, message, *words, **environment):
        """init fails, and leaves no file behind."""
        before = set(self.directory.parent.rglob("*"))
        result = self.run("init", *words, code=1, **environment)
        assert message in result.text
        assert [path for path in set(self.directory.parent.rglob("*")) - before if not path.is_dir()] == []
        return result


def named(name):
    """A module's text."""
    return f'output "name" {{ value = "{name}" }}\n'
