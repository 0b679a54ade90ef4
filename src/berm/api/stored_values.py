"""Evaluates a configuration against the state as it stands, for `console` and `import`. It plans nothing."""

from collections import defaultdict
from collections.abc import Container

from berm.addresses import InstanceKey, ModuleInstance, ResourceName
from berm.engine.ephemeral import open_ephemeral
from berm.engine.nodes import CheckNode, ImportNode, Node, ProviderNode, ResourceNode
from berm.engine.objects import recall
from berm.engine.repetition import Expansion
from berm.engine.scope import ModuleScope
from berm.engine.site import Site
from berm.engine.walk import Walk
from berm.state.model import Slot, State
from berm.values import is_known


class StoredValues:
    """What the state lacks stays unknown, and so does what fails. The walk collects the errors."""

    def __init__(self, walk: Walk, state: State) -> None:
        self._walk = walk
        self._state = state
        self._slots: dict[tuple[ModuleInstance, ResourceName], list[Slot]] = defaultdict(list)
        for slot in state.objects:
            if not slot.deposed:
                self._slots[slot.address.module, slot.address.resource].append(slot)

    async def evaluate(self, nodes: Container[Node], *, online: bool = False) -> None:
        """Only if `online` are providers configured, data sources read and ephemeral resources opened."""
        walk = self._walk
        for node in walk.blueprint.nodes:
            for scope in walk.scopes[node.module] if node in nodes else ():
                if isinstance(node, ResourceNode):
                    await walk.guard(self._resource(node, scope, online), node)
                elif isinstance(node, ProviderNode):
                    if online and not await walk.guard(walk.configure(node, scope), node):
                        return
                elif not isinstance(node, (ImportNode, CheckNode)):
                    walk.attempt(node, scope)

    async def _resource(self, node: ResourceNode, scope: ModuleScope, online: bool) -> None:
        walk, slots = self._walk, self._slots[scope.address, node.resource]
        expansion = walk.expand(node, scope)
        provider = walk.runtime.providers.unconfigured(node.binding.node.source)
        for slot in slots:
            known = await recall(slot, self._state.objects[slot], node.schema, provider)
            scope.set_instance(node, slot.address.key, known.value)
        if not expansion.known and slots:
            scope.expansions[node] = _as_stored(expansion.kind, [slot.address.key for slot in slots])
        if online and expansion.known and node.resource.mode != "managed":
            for key, names in expansion.instances.items():
                site = Site(walk, node, scope, key, names)
                await (self._read(site) if node.resource.mode == "data" else open_ephemeral(site))

    async def _read(self, site: Site) -> None:
        arguments = await site.arguments()
        if is_known(arguments.config):
            site.publish((await site.read_data(arguments)).value)


def _as_stored(kind: str, keys: list[InstanceKey]) -> Expansion:
    """For a `count` or `for_each` whose value is not known."""
    if kind == "count":
        keys = list(range(max((key for key in keys if isinstance(key, int)), default=-1) + 1))
    return Expansion(kind, {key: {} for key in keys})
