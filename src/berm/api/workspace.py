"""A folder of configuration and its state: the way into berm from Python, and what every command calls."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from berm.api.backend import effective_settings, written_settings
from berm.config import EarlyEvaluator, LoadedConfig, Module, Variable, load_config, load_module
from berm.config.inputs import Input, gather_inputs
from berm.diagnostics import BermError, Diagnostic, Source, failure, raise_errors
from berm.engine.events import Event, Listener, WaitingForLock
from berm.engine.plan import Applied, Plan, PlanOptions
from berm.state.files import reporting
from berm.state.layout import SANDBOX_FOLDER, Layout
from berm.state.local import LocalState
from berm.state.model import State
from berm.values import Value, from_plain, to_plain

if TYPE_CHECKING:
    from berm.api.session import Session
    from berm.sandbox import Sandbox

StrPath = str | os.PathLike[str]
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
        self._ask = ask
        self._answers: dict[str, Input] = {}
        self._lock = lock
        self._lock_timeout = lock_timeout
        self._state, self.state_out, self._backup = state, state_out, backup
        self._dated_backups = dated_backups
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

    def apply(self, plan: Plan | None = None) -> Applied:
        """Plans first if given no plan. On failure, all that was made is saved before `BermError` is raised."""
        return self._apply(plan, PlanOptions())

    def destroy(self) -> Applied:
        return self._apply(None, PlanOptions(mode="destroy"))

    def _apply(self, plan: Plan | None, options: PlanOptions) -> Applied:
        with self.session("OperationTypeApply") as session:
            if plan is None:
                plan = session.plan(options)
                raise_errors(plan.diagnostics)
            result = session.apply(plan)
        raise_errors(result.diagnostics)
        return result

    def outputs(self) -> dict[str, Any]:
        return {name: to_plain(output.value) for name, output in self.state().outputs.items()}

    async def plan_async(self, options: PlanOptions | None = None) -> Plan:
        return await self._in_thread(lambda workspace: workspace.plan(options))

    async def apply_async(self, plan: Plan | None = None) -> Applied:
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
        return self.store(self.root_module()).read()

    @contextmanager
    def session(self, operation: str = "OperationTypePlan") -> Iterator["Session"]:
        """Keeps providers open, and the lock once it is taken, across several steps."""
        from berm.api.session import Session

        with ExitStack() as cleanup:
            session = Session(self, operation, cleanup)
            self.sessions.append(session)
            cleanup.callback(self.sessions.remove, session)
            yield session

    def tell(self, event: Event) -> None:
        if self.listener:
            with suppress(OSError):  # a closed pipe or terminal is no reason to abandon an apply
                self.listener(event)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        inputs = gather_inputs(self.directory, self.environment, self._variable_arguments)
        try:
            return inputs | {name: Input.of(from_plain(value)) for name, value in self._variables.items()}
        except ValueError as problem:
            raise failure("Invalid value for input variable", f"{problem}.") from None

    def input(self, variable: Variable) -> Input | None:
        """Asks, once, for a required variable that has no value."""
        name = variable.name
        if name not in self.inputs and name not in self._answers and variable.default is None and self._ask:
            self._answers[name] = Input.typed(self._ask(variable))
        return self.inputs.get(name) or self._answers.get(name)

    def input_value(self, variable: Variable) -> Value | None:
        given = self.input(variable)
        return given.value(variable) if given else None

    def load(self, start: str = ".") -> LoadedConfig:
        """`start` is the root module's folder."""
        return load_config(
            self.directory, root_variables=self.input_value, start=start, data_dir=self.data_dir, workspace=self.name
        )

    def load_snapshot(self, sources: Mapping[str, Source], variables: Mapping[str, Value], name: str) -> LoadedConfig:
        def value(variable: Variable) -> Value | None:
            return variables.get(variable.name)

        return load_config(
            self.directory, root_variables=value, sources=sources, data_dir=self.data_dir, workspace=name
        )

    def root_module(self) -> Module:
        """Only as far as it says where the state is."""
        return Module(directory=".") if self.sandbox or self._state else load_module(self.directory)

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
            return self.input_value(variable) if variables is None else variables.get(variable.name)

        return EarlyEvaluator(module, self.directory, value, self.name)

    def layout(self, module: Module, variables: Mapping[str, Value] | None = None) -> Layout:
        if self.sandbox:
            return Layout(self.sandbox_dir)
        written = written_settings(module, self.early(module, variables))
        return Layout(
            self.directory, **effective_settings(module, written, self.directory, self.directory / self.data_dir)
        )

    def store(self, module: Module, variables: Mapping[str, Value] | None = None) -> LocalState:
        """`variables` are a saved plan's."""
        layout = self.layout(module, variables)
        return self.store_at(self.directory / self._state if self._state else layout.state_path(self.name))

    def store_at(self, path: Path) -> LocalState:
        return LocalState(path, sandbox=self.sandbox, backup=self._backup_path(path, self._backup))

    def _backup_path(self, path: Path, chosen: StrPath | None) -> Path | None:
        """A dated backup overwrites no other, and cannot be switched off."""
        if chosen and chosen != "-":
            return self.directory / chosen
        if self._dated_backups:
            names = (path.with_name(f"{path.name}.{second}.backup") for second in count(int(time.time())))
            return next(name for name in names if not name.exists())
        return None if chosen else path.with_name(path.name + ".backup")

    def editing(self, operation: str) -> AbstractContextManager[LocalState]:
        """The selected state, locked, for work that needs no configuration."""
        return self.locked(self.store(self.root_module()), operation)

    def state_out_store(
        self, store: LocalState, operation: str, backup: StrPath | None
    ) -> AbstractContextManager[LocalState]:
        """What `-state-out` names, locked, or else the given store."""
        if not self.state_out or (path := self.directory / self.state_out).resolve() == store.path:
            return nullcontext(store)
        return self.locked(LocalState(path, sandbox=self.sandbox, backup=self._backup_path(path, backup)), operation)

    @contextmanager
    def destination(self, store: LocalState, operation: str) -> Iterator[LocalState]:
        """With `-state-out`, work goes on in a copy of the state."""
        with self.state_out_store(store, operation, self._backup) as copy:
            if copy is not store:
                copy.state = store.state.copy()
                copy.save()
            yield copy

    @contextmanager
    def locked(self, store: LocalState, operation: str) -> Iterator[LocalState]:
        """Opens a store for writing, after recovering what an interrupted run left."""
        told = False

        def waiting() -> None:
            nonlocal told
            if not told:
                told = True
                self.tell(WaitingForLock())

        try:
            for note in store.open(operation, lock=self._lock, timeout=self._lock_timeout, waiting=waiting):
                self.tell(note)
            if self.sandbox:
                (self.sandbox_dir / ".gitignore").write_text("*\n")
            yield store
        finally:
            store.close()
