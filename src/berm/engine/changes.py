"""Carries out one planned change, so that the journal always knows at least as much as the cloud."""

import os
from contextlib import suppress
from typing import Protocol

from msgspec import structs

from berm.diagnostics import BermError, failure
from berm.engine.blueprint import creating_first
from berm.engine.conditions import as_warnings
from berm.engine.events import Activity
from berm.engine.nodes import ProvisionerBodies, ResourceNode
from berm.engine.objects import Known, is_pending, remember, stored_marks, without_blanks
from berm.engine.plan import Applied, Change
from berm.engine.progress import Tracked
from berm.engine.provisioning import names_for_key, provision
from berm.engine.removals import Removals
from berm.engine.scope import ModuleScope
from berm.engine.site import Arguments, Proposal, Site, evaluate_arguments
from berm.engine.texts import with_texts
from berm.engine.walk import Walk, bare
from berm.hcl import Context
from berm.provider import ApplyRequest, Instance
from berm.schema import result_problems
from berm.state.model import Edits, Slot, State, StoredObject
from berm.values import is_known, unmark_paths
from berm.values.secrecy import keep_out_of_logs


class Ledger(Protocol):
    """The state, with a journal behind it."""

    state: State
    problem: BermError | None  # progress can no longer be recorded, so nothing new may start

    async def begin(self, action: str, slot: Slot) -> None: ...

    def edit(self, edits: Edits, *, end: Slot | None = None) -> None: ...

    async def sync(self) -> None: ...


