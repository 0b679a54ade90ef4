"""Seeded random edits of untyped values, planned by tofu and rendered by both."""

import json
import random
import subprocess

from berm.views.plan_text import format_plan
from berm.views.style import Style
from tests.support.plans import plan_from_json
from tests.support.screen import as_seen

SCALARS = [None, True, False, 0, 1, 2.5, "", "a", "b", "1", "é ü", 'q"', "a\nb", "a\nc\nb\n", " x\n\ny ", "[no", "{}"]
KEYS = ["a", "b", "id", "name", "tags", "long-key", "two words", "é", "1"]
ATTRIBUTES = {"id": "string", "input": "dynamic", "output": "dynamic", "triggers_replace": "dynamic"}


def invent(chance, depth):
    kind = chance.choice(["scalar", "scalar", "list", "object", "json"]) if depth else "scalar"
    if kind == "list":
        return [invent(chance, depth - 1) for _ in range(chance.randrange(7))]
    if kind == "object":
        return {key: invent(chance, depth - 1) for key in chance.sample(KEYS, chance.randrange(4))}
    return (invent(chance, depth - 1), chance.choice([None, 1])) if kind == "json" else chance.choice(SCALARS)


def edit(chance, value):
    if chance.random() < 0.15:
        return invent(chance, 1)
    if isinstance(value, list):
        edited = [edit(chance, element) for element in value if chance.random() > 0.15]
        edited.insert(chance.randint(0, len(edited)), invent(chance, 1))
        return edited if chance.random() < 0.7 else value
    if isinstance(value, dict):
        added = {chance.choice(KEYS): invent(chance, 1)} if chance.random() < 0.3 else {}
        return {key: edit(chance, member) for key, member in value.items() if chance.random() > 0.15} | added
    return (edit(chance, value[0]), chance.choice([None, 1])) if isinstance(value, tuple) else value


def plain(value):
    """A pair stands for a JSON string and its indentation."""
    if isinstance(value, tuple):
        return json.dumps(plain(value[0]), indent=value[1])
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return [plain(element) for element in value] if isinstance(value, list) else value


def expression(chance, value, wrappers):
    if isinstance(value, dict):
        text = "{" + ", ".join(f'"{key}" = {expression(chance, each, wrappers)}' for key, each in value.items()) + "}"
    elif isinstance(value, list):
        text = "[" + ", ".join(expression(chance, element, wrappers) for element in value) + "]"
    else:
        text = json.dumps(value)
    return chance.choice(wrappers).format(text) if chance.random() < 0.08 else text


def configuration(chance, values, wrappers):
    return "".join(
        f'resource "terraform_data" "r{index}" {{\n'
        f"  {'input' if index % 4 else 'triggers_replace'} = {expression(chance, plain(value), wrappers)}\n}}\n"
        for index, value in values.items()
    )


def test_random_edits_read_as_in_tofu(tofu, tmp_path, monkeypatch):
    # Unlike tofu, berm also masks what equals a secret, and these values repeat by chance.
    monkeypatch.setattr("berm.views.plan_parts.with_echoes_marked", lambda value: value)

    def run(*arguments):
        return subprocess.check_output([tofu, *arguments], cwd=tmp_path, text=True)

    def entries(text):
        return as_seen(text).partition("\n«bold|At a glance:")[0].split("«bold|  # ")[1:]

    chance = random.Random(1)
    before = {index: invent(chance, 3) for index in range(150)}
    after = {index: edit(chance, before.get(index) or invent(chance, 3)) for index in range(10, 160)}
    (tmp_path / "main.tf").write_text(configuration(chance, before, ["sensitive({})"]))
    run("apply", "-auto-approve")
    later = 'resource "terraform_data" "later" {}\n'
    (tmp_path / "main.tf").write_text(
        later + configuration(chance, after, ["sensitive({})", "terraform_data.later.id"])
    )
    run("plan", "-out=plan")

    block = {"attributes": {name: {"type": type} for name, type in ATTRIBUTES.items()}}
    plan = plan_from_json(json.loads(run("show", "-json", "plan"))["resource_changes"], {"terraform_data": block})
    expected = entries(run("show", "plan"))
    assert len(expected) > 100
    for ours, theirs in zip(entries(format_plan(plan, Style(color=True))), expected, strict=True):
        assert ours == theirs
