"""The blocks of a configuration and what each waits for, as `graph` draws them."""

from collections import Counter

from msgspec import Struct

from berm.engine.blueprint import Blueprint
from berm.engine.nodes import Node, ResourceNode, needs_of, with_needs
from berm.engine.ordering import find_cycle, sort_graph
from berm.engine.plan import Plan
from berm.state.model import State


class Graph(Struct):
    waits: dict[Node, list[Node]]
    cycle: list[Node] = []  # each waits for the next, and the last for the first


def plan_graph(blueprint: Blueprint) -> Graph:
    everything = [node for module in blueprint.modules.values() for node in module.members]
    ordered = set(blueprint.nodes)
    stuck = {node: None for node in everything if node not in ordered}
    waits = _reduced({node: list(node.needs) for node in blueprint.nodes}) | {node: list(node.needs) for node in stuck}
    return Graph(waits, find_cycle(stuck, needs_of) if stuck else [])


def apply_graph(blueprint: Blueprint, plan: Plan) -> Graph:
    """The blocks that change, and all that they need."""
    changed: list[Node] = [blueprint.node_of(change.slot.address) for change in plan.changes if not change.is_empty]
    outputs = blueprint.root.outputs
    changed += [outputs[name] for name, change in plan.outputs.items() if name in outputs and change.action != "no-op"]
    kept = with_needs(changed)
    return Graph(_reduced({node: list(node.needs) for node in blueprint.nodes if node in kept}))


def destroy_graph(blueprint: Blueprint, state: State) -> Graph:
    """A stored resource waits for those that depend on it, and for its provider."""
    stored: dict[ResourceNode, set[str]] = {}
    for slot, each in state.objects.items():
        if slot.address.resource.mode == "managed":
            stored.setdefault(blueprint.node_of(slot.address), set()).update(each.dependencies)
    waits: dict[Node, list[Node]] = {node: [node.binding.node] for node in stored}
    waits |= {node.binding.node: [] for node in stored}
    for node, names in stored.items():
        for other in map(blueprint.resources.get, names.union(blueprint.ancestry.of(node))):
            if other in stored and other is not node:
                waits[other].append(node)
    order = sort_graph(waits, waits.__getitem__)
    return Graph(_reduced({node: waits[node] for node in order}) if len(order) == len(waits) else waits)


def _reduced(waits: dict[Node, list[Node]]) -> dict[Node, list[Node]]:
    """Without the edges that longer paths imply. Each node must come after all that it waits for."""
    position = {node: at for at, node in enumerate(waits)}
    readers = Counter(need for needs in waits.values() for need in needs)
    below: dict[Node, int] = {}  # a bit for each node that it reaches, kept only while some node has yet to ask
    result = {}
    for node, needs in waits.items():
        implied = 0
        for need in needs:
            readers[need] -= 1
            implied |= below[need] if readers[need] else below.pop(need)
        result[node] = [need for need in needs if not implied >> position[need] & 1]
        if readers[node]:
            below[node] = implied | sum(1 << position[need] for need in result[node])
    return result
