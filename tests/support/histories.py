"""Histories of edits, and what a tool does at each step: exit code, planned actions, order of work and state.

A history file holds `-- NAME --` sections that write a file, `$ COMMAND` lines, and after each of those the `> `
lines that OpenTofu gives. `BERM_TEST_RECORD=1` writes them anew.
"""

import json
import re
import shlex
from typing import NamedTuple

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
EDGE = re.compile(r'"\[root\] ((?:[^"\\]|\\.)*)" -> "\[root\] ((?:[^"\\]|\\.)*)"')


class Step(NamedTuple):
    files: dict
    command: str
    expected: list


def parse_history(text):
    steps, files, name = [], {}, None
    for line in text.splitlines():
        if match := re.fullmatch(r"-- (\S+) --", line):
            name = match[1]
            files[name] = ""
        elif line.startswith("$ "):
            steps.append(Step(files, line[2:], []))
            files, name = {}, None
        elif name:
            files[name] += line + "\n"
        elif line.startswith("> "):
            steps[-1].expected.append(line[2:])
    return steps


def format_history(steps):
    return "\n".join(
        "".join(f"-- {name} --\n{text}" for name, text in step.files.items())
        + f"$ {step.command}\n"
        + "".join(f"> {line}\n" for line in step.expected)
        for step in steps
    )


class Player:
    """Runs steps in a project. IDs are named after the object that first had them, so that tools can be compared."""

    def __init__(self, project):
        self.project = project
        self.names = {}
        self.steps = 0
        self.events = []

    def play(self, step):
        project = self.project
        self.steps += 1
        self.events = []
        for name, text in step.files.items():
            project.write(text, name)
        if project.tool and any("module " in text for text in step.files.values()):
            project.run("get", code=None)
        command, *flags = shlex.split(step.command)
        if command == "validate":
            result = project.run("validate", "-json", code=None)
            return [f"exit {result.code}", *_errors(result.json()["diagnostics"])]
        if command not in ("plan", "apply"):
            return [f"exit {project.run(command, *flags, code=None).code}", *self._state()]
        planned = project.run("plan", "-json", "-detailed-exitcode", "-out=step.plan", *flags, code=None)
        if planned.code == 1:
            return ["plan exit 1", *_errors(event.get("diagnostic") for event in _events(planned))]
        lines = [f"plan exit {planned.code}", *self._changes(project.run("show", "-json", "step.plan").json())]
        if command == "plan":
            return lines
        graph = project.run("graph", "-plan=step.plan", code=None).stdout if project.tool else ""
        applied = project.run("apply", "-json", "step.plan", code=None)
        self.events = [
            (event["type"], _work(event["hook"])) for event in _events(applied) if event["type"].startswith("apply_")
        ]
        lines += [f"apply exit {applied.code}", *_errors(event.get("diagnostic") for event in _events(applied))]
        return lines + _orders(graph, {work for _, work in self.events}) + self._state()

    def check(self, step, observed):
        """The peer's graph gives the order, which berm's events must then keep."""
        if any(line.startswith("error ") for line in step.expected):  # berm goes on to report further errors
            observed = [line for line in observed if line in step.expected or not line.startswith("error ")]
        assert observed == [line for line in step.expected if not line.startswith("order ")], step.command
        for line in step.expected:
            if line.startswith("order "):
                first, second = line.removeprefix("order ").split(" < ")
                ends = [index for index, event in enumerate(self.events) if event == ("apply_complete", first)]
                assert max(ends) < self.events.index(("apply_start", second)), (step.command, line, self.events)

    def _changes(self, plan):
        lines = []
        for change in plan.get("resource_changes", []):
            details = change["change"]
            notes = [
                change.get("action_reason"),
                "deposed" in change and "deposed",
                "previous_address" in change and f"from {change['previous_address']}",
                "importing" in details and f"import {details['importing']['id']}",
            ]
            if details["actions"] != ["no-op"] or any(notes):
                lines.append(" ".join([",".join(details["actions"]), change["address"], *filter(None, notes)]))
        outputs = plan.get("output_changes", {}).items()
        return sorted(lines) + [
            f"{change['actions'][0]} output.{name}" for name, change in outputs if change["actions"] != ["no-op"]
        ]

    def _state(self):
        paths = [
            *self.project.directory.glob("terraform.tfstate"),
            *self.project.directory.glob("terraform.tfstate.d/*/*.tfstate"),
        ]
        states = [json.loads(path.read_text() or "{}") for path in sorted(paths)]
        lines = []
        for state in filter(None, states):
            for resource in state["resources"]:
                for instance in resource["instances"]:
                    lines.append(self._describe(resource, instance))
            lines += [f"output {name} {_compact(output)}" for name, output in state["outputs"].items()]
        return sorted(UUID.sub(lambda match: self.names.get(match[0], "<gone>"), line) for line in lines)

    def _describe(self, resource, instance):
        key = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
        address = ".".join(filter(None, [resource.get("module"), resource["name"]])) + key
        attributes = {name: value for name, value in instance["attributes"].items() if value is not None}
        if "id" in attributes:
            self.names.setdefault(attributes["id"], f"<{address}@{self.steps}>")
        if attributes.get("output") == attributes.get("input"):
            attributes.pop("output", None)
        provider = instance.get("provider") or resource["provider"]
        notes = [
            instance.get("status"),
            "deposed" in instance and "deposed",
            instance.get("create_before_destroy") and "create_before_destroy",
            instance.get("dependencies")
            and "after " + ",".join(instance["dependencies"]).replace("terraform_data.", ""),
            instance.get("sensitive_attributes")
            and "sensitive " + _compact(sorted(map(_compact, instance["sensitive_attributes"]))).replace('\\"', ""),
            provider != 'provider["terraform.io/builtin/terraform"]' and provider,
        ]
        return " ".join([f"state {address} {_compact(attributes)}", *filter(None, notes)])


def _compact(data):
    return json.dumps(data, separators=(",", ":"), sort_keys=True)


def _events(result):
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]


def _errors(diagnostics):
    """A cycle's summary goes on to list its members, which each tool names in its own way."""
    summaries = {found["summary"] for found in diagnostics if found and found["severity"] == "error"}
    return sorted({"error " + re.sub(r"^Cycle:.*", "Cycle", summary) for summary in summaries})


def _work(hook):
    return hook["resource"]["addr"] + " (destroy)" * (hook["action"] == "delete")


def _orders(graph, done):
    """The fewest pairs that give the order in which a DOT graph puts the work that was done."""
    waits = {}
    for pair in EDGE.findall(graph):
        waiter, awaited = (name.replace('\\"', '"') for name in pair)
        waits.setdefault(waiter, set()).add(awaited)
    before = {}

    def ancestors(name):
        if name not in before:
            before[name] = set().union(*({awaited} | ancestors(awaited) for awaited in waits.get(name, ())))
        return before[name]

    def work(name):
        return re.sub(r" \(destroy deposed \w+\)$", " (destroy)", name)

    # Events do not say which of an instance's objects a delete is for, so an instance with several is left out.
    nodes = [name for name in waits if work(name) in done and sum(work(other) == work(name) for other in waits) == 1]
    lines = []
    for second in nodes:
        firsts = ancestors(second).intersection(nodes)
        lines += [
            f"order {work(first)} < {work(second)}"
            for first in firsts
            if not any(first in ancestors(other) for other in firsts)
        ]
    return sorted(lines)
