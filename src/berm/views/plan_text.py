"""A plan as people read it."""

from collections.abc import Iterator

from berm.engine.plan import Change, Plan
from berm.views.change_text import ChangeWriter
from berm.views.diff.writer import action_symbols
from berm.views.digest import LARGE, Digest
from berm.views.plan_parts import DRIFT, losses, output_changes, planned_bodies, relevant_drift, remarks
from berm.views.style import Style, one_line
from berm.views.summary import Totals

_LEGEND = {
    "create": "create",
    "update": "update in-place (current -> planned)",
    "delete": "destroy",
    "delete-create": "destroy and then create replacement",
    "create-delete": "create replacement and then destroy",
    "read": "read (data resources)",
    "forget": "forget",
}
_NO_CHANGES = {
    "normal": (
        "Your infrastructure matches the configuration.",
        "berm found nothing to add, change or destroy.",
    ),
    "refresh-only": (
        "Your infrastructure still matches the configuration.",
        "berm read each remote object, and all are as the state records them.",
    ),
    "destroy": (
        "No objects need to be destroyed.",
        "The state holds no object that still exists.",
    ),
}


def format_plan(plan: Plan, style: Style, *, show_sensitive: bool = False) -> str:
    return "".join(_sections(plan, style, show_sensitive))


def _sections(plan: Plan, style: Style, show_sensitive: bool) -> Iterator[str]:
    writer = ChangeWriter(plan, style, show_sensitive=show_sensitive)
    digest = Digest()
    changes = [change for change in plan.changes if not change.is_empty]
    outputs = output_changes(plan.outputs, style, show_sensitive)
    actions = {change.action for change in changes} - {"no-op"}
    refresh_only = plan.options.mode == "refresh-only"

    # Drift is shown to explain what is planned, so it is left out when nothing is.
    explains = refresh_only or actions or outputs or any(change.moved_from for change in changes)
    drift = [writer.write(change, body, is_drift=True) for change, body in relevant_drift(plan)] if explains else []
    if drift:
        yield from _drift_section(drift, style, refresh_only)
        if not (changes or outputs or plan.errored):
            return
        yield style.rule()
    if not changes and not outputs:
        yield _nothing_planned(plan, style)
    if actions:
        yield _legend(set(actions), style)
    if changes:
        if plan.errored:
            yield "\nberm planned the following actions, but then encountered a problem:\n"
        else:
            yield "\nberm will perform the following actions:\n"
        for change, body in planned_bodies(plan):
            digest.add(change, body)
            yield writer.write(change, body)
        yield f"\n{style.paint('Plan:', 'bold')} {Totals.of_plan(plan).planned()}\n"
    if outputs:
        yield f"\nChanges to Outputs:\n{outputs}"
        if not actions:
            yield style.wrap("\nApplying this plan saves these output values in the state, and touches no object.\n")
    yield from _harm(changes, style)
    if len(changes) >= LARGE:
        yield f"\n{style.paint('At a glance:', 'bold')}\n"
        yield from (f"{line}\n" for _, line in digest.lines(style))


def _harm(changes: list[Change], style: Style) -> Iterator[str]:
    """It comes last, where whoever approves the plan is looking."""
    for remark in remarks(changes):
        yield style.wrap(f"\n{remark}\n")
    for title, found in losses(changes):
        yield f"\n{style.paint(f'{title}:', 'bold', 'red')}\n"
        yield from (f"  - {style.paint(str(change.slot), 'bold')}: {one_line(loss)}\n" for change, loss in found)


def _drift_section(entries: list[str], style: Style, refresh_only: bool) -> Iterator[str]:
    yield f"\n{style.paint('Note:', 'bold', 'cyan')}{style.paint(f' {DRIFT}', 'bold')}\n\n"
    yield style.wrap("These objects are no longer as the last apply left them:\n")
    yield from entries
    if refresh_only:
        advice = "Applying this refresh-only plan records these values in the state, and changes no remote object."
    else:
        advice = (
            "The plan below may undo or follow these changes. To keep one, write it into the configuration "
            "or list its attribute in ignore_changes."
        )
    yield style.wrap(f"\n\n{advice}\n")


def _nothing_planned(plan: Plan, style: Style) -> str:
    if plan.errored:
        rest = style.paint(" berm encountered an error while generating this plan.", "bold")
        return f"\n{style.paint('Planning failed.', 'bold', 'red')}{rest}\n\n"
    headline, explanation = _NO_CHANGES[plan.options.mode]
    verdict = style.paint("No changes.", "bold", "green") + style.paint(f" {headline}", "bold")
    return f"\n{verdict}\n\n{style.wrap(explanation)}\n"


def _legend(actions: set[str], style: Style) -> str:
    symbols = action_symbols(style)
    introduction = style.wrap(
        "\nberm used the selected providers to generate the following execution plan. "
        "Resource actions are indicated with the following symbols:\n"
    )
    return introduction + "".join(
        f"{symbols[action]} {text}\n" for action, text in _LEGEND.items() if action in actions
    )
