"""The pieces of a plan that its text, its page and its Markdown all show."""

from collections.abc import Iterator

from berm.addresses import InstanceAddress
from berm.engine.plan import Change, OutputChange, Plan
from berm.schema import with_concealed_marked
from berm.values import DYNAMIC, Path
from berm.values.secrecy import with_echoes_marked
from berm.views.diff.compare import compare
from berm.views.diff.focus import EVERYTHING, Focus
from berm.views.diff.nodes import Body, Excerpt, Node, Scalar, Secret
from berm.views.diff.writer import Writer, action_symbols, attribute_name, column_width
from berm.views.style import Style
from berm.views.summary import Totals, reported_drift

DRIFT = "Objects have changed outside of berm"


def headline(plan: Plan) -> str:
    if plan.errored:
        return "Planning failed: this plan is incomplete, and cannot be applied."
    if not plan.has_changes:
        return "No changes."
    if plan.options.mode == "refresh-only":
        return "This plan only updates the state."
    return f"Plan: {Totals.of_plan(plan).planned()}"


def remarks(changes: list[Change]) -> Iterator[str]:
    if tentative := sum(change.tentative for change in changes):
        yield (
            f"The totals are the worst case: {tentative} of the replacements will be skipped if values that are "
            "known only after apply turn out unchanged."
        )


def caveats(plan: Plan) -> Iterator[str]:
    """For a reader who did not see the command that made the plan."""
    if plan.sandbox:
        yield "This plan is for the sandbox."
    if plan.options.targets or plan.options.excludes:
        yield "This plan was made with -target or -exclude, so it may leave changes out."
    yield from remarks(plan.changes)


def losses(changes: list[Change]) -> Iterator[tuple[str, list[tuple[Change, str]]]]:
    """The certain ones and the possible ones, each under their title."""
    for title, unsure in ("This plan loses data", False), ("This plan may lose data", True):
        if found := [(change, loss) for change in changes for loss in change.losses if change.tentative == unsure]:
            yield title, found


def planned_bodies(plan: Plan) -> Iterator[tuple[Change, Node]]:
    for change in plan.changes:
        if not change.is_empty:
            yield change, _with_texts(_body(plan, change, Focus(change.replace_paths)), change)


def _with_texts(body: Node, change: Change) -> Node:
    """The hashes go, since they would let a reader test guesses at what is not shown."""
    for text in change.texts:
        assert isinstance(body, Body)
        if text.rows and type(node := body.attributes.get(text.attribute)) is Scalar:
            body.attributes[text.attribute] = Excerpt(node.edit, node.forces, text)
    return body


def _body(plan: Plan, change: Change, focus: Focus) -> Node:
    schema = plan.schemas.of(change.provider, change.slot.address)
    before, after = (
        with_echoes_marked(with_concealed_marked(schema.block, side)) for side in (change.before, change.after)
    )
    return compare(before, after, schema.block, EVERYTHING if focus == EVERYTHING else focus)


def relevant_drift(plan: Plan) -> Iterator[tuple[Change, Node]]:
    paths: dict[InstanceAddress, list[Path]] = {}
    for address, path in plan.relevant:
        paths.setdefault(address, []).append(path)
    for change in reported_drift(plan):
        if plan.options.mode == "refresh-only":
            yield change, _body(plan, change, EVERYTHING)
        elif relevant := paths.get(change.slot.address):
            body = _body(plan, change, Focus(relevant=tuple(relevant)))
            if body.edit != "no-op":
                yield change, body


def output_changes(outputs: dict[str, OutputChange], style: Style, show_sensitive: bool) -> str:
    writer, symbols = Writer(style, show_sensitive=show_sensitive), action_symbols(style)
    width = column_width(map(attribute_name, outputs))
    lines = []
    for name, output in sorted(outputs.items()):
        node = compare(output.before, output.after, DYNAMIC)
        if isinstance(node, Secret) and output.action == "no-op":
            continue
        if node.edit != "no-op":
            lines.append(f"{symbols[node.edit]} {attribute_name(name).ljust(width)} = {writer.write(node)}\n")
    return "".join(lines)
