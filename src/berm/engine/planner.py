"""Makes a plan: walks the configuration, with every refresh started as soon as its provider is ready."""

import asyncio
from collections.abc import Coroutine, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from berm.addresses import InstanceAddress, InstanceKey
from berm.config.model import LoadedConfig
from berm.diagnostics import BermError, Diagnostic, error, has_errors, warning
from berm.engine.blueprint import Blueprint, missing_import_target
from berm.engine.imports import import_targets
from berm.engine.instance_planner import InstancePlanner
from berm.engine.moves import Moves
from berm.engine.nodes import ImportNode, Node, ProviderNode, ResourceNode
from berm.engine.objects import recall
from berm.engine.ordering import reachable
from berm.engine.outputs import plan_outputs
from berm.engine.plan import Plan, PlanOptions
from berm.engine.refresher import Refresher
from berm.engine.removals import deletion_reason
from berm.engine.repetition import Names
from berm.engine.review import review_plan
from berm.engine.runtime import Runtime
from berm.engine.scheduler import Operation, Outcome, run_graph
from berm.engine.scope import ModuleScope
from berm.engine.selection import Selection
from berm.engine.site import Site
from berm.engine.tentative import settle_cycles
from berm.engine.validator import validate
from berm.engine.variables import Given
from berm.engine.walk import Walk
from berm.state.model import Slot, State
from berm.values import Path, Value

Job = Coroutine[Any, Any, bool]


async def make_plan(
    config: LoadedConfig, state: State, variables: Mapping[str, Given], options: PlanOptions, runtime: Runtime
) -> tuple[Plan, Walk]:
    """Raises if the configuration is invalid. After any later error, the plan is returned with `errored` set."""
    moves = Moves(config.root)
    moved = state.copy() if has_errors(moves.diagnostics) else moves.apply(state)
    blueprint = await Blueprint.build(config, runtime.providers, moved, options.generate_config)
    found = blueprint.diagnostics + moves.diagnostics
    if has_errors(found):
        raise BermError(*found, *await validate(blueprint, runtime))
    planner = Planner(blueprint, moved, moves, variables, options, runtime)
    return await planner.run(found), planner.walk


async def _all(jobs: list[Job]) -> bool:
    return await jobs[0] if len(jobs) == 1 else all(await asyncio.gather(*jobs))


