"""What a run covers: everything, or what `-target` and `-exclude` leave."""

from collections import defaultdict
from collections.abc import Iterable

from berm.addresses import InstanceAddress, Target, module_path
from berm.engine.blueprint import Blueprint
from berm.engine.nodes import Node, OutputNode, ProviderNode, ResourceNode
from berm.engine.ordering import dependents, reachable
from berm.engine.plan import PlanOptions
from berm.state.model import State


def _names_block(target: Target, node: ResourceNode) -> bool:
    path, wanted = node.module.config.path, module_path(target.module)
    return (path, node.resource) == (wanted, target.resource) if target.resource else path[: len(wanted)] == wanted


def _has_keys(target: Target) -> bool:
    return target.key is not None or any(key is not None for _, key in target.module)


def _with_needs(nodes: Iterable[Node]) -> set[Node]:
    return reachable(nodes, lambda node: node.needs)


class Selection:
    def __init__(self, blueprint: Blueprint, options: PlanOptions, state: State) -> None:
        self._options = options
        self._targets = options.targets or options.excludes
        resources = blueprint.resources.values()
        self._named = {node for node in resources if any(_names_block(target, node) for target in self._targets)}
        self._whole = {
            node
            for node in self._named
            if any(_names_block(target, node) and not _has_keys(target) for target in self._targets)
        }
        # The blocks whose objects may change, and all that must be evaluated for that.
        self.resources: set[ResourceNode]
        self.nodes: set[Node]
        if options.mode == "destroy":
            self._select_destroyed(blueprint, state)
        else:
            self._select_planned(blueprint)

    def _select_planned(self, blueprint: Blueprint) -> None:
        # A provider block that nothing uses is not configured.
        wanted: list[Node] = [node for node in blueprint.nodes if not isinstance(node, ProviderNode)]
        if self._options.targets:
            chosen = _with_needs(self._named)
            complete: set[Node] = set()  # depends on nothing that is left out
            for node in blueprint.nodes:
                if node in chosen or (not isinstance(node, ResourceNode) and complete.issuperset(node.needs)):
                    complete.add(node)
            outputs = [node for node in blueprint.root.outputs.values() if node in complete and node.ancestors]
            wanted = [*chosen, *outputs]
        elif self._options.excludes:
            followers = dependents(blueprint.nodes, lambda node: node.needs)
            dropped = reachable([node for named in self._named for node in followers[named]], followers.__getitem__)
            # A block that is named by instance keeps its other instances, whatever else it depends on.
            wanted = [
                node for node in wanted if node not in self._whole and (node in self._named or node not in dropped)
            ]
            wanted = [node for node in wanted if node.ancestors or not isinstance(node, OutputNode)]
        self.nodes = _with_needs(wanted)
        self.resources = {node for node in self.nodes if isinstance(node, ResourceNode)}

    def _select_destroyed(self, blueprint: Blueprint, state: State) -> None:
        """Dependencies run the other way here: an object takes with it all that depends on it."""
        needs: dict[ResourceNode, set[str]] = defaultdict(set)
        for slot, stored in state.objects.items():
            if node := blueprint.resources.get(slot.address.block):
                needs[node].update(stored.dependencies if self._targets else ())
        self.resources = set(needs)
        if self._targets:
            graph = {
                node: [
                    blueprint.resources[name]
                    for name in needs[node].union(node.ancestors)
                    if name in blueprint.resources
                ]
                for node in blueprint.resources.values()
            }
            if self._options.targets:
                self.resources &= reachable(self._named, dependents(graph, graph.__getitem__).__getitem__)
            else:
                self.resources -= reachable(self._named, graph.__getitem__) - (self._named - self._whole)
        providers = [node.binding.node for node in self.resources if node.resource.mode == "managed"]
        self.nodes = _with_needs([*providers, *blueprint.root.variables.values()])

    def covers(self, node: ResourceNode, address: InstanceAddress) -> bool:
        if node not in self._named:
            return node in self.resources
        named = any(target.contains(address) for target in self._targets)
        return node in self.resources and named == bool(self._options.targets)

    def drops_output(self, node: OutputNode | None) -> bool:
        """Whether a root output leaves the state. `node` is None if it is no longer declared."""
        return not self._targets and (node is None or self._options.mode == "destroy")
