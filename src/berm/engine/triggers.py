"""What one resource's plan means for another: replacements that follow from it, and data sources that must wait."""

from collections import defaultdict

from berm.addresses import InstanceAddress, ModuleInstance, ResourceName
from berm.diagnostics import BermError, failure
from berm.engine.nodes import Node, ResourceNode
from berm.engine.plan import Change
from berm.engine.site import Site, differs
from berm.hcl import Context, Expression, as_indexed_traversal
from berm.state.model import Slot
from berm.values import unmark


class PlannedChanges:
    """The changes planned so far, indexed so that no question needs a scan."""

    def __init__(self) -> None:
        self.by_slot: dict[Slot, Change] = {}
        self._changing: dict[Node, set[ModuleInstance]] = defaultdict(set)
        self._altered: set[tuple[ModuleInstance, ResourceName]] = set()  # updated or replaced
        self._behind_change: set[Node] = set()
        # Where a node's value comes from an object that is certain to be replaced. None stands for every instance.
        self._renewed: dict[Node, set[ModuleInstance | None]] = {}

    def add(self, node: ResourceNode, change: Change) -> None:
        address = change.slot.address
        self.by_slot[change.slot] = change
        if change.action not in ("no-op", "read") and not change.slot.deposed:
            self._changing[node].add(address.module)
        if _alters(change):
            self._altered.add((address.module, address.resource))
        if change.replaces and not change.tentative:
            self._renewed.setdefault(node, set()).add(address.module)

    def visit(self, node: Node) -> None:
        """To be called for each node once all that it needs are planned."""
        if any(need in self._changing or need in self._behind_change for need in node.needs):
            self._behind_change.add(node)
        if self._renewed and not (isinstance(node, ResourceNode) and node.resource.mode == "managed"):
            for need in self._renewed.keys() & node.needs:
                places = self._renewed[need] if need.module is node.module else [None]
                self._renewed.setdefault(node, set()).update(places)

    def uses_replaced(self, site: Site) -> bool:
        node, places = site.node, (None, site.scope.address)
        return any(
            need.module is not node.module or not self._renewed[need].isdisjoint(places)
            for need in node.needs
            if need in self._renewed and need not in node.depends_on
        )

    def delays(self, site: Site) -> bool:
        """Whether a data source depends on something that will change, and so must be read during apply."""
        node = site.node
        if (site.block.preconditions or site.block.postconditions) and node in self._behind_change:
            return True
        direct = [need for need in node.needs if isinstance(need, ResourceNode)]
        if any(site.scope.address in self._changing.get(need, ()) for need in direct):
            return True
        explicit = list(node.depends_on)
        call = node.module.call
        while call:
            if any(need in self._changing for need in call.depends_on):
                return True
            explicit += call.depends_on
            call = call.module.call
        return any(need in self._behind_change for need in explicit if not isinstance(need, ResourceNode))

    def triggers_replacement(self, site: Site) -> bool:
        return any(self._fires(site, trigger) for trigger in site.block.replace_triggered_by)

    def _fires(self, site: Site, trigger: Expression) -> bool:
        parsed = as_indexed_traversal(trigger)
        assert parsed
        root, parts = parsed
        if root in ("data", "ephemeral"):
            raise _invalid("Only a managed resource can trigger a replacement. Use a terraform_data.", trigger)
        context = Context(site.scope, site.names)
        keys = [part if isinstance(part, str) else _key(part, context) for part in parts]
        steps = keys if root == "resource" else [root, *keys]
        resource = ResourceName("managed", str(steps[0]), str(steps[1]))
        if len(steps) == 2:
            return (site.scope.address, resource) in self._altered
        keyed = site.scope.expansions[site.scope.nodes.resources[resource]].kind in ("count", "for_each")
        address = InstanceAddress(site.scope.address, resource, steps[2] if keyed else None)
        change = self.by_slot.get(Slot(address))
        if change is None:
            raise _invalid(f"There is no instance {address}.", trigger)
        path = tuple(steps[2 + keyed :])
        if not path or not _alters(change):
            return _alters(change)
        return differs(change.before, change.after, path)


def _key(index: Expression, context: Context) -> str | int:
    key = unmark(index.evaluate(context))[0]
    if isinstance(key, bool) or not isinstance(key, (str, int)):
        raise _invalid("A key must be a string or a whole number.", index)
    return key


def _invalid(detail: str, expression: Expression) -> BermError:
    return failure("Invalid replace_triggered_by expression", detail, expression.range)


def _alters(change: Change) -> bool:
    return change.action == "update" or change.replaces
