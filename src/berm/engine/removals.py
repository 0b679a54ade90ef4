"""Why an object leaves the state, and whether it is destroyed or only forgotten."""

from collections.abc import Iterator

from berm.addresses import InstanceAddress, ModulePath, module_path, places_around
from berm.config.model import Config, Removed
from berm.diagnostics import Diagnostic, error
from berm.engine.nodes import ResourceNode
from berm.engine.plan import Reason
from berm.engine.scope import ModuleScope


class Removals:
    """The `removed` blocks of all modules."""

    def __init__(self, root: Config) -> None:
        self._root = root
        written = [(block, config.path) for config in root.walk() for block in config.module.removed]
        self._blocks = {block.target.place(base): (block, base) for block, base in written}
        self._positions = {block.target.place(base): position for position, (block, base) in enumerate(written)}

    def find(self, address: InstanceAddress) -> tuple[Removed, ModulePath] | None:
        """The block that covers an object, and the module in which it is written."""
        around = places_around(module_path(address.module), address.resource)
        places = [place for place in around if place in self._blocks]
        if not places:
            return None
        # OpenTofu obeys the last one, so what that forgets is never destroyed.
        nearest, last = self._blocks[places[0]], self._blocks[max(places, key=self._positions.__getitem__)]
        return nearest if last[0].destroy else last

    def still_declared(self) -> Iterator[Diagnostic]:
        for (path, resource), (block, _) in self._blocks.items():
            config = self._root.descendant(path)
            if config and (resource is None or resource in config.module.resources):
                kind = "resource" if resource else "module"
                detail = (
                    f"This statement declares that {block.target} was removed, but it is still in the configuration."
                )
                yield error(f"Removed {kind} block still exists", detail, block.range)


def deletion_reason(node: ResourceNode, address: InstanceAddress, scope: ModuleScope | None, moved: bool) -> Reason:
    """`scope` is the object's module instance, if that still exists."""
    if node.declaration is None:
        return "delete_because_no_move_target" if moved else "delete_because_no_resource_config"
    if scope is None:
        return "delete_because_no_module"
    kind = scope.expansions[node].kind
    if address.key is None and kind == "enabled":
        return "delete_because_enabled_false"
    if isinstance(address.key, int) and kind == "count":
        return "delete_because_count_index"
    if isinstance(address.key, str) and kind == "for_each":
        return "delete_because_each_key"
    return "delete_because_wrong_repetition"
