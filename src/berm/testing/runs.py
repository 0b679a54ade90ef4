"""The runs of one test file, and the states that they share."""

from collections.abc import Mapping

from msgspec import structs

from berm.api.session import Session
from berm.config import LoadedConfig
from berm.config.files import join
from berm.config.suite_model import Run, SuiteFile
from berm.diagnostics import Diagnostic, explain, failure, has_errors, raise_errors
from berm.engine.plan import Plan, PlanOptions
from berm.engine.planner import make_plan
from berm.engine.variables import DEPRECATED_ROOT_VARIABLE
from berm.engine.walk import Walk
from berm.hcl import Context
from berm.state.model import State
from berm.testing.ledger import Ledger, Origin, outputs_document
from berm.testing.results import RunResult, worst
from berm.testing.scope import SuiteScope
from berm.testing.setup import Setup
from berm.testing.verdicts import (
    ModuleValues,
    assertions,
    is_from_check_block,
    output_value,
    too_early,
    without_expected,
)
from berm.values import Object


def outputs_by_run(states: Mapping[str, State]) -> dict[str, Object]:
    return {
        run: Object({name: output_value(output) for name, output in state.outputs.items()})
        for run, state in states.items()
    }


def plan_for(session: Session, setup: Setup, state: State, options: PlanOptions) -> tuple[Plan, Walk]:
    session.runtime.stand_in = setup.stand_in
    return session.run(make_plan(setup.config, state, setup.variables.for_module(), options, session.runtime))


def real_blocks(setup: Setup, walk: Walk) -> set[str]:
    return {address for address, node in walk.blueprint.resources.items() if setup.mocked_values(node) is None}


def destroy(session: Session, setup: Setup, ledger: Ledger) -> list[Diagnostic]:
    """Returns the errors. The runs have given the warnings already."""
    try:
        plan, walk = plan_for(session, setup, ledger.store.state, PlanOptions(mode="destroy"))
        raise_errors(plan.diagnostics)
        real = real_blocks(setup, walk)
        for slot in ledger.real_objects():
            if slot.address.block not in real:
                raise failure("A real object is mocked now", f"{slot} exists, and a mock cannot destroy it.")
        found = session.carry_out(plan, walk.blueprint, setup.variables.for_module(), ledger.store)[0].diagnostics
    except Exception as problem:
        found = list(explain(problem))
    return [diagnostic for diagnostic in found if diagnostic.severity == "error"]


class FileRuns:
    def __init__(self, session: Session, file: SuiteFile, root: LoadedConfig, verbose: bool) -> None:
        # Each state with the run that last changed it, in the order of those runs.
        self.made: dict[Ledger, Setup] = {}
        self.split = False  # whether some objects of one module are in a state apart
        self._session = session
        self._file = file
        self._root = root
        self._verbose = verbose
        self._ledgers: dict[str, Ledger] = {}  # by the source in a run's module block
        self._documents: dict[str, str] = {}
        self._outputs: dict[str, Object] = {}

    def run(self, position: int, run: Run) -> RunResult:
        result = RunResult(run.name, "error")
        try:
            self._run(position, run, result)
        except Exception as problem:
            result.status = "error"
            result.diagnostics += explain(problem)
        return result

    def _run(self, position: int, run: Run, result: RunResult) -> None:
        session, key = self._session, join(".", run.call.source) if run.call else ""
        config = self._file.modules.get(position, self._root)
        setup = Setup(session.workspace, self._file, run, config, dict(self._outputs))
        result.diagnostics += setup.diagnostics
        state = self._ledgers[key].store.state if key in self._ledgers else State()
        # A cloud knows nothing of the values that a test makes up, so it is not asked whether they will do.
        options = PlanOptions(**structs.asdict(run.options), checks=not setup.makes_up_values)
        plan, walk = plan_for(session, setup, state, options)
        # A test may well set a deprecated variable.
        own = {each.range for name, each in config.root.module.variables.items() if name in setup.variables.written}
        found = [
            each for each in plan.diagnostics if not (each.summary == DEPRECATED_ROOT_VARIABLE and each.range in own)
        ]
        if run.applies and plan.errored:
            result.diagnostics += [*found, *too_early(run, found)]
            return
        if run.applies:
            ledger = self._ledger(key, setup, walk)
            applied, walk = session.carry_out(plan, walk.blueprint, setup.variables.for_module(), ledger.store)
            found = [each for each in found if not is_from_check_block(each)] + applied.diagnostics
            state = applied.state
        result.diagnostics += without_expected(run, found)
        if has_errors(result.diagnostics):
            return
        if self._verbose:
            result.plan = None if run.applies else plan
            result.state = session.decode(state.copy() if run.applies else plan.prior_state)
        self._judge(setup, walk, state, result)
        if run.applies:
            self._documents[run.name] = outputs_document(state)
            self._outputs |= outputs_by_run({run.name: state})

    def _judge(self, setup: Setup, walk: Walk, state: State, result: RunResult) -> None:
        run, rest = setup.run, None
        if run.options.targets and run.assertions:
            rest = plan_for(self._session, setup, state, PlanOptions(mode="refresh-only", refresh=False))[1]
        module = ModuleValues(walk, rest, state.outputs)
        scope = SuiteScope(walk.root, setup.variables.value, self._outputs, module.resolve)
        failures = list(assertions(run, Context(scope)))
        result.diagnostics += [diagnostic for _, diagnostic in failures]
        result.status = worst(status for status, _ in failures)

    def _ledger(self, key: str, setup: Setup, walk: Walk) -> Ledger:
        """Notes on disk how to destroy what the run is about to make."""
        real = real_blocks(setup, walk)
        if ledger := self._ledgers.get(key):
            self._set_apart(ledger, real)
        else:
            ledger = self._ledgers[key] = Ledger.new(self._session.workspace)
        ledger.record(Origin(self._file.name, setup.run.name, real, dict(self._documents)))
        self.made.pop(ledger, None)
        self.made[ledger] = setup
        return ledger

    def _set_apart(self, ledger: Ledger, real: set[str]) -> None:
        """A mock would only pretend to destroy a real object, so the run that made it stays in charge of a copy."""
        if slots := [slot for slot in ledger.real_objects() if slot.address.block not in real]:
            apart = Ledger.new(self._session.workspace)
            apart.store.state.edit({slot: ledger.store.state.objects[slot] for slot in slots})
            apart.store.save()
            apart.record(ledger.origin)
            self.made[apart] = self.made[ledger]
            self.split = True
