"""A folder of configuration in which tests run berm, in this process or its own, or a peer."""

import io
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from berm.cli.invocation import Process
from berm.cli.main import main

# Nothing else is inherited, so that no test meets the developer's cloud, proxy or Terraform settings.
INHERITED = ("PATH", "TMPDIR", "LANG", "TF_CLI_CONFIG_FILE", "CHECKPOINT_DISABLE", "AWS_EC2_METADATA_DISABLED")
# A peer says this, as text or JSON, whenever the machine holds it up for 0.4 s.
SLOW_LOCK = re.compile(r"^.*(Acquiring|Releasing) state lock\. This may take a few moments.*\n", re.M)


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        """Both streams, with line wrapping undone."""
        return " ".join((self.stdout + self.stderr).split())

    def json(self):
        return json.loads(self.stdout)


class Project:
    """`tool` is the path of a peer; without it, berm runs. `prefix` holds global options such as -sandbox."""

    def __init__(self, directory, environment=None, *, tool=None, prefix=()):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.tool = tool
        self.prefix = tuple(prefix)
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment |= {"HOME": str(self.directory), **(environment or {})}

    def using(self, tool):
        """The same folder under another tool."""
        return Project(self.directory, self.environment, tool=tool)

    def write(self, text, name="main.tf"):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return self

    def run(self, *words, code=0, stdin="", **environment):
        """Fails the test on any other exit code, unless `code` is None."""
        words = [*self.prefix, *map(str, words)]
        environment = {**self.environment, "TF_CLI_ARGS": "-no-color", **environment}
        if self.tool:
            done = subprocess.run(
                [self.tool, *words], cwd=self.directory, env=environment, input=stdin, text=True, capture_output=True
            )
            result = Result(done.returncode, SLOW_LOCK.sub("", done.stdout), done.stderr)
        else:
            stdout, stderr = io.StringIO(), io.StringIO()
            process = Process(environment, self.directory, io.StringIO(stdin), stdout, stderr)
            result = Result(main(words, process), stdout.getvalue(), stderr.getvalue())
            assert "Internal error" not in result.stdout + result.stderr, result.stdout + result.stderr
        assert code in (None, result.code), f"{words} exited with {result.code}:\n{result.stdout}{result.stderr}"
        return result

    def start(self, *words, **environment):
        """Starts a process of its own, for tests of signals, crashes and locks."""
        program = [self.tool] if self.tool else [sys.executable, "-m", "berm"]
        return subprocess.Popen(
            [*program, *self.prefix, *map(str, words)],
            cwd=self.directory,
            env={**self.environment, "TF_CLI_ARGS": "-no-color", **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def apply(self, *words, **options):
        return self.run("apply", "-auto-approve", *words, **options)

    def destroy(self, *words, **options):
        return self.run("destroy", "-auto-approve", *words, **options)

    def plan_json(self, *words):
        self.run("plan", "-out=test.plan", *words)
        return self.run("show", "-json", "test.plan").json()

    def actions(self, *words):
        """The planned actions by address, such as "delete,create", leaving out no-ops."""
        changes = self.plan_json(*words).get("resource_changes", [])
        actions = {
            change["address"] + " (deposed)" * ("deposed" in change): ",".join(change["change"]["actions"])
            for change in changes
        }
        return {address: action for address, action in actions.items() if action != "no-op"}

    def assert_no_changes(self, *words):
        return self.run("plan", "-detailed-exitcode", *words)

    def outputs(self):
        return {name: output["value"] for name, output in self.run("output", "-json").json().items()}

    @property
    def state_path(self):
        return self.directory / (".berm-sandbox" if "-sandbox" in self.prefix else "") / "terraform.tfstate"

    def state(self):
        return json.loads(self.state_path.read_text())

    def instances(self):
        """The state's instance records by address."""
        found = {}
        for resource in self.state()["resources"]:
            parts = [resource.get("module"), resource["mode"] == "data" and "data", resource["type"], resource["name"]]
            for instance in resource["instances"]:
                key = f"[{json.dumps(instance['index_key'], ensure_ascii=False)}]" if "index_key" in instance else ""
                found[".".join(filter(None, parts)) + key + " (deposed)" * ("deposed" in instance)] = instance
        return found

    def attributes(self, address):
        return self.instances()[address]["attributes"]
