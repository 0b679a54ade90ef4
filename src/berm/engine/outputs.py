"""The root module's outputs, in a plan and in the state."""

from berm.engine.objects import unknowns_as_null
from berm.engine.plan import OutputChange
from berm.engine.selection import Selection
from berm.engine.walk import Walk
from berm.state.model import State, StoredOutput
from berm.values import NULL, SENSITIVE, Null, Value, identical, is_known, mark, unmark_deep


def _shown(value: Value, sensitive: bool) -> Value:
    return mark(value, SENSITIVE) if sensitive else value


def plan_outputs(walk: Walk, selection: Selection, state: State) -> dict[str, OutputChange]:
    nodes = walk.blueprint.root.outputs
    changes = {}
    for name in sorted(nodes.keys() | state.outputs.keys()):
        node, old = nodes.get(name), state.outputs.get(name)
        before = _shown(old.value, old.sensitive) if old else NULL
        if selection.drops_output(node):
            if old:
                changes[name] = OutputChange("delete", before, NULL)
        elif node and node in walk.root.values:
            value, sensitive = unmark_deep(walk.root.values[node])[0], node.declaration.sensitive
            if old is None:
                changes[name] = OutputChange(
                    "no-op" if isinstance(value, Null) else "create", before, _shown(value, sensitive)
                )
            else:
                unchanged = identical(old.value, value) and old.sensitive == sensitive
                # A value that was or will be secret stays hidden on both sides.
                hidden = old.sensitive or sensitive
                changes[name] = OutputChange(
                    "no-op" if unchanged else "update", _shown(old.value, hidden), _shown(value, hidden)
                )
    return changes


def store_outputs(walk: Walk, planned: dict[str, OutputChange], state: State) -> None:
    """An output that a failed apply did not reach keeps its value. A failed destroy leaves none."""
    for name, change in planned.items():
        node = walk.blueprint.root.outputs.get(name)
        if change.action == "delete":
            state.outputs.pop(name, None)
        elif node and node in walk.root.values:
            value = unmark_deep(walk.root.values[node])[0]
            value = value if is_known(value) else unknowns_as_null(value)
            if isinstance(value, Null):
                state.outputs.pop(name, None)
            else:
                state.outputs[name] = StoredOutput(value, node.declaration.sensitive, node.declaration.deprecated)
