"""Evaluates expressions in the root module, with the values that the state holds."""

from berm.api.session import Session
from berm.api.stored_values import StoredValues
from berm.diagnostics import Source, failure
from berm.engine.variables import Given
from berm.engine.walk import Walk
from berm.functions.display import BARE
from berm.hcl import parse_expression
from berm.values import Unknown, Value, has_mark, unmark


class Console:
    """Takes no lock, and calls no cloud. A required variable that has no value is unknown."""

    def __init__(self, session: Session) -> None:
        workspace, runtime = session.workspace, session.runtime
        config = workspace.load()
        module = config.root.module
        given, warnings = session.variables(module)
        unset = {name: Given(Unknown()) for name, variable in module.variables.items() if variable.default is None}
        state = workspace.stores.store(module).read()
        blueprint = session.link(config)
        self._walk = Walk(blueprint, runtime, "observe", unset | given, applying=True, console=True)
        session.run(StoredValues(self._walk, state).evaluate(set(blueprint.nodes)))
        # Errors too: expressions that do not depend on what failed still work.
        self.diagnostics = warnings + blueprint.diagnostics + self._walk.diagnostics

    def evaluate(self, text: str) -> Value:
        value = parse_expression(Source("<console-input>", text)).evaluate(self._walk.root.context)
        if has_mark(unmark(value)[0], BARE):
            raise failure("Invalid use of type function", "The result of type() cannot be part of a larger value.")
        return value
