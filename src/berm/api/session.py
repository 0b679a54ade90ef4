"""One run: its event loop, its providers and its hold on the state."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from berm.api.catalog import Catalog
from berm.api.garbage import rarely_collected
from berm.config import LoadedConfig, Module
from berm.config.inputs import undeclared
from berm.diagnostics import BermError, Diagnostic, error, failure, raise_errors
from berm.engine.blueprint import Blueprint
from berm.engine.objects import decode_state
from berm.engine.plan import Applied, Change, DecodedState, Plan, PlanOptions
from berm.engine.planner import make_plan
from berm.engine.runtime import ProviderPool, Runtime
from berm.engine.validator import validate
from berm.engine.variables import Given
from berm.engine.walk import Walk
from berm.state.files import replace_file
from berm.state.model import Slot, State
from berm.state.store import Store
from berm.values import Value, identical
from berm.values.secrecy import RUN_SECRETS, Pool

if TYPE_CHECKING:
    from berm.api.workspace import Workspace

T = TypeVar("T")


async def _wake_for_signals() -> None:
    """A signal that comes just before the loop sleeps, or to another thread, is handled only once the loop wakes."""
    while True:
        await asyncio.sleep(0.2)


class Session:
    def __init__(self, workspace: "Workspace", operation: str, cleanup: ExitStack) -> None:
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise failure("An event loop is running", "This method would block it. Await the one that ends in _async.")
        cleanup.enter_context(rarely_collected())
        self.workspace = workspace
        self._operation = operation
        self._cleanup = cleanup
        self._store: Store | None = None
        self._blueprints: list[tuple[Plan, Blueprint]] = []
        self._reading: asyncio.Task[Any] | None = None
        self._applying = False
        self.runtime = Runtime(
            directory=workspace.directory,
            cwd=workspace.cwd,
            environment=workspace.environment,
            workspace=workspace.name,
            providers=ProviderPool(Catalog(workspace, cleanup)),
            listener=workspace.tell,
            parallelism=workspace.parallelism,
        )
        outer = RUN_SECRETS.set(Pool())
        self._runner = cleanup.enter_context(asyncio.Runner())  # which keeps a copy of the context
        RUN_SECRETS.reset(outer)
        cleanup.callback(lambda: self._runner.run(self.runtime.providers.close()))

    def interrupt(self) -> bool:
        """Safe from a signal handler or another thread. False if nothing is running that could be stopped."""
        self.runtime.stopping = True
        if task := self._reading:
            task.get_loop().call_soon_threadsafe(task.cancel)
        return self._applying or task is not None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """For work that changes nothing, which an interruption may therefore simply cancel."""

        async def watched() -> T:
            self._reading = asyncio.current_task()
            return await work

        try:
            result = self._await(watched())
            if not self.runtime.stopping:
                return result
        except asyncio.CancelledError:
            pass
        finally:
            self._reading = None
        raise failure("Operation interrupted", "Nothing was changed.")

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        """The result bypasses the task, of which `Runner` takes the `repr` while it restores its signal handler."""
        results: list[T] = []

        async def keep() -> None:
            waking = asyncio.create_task(_wake_for_signals())
            try:
                results.append(await work)
            finally:
                waking.cancel()

        self._runner.run(keep())
        return results[0]

    def store(self, module: Module, variables: Mapping[str, Value] | None = None) -> Store:
        """Locks the state, for the rest of the session."""
        if self._store is None:
            store = self.workspace.stores.store(module, variables)
            self._store = self._cleanup.enter_context(self.workspace.stores.locked(store, self._operation))
        return self._store

    def validate(self, config: LoadedConfig) -> list[Diagnostic]:
        async def check() -> list[Diagnostic]:
            blueprint = await Blueprint.build(config, self.runtime.providers)
            return blueprint.diagnostics + await validate(blueprint, self.runtime)

        return self.run(check())

    def variables(self, module: Module) -> tuple[dict[str, Given], list[Diagnostic]]:
        """The root module's values, and the warnings about them."""
        diagnostics = undeclared(self.workspace.inputs, module)
        raise_errors(diagnostics)
        values = {}
        for name, variable in sorted(module.variables.items()):
            try:
                if given := self.workspace.input(variable):
                    values[name] = Given(given.value(variable), given.locate(variable))
            except BermError as problem:
                diagnostics += problem.diagnostics
        raise_errors(diagnostics)
        return values, diagnostics

    def plan(self, options: PlanOptions) -> Plan:
        """A plan that failed part of the way is returned, with `errored` set."""
        config = self.workspace.load()
        if not config.sources and options.mode != "destroy":
            raise failure(
                "No configuration files",
                f"There is no .tf file in {self.workspace.directory}. To empty its state, use destroy.",
            )
        variables, warnings = self.variables(config.root.module)
        store = self.store(config.root.module)
        plan, walk = self.run(make_plan(config, store.state, variables, options, self.runtime))
        plan.base, plan.sandbox, plan.workspace = store.plan_base, self.workspace.sandbox, self.runtime.workspace
        plan.diagnostics[:0] = warnings
        self._blueprints.append((plan, walk.blueprint))
        return plan

    def link(
        self,
        config: LoadedConfig,
        state: State | None = None,
        generating: bool = False,
        drift: Iterable[Change] = (),
        *,
        allow_cycle: bool = False,
    ) -> Blueprint:
        """Like `Blueprint.build`, but raises the errors."""
        blueprint = self.run(Blueprint.build(config, self.runtime.providers, state, generating, drift))
        raise_errors([each for each in blueprint.diagnostics if not (allow_cycle and each.summary.startswith("Cycle"))])
        return blueprint

    def blueprint(self, plan: Plan) -> Blueprint:
        for known, blueprint in self._blueprints:
            if known is plan:
                return blueprint
        blueprint = self.link(plan.config, plan.prior_state, plan.options.generate_config, plan.drift)
        self._blueprints.append((plan, blueprint))
        return blueprint

    def decode(self, state: State, slots: list[Slot] | None = None) -> DecodedState:
        return self.run(decode_state(state, self.runtime.providers, slots))

    @property
    def state_path(self) -> Path | None:
        """Of the state that is held, if it is a local file."""
        return self._store.storage.path if self._store else None

    def check_world(self, plan: Plan) -> None:
        if plan.sandbox != self.workspace.sandbox:
            made = "in the sandbox, so only -sandbox" if plan.sandbox else "for a real cloud, so no run with -sandbox"
            raise failure("Saved plan is for another cloud", f"This plan was made {made} can use it.")

    def apply(self, plan: Plan) -> Applied:
        """Failures are returned among the result's diagnostics, with the state saved."""
        self.check_world(plan)
        if plan.errored:
            raise failure(
                "Cannot apply incomplete plan", "Planning failed, so this plan lacks changes. Make a new one."
            )
        if plan.workspace != self.runtime.workspace:
            raise failure(
                "Saved plan is for another workspace", f'Select the workspace "{plan.workspace}" to apply it.'
            )
        variables = self._apply_variables(plan)
        store = self.store(plan.config.root.module, plan.variables)
        if store.plan_base != plan.base:
            detail = "The state has changed since this plan was made, or this is another state. Make a new plan."
            raise failure("Saved plan is stale", detail)
        blueprint = self.blueprint(plan)
        return self.carry_out(plan, blueprint, variables, self.destination(store))[0]

    def carry_out(
        self, plan: Plan, blueprint: Blueprint, variables: Mapping[str, Given], store: Store
    ) -> tuple[Applied, Walk]:
        """Applies a plan that is known to fit the store. The walk holds the values that resulted."""
        from berm.engine.applier import Applier

        self._applying = True
        try:
            applier = Applier(plan, blueprint, variables, store, self.runtime)
            result = self._await(applier.run())
        finally:
            unsaved = self._save(store)
            self._applying = False
        if store.problem:  # said once, however many changes it kept from starting
            cause = store.problem.diagnostics
            repeats = {each.summary for each in cause}
            result.diagnostics = [*(each for each in result.diagnostics if each.summary not in repeats), *cause]
            unsaved = [each for each in unsaved if each.summary not in repeats]
        result.diagnostics += unsaved
        return result, applier.walk

    def destination(self, store: Store) -> Store:
        return self._cleanup.enter_context(self.workspace.stores.destination(store, self._operation))

    def _apply_variables(self, plan: Plan) -> dict[str, Given]:
        """The plan's values stand. Ephemeral ones, which it does not hold, are given again."""
        variables = {name: Given(value) for name, value in plan.variables.items()}
        module = plan.config.root.module
        raise_errors(undeclared(self.workspace.inputs, module))
        for name, variable in module.variables.items():
            given = self.workspace.input(variable) if variable.ephemeral else self.workspace.inputs.get(name)
            if given and variable.ephemeral:
                variables[name] = Given(given.value(variable), given.locate(variable))
            elif (
                given
                and given.origin in ("argument", "python")
                and not identical(given.value(variable), plan.variables[name])
            ):
                detail = f"The plan has another value for var.{name}. Leave this one out, or make a new plan."
                raise failure("Mismatch between input and plan variable value", detail)
        return variables

    def _save(self, store: Store) -> list[Diagnostic]:
        try:
            store.save()
        except BermError as problem:
            return [*problem.diagnostics, _rescue(store)]
        return []


def _rescue(store: Store) -> Diagnostic:
    """The journal may have failed for the same reason, so the state is also put somewhere else."""
    from tempfile import mkdtemp

    advice = "The next run in this folder recovers what the journal holds."
    try:
        path = Path(mkdtemp(prefix="berm-")) / "errored.tfstate"
        replace_file(path, store.document())
        advice += f' The whole state is also in {path}, which "berm state push -force" can put back.'
        advice += " That replaces whatever another run has saved since."
    except OSError:
        advice += " No other copy could be written."
    return error("The state was not saved", advice)
