"""Decides what happens to one object."""

from typing import cast

from berm.addresses import InstanceAddress
from berm.diagnostics import BermError, failure, warning
from berm.engine.conditions import as_warnings
from berm.engine.ephemeral import open_ephemeral
from berm.engine.imports import import_object
from berm.engine.nodes import ResourceNode
from berm.engine.objects import Known, remember, stored_marks, with_marks
from berm.engine.plan import Action, Change, PlanOptions, Reason
from berm.engine.refresher import Refresher
from berm.engine.removals import Removals
from berm.engine.site import Arguments, Site, differs
from berm.engine.tentative import either_outcome, may_stay
from berm.engine.texts import text_changes, texts_due
from berm.engine.triggers import PlannedChanges
from berm.engine.walk import Walk
from berm.provider.protocol import DestroyPlanner
from berm.provider.restating import Restater
from berm.schema import planned_data
from berm.state.model import Slot
from berm.values import Null, Object, is_known, unmark_paths


class InstancePlanner:
    def __init__(
        self, walk: Walk, options: PlanOptions, refresher: Refresher, origins: dict[InstanceAddress, InstanceAddress]
    ) -> None:
        self.changes = PlannedChanges()
        self.imports: dict[InstanceAddress, str] = {}  # an entry leaves when its instance is planned
        self.configs: dict[Slot, Object] = {}
        self.removals = Removals(walk.blueprint.config.root)
        self._walk = walk
        self._options = options
        self._replace = set(options.replace)
        self._refresher = refresher
        self._origins = origins

    async def plan(self, site: Site, imported: Known | None = None) -> None:
        if site.node.resource.mode == "data":
            await self._plan_data(site)
            return
        if site.node.resource.mode == "ephemeral":
            await open_ephemeral(site, self.changes.delays(site))
            return
        prior = imported or await self._refresher.current(site.node, site.slot, site.provider_address, site.provider)
        prior = prior and self._refresher.align(site.node, site.slot, prior)
        if self._walk.stage == "plan":
            await self._plan_managed(site, prior, imported is not None)
        elif prior:
            site.publish(prior.value)
            if self._options.mode != "destroy":
                site.check_all(prior.value)

    async def _plan_managed(self, site: Site, prior: Known | None, imported: bool) -> None:
        node, slot = site.node, site.slot
        import_id = self.imports.pop(slot.address, None)
        if prior is None and import_id is not None:
            prior = await import_object(self._walk, node, slot, import_id, site.provider, site.template())
            self._refresher.keep(slot, prior)
        elif not imported:
            import_id = None
        arguments = await site.arguments()
        if prior and issubclass(type(site.provider), Restater):  # unlike isinstance, this is cached
            prior = await self._restated(site, cast(Restater, site.provider), prior, arguments)
        reason = self._forced(site, prior)
        proposal = await site.propose(
            arguments, None if reason == "replace_because_tainted" else prior, replace=bool(reason)
        )
        self.configs[slot] = proposal.config
        action: Action = proposal.action
        tentative = False
        if prior and (reason or action == "delete-create"):
            tentative = not reason and may_stay(prior.instance.value, proposal) and not self.changes.uses_replaced(site)
            action = "create-delete" if node.create_before_destroy else "delete-create"
            reason = reason or "replace_because_cannot_update"
        elif prior and action == "no-op":
            if set(unmark_paths(prior.value)[1]) != set(unmark_paths(proposal.after)[1]):
                action = "update"  # only of what is sensitive; apply calls no provider for it
            else:
                self._refresher.align(node, slot, prior, unchanged=True)
        offline = not (self._options.refresh or self._options.checks)
        change = Change(
            slot=slot,
            provider=site.provider_address,
            action=action,
            before=prior.value if prior else Null(),
            after=proposal.after,
            reason=reason,
            replace_paths=proposal.replace_paths,
            moved_from=self._origins.get(slot.address),
            import_id=import_id,
            tentative=tentative,
            texts=await text_changes(site, prior, arguments, proposal, offline=offline) if prior else (),
            texts_due=prior is not None and action == "no-op" and texts_due(site, prior, arguments),
            earlier_create=self._refresher.fruitless.get(slot.address, b""),
        )
        self._add(node, change)
        value = either_outcome(proposal) if tentative else proposal.after
        site.publish(value)
        site.check("postcondition", value)

    async def _restated(self, site: Site, provider: Restater, prior: Known, arguments: Arguments) -> Known:
        with site.calling() as warn:
            config = site.ignoring(prior.instance, arguments.config)
            reply = await provider.restate(site.node.resource.type, prior.instance, config)
            warn(reply.warnings)
        if reply.instance:
            # It may have taken over a sensitive value.
            taken = [mark for mark in arguments.marks if differs(prior.instance.value, reply.instance.value, mark[0])]
            prior = remember(reply.instance, site.node.schema, stored_marks(prior.stored) + taken, prior.stored)
            self._refresher.keep(site.slot, prior)
        return prior

    def _forced(self, site: Site, prior: Known | None) -> Reason:
        """Why an object must be replaced whatever its provider says."""
        triggered = self.changes.triggers_replacement(site)
        if prior is None:
            return ""
        if prior.stored.tainted:
            return "replace_because_tainted"
        return (
            "replace_by_triggers" if triggered else "replace_by_request" if site.slot.address in self._replace else ""
        )

    async def _plan_data(self, site: Site) -> None:
        try:
            await self._read_or_defer(site)
        except BermError as problem:
            if not site.block.check:
                raise
            # A check block never stops a run.
            self._walk.diagnostics += as_warnings(problem.diagnostics, site.check_block)

    async def _read_or_defer(self, site: Site) -> None:
        node = site.node
        arguments = await site.arguments()
        reason: Reason = "read_because_check_nested" if site.block.check else ""
        if not is_known(arguments.config) or self.changes.delays(site):
            reason = "read_because_dependency_pending" if is_known(arguments.config) else "read_because_config_unknown"
            value = with_marks(planned_data(node.schema.block, arguments.config), arguments.marks, node.schema)
            self._refresher.keep(site.slot, None)
        else:
            known = await site.read_data(arguments)
            self._refresher.keep(site.slot, known)
            value = known.value
        if reason and self._walk.stage == "plan":
            change = Change(
                slot=site.slot, provider=site.provider_address, action="read", before=Null(), after=value, reason=reason
            )
            self.changes.add(node, change)
        site.publish(value)
        site.check("postcondition", value)

    async def plan_removal(self, node: ResourceNode, slot: Slot, reason: Reason) -> None:
        """For an object that no instance claims, or any object when destroying."""
        stored = self._refresher.state.objects.get(slot)
        if stored is None:
            return
        address, provider = self._walk.provider_instance(node, stored.provider.key)
        known = await self._refresher.current(node, slot, address, provider)
        if known is None or self._options.mode == "refresh-only":
            return
        if self._options.mode == "destroy" and node.declaration and not slot.deposed:
            self._refresher.align(node, slot, known)
        removed = self.removals.find(slot.address) if node.declaration is None else None
        forget = removed is not None and not removed[0].destroy
        if forget:
            detail = f"After this plan is applied, berm no longer manages {slot}. To manage it again, import it."
            self._walk.diagnostics.append(warning("Resource going to be removed from the state", detail))
        elif isinstance(provider, DestroyPlanner):
            with self._walk.calling(None, node.range, slot) as warn:
                warn(await provider.plan_destroy(node.resource.type, known.instance))
        change = Change(
            slot=slot,
            provider=address,
            action="forget" if forget else "delete",
            before=known.value,
            after=Null(),
            reason="" if slot.deposed else reason,
            moved_from=self._origins.get(slot.address),
        )
        self._add(node, change)

    def _add(self, node: ResourceNode, change: Change) -> None:
        self.changes.add(node, change)
        destroys = change.replaces or (change.action == "delete" and not change.slot.deposed)
        if destroys and node.declaration and node.declaration.prevent_destroy:
            raise failure(
                "Instance cannot be destroyed",
                f"Resource instance {change.slot} has prevent_destroy set, but the plan calls for it to be destroyed. "
                f"To go on, either turn prevent_destroy off or leave it out with -exclude={change.slot}.",
            )
