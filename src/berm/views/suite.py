"""The course of a test suite, as text and as JSON."""

from collections import Counter
from typing import TextIO

from berm.config.suite_model import SuiteFile
from berm.diagnostics import Diagnostic, has_errors
from berm.testing.results import Cleanup, FileResult, Status, worst
from berm.views.json_stream import JsonReporter
from berm.views.json_values import present
from berm.views.reporter import Reporter
from berm.views.style import Style, one_line

_WORDS = {"pass": "pass", "skip": "skip", "fail": "fail", "error": "fail"}
_COLORS = {"pass": "green", "skip": "gray", "fail": "red", "error": "red"}
_PLAIN = Style(color=False)


def _counts(results: list[FileResult]) -> Counter[Status]:
    return Counter(run.status for file in results for run in file.runs)


def _conclusion(results: list[FileResult], interrupted: bool, style: Style) -> str:
    counts = _counts(results)
    failed = counts["fail"] + counts["error"]
    word = "Interrupted!" if interrupted else "Failure!" if failed else "Success!"
    skipped = f", {counts['skip']} skipped" * bool(counts["skip"])
    verdict = style.paint(word, "red" if failed or interrupted else "green")
    return f"{verdict} {counts['pass']} passed, {failed} failed{skipped}."


def _left_behind(cleanup: Cleanup) -> str:
    return (
        f"These objects of {cleanup.file}/{cleanup.run} were not destroyed, and are yours to clean up. "
        f"Their state is in {cleanup.kept_in}:"
    )


class SuiteText:
    def __init__(self, reporter: Reporter, stderr: TextIO, style: Style) -> None:
        self._reporter = reporter
        self._stderr = stderr
        self._style = style

    def _status(self, subject: str, status: Status) -> None:
        self._reporter.message(f"{one_line(subject)}... {self._style.paint(_WORDS[status], _COLORS[status])}")

    def started(self, files: list[SuiteFile], warnings: list[Diagnostic]) -> None:
        self._reporter.diagnostics(warnings)

    def finished_file(self, result: FileResult) -> None:
        self._status(result.name, result.status)
        for run in result.runs:
            self._status(f'  run "{run.name}"', run.status)
            if run.plan:
                self._reporter.plan(run.plan)
            elif run.state:
                from berm.views.state_text import format_state

                self._reporter.message(format_state(run.state, self._style).removesuffix("\n"))
            self._reporter.diagnostics(run.diagnostics)

    def cleaned(self, cleanup: Cleanup) -> None:
        if has_errors(cleanup.diagnostics):
            self._stderr.write(one_line(f"Cleaning up after {cleanup.file}/{cleanup.run} failed.") + "\n")
        self._reporter.diagnostics(cleanup.diagnostics)
        if cleanup.left:
            listing = "".join(f"  - {one_line(str(slot))}\n" for slot in cleanup.left)
            self._stderr.write(f"\n{self._style.wrap(one_line(_left_behind(cleanup)))}\n{listing}")

    def finished(self, results: list[FileResult], interrupted: bool) -> None:
        self._reporter.message("\n" + _conclusion(results, interrupted, self._style))


class SuiteJson:
    def __init__(self, reporter: JsonReporter) -> None:
        self._reporter = reporter

    def started(self, files: list[SuiteFile], warnings: list[Diagnostic]) -> None:
        self._reporter.diagnostics(warnings)
        runs = sum(len(file.runs) for file in files)
        message = f"Found {len(files)} file{'s' * (len(files) != 1)} and {runs} run block{'s' * (runs != 1)}"
        abstract = {file.name: [run.name for run in file.runs] or None for file in files}
        self._reporter.emit("test_abstract", message, test_abstract=abstract)

    def finished_file(self, result: FileResult) -> None:
        emit, path = self._reporter.emit, result.name
        fields = {"@testfile": path, "test_file": {"path": path, "status": result.status}}
        emit("test_file", f"{path}... {_WORDS[result.status]}", "info", **fields)
        for run in result.runs:
            place = {"@testfile": path, "@testrun": run.name}
            status = {"path": path, "run": run.name, "status": run.status}
            emit("test_run", f'  "{run.name}"... {_WORDS[run.status]}', "info", **place, test_run=status)
            if run.plan and run.state:
                from berm.views.plan_json import plan_json

                plan = plan_json(run.plan, run.state)
                plan.pop("prior_state", None)
                emit("test_plan", "-verbose flag enabled, printing plan", "info", **place, test_plan=plan)
            elif run.state:
                from berm.views.state_json import state_json

                state = state_json(run.state)
                emit("test_state", "-verbose flag enabled, printing state", "info", **place, test_state=state)
            self._reporter.diagnostics(run.diagnostics, **place)

    def cleaned(self, cleanup: Cleanup) -> None:
        place = {"@testfile": cleanup.file, "@testrun": cleanup.run}
        if cleanup.left:
            left = [present(instance=str(slot.address), deposed_key=slot.deposed) for slot in cleanup.left]
            self._reporter.emit(
                "test_cleanup", _left_behind(cleanup), "error", **place, test_cleanup={"failed_resources": left}
            )
        self._reporter.diagnostics(cleanup.diagnostics, **place)

    def finished(self, results: list[FileResult], interrupted: bool) -> None:
        counts = _counts(results)
        summary = {
            "status": "error" if interrupted else worst(file.status for file in results),
            "passed": counts["pass"],
            "failed": counts["fail"],
            "errored": counts["error"],
            "skipped": counts["skip"],
        }
        self._reporter.emit("test_summary", _conclusion(results, interrupted, _PLAIN), test_summary=summary)
