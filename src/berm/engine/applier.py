"""Applies a plan: runs its graph of operations, and journals each step."""

import asyncio
from collections.abc import Mapping

from berm.addresses import InstanceAddress, ModuleInstance
from berm.diagnostics import BermError, error, failure, has_errors, warning
from berm.engine.agenda import Agenda
from berm.engine.blueprint import Blueprint
from berm.engine.changes import ChangeMaker, Ledger
from berm.engine.decisions import blocked_decisions
from berm.engine.ephemeral import open_ephemeral
from berm.engine.nodes import CallNode, ProviderNode, ResourceNode
from berm.engine.objects import recall
from berm.engine.operations import OperationGraph
from berm.engine.outputs import store_outputs
from berm.engine.plan import Applied, Change, Plan
from berm.engine.progress import Tracked
from berm.engine.runtime import Runtime
from berm.engine.scheduler import Operation, Outcome, run_graph
from berm.engine.scope import ModuleScope
from berm.engine.selection import Selection
from berm.engine.site import Site
from berm.engine.variables import Given
from berm.engine.walk import Stage, Walk
from berm.provider.waiting import Company, company
from berm.state.model import Edits, Slot
from berm.values.secrecy import keep_out_of_logs

PROVISIONED_AT_ONCE = 10


class Applier:
    def __init__(
        self, plan: Plan, blueprint: Blueprint, variables: Mapping[str, Given], ledger: Ledger, runtime: Runtime
    ) -> None:
        stage: Stage = "apply" if plan.options.mode == "normal" else "observe"
        self._plan = plan
        self._ledger = ledger
        self.walk = Walk(blueprint, runtime, stage, variables, plan.timestamp, applying=True)
        self._selection = Selection(blueprint, plan.options, plan.prior_state, plan.changes)
        self._graph = OperationGraph(plan, blueprint, self._selection)
        self._result = Applied(state=ledger.state)
        self._maker = ChangeMaker(self.walk, plan.changes, ledger, self._result)
        self._changes = {change.slot: change for change in plan.changes}
        self._scopes: dict[ModuleInstance, ModuleScope] = {(): self.walk.root}
        self._company = Company()
        self._limits: dict[object, asyncio.Semaphore] = {}

    async def run(self) -> Applied:
        plan, walk, state = self._plan, self.walk, self._ledger.state
        operations = self._graph.operations
        self._adopt_prior_state()
        for change in plan.changes:
            if change.import_id is not None:
                with Tracked(walk.runtime.listener, "adopt", change.slot, change.import_id):
                    self._result.imported += 1
        agenda = Agenda(operations, lambda: walk.runtime.stopping)
        walk.runtime.onlooker(agenda)
        async with walk.held:
            succeeded = await run_graph(
                operations, self._perform, agenda.stopping, self._past_deciding, agenda.succeeded
            )
        complete = len(succeeded) == len(operations)
        store_outputs(walk, plan.outputs, state)
        if plan.options.mode == "destroy" and complete:
            for slot in [slot for slot in state.objects if slot.address.resource.mode == "data"]:
                node = walk.blueprint.resources.get(slot.address.block)
                if (
                    node is None
                    or self._selection.covers(node, slot.address)
                    or not (plan.options.targets or plan.options.excludes)
                ):
                    del state.objects[slot]
        state.checks = walk.checks.results() if plan.options.mode == "normal" else plan.checks
        self._result.diagnostics = walk.diagnostics
        if not complete and walk.runtime.stopping:
            again = "Destroy" if plan.options.mode == "destroy" else "Apply"
            if plan.options.targets or plan.options.excludes:
                again += " with the same options"
            detail = f"berm finished what it had started, and saved the state. {again} again to do the rest."
            walk.diagnostics.append(error("Apply interrupted", detail))
        if (plan.options.targets or plan.options.excludes) and not has_errors(walk.diagnostics):
            detail = "The plan was made with -target or -exclude. Run plan without them to see what is left."
            walk.diagnostics.append(warning("Applied changes may be incomplete", detail))
        return self._result

    def _past_deciding(self, pending: list[Operation]) -> list[Operation]:
        """What takes its values from an object that is replaced after all must be replaced too, as was planned."""
        return [] if has_errors(self.walk.diagnostics) else blocked_decisions(pending)

    def _adopt_prior_state(self) -> None:
        """The plan's moves, imports and refreshed values go into the journal first, as one step."""
        old, new = self._ledger.state.objects, self._plan.prior_state.objects
        edits: Edits = {slot: None for slot in old if slot not in new}
        edits.update({slot: stored for slot, stored in new.items() if old.get(slot) != stored})
        if edits:
            self._ledger.edit(edits)
        old.update(new)

    def _perform(self, operation: Operation) -> Outcome:
        node, change, walk = operation.node, operation.change, self.walk
        assert node
        if change:
            assert isinstance(node, ResourceNode)
            return self._make(operation, node, change)
        scope = self._scopes.get(operation.module)
        if scope is None:
            walk.report(_changed_since_plan(f"The module instance around {node.address}"), node.range)
            return False
        if isinstance(node, ResourceNode):
            return walk.guard(self._open(node, scope), node)
        if isinstance(node, ProviderNode):
            return walk.guard(walk.configure(node, scope), node)
        if not walk.attempt(node, scope):
            return False
        if isinstance(node, CallNode) and scope.expansions[node].known:
            children = (scope.children[node, key] for key in scope.expansions[node].instances)
            self._scopes.update({child.address: child for child in children})
        return True

    async def _open(self, node: ResourceNode, scope: ModuleScope) -> None:
        """Gives each instance the value that the plan has for it, until its own operation has a better one."""
        walk = self.walk
        expansion = walk.expand(node, scope)
        for key, names in expansion.instances.items() if expansion.known else ():
            slot = Slot(InstanceAddress(scope.address, node.resource, key))
            change = self._changes.get(slot)
            if node.resource.mode == "ephemeral":
                await open_ephemeral(Site(walk, node, scope, key, names))
            elif change and change.action not in ("delete", "forget"):
                keep_out_of_logs(change.after)
                scope.set_instance(node, key, change.after)
            elif stored := self._plan.prior_state.objects.get(slot):
                provider = walk.runtime.providers.unconfigured(node.binding.node.source)
                value = (await recall(slot, stored, node.schema, provider)).value
                keep_out_of_logs(value)
                scope.set_instance(node, key, value)
                if node in walk.checks and walk.stage == "apply" and self._selection.covers(node, slot.address):
                    Site(walk, node, scope, key, names).check_all(value)

    async def _make(self, operation: Operation, node: ResourceNode, change: Change) -> bool:
        async with self._limit(node, change):
            if self.walk.runtime.stopping or self._ledger.problem:
                return False
            company.set(self._company)
            with self._company.counting(1):
                return await self.walk.guard(self._carry_out(operation, node, change), node, change.slot)

    def _limit(self, node: ResourceNode, change: Change) -> asyncio.Semaphore:
        runtime = self.walk.runtime
        key: object = change.provider
        if runtime.parallelism:
            key, size = None, runtime.parallelism
        elif node.provisioners:
            key, size = "provisioners", PROVISIONED_AT_ONCE
        else:
            size = runtime.providers.unconfigured(node.binding.node.source).parallelism
        return self._limits.get(key) or self._limits.setdefault(key, asyncio.Semaphore(size))

    async def _carry_out(self, operation: Operation, node: ResourceNode, change: Change) -> None:
        if operation.kind == "delete":
            await self._maker.delete(node, change)
        elif operation.kind == "forget":
            self._maker.forget(change)
        else:
            scope, key = self._scopes[operation.module], change.slot.address.key
            if key not in scope.expansions[node].instances:
                raise _changed_since_plan(str(change.slot))
            site = Site(self.walk, node, scope, key, scope.expansions[node].instances[key])
            if operation.kind == "write":
                await self._maker.write(site, change)
            elif operation.kind == "decide":
                if await self._maker.spare(site, change):
                    operation.spares = self._graph.delete_of(change)
            elif operation.kind == "read":
                await self._maker.read(site)
            else:
                if change.texts_due:
                    await self._maker.keep_texts(site, change)
                site.check_all(change.after)


def _changed_since_plan(what: str) -> BermError:
    return failure(
        "Configuration changed since the plan",
        f"{what} was planned, but its count or for_each now gives other instances. Make a new plan.",
    )
