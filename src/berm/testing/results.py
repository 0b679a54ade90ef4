"""What a test suite reports while it runs."""

from collections.abc import Iterable
from typing import Literal, Protocol, get_args

from msgspec import Struct

from berm.config.suite_model import SuiteFile
from berm.diagnostics import Diagnostic
from berm.engine.plan import DecodedState, Plan
from berm.state.model import Slot

# "fail" is an assertion that does not hold. "error" is anything else, and ends its file.
Status = Literal["skip", "pass", "fail", "error"]


def worst(statuses: Iterable[Status]) -> Status:
    """Having nothing to fail is a pass."""
    return max(["pass", *statuses], key=get_args(Status).index)


class RunResult(Struct):
    name: str
    status: Status
    diagnostics: list[Diagnostic] = []
    # Only when verbose: the state after an apply, or else a plan and the state before it.
    state: DecodedState | None = None
    plan: Plan | None = None


class FileResult(Struct):
    name: str
    runs: list[RunResult]

    @property
    def status(self) -> Status:
        return worst(run.status for run in self.runs)


class Cleanup(Struct):
    """The end of one state, which `run` was the last to change."""

    file: str
    run: str
    diagnostics: list[Diagnostic]
    left: list[Slot] = []
    kept_in: str = ""  # the state file that holds what is left


class Observer(Protocol):
    def started(self, files: list[SuiteFile], warnings: list[Diagnostic]) -> None: ...

    def finished_file(self, result: FileResult) -> None: ...

    def cleaned(self, cleanup: Cleanup) -> None: ...
