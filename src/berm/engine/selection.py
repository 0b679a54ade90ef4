"""What a run covers: everything, or what `-target` and `-exclude` leave."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from berm.addresses import InstanceAddress, Target, places_around
from berm.engine.blueprint import Blueprint
from berm.engine.nodes import Node, OutputNode, ProviderNode, ResourceNode, needs_of, with_needs
from berm.engine.ordering import dependents, reachable
from berm.engine.plan import Change, PlanOptions
from berm.state.model import State


def _named_blocks(nodes: Iterable[ResourceNode], targets: Iterable[Target]) -> set[ResourceNode]:
    if not (wanted := {target.place() for target in targets}):
        return set()
    return {node for node in nodes if not wanted.isdisjoint(places_around(node.module.config.path, node.resource))}


def _has_keys(target: Target) -> bool:
    return target.key is not None or any(key is not None for _, key in target.module)


def _stored_graph(blueprint: Blueprint, state: State) -> dict[Hashable, list[Hashable]]:
    """Each instance needs groups, and each group its members: a block in one module instance, or (None) in all."""
    graph: dict[Hashable, list[Hashable]] = defaultdict(list)
    for slot, stored in state.objects.items():
        address = slot.address
        if node := blueprint.resources.get(address.block):
            graph[node, address.module].append(address)
            graph[node, None].append(address)
            # Within one module, each instance depends only on itself.
            graph[address] += [
                (other, address.module if other.module.config.path == node.module.config.path else None)
                for other in map(blueprint.resources.get, {*stored.dependencies, *blueprint.ancestry.of(node)})
                if other and other is not node
            ]
    return {item: [need for need in needs if need in graph] for item, needs in graph.items()}


class Selection:
    def __init__(
        self, blueprint: Blueprint, options: PlanOptions, state: State, planned: Iterable[Change] = ()
    ) -> None:
        """An apply gives its changes as `planned`: its state may lack the target that brought them into the plan."""
        self._options = options
        self._targets = frozenset(options.targets or options.excludes)
        resources = blueprint.resources.values()
        self._named = _named_blocks(resources, self._targets)
        self._whole = _named_blocks(resources, (target for target in self._targets if not _has_keys(target)))
        self._destroyed: set[InstanceAddress] = set()
        # The blocks whose objects may change, and all that must be evaluated for that.
        self.resources: set[ResourceNode]
        self.nodes: set[Node]
        if options.mode == "destroy":
            self._select_destroyed(blueprint, state, planned)
        else:
            self._select_planned(blueprint)

    def _select_planned(self, blueprint: Blueprint) -> None:
        # A provider block that nothing uses is not configured.
        wanted: list[Node] = [node for node in blueprint.nodes if not isinstance(node, ProviderNode)]
        if self._options.targets:
            chosen = with_needs(self._named)
            complete: set[Node] = set()  # depends on nothing that is left out
            for node in blueprint.nodes:
                if node in chosen or (not isinstance(node, ResourceNode) and complete.issuperset(node.needs)):
                    complete.add(node)
            outputs = [node for node in blueprint.root.outputs.values() if node in complete]
            wanted = [*chosen, *filter(blueprint.ancestry.of, outputs)]
        elif self._options.excludes:
            followers = dependents(blueprint.nodes, needs_of)
            dropped = reachable([node for named in self._named for node in followers[named]], followers.__getitem__)
            # A block that is named by instance keeps its other instances, whatever else it depends on.
            wanted = [
                node for node in wanted if node not in self._whole and (node in self._named or node not in dropped)
            ]
            wanted = [node for node in wanted if not isinstance(node, OutputNode) or blueprint.ancestry.of(node)]
        self.nodes = with_needs(wanted)
        self.resources = {node for node in self.nodes if isinstance(node, ResourceNode)}

    def _select_destroyed(self, blueprint: Blueprint, state: State, planned: Iterable[Change]) -> None:
        """Dependencies run the other way here: an object takes with it all that depends on it."""
        stored = {slot.address for slot in state.objects if slot.address.block in blueprint.resources}
        if self._options.targets:
            graph = _stored_graph(blueprint, state)
            named: list[Hashable] = [address for address in stored if self._names(address)]
            taken = reachable(named, dependents(graph, graph.__getitem__).__getitem__)
            stored = {address for address in stored if address in taken}
        elif self._options.excludes:
            kept = (address for address in stored if self._names(address) or blueprint.node_of(address) in self._whole)
            spared: set[Hashable] = reachable(kept, _stored_graph(blueprint, state).__getitem__)
            stored = stored.difference(spared)
        self._destroyed = stored.union(change.slot.address for change in planned)
        self.resources = set(map(blueprint.node_of, self._destroyed))
        providers = [node.binding.node for node in self.resources if node.resource.mode == "managed"]
        self.nodes = with_needs([*providers, *blueprint.root.variables.values()])

    def _names(self, address: InstanceAddress) -> bool:
        return not self._targets.isdisjoint(address.targets())

    def covers(self, node: ResourceNode, address: InstanceAddress) -> bool:
        if self._options.mode == "destroy":
            return address in self._destroyed
        if node not in self._named:
            return node in self.resources
        return node in self.resources and self._names(address) == bool(self._options.targets)

    def drops_output(self, node: OutputNode | None) -> bool:
        """Whether a root output leaves the state. `node` is None if it is no longer declared."""
        return not self._targets and (node is None or self._options.mode == "destroy")
