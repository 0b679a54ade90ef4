import os
import shlex
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.project import Project

pytest.register_assert_rewrite("tests.plugins.relay")

REQUIRE_TOY = 'terraform {\n required_providers {\n toy = { source = "example/toy" }\n }\n}\n'


class ToyProject(Project):
    """A folder in which example/toy is installed through dev_overrides."""

    def __init__(self, directory, temporary):
        super().__init__(directory / "project")
        self.program = directory / "bin" / "terraform-provider-toy"
        self.program.parent.mkdir()
        self.install(f"exec {shlex.join([sys.executable, str(Path(__file__).with_name('toy.py'))])}")
        self._log = directory / "calls"
        overrides = f'dev_overrides {{\n "example/toy" = "{self.program.parent}"\n }}'
        (directory / "cli.tfrc").write_text(f"provider_installation {{\n {overrides}\n}}\n")
        self.environment |= {
            "TF_CLI_CONFIG_FILE": str(directory / "cli.tfrc"),
            "TF_DISABLE_PLUGIN_TLS": "1",  # for OpenTofu
            "TMPDIR": temporary,
            "TOY_LOG": str(self._log),
        }
        self.write(REQUIRE_TOY, "versions.tf")

    def install(self, script):
        self.program.write_text(f"#!/bin/sh\n{script}\n")
        self.program.chmod(0o755)

    def noted(self, word):
        """The rest of each line that the plugin began with this word."""
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [line.partition(" ")[2] for line in lines if line.split()[0] == word]

    def forget_calls(self):
        self._log.unlink(missing_ok=True)


@pytest.fixture
def toy(tmp_path, caplog):
    caplog.set_level("DEBUG", logger="berm")
    with tempfile.TemporaryDirectory() as temporary:  # short enough for a socket
        yield ToyProject(tmp_path, temporary)


@pytest.fixture
def mirrored(tofu):
    """Skips unless the peers' mirror has this provider."""

    def require(name):
        mirror = Path(os.environ["TF_CLI_CONFIG_FILE"]).with_name("mirror")
        if not (mirror / "registry.opentofu.org" / "hashicorp" / name).is_dir():
            pytest.skip(f"needs the {name} provider: tools/lab/peers {name}")

    return require
