"""One resource's entry in a plan: what happens to it and why, and then its body."""

from berm.addresses import ResourceName, format_key, format_module
from berm.engine.plan import Change, Plan
from berm.views.diff.nodes import Node
from berm.views.diff.writer import Writer, action_symbols
from berm.views.style import Style, one_line

_REASONS = {
    "read_because_config_unknown": "config refers to values not yet known",
    "read_because_dependency_pending": "depends on a resource or a module with changes pending",
    "read_because_check_nested": "config will be reloaded to verify a check block",
    "delete_because_no_resource_config": "because {resource} is not in configuration",
    "delete_because_no_move_target": "because {previous} was moved to {address}, which is not in configuration",
    "delete_because_no_module": "because {module} is not in configuration",
    "delete_because_wrong_repetition": "because resource {repetition}",
    "delete_because_count_index": "because index {key} is out of range for count",
    "delete_because_each_key": "because key {key} is not in for_each map",
    "delete_because_enabled_false": "because enabled is false",
}
_WRONG_REPETITION = {type(None): "uses count or for_each", int: "does not use count", str: "does not use for_each"}


def block_header(resource: ResourceName) -> str:
    return f'{"resource" if resource.mode == "managed" else resource.mode} "{resource.type}" "{resource.name}"'


class ChangeWriter:
    def __init__(self, plan: Plan, style: Style, *, show_sensitive: bool) -> None:
        self._vanished = {change.slot for change in plan.drift if change.action == "delete"}
        self._style = style
        self._symbols = action_symbols(style)
        self._writer = Writer(style, show_sensitive=show_sensitive)
        self._forgetting_writer = Writer(style, show_sensitive=show_sensitive, symbols=False)
        replaced = style.paint("replaced", "bold", "red")
        # By reason, or else by action.
        self._outcomes = {
            "create": "will be created",
            "read": "will be read during apply",
            "update": "will be updated in-place",
            "delete": f"will be {style.paint('destroyed', 'bold', 'red')}",
            "forget": f"will be removed from the berm state {style.paint('but will not be destroyed', 'bold', 'red')}",
            "no-op": "will be imported",
            "delete-create": f"must be {replaced}",
            "create-delete": f"must be {replaced}",
            "tentative": f"may be {replaced}",
            "replace_because_tainted": f"is tainted, so it must be {replaced}",
            "replace_by_request": f"will be {replaced}, as requested",
            "replace_by_triggers": f"will be {replaced} due to changes in replace_triggered_by",
        }

    def write(self, change: Change, body: Node, *, is_drift: bool = False) -> str:
        forgets = change.action == "forget"
        writer = self._forgetting_writer if forgets else self._writer
        text = writer.write(body, full=change.import_id is not None, to_null=not forgets)
        notes = "".join([f"  # {note}\n" for note in self._notes(change)])
        header = f"{self._symbols[change.action]} {block_header(change.slot.address.resource)}"
        return f"\n{self._headline(change, is_drift)}\n{notes}{header} {text}\n"

    def _headline(self, change: Change, is_drift: bool) -> str:
        paint = self._style.paint
        if change.action == "no-op" and change.moved_from:
            return f"{paint(f'  # {change.moved_from}', 'bold')} has moved to {paint(str(change.slot), 'bold')}"
        if is_drift:
            outcome = "has been deleted" if change.action == "delete" else "has changed"
        elif change.tentative:
            outcome = self._outcomes["tentative"]
        else:
            outcome = (change.replaces and self._outcomes.get(change.reason)) or self._outcomes[change.action]
        return f"{paint(f'  # {change.slot}', 'bold')} {outcome}"

    def _notes(self, change: Change) -> list[str]:
        notes = []
        if change.reason in _REASONS and change.action in ("read", "delete"):
            notes.append(f"({_reason(change)})")
        if change.action == "create" and change.slot in self._vanished:
            notes.append("(because the object in the state no longer exists)")
        if change.tentative:
            notes.append("(it is kept if the values that force replacement turn out unchanged)")
        notes += [f"({text.remark})" for text in change.texts if text.remark]
        if change.slot.deposed and change.action in ("delete", "forget"):
            notes.append("(left over from a partially-failed replacement of this instance)")
        if change.moved_from and change.action != "no-op":
            notes.append(f"(moved from {change.moved_from})")
        if change.import_id is None:
            return notes
        if change.action != "no-op" or change.moved_from:
            notes.append(f'(imported from "{one_line(change.import_id)}")')
        elif change.generated_config:
            notes.append("(config will be generated)")
        if change.replaces:
            notes.append(self._style.paint("Warning: this will destroy the imported resource", "yellow"))
        return notes


def _reason(change: Change) -> str:
    address = change.slot.address
    return _REASONS[change.reason].format(
        address=address,
        resource=address.resource,
        previous=change.moved_from,
        module=format_module(address.module),
        key=format_key(address.key),
        repetition=_WRONG_REPETITION[type(address.key)],
    )
