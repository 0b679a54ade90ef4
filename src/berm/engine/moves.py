"""`moved` blocks, and the moves implied by adding or removing `count`."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, structs

from berm.addresses import InstanceAddress, InstanceKey, ModulePath, Place, Target, module_path
from berm.config.model import Config, Moved, Repetition
from berm.diagnostics import Diagnostic, error, warning
from berm.engine.ordering import find_cycle, sort_graph
from berm.engine.scope import ModuleScope
from berm.engine.walk import Walk
from berm.state.model import Slot, State


class Statement(Struct, eq=False):
    base: ModulePath  # the module that holds it; it applies within each instance of that module
    block: Moved

    @property
    def whole(self) -> bool:
        """Whether it moves a block with all of its instances, rather than one instance."""
        return _last_key(self.block.source) is None and _last_key(self.block.destination) is None

    def apply(self, address: InstanceAddress) -> InstanceAddress | None:
        source, destination = self.block.source, self.block.destination
        outer, inner = address.module[: len(self.base)], address.module[len(self.base) :]
        if source.resource and destination.resource:
            if inner != source.module or not (self.whole or address.key == source.key):
                return None
            key = address.key if self.whole else destination.key
            return InstanceAddress(outer + destination.module, destination.resource, key)
        depth = len(source.module)
        if inner[: depth - 1] != source.module[:-1] or not (self.whole or inner[depth - 1] == source.module[-1]):
            return None
        last = (destination.module[-1][0], inner[depth - 1][1]) if self.whole else destination.module[-1]
        return structs.replace(address, module=(*outer, *destination.module[:-1], last, *inner[depth:]))


def _last_key(target: Target) -> InstanceKey:
    return target.key if target.resource else target.module[-1][1]


class Moves:
    def __init__(self, root: Config) -> None:
        self._root = root
        self._statements = [Statement(config.path, block) for config in root.walk() for block in config.module.moved]
        self._by_source: dict[tuple[Place, InstanceKey], list[Statement]] = defaultdict(list)
        self._mentioned: set[Place] = set()
        for statement in self._statements:
            source, destination = statement.block.source, statement.block.destination
            self._by_source[source.place(statement.base), _last_key(source)].append(statement)
            self._mentioned |= {source.place(statement.base), destination.place(statement.base)}
        self.origins: dict[InstanceAddress, InstanceAddress] = {}  # by new address
        self.diagnostics = list(self._contradictions())

    def _contradictions(self) -> Iterator[Diagnostic]:
        by_source: dict[tuple[ModulePath, Target, bool], Statement] = {}
        by_destination: dict[tuple[ModulePath, Target, bool], Statement] = {}
        for statement in self._statements:
            block = statement.block
            source, destination = block.source, block.destination
            if source == destination:
                yield error("Redundant move statement", f"This moves {source} to where it is already.", block.range)
                continue
            for seen, end in ((by_source, source), (by_destination, destination)):
                other = seen.setdefault((statement.base, end, statement.whole), statement).block
                if (other.source, other.destination) != (source, destination):
                    detail = (
                        f"The statement at {other.range} moves {other.source} to {other.destination}, but this one "
                    )
                    yield error("Ambiguous move statements", f"{detail}moves {source} to {destination}.", block.range)
        chained = list(by_source.values())

        def following(statement: Statement) -> list[Statement]:
            after = by_source.get((statement.base, statement.block.destination, statement.whole))
            return [after] if after else []

        ordered = set(sort_graph(chained, following))
        if stuck := dict.fromkeys(statement for statement in chained if statement not in ordered):
            loop = [statement.block for statement in find_cycle(stuck, following)]
            lines = "".join(f"\n  - {block.range}: {block.source} to {block.destination}" for block in loop)
            yield error("Cyclic dependency in move statements", f"These moves form a loop:{lines}", loop[0].range)

    def apply(self, state: State) -> State:
        """Returns a copy with the objects at their new addresses."""
        addresses = dict.fromkeys(slot.address for slot in state.objects)
        routes = [(address, *self._route(address)) for address in addresses]
        taken = {address for address, _, hops in routes if not hops}
        destinations: dict[InstanceAddress, InstanceAddress] = {}
        blocked = []
        for address, destination, _ in sorted((route for route in routes if route[2]), key=lambda route: route[2]):
            # An object that cannot move stays, so an address in use now is not given to another.
            if destination in taken or (destination in addresses and destination not in destinations):
                blocked.append(f"\n  - {address} could not move to {destination}")
                continue
            taken.add(destination)
            destinations[address] = destination
            self.origins[destination] = address
        if blocked:
            detail = f"Other objects are at the new addresses already:{''.join(blocked)}\n\n"
            advice = "Those that could not move will be destroyed, unless you first resolve this with state mv."
            self.diagnostics.append(warning("Unresolved resource instance address changes", detail + advice))
        moved = state.copy()
        if destinations:
            objects = state.objects.items()
            moved.objects = {
                Slot(destinations.get(slot.address, slot.address), slot.deposed): stored for slot, stored in objects
            }
        return moved

    def _route(self, start: InstanceAddress) -> tuple[InstanceAddress, int]:
        address = self._implied(start)
        used: set[Statement] = set()
        while self._statements and (step := next(self._steps(address, used), None)):
            used.add(step[0])
            address = step[1]
        return address, 0 if address == start else len(used) + 1

    def _steps(self, address: InstanceAddress, used: set[Statement]) -> Iterator[tuple[Statement, InstanceAddress]]:
        """The most specific first: an instance, its resource, then each module around it."""
        path = module_path(address.module)
        places: list[tuple[Place, InstanceKey]] = [((path, address.resource), address.key)]
        places += [((path[:depth], None), address.module[depth - 1][1]) for depth in range(len(path), 0, -1)]
        for place, key in places:
            for wanted in dict.fromkeys((key, None)):
                for statement in self._by_source.get((place, wanted), ()):
                    if statement not in used and (moved := statement.apply(address)):
                        yield statement, moved

    def _implied(self, address: InstanceAddress) -> InstanceAddress:
        config = self._root
        steps: list[tuple[str, InstanceKey]] = []
        for name, key in address.module:
            if name not in config.children:
                return structs.replace(address, module=(*steps, *address.module[len(steps) :]))
            repetition, config = config.module.calls[name].repetition, config.children[name]
            steps.append((name, key if (config.path, None) in self._mentioned else _implied_key(key, repetition)))
        block = config.module.resources.get(address.resource)
        key = address.key
        if block and (config.path, address.resource) not in self._mentioned:
            key = _implied_key(key, block.repetition)
        return InstanceAddress(tuple(steps), address.resource, key)

    def still_declared(self, walk: Walk) -> Iterator[Diagnostic]:
        """Only a finished walk knows which instances the configuration has."""
        for statement in self._statements:
            source = statement.block.source
            if any(
                _declared(scope, source, statement.whole)
                for scope in walk.scopes[walk.blueprint.modules[statement.base]]
            ):
                yield error(
                    "Moved object still exists",
                    f"This statement declares a move from {source}, but that is still declared. Rename it to "
                    f"{statement.block.destination}, or remove the statement.",
                    statement.block.range,
                )


def _implied_key(key: InstanceKey, repetition: Repetition | None) -> InstanceKey:
    kind = repetition.kind if repetition else "enabled"
    if key is None and kind == "count":
        return 0
    return None if key == 0 and kind == "enabled" else key


def _declared(scope: ModuleScope, target: Target, whole: bool) -> bool:
    for name, key in target.module if target.resource else target.module[:-1]:
        call = scope.nodes.calls.get(name)
        if call is None or (call, key) not in scope.children:
            return False
        scope = scope.children[call, key]
    node = (
        scope.nodes.resources.get(target.resource) if target.resource else scope.nodes.calls.get(target.module[-1][0])
    )
    if node is None or whole:
        return node is not None
    return (
        node in scope.expansions
        and scope.expansions[node].known
        and _last_key(target) in scope.expansions[node].instances
    )