class ChangeMaker:
    def __init__(self, walk: Walk, changes: list[Change], ledger: Ledger, result: Applied) -> None:
        self._walk = walk
        self._ledger = ledger
        self._result = result
        self._removals = Removals(walk.blueprint.config.root)
        # As in the peers, an object that is written takes the flag only from what is written with it.
        written = {
            walk.blueprint.node_of(change.slot.address) for change in changes if change.action in ("create", "update")
        }
        self._creating_first = creating_first(
            [node for node in written if node.declaration and node.declaration.create_before_destroy]
            + [walk.blueprint.node_of(change.slot.address) for change in changes if change.action == "create-delete"]
        )
        self._spared: dict[Slot, Change] = {}
        self._deposed: dict[Slot, Slot] = {}  # where the old object of each create-first replacement went

    async def read(self, site: Site) -> None:
        try:
            known = await site.read_data(await _final_arguments(site))
        except BermError as problem:
            if not site.block.check:
                raise
            self._walk.diagnostics += as_warnings(problem.diagnostics, site.check_block)
            return
        self._ledger.edit({site.slot: known.stored})
        site.publish(known.value)
        site.check("postcondition", known.value)

    async def spare(self, site: Site, change: Change) -> bool:
        """Whether a tentative replacement has proved needless, now that the configuration is known."""
        prior = self._prior(change, change.slot)
        proposal = await site.propose(await _final_arguments(site), prior)
        if proposal.action == "delete-create":
            return False
        with Tracked(self._walk.runtime.listener, "spare", site.slot, prior.stored.id):
            self._spared[site.slot] = structs.replace(change, action="update", after=proposal.after)
        return True

    async def write(self, site: Site, change: Change) -> None:
        """Plans again now that the configuration is known, and makes the change if that agrees with the plan."""
        change = self._spared.get(site.slot, change)
        arguments = await _final_arguments(site)
        prior = self._prior(change, change.slot) if change.action == "update" else None
        proposal = await site.propose(arguments, prior)
        if proposal.action == "delete-create":
            raise site.provider_fault("inconsistent final plan", ["an update in place has become a replacement"])
        block, planned, final = site.node.schema.block, bare(change.after), proposal.planned.value
        problems = result_problems(block, planned, final)
        if problems and proposal.lenient:  # a block that turns out to be an old one keeps that one's way to say "unset"
            problems = result_problems(block, without_blanks(planned), without_blanks(final))
        if problems:
            raise site.provider_fault("inconsistent final plan", problems)
        if prior and proposal.action == "no-op":
            template = structs.replace(
                self._template(site),
                identity=prior.stored.identity,
                identity_schema_version=prior.stored.identity_schema_version,
            )
            known = remember(prior.instance, site.node.schema, arguments.marks, template)
            known = await with_texts(site, known, arguments)
            self._ledger.edit({site.slot: known.stored})
            # An update whose unknown values turned out unchanged is none. One of sensitivity alone counts.
            if site.slot not in self._spared and set(unmark_paths(known.value)[1]) != set(unmark_paths(prior.value)[1]):
                with Tracked(self._walk.runtime.listener, "update", site.slot, known.stored.id):
                    self._result.changed += 1
        elif prior:
            known = await self._send(site, arguments, proposal, prior)
            self._result.changed += 1
        else:
            known = await self._send(site, arguments, proposal, None, change.earlier_create)
            self._result.added += 1
        site.publish(known.value)
        site.check("postcondition", known.value)

    async def keep_texts(self, site: Site, change: Change) -> None:
        """For an object that does not change. Its arguments may not evaluate here, and nothing else needs them."""
        with suppress(BermError):
            arguments = evaluate_arguments(site.node, Context(site.scope, site.names))
            keep_out_of_logs(arguments.marked)
            prior = self._prior(change, site.slot)
            if (kept := await with_texts(site, prior, arguments)).stored != prior.stored:
                self._ledger.edit({site.slot: kept.stored})

    def _template(self, site: Site) -> StoredObject:
        return structs.replace(site.template(), create_before_destroy=site.node in self._creating_first)

    def _prior(self, change: Change, slot: Slot) -> Known:
        stored = self._ledger.state.objects[slot]
        return Known(stored, Instance(bare(change.before), stored.private), change.before)

    def _is_managed(self, id: str) -> bool:
        objects = self._ledger.state.objects.items()
        return any(stored.id == id and slot.address.resource.mode == "managed" for slot, stored in objects)

    async def _send(
        self, site: Site, arguments: Arguments, proposal: Proposal, prior: Known | None, earlier_create: bytes = b""
    ) -> Known:
        ledger, slot, schema = self._ledger, site.slot, site.node.schema
        activity: Activity = "update" if prior else "create"
        template = self._template(site)
        # Until its create has finished, provisioners included, an object is tainted. A half-updated one may still
        # hold the old secrets and rely on the old dependencies.
        unfinished = prior.stored if prior else structs.replace(template, tainted=True)
        unfinished_marks = arguments.marks + stored_marks(unfinished)

        old = None if prior else ledger.state.objects.get(slot)
        aside = slot
        if old:
            aside = self._deposed[slot] = Slot(slot.address, os.urandom(4).hex())

        def store(known: Known, end: Slot | None = None) -> None:
            # The old object steps aside only for one that exists, and in the same entry. Till then the new one waits.
            if is_pending(known.stored):
                ledger.edit({aside: known.stored})
            else:
                ledger.edit({aside: old, slot: known.stored}, end=end)

        async def record(instance: Instance | None) -> None:
            if instance:
                store(remember(instance, schema, unfinished_marks, unfinished))
            else:
                ledger.edit({aside: None})
            await ledger.sync()

        await ledger.begin("recoverable create" if proposal.recoverable and not prior else activity, slot)
        with Tracked(self._walk.runtime.listener, activity, slot, unfinished.id) as tracked:
            type, before = site.node.resource.type, prior.instance if prior else None
            request = ApplyRequest(
                type, before, proposal.planned, proposal.config, record, self._is_managed, earlier_create
            )
            try:
                instance = await self._call(site, request, proposal)
            except BermError:
                ledger.edit({}, end=slot)
                raise
            known = await with_texts(site, remember(instance, schema, arguments.marks, template), arguments)
            provisioners = [] if prior else _when("create", site.node.provisioners)
            if provisioners:
                await record(known.instance)
                site.publish(known.value)
                await provision(
                    self._walk, provisioners, slot, Context(site.scope, {**site.names, "self": known.value})
                )
            store(known, end=slot)
            tracked.id = known.stored.id
        return known

    async def _call(self, site: Site, request: ApplyRequest, proposal: Proposal) -> Instance:
        with site.calling() as warn:
            reply = await site.provider.apply(request)
            if reply.instance is None:
                raise site.provider_fault("inconsistent result after apply", ["the object is absent"])
            value = reply.instance.value
            problems = (
                [] if proposal.lenient else result_problems(site.node.schema.block, proposal.planned.value, value)
            )
            if problems or not is_known(value):
                await request.record(reply.instance)
                raise site.provider_fault("inconsistent result after apply", problems or ["a value is still unknown"])
            warn(reply.warnings)
        return reply.instance

    async def delete(self, node: ResourceNode, change: Change) -> None:
        walk, ledger = self._walk, self._ledger
        slot = self._deposed[change.slot] if change.action == "create-delete" else change.slot
        prior = self._prior(change, slot)
        _, provider = walk.provider_instance(node, prior.stored.provider.key)

        async def record(instance: Instance | None) -> None:
            assert instance
            ledger.edit({slot: remember(instance, node.schema, stored_marks(prior.stored), prior.stored).stored})
            await ledger.sync()

        keep_out_of_logs(prior.value)
        with Tracked(walk.runtime.listener, "delete", slot, prior.stored.id):
            if not slot.deposed and not prior.stored.tainted:
                await self._provision_before_delete(node, slot, prior)
            await ledger.begin("delete", slot)
            with walk.calling(None, node.range, slot, prior.value) as warn:
                request = ApplyRequest(node.resource.type, prior.instance, None, None, record, self._is_managed)
                reply = await provider.apply(request)
                if reply.instance:
                    await record(reply.instance)
                    raise failure("Provider returned invalid result object after apply", f"{slot} still exists.")
                ledger.edit({slot: None}, end=slot)
                warn(reply.warnings)
        self._result.destroyed += 1

    async def _provision_before_delete(self, node: ResourceNode, slot: Slot, prior: Known) -> None:
        blueprint = self._walk.blueprint
        provisioners, module = node.provisioners, node.module
        if node.declaration is None and (removed := self._removals.find(slot.address)):
            provisioners, module = (
                blueprint.prepare_provisioners(removed[0].provisioners, None),
                blueprint.modules[removed[1]],
            )
        if provisioners := _when("destroy", provisioners):
            # Its module instance may be gone, and such a provisioner can refer to nothing in it.
            scope = ModuleScope(module, slot.address.module, self._walk.shared)
            names = {**names_for_key(slot.address.key), "self": prior.value}
            await provision(self._walk, provisioners, slot, Context(scope, names))

    def forget(self, change: Change) -> None:
        with Tracked(self._walk.runtime.listener, "forget", change.slot):
            self._ledger.edit({change.slot: None})
        self._result.forgotten += 1


def _when(when: str, provisioners: list[ProvisionerBodies]) -> list[ProvisionerBodies]:
    return [provisioner for provisioner in provisioners if provisioner.declaration.when == when]


async def _final_arguments(site: Site) -> Arguments:
    arguments = await site.arguments()
    if not is_known(arguments.config):
        names = ", ".join(name for name, value in arguments.config.items() if not is_known(value))
        detail = f"The configuration of {site.slot} is still unknown in: {names}. Is something left out by -target?"
        raise failure("Configuration contains unknown value", detail)
    return arguments
