"""A transcript is files, then commands, each with the exit code and standard output that OpenTofu gives.

    --- main.tf            a file, up to the next marker
    $ NAME=value state ls  a command; "(exit 1)" at the end gives its exit code, if not 0
    < text                 a line of its input
    ...                    its output is prose, and is not compared
    ~ text                 its output holds this
    ! text                 its output does not

`cat FILE`, `ls PATTERN` and `summary FILE` (of a state) look at what the commands have left, and `> FILE` keeps output.
"""

import json
import re
import shlex
from typing import NamedTuple

from tests.support.project import Result


class Step(NamedTuple):
    command: str
    code: int
    stdin: str
    expected: list[str]


def parse(text):
    files, steps = {}, []
    for part in re.split(r"^(?=--- [\w.]\S*\n(?!\+\+\+)|\$ )", text, flags=re.M)[1:]:
        head, *lines = part.rstrip("\n").split("\n")
        if head.startswith("---"):
            files[head[4:]] = "".join(f"{line}\n" for line in lines)
            continue
        command, code = re.fullmatch(r"\$ (.*?)(?: \(exit (\d)\))?", head).groups()
        stdin = "".join(f"{line[2:]}\n" for line in lines if line.startswith("< "))
        steps.append(Step(command, int(code or 0), stdin, [line for line in lines if not line.startswith("< ")]))
    return files, steps


def summary(path):
    """All of a state that is the same from run to run, but for the attributes."""
    state = json.loads(path.read_text() or "{}") if path.exists() else {}
    lines = [f"output {name}" for name in state.get("outputs", ())]
    for resource in state.get("resources", ()):
        name = ".".join(filter(None, (resource.get("module"), resource["type"], resource["name"])))
        provider = resource["provider"].replace('provider["terraform.io/builtin/terraform"]', "")
        for instance in resource["instances"]:
            key = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
            notes = [instance.get("status"), instance.get("deposed"), provider, *instance.get("dependencies", ())]
            lines.append(" ".join(filter(None, (name + key, *notes))))
    return "".join(f"{line}\n" for line in sorted(lines))


def perform(project, step):
    command, _, kept = step.command.partition(" > ")
    words, environment = shlex.split(command), {}
    while re.match(r"[A-Z]\w+=", words[0]):
        name, _, value = words.pop(0).partition("=")
        environment[name] = value
    match words:
        case ["cat", name]:
            result = Result(0, (project.directory / name).read_text(), "")
        case ["ls", pattern]:
            names = {str(path.relative_to(project.directory)) for path in project.directory.glob(pattern)}
            result = Result(0, "".join(sorted({re.sub(r"\d{10}", "TIME", f"{name}\n") for name in names})), "")
        case ["summary", name]:
            result = Result(0, summary(project.directory / name), "")
        case _:
            result = project.run(*words, code=None, stdin=step.stdin, **environment)
    if kept:
        (project.directory / kept).write_text(result.stdout)
        return result._replace(stdout="")
    return result._replace(stdout=re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID", result.stdout))


def check(step, result):
    told = f"$ {step.command}\n{result.stdout}{result.stderr}"
    assert result.code == step.code, told
    if not (step.expected and step.expected[0].startswith(("...", "~ ", "! "))):
        assert result.stdout.rstrip("\n") == "\n".join(step.expected), told
        return
    for line in step.expected:
        assert line == "..." or (line[2:] in result.text) == (line[0] == "~"), f"{line}\n{told}"
