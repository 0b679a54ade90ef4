"""Runs a story with berm and OpenTofu in one folder. At each step both plan, one applies, and both find nothing left.

A story has `-- FILE --` sections and `$ COMMAND` lines, each followed by `> ` lines with the actions that it plans.
"""

from pathlib import Path

from tests.support.histories import parse_history

STORIES = Path(__file__).with_name("stories")


def _comparable(plan):
    changes = [change for change in plan.get("resource_changes", []) if change["mode"] != "ephemeral"]
    for change in changes:
        change["change"]["replace_paths"] = sorted(change["change"].get("replace_paths", []), key=str)
    return changes, plan.get("output_changes", {})


def _actions(changes):
    for change in changes:
        notes = ["import"] * ("importing" in change["change"]) + ["move"] * ("previous_address" in change)
        if actions := notes + [action for action in change["change"]["actions"] if action != "no-op"]:
            yield f"{','.join(actions)} {change['address']}"


def _import_again(project, addresses):
    blocks = [f'import {{\n to = {each}\n id = "{project.attributes(each)["id"]}"\n}}\n' for each in addresses]
    project.run("state", "rm", *addresses)
    project.write("".join(blocks), "imports.tf")


def relay(name, project, tofu, applier, init=True):
    tools = {"berm": project, "tofu": project.using(tofu)}
    for step in parse_history((STORIES / f"{name}.txt").read_text()):
        for file, text in step.files.items():
            project.write(text, file)
        if init:
            tools["tofu"].run("init")
            init = False
        command, *words = step.command.split()
        project.write("", "imports.tf")
        if command == "import-again":
            _import_again(tools["tofu"], words)
        flags = ["-destroy"] * (command == "destroy")
        plans = {tool: _comparable(tools[tool].plan_json(*flags)) for tool in sorted(tools, key=applier.__eq__)}
        for ours, theirs in zip(plans["berm"][0], plans["tofu"][0], strict=True):
            assert ours["change"] == theirs["change"], (step.command, ours["address"])
        assert plans["berm"] == plans["tofu"], step.command
        assert list(_actions(plans["berm"][0])) == step.expected, step.command
        tools[applier].run("apply", "test.plan")
        for tool in tools.values():
            tool.assert_no_changes(*flags)
    assert project.state()["resources"] == []
