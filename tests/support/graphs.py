"""Seeded random configurations, each a small edit of the one before."""

import random
from typing import NamedTuple


class Block(NamedTuple):
    repetition: object  # None, a count, or a tuple of keys
    value: int
    trigger: int
    needs: dict  # how it uses each earlier block
    create_first: bool
    in_module: bool


def random_history(seed, steps, names="abcde", reorder=True):
    """Yields dicts of blocks in dependency order. With `reorder`, a dependency may turn around between steps."""
    chance = random.Random(seed)
    order, blocks = list(names), {}
    for _ in range(steps):
        if reorder and chance.random() < 0.3:
            chance.shuffle(order)
        edited = {}
        for name in order:
            block = _edit(chance, blocks.get(name), list(edited))
            if block:
                edited[name] = block._replace(needs={need: how for need, how in block.needs.items() if need in edited})
        blocks = edited
        yield blocks


def _edit(chance, block, earlier):
    fresh = Block(
        repetition=chance.choice([None, None, 0, 1, 2, ("x",), ("x", "y")]),
        value=chance.randrange(100),
        trigger=chance.randrange(100),
        needs={need: chance.choice(["input", "trigger", "depends_on"]) for need in earlier if chance.random() < 0.45},
        create_first=chance.random() < 0.2,
        in_module=chance.random() < 0.2,
    )
    if block is None:
        return fresh if chance.random() < 0.75 else None
    if chance.random() < 0.15:
        return None
    return block._replace(**{field: getattr(fresh, field) for field in Block._fields[:-1] if chance.random() < 0.2})


def render(blocks, type="terraform_data"):
    """The files of a configuration. An object's `input` and `triggers_replace` end with the IDs that it uses."""
    files = {"main.tf": "\n"}
    for name, block in blocks.items():
        uses = {
            how: [need for need in block.needs if block.needs[need] == how]
            for how in ("input", "trigger", "depends_on")
        }
        given = f"[{block.value}, [{', '.join(f'local.{need}' for need in uses['input'])}]]"
        trigger = f"[{block.trigger}, [{', '.join(f'local.{need}' for need in uses['trigger'])}]]"
        waits = ", ".join(
            f"module.{need}" if blocks[need].in_module else f"{type}.{need}" for need in uses["depends_on"]
        )
        meta = f"  depends_on = [{waits}]\n"
        if block.repetition is not None:
            keys = isinstance(block.repetition, tuple) and str(list(block.repetition)).replace("'", '"')
            meta += f"  for_each = toset({keys})\n" if keys else f"  count = {block.repetition}\n"
        lifecycle = "  lifecycle {\n    create_before_destroy = true\n  }\n" * block.create_first
        address = f"module.{name}" if block.in_module else f"{type}.{name}"
        if block.in_module:
            arguments = f'  source = "./{name}"\n  given = {given}\n  trigger = {trigger}\n'
            files["main.tf"] += f'module "{name}" {{\n{meta}{arguments}}}\n'
            files[f"{name}/main.tf"] = (
                f'variable "given" {{}}\nvariable "trigger" {{}}\noutput "id" {{ value = {type}.{name}.id }}\n'
                f'resource "{type}" "{name}" {{\n  input = var.given\n  triggers_replace = var.trigger\n{lifecycle}}}\n'
            )
        else:
            arguments = f"  input = {given}\n  triggers_replace = {trigger}\n"
            files["main.tf"] += f'resource "{type}" "{name}" {{\n{meta}{arguments}{lifecycle}}}\n'
        ids = f"[{address}.id]" if block.repetition is None else f"[for each in {address} : each.id]"
        files["main.tf"] += f"locals {{\n  {name} = {ids}\n}}\n"
    return files
