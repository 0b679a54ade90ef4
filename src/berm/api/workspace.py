"""A folder of configuration and its state: the way into berm from Python, and what every command calls."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import structs

from berm.api.backend import Choice, effective_choice
from berm.api.surroundings import surroundings
from berm.config import EarlyEvaluator, LoadedConfig, Module, Variable, load_config, load_module
from berm.config.inputs import Input, gather_inputs
from berm.diagnostics import BermError, Diagnostic, Source, failure, raise_errors
from berm.engine.events import Event, Listener, WaitingForLock
from berm.engine.plan import Applied, Plan, PlanOptions
from berm.state.backends import open_backend
from berm.state.backends.settings import checked, schema_of
from berm.state.encryption import Encryption
from berm.state.files import reporting
from berm.state.layout import SANDBOX_FOLDER
from berm.state.local import LocalBackend, StateFile
from berm.state.model import State
from berm.state.storage import Backend, Storage
from berm.state.store import Store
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
        self._encryption: Encryption | None = None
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
        """Only as far as it says where the state is, and how it is encrypted."""
        if not (self.sandbox or self._state):
            return load_module(self.directory)
        # Such a state can be read beside a broken configuration. If it is encrypted, reading it then fails.
        with suppress(BermError):
            return structs.replace(load_module(self.directory), backend=None)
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

        return EarlyEvaluator(module, self.directory, value, self.name)

    def use_encryption(self, module: Module, variables: Mapping[str, Value] | None = None) -> Encryption:
        self._encryption = Encryption(module.encryption, self.environment, self.early(module, variables))
        return self._encryption

    @property
    def encryption(self) -> Encryption:
        """That of the configuration whose backend was last opened, or else of this folder's."""
        return self._encryption or self.use_encryption(self.root_module())

    def open_backend(self, choice: Choice) -> Backend:
        schema = schema_of(choice.type)
        settings = {name: checked(name, from_plain(value), schema) for name, value in choice.config.items()}
        return open_backend(choice.type, settings, surroundings(self.directory, self.environment))

    def backend(self, module: Module, variables: Mapping[str, Value] | None = None) -> Backend:
        """`variables` are a saved plan's."""
        self.use_encryption(module, variables)
        if self.sandbox:
            return LocalBackend(self.sandbox_dir)
        if self._state and module.backend is None:
            return LocalBackend(self.directory)
        choice = effective_choice(module, self.early(module, variables), self.directory, self.directory / self.data_dir)
        if self._state and choice.type != "local":
            raise _only_local("-state")
        return self.open_backend(choice)

    def store(self, module: Module, variables: Mapping[str, Value] | None = None) -> Store:
        backend = self.backend(module, variables)
        return self.store_at(self.directory / self._state) if self._state else self.store_in(backend.storage(self.name))

    def store_at(self, path: Path) -> Store:
        return self.store_in(StateFile(path))

    def store_in(self, storage: Storage) -> Store:
        return self._store(storage, self._backup)

    def _store(self, storage: Storage, backup: StrPath | None) -> Store:
        kept = self._backup_path(storage.path, backup)
        return Store(storage, self.encryption.state, self.directory / self.data_dir, sandbox=self.sandbox, backup=kept)

    def _backup_path(self, path: Path | None, chosen: StrPath | None) -> Path | None:
        """A dated backup overwrites no other, and cannot be switched off."""
        if chosen and chosen != "-":
            return self.directory / chosen
        if path is None:
            return None
        if self._dated_backups:
            names = (path.with_name(f"{path.name}.{second}.backup") for second in count(int(time.time())))
            return next(name for name in names if not name.exists())
        return None if chosen else path.with_name(path.name + ".backup")

    def editing(self, operation: str) -> AbstractContextManager[Store]:
        """The selected state, locked, for work that needs no configuration."""
        return self.locked(self.store(self.root_module()), operation)

    def state_out_store(self, store: Store, operation: str, backup: StrPath | None) -> AbstractContextManager[Store]:
        """What `-state-out` names, locked, or else the given store."""
        if not self.state_out or (path := self.directory / self.state_out).resolve() == store.storage.path:
            return nullcontext(store)
        return self.locked(self._store(StateFile(path), backup), operation)

    @contextmanager
    def destination(self, store: Store, operation: str) -> Iterator[Store]:
        """With `-state-out`, work goes on in a copy of the state."""
        store.require_writable()
        if self.state_out and not store.storage.path:
            raise _only_local("-state-out")
        with self.state_out_store(store, operation, self._backup) as copy:
            if copy is not store:
                copy.state = store.state.copy()
                copy.save()
            yield copy

    @contextmanager
    def locked(self, store: Store, operation: str) -> Iterator[Store]:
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
            for note in store.close():
                self.tell(note)


def _only_local(option: str) -> BermError:
    return failure("Invalid option", f"{option} is for local state. With it, this run would bypass the backend.")
