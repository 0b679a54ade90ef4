"""Someone who follows a page: a folder, a shell and a sandbox cloud. Each public method is a step of a story."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from string import Template

import yaml

from berm.sandbox import Sandbox
from tests.manual.blocks import ROOT, block_with
from tests.support.project import Project

# The shell hands on its variables, the folder among them, and ends what it started in the background.
LEAVING = """trap 'code=$?; env -0 > "$HOME/variables"; kill $(jobs -p) 2>/dev/null || :; wait; exit $code' EXIT\n"""


class Reader(ExitStack):
    def __init__(self, page, home, variables):
        super().__init__()
        self.page, self.home, self.seen = page, home, ""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"HOME": str(home), "PATH": path, "NO_COLOR": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        self.project = Project(home / "work", own | variables)
        self._cloud = self.enter_context(ExitStack())

    def cloud(self, options):
        """Starts or restarts the cloud with these options, and logs in. It is also "production" in clouds.yaml."""
        self._cloud.close()
        login = self._cloud.enter_context(Sandbox(self.home / "cloud", **options)).environment()
        self.project.environment |= login
        names = ("auth_url", "username", "password", "project_name", "user_domain_name", "project_domain_name")
        entry = {"auth": {name: login[f"OS_{name.upper()}"] for name in names}}
        self.project.write(yaml.dump({"clouds": {"production": entry}}), self.home / ".config/openstack/clouds.yaml")

    def copy(self, paths):
        """From the repository, to a path in the folder."""
        for source, target in paths.items():
            if (ROOT / source).is_dir():
                ignore = shutil.ignore_patterns(".*", "*.tfstate*")
                shutil.copytree(ROOT / source, self.project.directory / target, ignore=ignore, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / source, self.project.directory / target)

    def write(self, files):
        for name, text in files.items():
            self.project.write(self._expanded(text), name)

    def export(self, variables):
        self.project.environment |= {name: self._expanded(value) for name, value in variables.items()}

    def berm(self, line, code=0):
        """In this process, which is quicker."""
        result = self.project.run(*shlex.split(line), code=code)
        self.seen = result.stdout + result.stderr

    def sh(self, script, answers=""):
        self._run(["bash", "-euo", "pipefail", "-c", LEAVING + script], answers)
        variables = dict(pair.split("=", 1) for pair in (self.home / "variables").read_text().split("\0")[:-1])
        self.project = Project(variables["PWD"], variables)

    def watch(self, line, until):
        """Runs berm at a terminal until it prints this, and kills it."""
        screen, terminal = os.openpty()
        options = {"cwd": self.project.directory, "env": self.project.environment, "stdin": subprocess.DEVNULL}
        with subprocess.Popen(["berm", *shlex.split(line)], stdout=terminal, stderr=terminal, **options) as process:
            os.close(terminal)
            self.seen = ""
            with open(screen, encoding="utf-8") as lines:
                try:
                    while until not in self.seen:
                        self.seen += re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", next(lines))
                except (OSError, StopIteration):
                    raise AssertionError(f"berm ended after:\n{self.seen}") from None
                finally:
                    process.kill()

    def prints(self, text):
        """The last step did."""
        assert text in " ".join(self.seen.split()), self.seen[-2000:]

    def run(self, block, replace=None, before="", answers="", vary=None):
        """A block of shell or Python, or a console session, whose output must match."""
        language, text = block_with(self.page, block).language, before + self._text(block, replace)
        if language == "python":
            self._run([sys.executable, "-c", text], answers)
        elif language == "console":
            self.sh("\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE)), answers)
            self._compare(re.sub(r"^\$ .*", "", text, flags=re.MULTILINE), vary)
        else:
            assert language == "sh"
            self.sh(text, answers)

    def save(self, block, to, replace=None, inside="BLOCK"):
        """Writes a block to a file, for the next steps to use."""
        self.project.write(inside.replace("BLOCK", self._text(block, replace)), to)

    def shows(self, block, vary=None, lines=None):
        """The last step printed the block's lines, or those with these numbers, apart from what matches `vary`."""
        sample = self._text(block).splitlines()
        self._compare("\n".join(sample[number - 1] for number in lines or range(1, len(sample) + 1)), vary)

    def _text(self, block, replace=None):
        text = block_with(self.page, block).text
        for old, new in (replace or {}).items():
            assert old in text
            text = text.replace(old, self._expanded(new))
        return text

    def _expanded(self, text):
        return Template(text).safe_substitute(self.project.environment)

    def _run(self, words, answers):
        options = {"cwd": self.project.directory, "env": self.project.environment, "text": True}
        done = subprocess.run(words, input=answers, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        self.seen = done.stdout
        assert done.returncode == 0, self.seen

    def _compare(self, sample, vary):
        """Each line must be there, in order. Spacing and wrapping may differ."""

        def plain(text):
            return re.sub(vary or "(?!)", "…", " ".join(text.split()))

        rest = plain(self.seen)
        for line in filter(None, map(plain, sample.splitlines())):
            assert line in rest, f"{line}\nis not in its place in:\n{self.seen}"
            rest = rest.partition(line)[2]
