"""A folder of configuration and its state: the way into berm from Python, and what every command calls."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from inspect import iscoroutinefunction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import structs

from berm.api.python_values import from_python, to_plain
from berm.api.stores import StoreOptions, Stores, StrPath
from berm.config import EarlyEvaluator, LoadedConfig, Module, Variable, load_config, load_module
from berm.config.files import Trees
from berm.config.inputs import Input, gather_inputs
from berm.diagnostics import BermError, Diagnostic, Source, failure, raise_errors
from berm.engine.events import Event, Listener
from berm.engine.plan import Applied, Plan, PlanOptions
from berm.state.files import reporting
from berm.state.layout import SANDBOX_FOLDER
from berm.state.model import State
from berm.values import Value

if TYPE_CHECKING:
    from berm.api.session import Session
    from berm.sandbox import Sandbox

T = TypeVar("T")


class Workspace:
    """Prints nothing, and changes neither the process's working directory nor its environment."""

    def __init__(
        self,
        directory: StrPath = ".",
        *,
        variables: Mapping[str, Any] = {},
        variable_arguments: Sequence[tuple[Literal["var", "var-file"], str]] = (),
        environment: Mapping[str, str] | None = None,
        sandbox: bool = False,
        sandbox_allow: Collection[str] = (),
        sandbox_dir: StrPath = SANDBOX_FOLDER,
        sandbox_cloud: "Sandbox | None" = None,
        listener: Listener | None = None,
        ask: Callable[[Variable], str] | None = None,
        lock: bool = True,
        lock_timeout: float = 0.0,
        parallelism: int | None = None,
        state: StrPath | None = None,
        state_out: StrPath | None = None,
        backup: StrPath | None = None,
        dated_backups: bool = False,
        cwd: StrPath | None = None,
    ) -> None:
        self.directory = Path(directory).absolute()
        self.cwd = Path(cwd) if cwd else self.directory
        self.environment = dict(os.environ if environment is None else environment)
        if sandbox:  # so that no program that is allowed to run inherits a real cloud's login
            self.environment = {name: value for name, value in self.environment.items() if not name.startswith("OS_")}
        self.sandbox = sandbox
        self.sandbox_allow = sandbox_allow
        self.sandbox_dir = self.directory / sandbox_dir
        self.sandbox_cloud = sandbox_cloud  # one that is running, in place of the one in `sandbox_dir`
        self.sessions: list[Session] = []  # those that are open
        self.parallelism = parallelism
        self.data_dir = self.environment.get("TF_DATA_DIR") or ".terraform"
        self._variables = variables
        self._variable_arguments = variable_arguments
        self.listener = listener
        self._listener_fault: Exception | None = None
        self._ask = ask
        self._answers: dict[str, Input] = {}
        self._trees: Trees = {}
        self.stores = Stores(self, StoreOptions(state, state_out, backup, dated_backups, lock, lock_timeout))
        if parallelism and parallelism < 0:
            raise failure("Invalid option", "The parallelism cannot be negative.")
        if iscoroutinefunction(listener):
            raise failure("Invalid option", "The listener is not awaited. Give a plain function, such as put_nowait.")
        if (sandbox_allow or sandbox_cloud) and not sandbox:
            raise failure("Invalid option", "-sandbox-allow needs -sandbox. Without that, the run would be real.")
        if sandbox and (state or state_out or backup not in (None, "-")):
            raise failure(
                "Invalid option for the sandbox", f"The sandbox keeps its state in {SANDBOX_FOLDER}, and nowhere else."
            )

    def init(self, **options: Any) -> list[Diagnostic]:
        """Installs modules and plugins, and sets up the backend, with the options of `prepare`. Returns warnings."""
        from berm.api.preparation import prepare

        return prepare(self, **options).warnings

    def validate(self) -> list[Diagnostic]:
        """Returns errors and warnings alike."""
        try:
            with self.session() as session:
                return session.validate(self.load())
        except BermError as problem:
            return list(problem.diagnostics)

    def plan(self, options: PlanOptions | None = None) -> Plan:
        with self.session() as session:
            plan = session.plan(options or PlanOptions())
        raise_errors(plan.diagnostics)
        return plan

    def apply(self, plan: Plan | StrPath | None = None) -> Applied:
        """Takes a plan or a plan file, or else plans first. All that was made is saved before `BermError` is raised."""
        return self._apply(plan, PlanOptions())

    def destroy(self) -> Applied:
        return self._apply(None, PlanOptions(mode="destroy"))

    def _apply(self, plan: Plan | StrPath | None, options: PlanOptions) -> Applied:
        with self.session("OperationTypeApply") as session:
            if plan is None:
                plan = session.plan(options)
                raise_errors(plan.diagnostics)
            elif not isinstance(plan, Plan):
                from berm.api.saved_plans import load_plan

                plan = load_plan(session, self.directory / plan)
            result = session.apply(plan)
        raise_errors(result.diagnostics)
        return result

    def outputs(self) -> dict[str, Any]:
        return {name: to_plain(output.value) for name, output in self.state().outputs.items()}

    async def plan_async(self, options: PlanOptions | None = None) -> Plan:
        return await self._in_thread(lambda workspace: workspace.plan(options))

    async def apply_async(self, plan: Plan | StrPath | None = None) -> Applied:
        return await self._in_thread(lambda workspace: workspace.apply(plan))

    async def destroy_async(self) -> Applied:
        return await self._in_thread(Workspace.destroy)

    async def outputs_async(self) -> dict[str, Any]:
        return await self._in_thread(Workspace.outputs)

    async def _in_thread(self, work: Callable[["Workspace"], T]) -> T:
        from berm.api.threaded import in_thread

        return await in_thread(self, work)

    def state(self) -> State:
        """Takes no lock."""
        return self.stores.selected().read()

    @contextmanager
    def session(self, operation: str = "OperationTypePlan") -> Iterator["Session"]:
        """Keeps providers open, and the lock once it is taken, across several steps."""
        from berm.api.session import Session

        with ExitStack() as cleanup:
            cleanup.callback(self._raise_listener_fault)
            session = Session(self, operation, cleanup)
            self.sessions.append(session)
            cleanup.callback(self.sessions.remove, session)
            yield session

    def tell(self, event: Event) -> None:
        if not self.listener:
            return
        try:
            with suppress(OSError):  # a closed pipe or terminal is no reason to abandon an apply
                self.listener(event)
        except Exception as fault:
            if not self.sessions:
                raise
            # Raised here, it would cut off the change that the event is about, and could lose its result.
            self._listener_fault = self._listener_fault or fault
            for session in self.sessions:
                session.interrupt()

    def _raise_listener_fault(self) -> None:
        fault, self._listener_fault = self._listener_fault, None
        if fault:
            raise fault

    @cached_property
    def inputs(self) -> dict[str, Input]:
        inputs = gather_inputs(self.directory, self.environment, self._variable_arguments)
        for name, value in self._variables.items():
            try:
                inputs[name] = Input.of(from_python(value))
            except ValueError as problem:
                raise failure("Invalid value for input variable", f"In var.{name}, {problem}.") from None
        return inputs

    def input(self, variable: Variable) -> Input | None:
        """Asks, once, for a required variable that has no value."""
        name = variable.name
        if name not in self.inputs and name not in self._answers and variable.default is None and self._ask:
            self._answers[name] = Input.typed(self._ask(variable))
        return self.inputs.get(name) or self._answers.get(name)

    def input_value(self, variable: Variable) -> Value | None:
        given = self.input(variable)
        return given.value(variable) if given else None

    def load(self, start: str = ".", **options: Any) -> LoadedConfig:
        """`start` is the root module's folder, and the options are those of `load_config`."""
        options |= {"start": start, "data_dir": self.data_dir, "workspace": self.name}
        return load_config(self.directory, root_variables=self.input_value, environment=self.environment, **options)

    def load_snapshot(self, sources: Mapping[str, Source], variables: Mapping[str, Value], name: str) -> LoadedConfig:
        def value(variable: Variable) -> Value | None:
            return variables.get(variable.name)

        return load_config(
            self.directory,
            root_variables=value,
            environment=self.environment,
            sources=sources,
            data_dir=self.data_dir,
            workspace=name,
            trees=self._trees,
        )

    def root_module(self) -> Module:
        """Only as far as it says where the state is, and how it is encrypted."""
        if not (self.sandbox or self.stores.options.state):
            return load_module(self.directory, trees=self._trees)
        # Such a state can be read beside a broken configuration. If it is encrypted, reading it then fails.
        with suppress(BermError):
            return structs.replace(load_module(self.directory, trees=self._trees), backend=None)
        return Module(directory=".")

    @property
    def selection_file(self) -> Path:
        return (self.sandbox_dir if self.sandbox else self.directory / self.data_dir) / "environment"

    @property
    def name(self) -> str:
        """The selected workspace, as `terraform.workspace` gives it."""
        with reporting("Failed to read the selected workspace"):
            selected = self.selection_file.read_text(errors="replace").strip() if self.selection_file.exists() else ""
        return self.environment.get("TF_WORKSPACE") or selected or "default"

    def early(self, module: Module, variables: Mapping[str, Value] | None = None) -> EarlyEvaluator:
        def value(variable: Variable) -> Value | None:
            return (
                self.input_value(variable) if variables is None or variable.ephemeral else variables.get(variable.name)
            )

        return EarlyEvaluator(module, self.directory, self.environment, value, self.name)
