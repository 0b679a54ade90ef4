"""What a command is given: its arguments, its surroundings, and the objects that follow from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, cast

from berm.cli.flags import Arguments, Flag

if TYPE_CHECKING:
    from berm.api.session import Session
    from berm.api.workspace import Workspace
    from berm.config import Variable
    from berm.views.live import LiveReporter
    from berm.views.reporter import Reporter
    from berm.views.style import Style


class Process:
    """All that berm takes from the process it runs in, so that tests can supply their own."""

    def __init__(
        self, environment: Mapping[str, str], cwd: Path, stdin: TextIO, stdout: TextIO, stderr: TextIO
    ) -> None:
        self.environment = environment
        self.cwd = cwd
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        # What the first signal does. False means that nothing is under way, and the command can simply end.
        self.interrupt: Callable[[], bool] = lambda: False
        self.draws_panel = False  # of live progress


class Command(NamedTuple):
    run: Callable[["Invocation"], int]
    usage: str  # after the command's name
    description: str
    flags: Sequence[Flag] = ()


class Invocation:
    def __init__(self, process: Process, options: Arguments, arguments: Arguments) -> None:
        """`options` are the global ones, before the command's name."""
        self.process = process
        self.arguments = arguments
        self.directory: Path = process.cwd / (options["chdir"] or "")
        self.sandbox: bool = options["sandbox"]
        self._sandbox_allow = [name for names in options.all("sandbox-allow") for name in names.split(",")]

    @cached_property
    def style(self) -> "Style":
        from berm.views.style import Style

        variable = self.process.environment.get
        plain = self.arguments.get("no-color") or variable("NO_COLOR")
        if not self.process.stdout.isatty():
            return Style(color=not plain and variable("FORCE_COLOR", "") not in ("", "0"))
        from shutil import get_terminal_size

        return Style(color=not plain, width=get_terminal_size().columns)

    @cached_property
    def reporter(self) -> "Reporter":
        """Text, unless the command has replaced it with the JSON stream."""
        from berm.views.reporter import TextReporter

        kind = TextReporter
        if self._is_live:
            from berm.views.live import LiveReporter

            kind = LiveReporter
        flag = self.arguments.get
        return kind(
            self.process.stdout,
            self.process.stderr,
            self.style,
            in_automation=bool(self.process.environment.get("TF_IN_AUTOMATION")),
            concise=flag("concise", False),
            show_sensitive=flag("show-sensitive", False),
            compact_warnings=flag("compact-warnings", False),
            consolidate_warnings=flag("consolidate-warnings", True),
            consolidate_errors=flag("consolidate-errors", False),
        )

    @cached_property
    def _is_live(self) -> bool:
        """Whether the command shows progress, to a person, on a terminal that no log is written to."""
        variable, flag = self.process.environment.get, self.arguments.get
        logs = (variable("TF_LOG") or variable("OS_DEBUG")) and not variable("TF_LOG_PATH")
        unfit = logs or variable("TF_IN_AUTOMATION") or variable("CI") or variable("TERM", "dumb") == "dumb"
        return not (unfit or flag("concise", True) or flag("json")) and self.process.stdout.isatty()

    def stream_json_if_asked(self) -> None:
        if self.arguments["json"]:
            from berm.views.json_stream import JsonReporter

            self.reporter = JsonReporter(self.process.stdout)

    @property
    def interactive(self) -> bool:
        disabled = self.process.environment.get("TF_INPUT", "").lower() in ("0", "f", "false")
        return bool(self.arguments.get("input", False)) and not disabled and not self.arguments.get("json")

    @cached_property
    def workspace(self) -> "Workspace":
        return self.open_workspace()

    def open_workspace(self, **overrides: Any) -> "Workspace":
        """For a command in which an option has another meaning than usual."""
        from berm.api.workspace import Workspace

        flag = self.arguments.get
        given: list[Any] = [pair for pair in self.arguments.given if pair[0] in ("var", "var-file")]
        options: dict[str, Any] = {
            "variable_arguments": given,
            "environment": self.process.environment,
            "sandbox": self.sandbox,
            "sandbox_allow": self._sandbox_allow,
            "listener": lambda event: self.reporter.event(event),
            "ask": self._ask_variable if self.interactive else None,
            "lock": flag("lock", True),
            "lock_timeout": flag("lock-timeout", 0.0),
            "parallelism": flag("parallelism"),
            "state": flag("state") if isinstance(flag("state"), str) else None,
            "state_out": flag("state-out"),
            "backup": flag("backup"),
            "cwd": self.process.cwd,
        }
        return Workspace(self.directory, **options | overrides)

    @contextmanager
    def session(self, operation: str = "OperationTypePlan") -> Iterator["Session"]:
        with self.workspace.session(operation) as session:
            self.process.interrupt = session.interrupt
            if not self._is_live:
                yield session
                return
            live = cast("LiveReporter", self.reporter)
            session.runtime.onlooker, self.process.draws_panel = live.follow, True
            try:
                yield session
            finally:
                live.rest()

    def print(self, text: str, end: str = "\n") -> None:
        self.process.stdout.write(text + end)

    def print_json(self, data: object, indent: int = 0) -> None:
        from berm.values import dump_json

        self.print(dump_json(data, indent).decode())

    def read_input(self) -> bytes:
        """All of standard input, undecoded, so that a byte that is not text is refused and not replaced."""
        stdin = self.process.stdin
        return stdin.buffer.read() if isinstance(stdin, TextIOWrapper) else stdin.read().encode()

    def ask(self, question: str, secret: bool = False) -> str | None:
        """None at the end of input."""
        prompt = f"{question}\n\n  Enter a value: "
        if secret and self.process.stdin.isatty():
            from getpass import getpass

            try:
                return getpass(prompt)
            except EOFError:
                return None
        self.print(prompt, end="")
        self.process.stdout.flush()
        answer = self.process.stdin.readline()
        self.print("")
        return answer.rstrip("\r\n") if answer else None

    def approves(self, question: str, instead: str = "-auto-approve") -> bool:
        """Whether the user types "yes". Where nobody can be asked, the error names what to pass `instead`."""
        answer = self.ask(question) if self.interactive else None
        if answer is None:
            from berm.diagnostics import failure

            raise failure("Approval is required", f"There is no input to ask it from. Pass {instead}.")
        return answer.strip() == "yes"

    def _ask_variable(self, variable: "Variable") -> str:
        question = f"var.{variable.name}" + f"\n  {variable.description}" * bool(variable.description)
        answer = self.ask(question, secret=variable.secret)
        if answer is None:
            from berm.engine.variables import missing_value

            raise missing_value(variable)
        return answer