class Planner:
    def __init__(
        self,
        blueprint: Blueprint,
        state: State,
        moves: Moves,
        variables: Mapping[str, Given],
        options: PlanOptions,
        runtime: Runtime,
    ) -> None:
        self._timestamp = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        self._blueprint = blueprint
        self._moves = moves
        self._variables = variables
        self._options = options
        self.walk = Walk(
            blueprint, runtime, "plan" if options.mode == "normal" else "observe", variables, self._timestamp
        )
        self._selection = Selection(blueprint, options, state)
        self._refresher = Refresher(self.walk, state, moves.origins, options.refresh)
        self._instances = InstancePlanner(self.walk, options, self._refresher, moves.origins)
        self._evaluated: set[Node] = set()  # blocks whose bodies the walk has seen

    async def run(self, diagnostics: list[Diagnostic]) -> Plan:
        walk, blueprint, state = self.walk, self._blueprint, self._refresher.state
        async with walk.held:
            await run_graph(self._operations(), self._perform, lambda: walk.runtime.stopping)
        for block in self._refresher.slots.keys() - blueprint.resources.keys():  # data sources that are gone
            state.edit(dict.fromkeys(self._refresher.slots[block]))
        later = [*self._afterthoughts(), *await self._validate_the_rest()]
        plan = Plan(
            options=self._options,
            config=blueprint.config,
            schemas=blueprint.schemas,
            variables=dict(self._stored_variables()),
            timestamp=self._timestamp,
            prior_state=state,
            changes=sorted(self._instances.changes.by_slot.values(), key=lambda change: change.slot.order()),
            drift=sorted(self._refresher.drift, key=lambda change: change.slot.order()),
            outputs=plan_outputs(walk, self._selection, state),
            checks=[] if self._options.mode == "destroy" else walk.checks.results(),
            modules=[scope.address for module in blueprint.modules.values() for scope in walk.scopes[module]],
            providers={
                block: (node.binding.node.module.config.path, str(node.binding.node.local_name))
                for block, node in blueprint.resources.items()
            },
        )
        # What a failed plan lacks would make its review raise false alarms.
        if not has_errors(walk.diagnostics + later) and not walk.runtime.stopping:
            settle_cycles(plan, blueprint, self._selection)
            await review_plan(plan, walk, self._instances.configs)
        plan.diagnostics = [*diagnostics, *walk.diagnostics, *later]
        plan.errored = has_errors(plan.diagnostics)
        plan.relevant = self._relevant(plan)
        return plan

    def _stored_variables(self) -> Iterator[tuple[str, Value]]:
        for name, node in self._blueprint.root.variables.items():
            value = self._variables[name].value if name in self._variables else node.declaration.default
            if value is not None and not node.declaration.ephemeral:
                yield name, value

    def _operations(self) -> list[Operation]:
        selected = self._selection.nodes
        evaluations = {node: Operation("evaluate", node) for node in self._blueprint.nodes if node in selected}
        operations = list(evaluations.values())
        for node, operation in evaluations.items():
            operation.waits = [evaluations[need] for need in node.needs]
        # Reading an object needs no configuration, so all reads start together and can share requests.
        for node in self._blueprint.resources.values():
            if node in self._selection.resources and node.address in self._refresher.slots:
                refresh = Operation("refresh", node)
                refresh.waits = [evaluations[node.binding.node]] if node.resource.mode == "managed" else []
                operations.append(refresh)
                if node in evaluations:
                    evaluations[node].waits.append(refresh)
        return operations

    def _perform(self, operation: Operation) -> Outcome:
        node, walk = operation.node, self.walk
        assert node
        if operation.kind == "evaluate":
            self._instances.changes.visit(node)
        if isinstance(node, ResourceNode):
            try:
                jobs = self._refresh(node) if operation.kind == "refresh" else self._plan_block(node)
            except Exception as problem:
                walk.report(problem, node.range)
                return False
            return _all(jobs) if jobs else True
        if isinstance(node, ProviderNode):
            self._evaluated.add(node)
            return _all([walk.guard(walk.configure(node, scope), node) for scope in walk.scopes[node.module]])
        if isinstance(node, ImportNode):
            return walk.stage != "plan" or walk.guard(self._note_imports(node), node)
        return False not in [walk.attempt(node, scope) for scope in walk.scopes[node.module]]

    def _covered_slots(self, node: ResourceNode) -> list[Slot]:
        return [
            slot for slot in self._refresher.slots.get(node.address, ()) if self._selection.covers(node, slot.address)
        ]

    def _refresh(self, node: ResourceNode) -> list[Job]:
        walk, slots = self.walk, self._covered_slots(node)
        if node.resource.mode != "managed":
            return []
        if self._options.mode == "destroy":
            return [walk.guard(self._instances.plan_removal(node, slot, ""), node, slot) for slot in slots]
        block = node.binding.node.declaration
        if block and block.for_each:  # which provider instance to ask is in the configuration
            return []
        provider = walk.provider_instance(node, None)
        return [walk.guard(self._refresher.current(node, slot, *provider), node, slot) for slot in slots]

    async def _note_imports(self, node: ImportNode) -> None:
        imports = self._instances.imports
        for address, id in import_targets(self.walk, node):
            if address in imports:
                raise BermError(
                    error(f'Duplicate import configuration for "{address}"', "Each resource can be imported once.")
                )
            imports[address] = id

    def _plan_block(self, node: ResourceNode) -> list[Job]:
        walk = self.walk
        scopes = {scope.address: scope for scope in walk.scopes[node.module]}
        expansions = {scope: walk.expand(node, scope) for scope in scopes.values()}
        unclaimed = dict.fromkeys(self._covered_slots(node))
        work = []
        for scope, expansion in expansions.items():
            for key, names in expansion.instances.items() if expansion.known else ():
                slot = Slot(InstanceAddress(scope.address, node.resource, key))
                unclaimed.pop(slot, None)
                work.append((slot, self._plan_instance(node, scope, slot, names)))
        if (
            node.declaration is None
            and InstanceAddress((), node.resource) in self._instances.imports
            and not node.module.config.path
        ):
            from berm.engine.generation import plan_generated

            slot = Slot(InstanceAddress((), node.resource))
            unclaimed.pop(slot, None)
            work.append((slot, plan_generated(walk, self._instances, self._refresher, node, slot)))
        for slot in unclaimed if self._options.mode != "destroy" else ():
            if node.resource.mode != "managed":
                self._refresher.keep(slot, None)
                continue
            reason = deletion_reason(
                node, slot.address, scopes.get(slot.address.module), slot.address in self._moves.origins
            )
            work.append((slot, self._instances.plan_removal(node, slot, reason)))
        return [walk.guard(job, node, slot) for slot, job in work]

    async def _plan_instance(self, node: ResourceNode, scope: ModuleScope, slot: Slot, names: Names) -> None:
        key = slot.address.key
        if self._selection.covers(node, slot.address) or self._options.mode == "destroy":
            if self.walk.stage == "plan" or node.resource.mode != "managed":
                self._evaluated.add(node)
            await self._instances.plan(Site(self.walk, node, scope, key, names))
        elif stored := self._refresher.state.objects.get(slot):
            provider = self.walk.runtime.providers.unconfigured(node.binding.node.source)
            scope.set_instance(node, key, (await recall(slot, stored, node.schema, provider)).value)

    async def _validate_the_rest(self) -> list[Diagnostic]:
        """A block with no instances, or one behind a failure, still gets the checks of `validate`."""
        walk = self.walk
        seen = {node for node in self._evaluated if not (isinstance(node, ResourceNode) and node.provisioners)}
        rest = (
            node
            for node in self._blueprint.nodes
            if isinstance(node, (ResourceNode, ProviderNode)) and node.declaration
        )
        complete = all(node in seen for node in rest) and all(
            walk.scopes[module] for module in self._blueprint.modules.values()
        )
        if (complete and not has_errors(walk.diagnostics)) or walk.runtime.stopping:
            return []
        said = {(diagnostic.summary, diagnostic.range) for diagnostic in walk.diagnostics}
        found = await validate(self._blueprint, walk.runtime, seen)
        return [diagnostic for diagnostic in found if (diagnostic.summary, diagnostic.range) not in said]

    def _afterthoughts(self) -> Iterator[Diagnostic]:
        options, blueprint = self._options, self._blueprint
        yield from self._instances.removals.still_declared()
        yield from self._moves.still_declared(self.walk)
        if not has_errors(self.walk.diagnostics):
            for address in self._instances.imports:
                if self._selection.covers(blueprint.node_of(address), address):
                    yield from missing_import_target(str(address), can_generate=False).diagnostics
            for address in options.replace:
                if Slot(address) not in self._instances.changes.by_slot:
                    detail = f"-replace names {address}, but this plan has no such instance."
                    yield warning("Incompletely-matched force-replace resource instance", detail)
        if options.targets or options.excludes:
            left_out = [
                f"\n  {address}"
                for address in self._moves.origins
                if address.resource.mode == "managed"
                and not self._selection.covers(blueprint.node_of(address), address)
            ]
            if left_out:
                detail = "These have moved in the configuration, so a plan must cover them:" + "".join(left_out)
                yield error("Moved resource instances excluded by targeting", detail)
            yield warning(
                "Resource targeting is in effect",
                "With -target or -exclude, this plan may lack some of the changes that the configuration asks for.",
            )

    def _relevant(self, plan: Plan) -> list[tuple[InstanceAddress, Path]]:
        blueprint = self._blueprint
        changed: set[Node] = {
            blueprint.node_of(change.slot.address) for change in plan.changes if change.action != "no-op"
        }
        changed.update(
            node
            for name, node in blueprint.root.outputs.items()
            if name in plan.outputs and plan.outputs[name].action != "no-op"
        )
        reads: set[tuple[ResourceNode, InstanceKey, Path]] = set()
        for node in reachable(changed, lambda node: (need for need in node.needs if need not in node.depends_on)):
            reads.update(node.reads)
        found = [
            (InstanceAddress(scope.address, node.resource, key), path)
            for node, key, path in reads
            for scope in self.walk.scopes[node.module]
        ]
        return sorted(found, key=lambda item: (item[0].order(), str(item[1])))
