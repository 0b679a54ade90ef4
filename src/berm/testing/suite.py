"""Runs every test file, and cleans up after each."""

from collections.abc import Sequence
from contextlib import suppress

from berm.api.session import Session
from berm.api.workspace import Workspace
from berm.config import LoadedConfig
from berm.config.files import Files, join
from berm.config.suite_loader import load_suite
from berm.config.suite_model import SuiteFile
from berm.diagnostics import BermError, Diagnostic, did_you_mean, failure, warning
from berm.testing.ledger import Ledger, remove_empty_folder
from berm.testing.results import Cleanup, FileResult, Observer, RunResult
from berm.testing.runs import FileRuns, destroy, outputs_by_run
from berm.testing.setup import Setup


def load_tests(workspace: Workspace, test_directory: str) -> tuple[list[SuiteFile], list[Diagnostic]]:
    """The files and the warnings about them. Raises `BermError`."""
    names = Files(workspace.directory, None).test_files(test_directory)
    return load_suite(workspace.directory, names, workspace.data_dir, workspace.load)


def validate_tests(workspace: Workspace, test_directory: str) -> list[Diagnostic]:
    """Checks the test files, and the local modules that their runs name."""
    try:
        files, found = load_tests(workspace, test_directory)
        local: dict[str, LoadedConfig] = {}
        for file in files:
            found += file.problems
            for position, run in enumerate(file.runs):
                found += run.problems
                if run.call and run.call.source.startswith("."):
                    local[file.modules[position].root.module.directory] = file.modules[position]
        with workspace.session() as session:
            return found + [diagnostic for config in local.values() for diagnostic in session.validate(config)]
    except BermError as problem:
        return list(problem.diagnostics)


class Suite:
    def __init__(self, session: Session, observer: Observer, test_directory: str, verbose: bool) -> None:
        self.interrupted = False
        self._session = session
        self._observer = observer
        self._verbose = verbose
        self._cleaning = False
        self._root = session.workspace.load()
        self._files, self._warnings = load_tests(session.workspace, test_directory)
        session.runtime.listener = lambda event: None

    def interrupt(self) -> bool:
        """Safe from a signal handler. No other run starts, but cleaning up goes on."""
        self.interrupted = True
        if not self._cleaning:
            self._session.interrupt()
        return True

    def run(self, filters: Sequence[str]) -> list[FileResult]:
        wanted = [join(".", name) for name in filters]
        files = [file for file in self._files if file.name in wanted or not wanted]
        self._observer.started(files, [*self._root.warnings, *self._warnings, *self._unmatched(wanted, files)])
        try:
            for ledger in Ledger.abandoned(self._session.workspace):
                self._recover(ledger)
            return [self._run_file(file) for file in files]
        finally:
            remove_empty_folder(self._session.workspace)

    def _unmatched(self, wanted: list[str], files: list[SuiteFile]) -> list[Diagnostic]:
        names = [file.name for file in self._files]
        summary = "Unknown test file" if files else "No tests were found"
        return [
            warning(summary, f"-filter names {name}, which is not a test file's path.{did_you_mean(name, names)}")
            for name in wanted
            if name not in names
        ]

    def _run_file(self, file: SuiteFile) -> FileResult:
        runs, result = FileRuns(self._session, file, self._root, self._verbose), FileResult(file.name, [])
        self._cleaning = False
        try:
            for position, run in enumerate(file.runs):
                skipped = self.interrupted or result.status == "error"
                result.runs.append(RunResult(run.name, "skip") if skipped else runs.run(position, run))
            self._observer.finished_file(result)
        finally:
            self._clean(list(reversed(runs.made.items())), twice=runs.split)
        return result

    def _clean(self, made: list[tuple[Ledger, Setup]], twice: bool = False) -> None:
        """With `twice`, objects may depend on each other across states in either direction."""
        self._cleaning = True
        self._session.runtime.stopping = False
        for ledger, setup in made if twice else ():
            destroy(self._session, setup, ledger)
        for ledger, setup in made:
            self._finish(ledger, destroy(self._session, setup, ledger) if ledger.objects() else [])

    def _recover(self, ledger: Ledger) -> None:
        origin = ledger.origin
        if not ledger.real_objects():
            self._finish(ledger, [], keep=False)
            return
        listing = "".join(f"\n  - {slot}" for slot in ledger.real_objects())
        detail = f"An earlier test of {origin.file} ended before it could destroy these:{listing}"
        ledger.notes.append(warning("Cleaning up after an interrupted test", detail))
        try:
            self._clean([(ledger, self._setup_of(ledger))])
        except BermError as problem:
            self._finish(ledger, list(problem.diagnostics))

    def _setup_of(self, ledger: Ledger) -> Setup:
        origin = ledger.origin
        for file in self._files:
            for position, run in enumerate(file.runs):
                if (file.name, run.name) == (origin.file, origin.run):
                    config, earlier = file.modules.get(position, self._root), outputs_by_run(origin.earlier_states())
                    return Setup(self._session.workspace, file, run, config, earlier)
        raise failure("Test run not found", f'{origin.file} no longer has the run "{origin.run}".')

    def _finish(self, ledger: Ledger, problems: list[Diagnostic], keep: bool = True) -> None:
        """A failure here, or in printing, must not keep the other states from being destroyed."""
        left = ledger.objects() if keep else []
        cleanup = Cleanup(ledger.origin.file, ledger.origin.run, ledger.notes + problems, left)
        try:
            cleanup.kept_in = ledger.hand_over() if left else ""
            ledger.discard()
        except BermError as problem:
            cleanup.kept_in = str(ledger.path)
            cleanup.diagnostics += problem.diagnostics
        with suppress(OSError):
            self._observer.cleaned(cleanup)
