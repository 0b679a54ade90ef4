"""Brings the objects in the state up to date, as the starting point of a plan."""

from collections import defaultdict
from functools import partial

from msgspec import structs

from berm.addresses import InstanceAddress, ProviderAddress
from berm.diagnostics import failure
from berm.engine.nodes import ResourceNode
from berm.engine.objects import Known, is_pending, recall, remember, stored_marks
from berm.engine.plan import Change
from berm.engine.progress import Tracked
from berm.engine.walk import Walk, Warn
from berm.provider import Provider, Reply
from berm.provider.batching import Memo
from berm.provider.notes import DELETING, has_note, is_unfinished
from berm.provider.protocol import Mover, MoveRequest
from berm.state import cut_off
from berm.state.model import Slot, State, StoredObject
from berm.values import Null, identical
from berm.values.secrecy import keep_out_of_logs


class Refresher:
    def __init__(self, walk: Walk, state: State, origins: dict[InstanceAddress, InstanceAddress], read: bool) -> None:
        self.state = state
        self.drift: list[Change] = []
        self.slots: dict[str, list[Slot]] = defaultdict(list)  # by block, as the run found them
        for slot in state.objects:
            self.slots[slot.address.block].append(slot)
        self.fruitless: dict[InstanceAddress, bytes] = {}  # the private data of creates that have made nothing so far
        self._walk = walk
        self._origins = origins
        self._read = read
        self._known: dict[Slot, Known | None] = {}
        # Create-first replacements whose reply never came. They wait beside the objects that they were to replace.
        self._successors = {
            slot.address: slot for slot, stored in state.objects.items() if slot.deposed and is_pending(stored)
        }
        self._successions: Memo[Slot, None] = Memo()
        # The objects whose delete was cut off, and their blocks.
        self._cut_off = {
            slot
            for slot, stored in state.objects.items()
            if cut_off.is_marked(stored) or has_note(stored.private, DELETING)
        }
        self._deleting = {slot.address.block for slot in self._cut_off}

    async def current(
        self, node: ResourceNode, slot: Slot, address: ProviderAddress, provider: Provider
    ) -> Known | None:
        """The object as the cloud has it now. Each is read once."""
        if (
            self._successors
            and (successor := self._successors.get(slot.address))
            and slot.deposed in ("", successor.deposed)
        ):
            await self._successions.get(successor, partial(self._succeed, node, successor, address, provider))
        return await self._refresh(node, slot, address, provider)

    async def _succeed(self, node: ResourceNode, successor: Slot, address: ProviderAddress, provider: Provider) -> None:
        slot = Slot(successor.address)
        old = await self._refresh(node, slot, address, provider)
        if new := await self._refresh(node, successor, address, provider):
            self.keep(slot, new)
            self.keep(successor, old)

    async def _refresh(
        self, node: ResourceNode, slot: Slot, address: ProviderAddress, provider: Provider
    ) -> Known | None:
        if slot in self._known or slot not in self.state.objects:
            return self._known.get(slot)
        with self._walk.calling(None, node.range, slot) as warn:
            origin = self._origins.get(slot.address)
            if origin and origin.resource.type != node.resource.type:
                before = await self._converted(node, slot, origin, provider, warn)
            else:
                before = await recall(slot, cut_off.unmarked(self.state.objects[slot]), node.schema, provider)
            keep_out_of_logs(before.value)
            instance = before.instance
            unfinished = is_unfinished(instance.private)
            if self._read or unfinished:
                with Tracked(self._walk.runtime.listener, "refresh", slot, before.stored.id):
                    reply = await provider.read(node.resource.type, instance)
                    warn(reply.warnings)
                if reply.instance is None:
                    if is_pending(before.stored):
                        self.fruitless[slot.address] = instance.private
                    self._note_drift(slot, address, before, None)
                    self.keep(slot, None)
                    return None
                instance = reply.instance
        template = structs.replace(before.stored, provider=address)
        if unfinished:
            # A create that was only cut off is finished, unless its provisioners would then never run.
            provisioned = any(each.declaration.when == "create" for each in node.provisioners)
            template = structs.replace(template, tainted=provisioned or not is_unfinished(instance.private))
        known = remember(instance, node.schema, stored_marks(before.stored), template)
        self._note_drift(slot, address, before, known)
        self.keep(slot, known)
        return known

    async def _converted(
        self, node: ResourceNode, slot: Slot, origin: InstanceAddress, provider: Provider, warn: Warn
    ) -> Known:
        """An object that a `moved` block gives another type."""
        stored, type = cut_off.unmarked(self.state.objects[slot]), node.resource.type
        old = stored.provider.source, origin.resource.type, stored.schema_version
        request = MoveRequest(type, *old, stored.attributes, stored.flat, stored.private)
        reply = await provider.move(request) if isinstance(provider, Mover) else Reply(None)
        warn(reply.warnings)
        if reply.instance is None:
            raise failure(
                "Resource type mismatch",
                f"{origin} cannot become {slot.address}: the provider does not convert that type to {type}. "
                "To keep the object, forget it with a removed block and import it at the new address.",
            )
        template = structs.replace(stored, identity=None, identity_schema_version=None)
        return remember(reply.instance, node.schema, stored_marks(stored), template)

    def align(self, node: ResourceNode, slot: Slot, known: Known, unchanged: bool = False) -> Known:
        """For an object that the configuration still has. Until it is updated, it may rely on old dependencies too."""
        stored, wanted = known.stored, self._walk.blueprint.ancestry.of(node)
        if not unchanged and stored.dependencies != wanted:
            wanted = tuple(sorted({*stored.dependencies, *wanted}))
        if (stored.dependencies, stored.create_before_destroy) != (wanted, node.create_before_destroy):
            stored = structs.replace(stored, dependencies=wanted, create_before_destroy=node.create_before_destroy)
            known = structs.replace(known, stored=stored)
            self.keep(slot, known)
        return known

    def keep(self, slot: Slot, known: Known | None) -> None:
        self._known[slot] = known
        self.state.edit({slot: known.stored if known else None})

    def _deleted_by_berm(self, slot: Slot, stored: StoredObject) -> bool:
        """Dependents are deleted first, except those that the cloud deletes along with what they depend on."""
        return slot in self._cut_off or not self._deleting.isdisjoint(stored.dependencies)

    def _note_drift(self, slot: Slot, provider: ProviderAddress, before: Known, after: Known | None) -> None:
        if is_pending(before.stored) or (after is None and self._deleted_by_berm(slot, before.stored)):
            return
        origin = self._origins.get(slot.address)
        unchanged = after is not None and identical(before.instance.value, after.instance.value)
        if not slot.deposed and (origin or not unchanged):
            change = Change(
                slot=slot,
                provider=provider,
                action="no-op" if unchanged else "update" if after else "delete",
                before=before.value,
                after=after.value if after else Null(),
                moved_from=origin,
            )
            self.drift.append(change)
