"""What the user is told about an interrupted apply."""

from berm.diagnostics import Diagnostic, error, warning
from berm.state.journal import Replay
from berm.state.model import Edits, State

_MOST_NAMED = 20


def lacking(state: State, replay: Replay, after: int) -> Edits:
    """The edits past that line which the state does not have. Data sources can be read again."""
    return {
        slot: stored
        for slot, stored in replay.edits.items()
        if replay.lines[slot] > after and slot.address.resource.mode == "managed" and state.objects.get(slot) != stored
    }


def recovered(replay: Replay) -> Diagnostic:
    """Names only what was cut off: the edits also cover every object that the run merely refreshed."""
    detail = "The last run ended before it could save. Its journal is now in the state"
    if replay.ended:
        detail += f", with the outcome of {replay.ended} change{'s' * (replay.ended > 1)}"
    lines = [f"  - {name} ({action.removeprefix('recoverable ')})" for name, action in replay.unfinished.items()]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"  and {len(lines) - _MOST_NAMED} more"]
    ending = "\n".join([". These were cut off:", *lines]) if lines else "."
    return warning("Recovered an interrupted apply", detail + ending)


def set_aside(name: str, kept: str, edits: Edits) -> Diagnostic:
    return error(
        "State changed after an interrupted apply",
        f"A run ended before it could save, and something else has changed {name} since, so its journal "
        f"cannot be replayed. The journal is kept as {kept}. It records:\n{_listing(edits)}\n\n"
        "Import those that the state lacks, or delete them from the cloud, before you apply again.",
    )


def _listing(edits: Edits) -> str:
    lines = []
    for slot, stored in edits.items():
        if stored is None:
            lines.append(f"  - {slot}: removed")
        else:
            lines.append(f"  - {slot}" + f" [id={stored.id}]" * bool(stored.id) + ", unfinished" * stored.tainted)
    return "\n".join(lines)


def unfinished(replay: Replay) -> list[Diagnostic]:
    recorded = {str(slot) for slot, stored in replay.edits.items() if stored and stored.tainted}
    lost = [name for name, action in replay.unfinished.items() if action == "create" and name not in recorded]
    if not lost:
        return []
    return [
        error(
            "A create may have been cut short",
            "The last run ended after it asked for these, and before it learnt their IDs:\n"
            + "".join(f"  - {name}\n" for name in lost)
            + "\nTheir providers cannot tell whether the cloud made them. If it did, import or delete them. "
            "berm stops only this once: the next apply makes them again.",
        )
    ]
