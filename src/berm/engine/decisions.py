"""Finds the tentative replacements that cannot wait for their values, since those need the old object gone."""

from collections.abc import Collection, Set

from berm.engine.scheduler import Operation


def waits_if_spared(operation: Operation, undecided: Set[Operation]) -> list[Operation]:
    """A delete that its decision makes needless waits for nothing else."""
    if undecided and operation.kind == "delete" and (own := [wait for wait in operation.waits if wait in undecided]):
        return own
    return operation.waits


def blocked_decisions(pending: Collection[Operation]) -> list[Operation]:
    """The decisions that wait, through these operations, for a delete that waits for them.

    That delete then has to run, which may block more decisions. One depth-first search finds them all.
    """
    undecided = {operation for operation in pending if operation.kind == "decide"}
    if not undecided:
        return []
    # What each operation is not yet known to get past. The search follows the last of them.
    left = {operation: list(waits_if_spared(operation, undecided)) for operation in pending}
    held = {each: wait for each in pending if each.kind != "write" for wait in each.waits if wait in undecided}
    blocked = []
    for start in pending:
        trail = {start: None} if start in left else {}
        while trail:
            operation = next(reversed(trail))
            waits = left[operation]
            if not waits:
                del left[trail.popitem()[0]]
            elif waits[-1] not in left:
                waits.pop()
            elif waits[-1] not in trail:
                trail[waits[-1]] = None
            else:
                delete = _back_to_delete(trail, left, held)
                blocked.append(held.pop(delete))
                left[delete] = [wait for wait in delete.waits if wait is not blocked[-1]]
    return blocked


def _back_to_delete(
    trail: dict[Operation, None], left: dict[Operation, list[Operation]], held: dict[Operation, Operation]
) -> Operation:
    """Shortens a trail that has run into itself, to the last delete on it that is `held` by its decision."""
    operation = next(reversed(trail))
    met = left[operation][-1]
    while left[operation][-1] is not held.get(operation):
        assert operation is not met, "only decisions close loops"
        left[operation].append(met)  # a short cut, so that a long chain is not walked again for each of its links
        trail.popitem()
        operation = next(reversed(trail))
    return operation
