"""The values of one run's variables."""

from collections.abc import Iterable, Mapping
from functools import partial

from berm.api.workspace import Workspace
from berm.config import Module, Variable
from berm.config.reader import Reader
from berm.config.suite_model import Run, SuiteFile
from berm.diagnostics import raise_errors
from berm.engine.variables import Given
from berm.engine.walk import bare
from berm.functions import Functions
from berm.hcl import Attribute, Context, Function
from berm.hcl.constraints import Constraint
from berm.testing.scope import SuiteScope
from berm.values import DYNAMIC, EPHEMERAL, HAS_MARKS, NO_MARKS, SENSITIVE, Object, Value, mark, traits


class RunVariables:
    """The run's block wins over the file's, and that over the command line. Each is evaluated once."""

    def __init__(
        self, workspace: Workspace, file: SuiteFile, run: Run, module: Module, runs: Mapping[str, Object]
    ) -> None:
        self._functions = Functions(workspace.directory, workspace.environment, plan_time=None, applying=True)
        self.written: dict[str, Given] = {}  # by the test file
        self._inputs = workspace.inputs
        self._run = run
        self._module = module
        reader, bare_runs = Reader(), {name: bare(outputs) for name, outputs in runs.items()}
        for block in (file.variables, run.variables):
            marked = Context(SuiteScope(self, self._referred_to, runs))
            plain = Context(SuiteScope(self, partial(self._referred_to, marked=False), bare_runs))
            values = {}
            for name, attribute in block.items():
                # What a file gives to one module may refer to a run that another module's runs come before.
                optional = block is file.variables and (name not in module.variables or name in run.variables)
                with (Reader() if optional else reader).collecting():
                    values[name] = self._evaluate(attribute, marked, plain)
            self.written |= values
        raise_errors(reader.diagnostics)

    def function(self, name: str) -> Function | None:
        return self._functions.get(name)

    def function_names(self) -> Iterable[str]:
        return self._functions.names()

    def _evaluate(self, attribute: Attribute, marked: Context, plain: Context) -> Given:
        """As in OpenTofu, the module's declaration decides whether a value passed on to it is sensitive."""
        expression = attribute.expression
        value = expression.evaluate(marked)  # first, so that an error shows no secret
        if attribute.name in self._module.variables and traits(value) & HAS_MARKS:
            value = expression.evaluate(plain)
        return Given(value, expression.range)

    def _outside(self, name: str) -> Given | None:
        if name not in self._inputs:
            return None
        given = self._inputs[name]
        variable = self._module.variables.get(name) or Variable(
            name=name, range=self._run.range, constraint=Constraint(DYNAMIC)
        )
        return Given(given.value(variable), given.locate(variable))

    def _referred_to(self, name: str, marked: bool = True) -> Value | None:
        """Inside a variables block, OpenTofu's `var` is the outside value or the default. The file's comes last."""
        value = self._finish(name, self._outside(name), marked)
        return value if value is not None or name not in self.written else self.written[name].value

    def value(self, name: str) -> Value | None:
        """As assertions see it: with optional attributes filled in but, as in OpenTofu, not converted."""
        return self._finish(name, self.written.get(name) or self._outside(name), marked=True)

    def _finish(self, name: str, given: Given | None, marked: bool) -> Value | None:
        variable = self._module.variables.get(name)
        if variable is None:
            return given.value if given else None
        value = variable.constraint.fill(given.value) if given else variable.default
        if value is None or not marked:
            return value
        return mark(
            mark(value, SENSITIVE if variable.sensitive else NO_MARKS), EPHEMERAL if variable.ephemeral else NO_MARKS
        )

    def for_module(self) -> dict[str, Given]:
        found = {name: self.written.get(name) or self._outside(name) for name in self._module.variables}
        return {name: given for name, given in found.items() if given}
