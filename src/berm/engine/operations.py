"""The graph that apply runs. Every rule about what comes before what is in this file.

Each block has one join per module instance, so a group waits for a group through one edge.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from itertools import chain
from typing import Literal

from berm.addresses import ModuleInstance, module_path
from berm.engine.blueprint import Blueprint
from berm.engine.conditions import conditions_of
from berm.engine.decisions import waits_if_spared
from berm.engine.nodes import ImportNode, Node, ResourceNode
from berm.engine.ordering import find_cycle, sort_graph
from berm.engine.plan import Change, Plan
from berm.engine.removals import Removals
from berm.engine.scheduler import Kind, Operation
from berm.engine.selection import Selection
from berm.provider.review import Tie
from berm.state.model import Slot

# Stored dependencies can contradict today's configuration. Then the weakest edge in the loop gives way.
# A tie takes two strengths: that of one object in its join, and above it that of the wait for the join.
_RELEASE, _TIE, _WRITE_AGAINST_DELETE, _ACROSS_PROVIDERS, _DELETE_AGAINST_DELETE = range(0, 10, 2)

# What a group does, to which block, in which module instance or (None) in all of them.
_GroupKey = tuple[str, str, ModuleInstance | None]
_WRITES, _EARLY_DELETES, _LATE_DELETES = "writes", "early deletes", "late deletes"
# An early delete that waits for a decision. Since that needs the dependencies' new values, it cannot precede them.
_DOUBTFUL_DELETES = "doubtful deletes"
# An update that relies on an object that is removed. It comes before that delete, whatever the stored dependencies say.
_RELEASING_WRITES = "releasing writes"

_Ties = Iterable[tuple[Operation, Tie]]


def _ties(operations: Iterable[Operation], role: Literal["provides", "needs"], handover: bool = False) -> _Ties:
    for operation in operations:
        change = operation.change
        assert change
        # A replacement that is made first can neither wait for its own delete nor free anything in time.
        if not (handover and role == "provides" and change.action == "create-delete"):
            yield from ((operation, tie) for tie in getattr(change, role) if tie.handover == handover)


def _may_update(change: Change | None) -> bool:
    return change is not None and (change.action == "update" or change.tentative)


def _given_up(writes: Iterable[Operation]) -> _Ties:
    """What objects that stay no longer hold once they are updated."""
    for operation in writes:
        if (change := operation.change) and change.action == "update":
            kept = set(change.needs)
            yield from ((operation, tie) for tie in change.provides if tie.handover and tie not in kept)


class _Group:
    """`start` holds all members back, and `end` waits for them all."""

    def __init__(self, members: list[Operation]) -> None:
        self.start, self.end = Operation("join"), Operation("join")
        self.end.waits = list(members)
        for member in members:
            member.waits.append(self.start)


class OperationGraph:
    def __init__(self, plan: Plan, blueprint: Blueprint, selection: Selection) -> None:
        self.operations: list[Operation] = []
        self._plan = plan
        self._blueprint = blueprint
        self._done: dict[tuple[Node, ModuleInstance], Operation] = {}
        self._opened: dict[tuple[Node, ModuleInstance], Operation] = {}
        self._inner_instances: dict[tuple[ModuleInstance, str], list[ModuleInstance]] = defaultdict(list)
        self._writes: dict[Slot, Operation] = {}
        self._deletes: dict[Slot, Operation] = {}
        self._members: dict[_GroupKey, list[Operation]] = defaultdict(list)
        # Those of one role that have the same stored dependencies.
        self._peers: dict[tuple[str, ResourceNode, ModuleInstance, tuple[str, ...]], list[Operation]] = defaultdict(
            list
        )
        self._groups: dict[tuple[str, ModuleInstance | None], list[_Group | None]] = {}
        self._weak: dict[tuple[Operation, Operation], int] = {}
        removals = (change for change in plan.changes if change.action == "delete")
        self._removed = {tie for change in removals for tie in change.provides if tie.key and not tie.handover}
        self._add_evaluations(selection)
        for change in plan.changes:
            self._add_write(change)
        for change in plan.changes:
            if change.replaces or change.action in ("delete", "forget"):
                self._add_delete(change)
        self._follow_stored_dependencies()
        self._break_cycles()
        self._weak.clear()  # so that from here on only the providers' ties give way
        writes, deletes = self._writes.values(), self._deletes.values()
        self._tie(_ties(writes, "provides"), _ties(writes, "needs"))
        self._tie(_ties(deletes, "needs"), _ties(deletes, "provides"))
        freed = chain(_ties(deletes, "provides", handover=True), _given_up(writes))
        self._tie(freed, _ties(writes, "needs", handover=True))
        updates = (each for each in writes if _may_update(each.change))
        gone = (each for each in deletes if each.change and each.change.action == "delete")
        self._tie(_ties(updates, "needs"), _ties(gone, "provides"), _RELEASE)
        self._break_cycles()
        if decisions := {self._add_decision(change) for change in plan.changes if change.tentative}:
            self._break_cycles(decisions)
        self._follow_cascades()

    def _add(
        self, kind: Kind, node: Node | None = None, module: ModuleInstance = (), change: Change | None = None
    ) -> Operation:
        self.operations.append(Operation(kind, node, module, change))
        return self.operations[-1]

    def _add_evaluations(self, selection: Selection) -> None:
        """A node is evaluated after all that it refers to, within the module instances that they share."""
        instances = defaultdict(list)
        for module in self._plan.modules:
            instances[module_path(module)].append(module)
            if module:
                self._inner_instances[module[:-1], module[-1][0]].append(module)
        for node in self._blueprint.nodes:
            if node not in selection.nodes or isinstance(node, ImportNode):
                continue
            if isinstance(node, ResourceNode) and node.declaration is None:
                continue
            for module in instances[node.module.config.path]:
                operation = self._opened[node, module] = self._add("evaluate", node, module)
                operation.waits = [wait for need in node.needs for wait in self._results(need, module)]
                if isinstance(node, ResourceNode):
                    operation = self._add("join")
                    operation.waits.append(self._opened[node, module])
                self._done[node, module] = operation

    def _results(self, need: Node, module: ModuleInstance) -> Iterable[Operation]:
        path = need.module.config.path
        if path == module_path(module[: len(path)]):
            return [done] if (done := self._done.get((need, module[: len(path)]))) else []
        # It is in a module that this one, or one around it, calls: all instances of that call count.
        caller = module[: len(path) - 1]
        if (need, caller) not in self._done:
            join = self._done[need, caller] = self._add("join")
            inner = (self._done.get((need, child)) for child in self._inner_instances[caller, path[-1]])
            join.waits = [operation for operation in inner if operation]
        return [self._done[need, caller]]

    def _add_write(self, change: Change) -> None:
        """An instance is created, updated, read or checked once its block's references are ready."""
        node, module = self._blueprint.node_of(change.slot.address), change.slot.address.module
        kind: Kind = "read" if change.action == "read" else "check" if change.action == "no-op" else "write"
        if change.action in ("delete", "forget") or (kind == "check" and not (change.texts_due or conditions_of(node))):
            return
        operation = self._add(kind, node, module, change)
        operation.waits.append(self._opened[node, module])
        self._done[node, module].waits.append(operation)
        if kind == "write":
            self._writes[change.slot] = operation
            stored = self._plan.prior_state.objects.get(change.slot)
            dependencies = stored.dependencies if stored else self._blueprint.ancestry.of(node)
            self._enrol(_WRITES, operation, node, dependencies)

    def _add_delete(self, change: Change) -> None:
        """A delete comes before its replacement's create, or after it with `create_before_destroy`."""
        slot = change.slot
        node = self._blueprint.node_of(slot.address)
        operation = self._add("forget" if change.action == "forget" else "delete", node, slot.address.module, change)
        if change.action == "forget":
            return
        self._deletes[slot] = operation
        operation.waits += self._results(node.binding.node, slot.address.module)
        stored = self._plan.prior_state.objects[slot]
        late = (
            change.action == "create-delete" if change.replaces else bool(slot.deposed) or stored.create_before_destroy
        )
        if write := self._writes.get(Slot(slot.address)):
            first, second = (write, operation) if late else (operation, write)
            second.waits.append(first)
        self._enrol(_LATE_DELETES if late else _EARLY_DELETES, operation, node, stored.dependencies)

    def _add_decision(self, change: Change) -> Operation:
        """Neither half of a tentative replacement starts until its values are known."""
        write, delete = self._writes[change.slot], self._deletes[change.slot]
        assert write.node
        decision = self._add("decide", write.node, write.module, change)
        decision.waits.append(self._opened[write.node, write.module])
        write.waits.append(decision)
        delete.waits.append(decision)
        return decision

    def delete_of(self, change: Change) -> Operation:
        return self._deletes[change.slot]

    def _enrol(self, role: str, operation: Operation, node: ResourceNode, dependencies: tuple[str, ...]) -> None:
        self._members[role, node.address, operation.module].append(operation)
        self._members[role, node.address, None].append(operation)
        if role == _EARLY_DELETES and operation.change and operation.change.tentative:
            role = _DOUBTFUL_DELETES
        elif role == _WRITES and self._releases(operation.change):
            role = _RELEASING_WRITES
        if dependencies:
            self._peers[role, node, operation.module, dependencies].append(operation)

    def _releases(self, change: Change | None) -> bool:
        return change is not None and _may_update(change) and not self._removed.isdisjoint(change.needs)

    def _follow_stored_dependencies(self) -> None:
        if all(role == _WRITES for role, _, _ in self._members):
            return
        for (role, node, module, dependencies), members in self._peers.items():
            dependent = self._new_group(members)
            for name in dependencies:
                other = self._blueprint.resources.get(name)
                if other is None or other is node:
                    continue
                # Within one module, each instance depends only on itself.
                where = module if other.module.config.path == node.module.config.path else None
                writes, early, late = self._groups.get((name, where)) or self._add_groups(name, where)
                if role == _WRITES:
                    self._order(early, dependent, _WRITE_AGAINST_DELETE)
                if role in (_WRITES, _RELEASING_WRITES):
                    self._order(dependent, late, _WRITE_AGAINST_DELETE)
                    continue
                strength = _DELETE_AGAINST_DELETE if other.binding.node is node.binding.node else _ACROSS_PROVIDERS
                self._order(dependent, early, strength)
                self._order(dependent, late, strength)
                if role == _LATE_DELETES:
                    self._order(writes, dependent, _WRITE_AGAINST_DELETE)
                elif role == _EARLY_DELETES:
                    self._order(dependent, writes, _WRITE_AGAINST_DELETE)

    def _tie(self, earlier: _Ties, later: _Ties, strength: int = _TIE) -> None:
        """Each kind has a join for each key, the unknown one included, and one for all of its keys."""
        joins: dict[tuple[str, bool, str | None], Operation] = {}
        for operation, tie in earlier:
            for name in (tie.kind, True, tie.key), (tie.kind, False, None):
                join = joins.get(name) or joins.setdefault(name, self._add("join"))
                self._link(join, operation, strength)
        for operation, tie in later:
            for name in (tie.kind, tie.key is not None, tie.key), (tie.kind, True, None):
                if name in joins:
                    self._link(operation, joins[name], strength + 1)

    def _follow_cascades(self) -> None:
        """A part that the cloud deletes along with its whole is deleted after that, when there is nothing left to send.

        A join takes its place in the graph, so a part keeps its turn if any change but a whole's relies on that.
        """
        wholes = {tie: whole for whole, tie in _ties(self._deletes.values(), "provides") if tie.cascade}
        if not wholes:
            return
        removals, objects = Removals(self._blueprint.config.root), self._plan.prior_state.objects
        changing = {name for _, name, _ in self._members} - {each.node.address for each in wholes.values() if each.node}
        awaited = {tie for _, tie in _ties(self._writes.values(), "needs", handover=True)}
        for part, tie in list(_ties(self._deletes.values(), "needs")):
            change, node, whole = part.change, part.node, wholes.get(tie)
            if not (change and whole and whole.change and whole.change.provider == change.provider):
                continue
            assert isinstance(node, ResourceNode)
            its_own = set(objects[change.slot].dependencies).difference(objects[whole.change.slot].dependencies)
            removed = removals.find(change.slot.address)
            provisioned = node.provisioners or (removed and removed[0].provisioners)
            if provisioned or its_own & changing or awaited.intersection(change.provides):
                continue
            part.kind, part.node, part.change = "join", None, None
            delete = self._deletes[change.slot] = self._add("delete", node, part.module, change)
            delete.waits += (part, whole)

    def _link(self, waiter: Operation, awaited: Operation, strength: int) -> None:
        waiter.waits.append(awaited)
        self._weak[waiter, awaited] = strength

    def _new_group(self, members: list[Operation]) -> _Group:
        group = _Group(members)
        self.operations += (group.start, group.end)
        return group

    def _add_groups(self, block: str, where: ModuleInstance | None) -> list[_Group | None]:
        members = (self._members.get((role, block, where)) for role in (_WRITES, _EARLY_DELETES, _LATE_DELETES))
        groups = self._groups[block, where] = [self._new_group(each) if each else None for each in members]
        return groups

    def _order(self, first: _Group | None, second: _Group | None, strength: int) -> None:
        if first and second:
            self._link(second.start, first.end, strength)

    def _break_cycles(self, undecided: Set[Operation] = frozenset()) -> None:
        stuck = dict.fromkeys(self.operations if self._weak else ())

        def waits(operation: Operation) -> list[Operation]:
            return [wait for wait in waits_if_spared(operation, undecided) if wait in stuck]

        while True:
            for operation in sort_graph(stuck, waits):
                del stuck[operation]
            if not stuck:
                return
            loop = find_cycle(stuck, waits)
            edges = list(zip(loop, loop[1:] + loop[:1], strict=True))
            waiter, awaited = min((edge for edge in edges if edge in self._weak), key=self._weak.__getitem__)
            waiter.waits.remove(awaited)
