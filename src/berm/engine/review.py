"""Lets providers look over a finished plan, and writes what they say into it."""

import asyncio
from collections import defaultdict

from msgspec import structs

from berm.addresses import ProviderAddress
from berm.diagnostics import error
from berm.engine.nodes import Node, ResourceNode
from berm.engine.plan import Change, Plan
from berm.engine.walk import Walk, placed
from berm.provider import Instance
from berm.provider.review import Reviewer, Subject
from berm.state.model import Slot
from berm.values import Object, format_path, unmark_paths

_WRITING = ("create", "update", "delete-create", "create-delete")
_DELETING = ("delete", "delete-create", "create-delete")
_FORCED = {
    "replace_because_tainted": "it is tainted",
    "replace_by_request": "-replace names it",
    "replace_by_triggers": "replace_triggered_by applies",
}


async def review_plan(plan: Plan, walk: Walk, configs: dict[Slot, Object]) -> None:
    """`configs` holds the arguments of each planned instance. Findings go to the walk's diagnostics."""
    if all(change.action == "no-op" for change in plan.changes):
        return
    # By block too, since a test may override only some of a provider's.
    reviewers: dict[tuple[Node, ProviderAddress], Reviewer | None] = {}
    groups: dict[ProviderAddress, dict[Subject, Change]] = defaultdict(dict)
    foreign: dict[object, tuple[set[Node], bool]] = {}
    for change in plan.changes:
        if change.action in ("read", "forget"):
            continue
        node = walk.blueprint.node_of(change.slot.address)
        if (key := (node, change.provider)) not in reviewers:
            provider = walk.provider_instance(node, change.provider.key)[1]
            reviewers[key] = provider if isinstance(provider, Reviewer) else None
        if reviewers[key]:
            source = node.binding.node.source
            if source not in foreign:
                foreign[source] = _behind_foreign_changes(plan, walk, node), bool(_foreign(plan, walk, node, _DELETING))
            behind, amid_deletes = foreign[source]
            subject = _subject(plan, change, configs.get(change.slot), node in behind)
            subject.amid_foreign_deletes = amid_deletes
            groups[change.provider][subject] = change

    async def review(address: ProviderAddress, reviewer: Reviewer) -> None:
        kin = (group for other, group in groups.items() if other != address and other.source == address.source)
        own = groups[address]
        try:
            await reviewer.review(list(own), [each for group in kin for each in group], checks=plan.options.checks)
        except Exception as problem:
            walk.report(problem, None, str(address))
        for subject, change in own.items():
            _take_in(subject, change, walk)
            stored = plan.prior_state.objects.get(change.slot)
            if stored and subject.prior and subject.prior.private != stored.private:
                plan.prior_state.edit({change.slot: structs.replace(stored, private=subject.prior.private)})

    asked = {address: reviewer for (_, address), reviewer in reviewers.items() if reviewer}
    await asyncio.gather(*(review(address, reviewer) for address, reviewer in asked.items()))


def _subject(plan: Plan, change: Change, config: Object | None, behind_foreign_change: bool) -> Subject:
    assert change.action != "read" and change.action != "forget"
    stored = plan.prior_state.objects.get(change.slot)
    (before, old_marks), (after, new_marks) = unmark_paths(change.before), unmark_paths(change.after)
    return Subject(
        address=str(change.slot),
        type=change.slot.address.resource.type,
        action=change.action,
        prior=Instance(before, stored.private) if stored and isinstance(before, Object) else None,
        planned=after if isinstance(after, Object) else None,
        config=config,
        cause=_cause(change),
        tentative=change.tentative,
        behind_foreign_change=behind_foreign_change,
        sensitive=frozenset(str(path[0]) for path, _ in old_marks + new_marks if path),
    )


def _cause(change: Change) -> str:
    if change.reason == "replace_because_cannot_update" and change.replace_paths:
        return ", ".join(format_path(path)[1:] for path in change.replace_paths) + " cannot change in place"
    return _FORCED.get(change.reason, "")


def _foreign(plan: Plan, walk: Walk, own: ResourceNode, actions: tuple[str, ...]) -> set[ResourceNode]:
    """The resources with such a change whose effects the provider of `own` cannot know."""
    nodes = {walk.blueprint.node_of(change.slot.address) for change in plan.changes if change.action in actions}
    return {node for node in nodes if node.provisioners or node.binding.node.source != own.binding.node.source}


def _behind_foreign_changes(plan: Plan, walk: Walk, own: ResourceNode) -> set[Node]:
    sources = _foreign(plan, walk, own, _WRITING)
    behind: set[Node] = set()
    for node in walk.blueprint.nodes if sources else ():
        if any(need in sources or need in behind for need in node.needs):
            behind.add(node)
    return behind


def _take_in(subject: Subject, change: Change, walk: Walk) -> None:
    node = walk.blueprint.node_of(change.slot.address)
    change.losses, change.provides, change.needs = tuple(subject.losses), tuple(subject.provides), tuple(subject.needs)
    change.origins = tuple(subject.origins)
    found = subject.findings
    if subject.wipes and node.declaration and node.declaration.prevent_destroy:
        detail = f"{change.slot} has prevent_destroy set, but this change loses its data. {' '.join(subject.losses)}"
        found = [*found, error("Instance cannot be destroyed", detail)]
    decoder = node.decoder if node.declaration and subject.config else None
    for each in found:
        said = placed(each, decoder, node.range, subject.address)
        # One wrong line is one problem, however many instances it has.
        walk.diagnostics.append(structs.replace(said, cause=str(said)))
