"""What a command tells its user while it runs, and the text form of that."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Protocol, TextIO

from berm.diagnostics import Diagnostic
from berm.engine.events import Event, Progress, Provisioning
from berm.values import quote
from berm.views.progress import (
    EPHEMERAL_WORDINGS,
    SPARED,
    WAITING_FOR_LOCK,
    WORDINGS,
    describe,
    id_suffix,
    output_lines,
)
from berm.views.style import Style, one_line, printable
from berm.views.summary import Totals

if TYPE_CHECKING:
    from berm.engine.plan import Applied, Plan
    from berm.state.model import StoredOutput

_WORDINGS = {**WORDINGS, **EPHEMERAL_WORDINGS, "read": ("Reading", "Read")}
_BRIEF = {
    ("refresh", "started"): "Refreshing state...",
    ("import", "started"): "Preparing import...",
    ("adopt", "started"): "Importing...",
    ("adopt", "done"): "Import complete",
    ("spare", "done"): SPARED,
}
_LONGEST_REPEATED_ID = 80


class Reporter(Protocol):
    def event(self, event: Event) -> None: ...

    def diagnostics(self, diagnostics: list[Diagnostic]) -> None: ...

    def plan(self, plan: Plan) -> None: ...

    def saved_plan(self, plan: Plan) -> None:
        """Before applying a plan that an earlier run made."""

    def next_step(self, plan: Plan, out: str | None, generated_config: str | None) -> None:
        """The footer of `plan`, given the files that it wrote."""

    def applied(self, result: Applied, *, destroy: bool) -> None: ...

    def outputs(self, outputs: dict[str, StoredOutput]) -> None: ...

    def message(self, text: str) -> None:
        """One line or more of berm's own text."""


class TextReporter:
    def __init__(
        self,
        stdout: TextIO,
        stderr: TextIO,
        style: Style,
        *,
        in_automation: bool = False,
        concise: bool = False,
        show_sensitive: bool = False,
        compact_warnings: bool = False,
        consolidate_warnings: bool = True,
        consolidate_errors: bool = False,
    ) -> None:
        self._stdout = stdout
        self._stderr = stderr
        self.errors: list[Diagnostic] = []  # all that were shown
        self._style = style
        self._in_automation = in_automation
        self._concise = concise
        self._show_sensitive = show_sensitive
        self._compact_warnings = compact_warnings
        self._consolidate_warnings = consolidate_warnings
        self._consolidate_errors = consolidate_errors

    def _print(self, text: str) -> None:
        self._stdout.write(text)
        self._stdout.flush()

    def event(self, event: Event) -> None:
        if isinstance(event, Progress):
            if not self._concise and (text := _progress(event)):
                subject = event.slot if event.stage == "started" else event.slot.address
                self.message(self._style.paint(f"{subject}: {one_line(text)}", "bold"))
        elif isinstance(event, Provisioning):
            if not self._concise:
                self._provisioning(event)
        elif isinstance(event, Diagnostic):
            self.diagnostics([event])
        else:
            self.message(WAITING_FOR_LOCK)

    def _provisioning(self, event: Provisioning) -> None:
        address, paint = event.slot.address, self._style.paint
        if event.stage == "started":
            self.message(paint(f"{address}: Provisioning with '{event.provisioner}'...", "bold"))
        elif event.stage == "output":
            prefix = paint(f"{address} ({event.provisioner}):", "bold")
            self.message("\n".join(f"{prefix} {printable(line)}" for line in output_lines(event)))

    def diagnostics(self, diagnostics: list[Diagnostic]) -> None:
        if not diagnostics:
            return
        from berm.views.diagnostics import format_diagnostics

        errors = [each for each in diagnostics if each.severity == "error"]
        self.errors += errors
        formatted = partial(
            format_diagnostics,
            style=self._style,
            compact_warnings=self._compact_warnings and not errors,
            consolidate_warnings=self._consolidate_warnings,
            consolidate_errors=self._consolidate_errors,
        )
        self._print(formatted(each for each in diagnostics if each.severity == "warning"))
        self._stderr.write(formatted(errors))
        self._stderr.flush()

    def plan(self, plan: Plan) -> None:
        from berm.views.plan_text import format_plan

        self._print(format_plan(plan, self._style, show_sensitive=self._show_sensitive))

    def saved_plan(self, plan: Plan) -> None:
        """The user has read it already."""

    def next_step(self, plan: Plan, out: str | None, generated_config: str | None) -> None:
        if self._in_automation or plan.errored or not plan.has_changes:
            return
        command = "berm -sandbox apply" if plan.sandbox else "berm apply"
        paragraphs = []
        if generated_config:
            paragraphs.append(
                f"berm wrote the generated configuration to {one_line(generated_config)}. "
                "Review it before you add it to version control."
            )
        if out:
            paragraphs.append(f"Saved the plan to: {one_line(out)}")
            paragraphs.append(
                f"To perform exactly these actions, run the following command to apply:\n    {command} {quote(out)}"
            )
        else:
            paragraphs.append(
                f'Note: This plan was not saved with -out, so "{command}" will plan again and may take other actions.'
            )
        self._print(self._style.rule() + "".join(f"\n{self._style.wrap(text)}\n" for text in paragraphs))

    def applied(self, result: Applied, *, destroy: bool) -> None:
        self._print(f"\n{self._style.paint(Totals.of_apply(result).applied(destroy=destroy), 'bold', 'green')}\n")

    def outputs(self, outputs: dict[str, StoredOutput]) -> None:
        if outputs:
            from berm.views.state_text import format_outputs

            lines = format_outputs(outputs, show_sensitive=self._show_sensitive)
            self._print(f"\n{self._style.paint('Outputs:', 'bold', 'green')}\n\n{lines}")

    def message(self, text: str) -> None:
        self._print(text + "\n")


def _progress(event: Progress) -> str:
    """Empty for what is not shown. A failure is told by its diagnostic."""
    if event.activity in _WORDINGS and event.stage != "failed":
        id = event.id if len(event.id) <= _LONGEST_REPEATED_ID else f"{event.id[:39]}...{event.id[-38:]}"
        return describe(event, _WORDINGS[event.activity], id)
    text = _BRIEF.get((event.activity, event.stage))
    return text + id_suffix(event) if text else ""
