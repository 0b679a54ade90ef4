"""Replacements that are planned only because a value is unknown, and that apply skips if it turns out unchanged."""

from berm.engine.blueprint import Blueprint
from berm.engine.objects import without_blanks
from berm.engine.plan import Plan
from berm.engine.selection import Selection
from berm.engine.site import Proposal
from berm.schema import fulfils
from berm.values import NULL, Object, Unknown, Value, is_known, mark_paths, type_of, unmark_paths, value_at


def may_stay(prior: Object, proposal: Proposal) -> bool:
    """Whether each value that forces the replacement could still turn out as it is now."""
    kept = proposal.in_place
    if kept is None or is_known(proposal.config):
        return False
    for path in proposal.replace_paths:
        new, old = value_at(kept, path), value_at(prior, path)
        if new is None or is_known(new):
            return False
        old = NULL if old is None else old
        if not fulfils(new, old) and not (proposal.lenient and fulfils(without_blanks(new), without_blanks(old))):
            return False
    return True


def either_outcome(proposal: Proposal) -> Value:
    """What dependents may count on, whether or not the object is replaced."""
    after, marks = unmark_paths(proposal.after)
    assert isinstance(after, Object) and proposal.in_place is not None
    kept = proposal.in_place
    unsure = {name: value for name, value in after.items() if not fulfils(value, kept[name])}
    merged = Object({**after, **{name: _either(value, kept[name]) for name, value in unsure.items()}})
    return mark_paths(merged, [(path[:1] if path and path[0] in unsure else path, found) for path, found in marks])


def _either(first: Value, second: Value) -> Unknown:
    return Unknown(type_of(first)) if type_of(first) is type_of(second) else Unknown()


def settle_cycles(plan: Plan, blueprint: Blueprint, selection: Selection) -> None:
    """A replacement is certain after all if its values cannot be known until the old object is gone.

    A certain delete has more that wait for it, so the graph is built again to see that it holds no new loop.
    """
    while any(change.tentative for change in plan.changes):
        from berm.engine.decisions import blocked_decisions
        from berm.engine.operations import OperationGraph

        blocked = blocked_decisions(OperationGraph(plan, blueprint, selection).operations)
        if not blocked:
            return
        for operation in blocked:
            assert operation.change
            operation.change.tentative = False
