"""Judges a run: its assertions, and the failures that it expects."""

import re
from collections.abc import Iterator, Mapping

from msgspec import structs

from berm.config.suite_model import Run
from berm.diagnostics import BermError, Diagnostic, did_you_mean, error, failure, warning
from berm.engine.conditions import about, judge
from berm.engine.objects import unknowns_as_null
from berm.engine.references import find_referent
from berm.engine.walk import Walk
from berm.hcl import Context, Traversal
from berm.state.model import StoredOutput
from berm.testing.results import Status
from berm.testing.scope import name_in
from berm.values import NO_MARKS, NULL, SENSITIVE, Value, is_known, mark, mark_paths, unmark_paths


def output_value(output: StoredOutput | None) -> Value:
    return mark(output.value, SENSITIVE if output.sensitive else NO_MARKS) if output else NULL


def _as_stored(output: Value) -> Value:
    """OpenTofu's assertions see null for what a plan does not know of an output, and its users' tests rely on that."""
    value, marks = unmark_paths(output)
    return output if is_known(value) else mark_paths(unknowns_as_null(value), marks)


class ModuleValues:
    """The root module after a run. `rest` has the values of what a targeted run left out."""

    def __init__(self, walk: Walk, rest: Walk | None, outputs: Mapping[str, StoredOutput]) -> None:
        self._root = walk.root
        self._rest = rest
        self._applied = walk.applying
        self._outputs = outputs

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        root = self._root
        if traversal.root == "output":
            name, declared = name_in(traversal), root.nodes.outputs
            if name not in declared:
                detail = f'The module under test has no output named "{name}".{did_you_mean(name, declared)}'
                raise failure("Reference to undeclared output value", detail, traversal.range)
            return _as_stored(root.values.get(declared[name], output_value(self._outputs.get(name)))), 1
        node = find_referent(root.nodes, traversal).node
        if self._rest and (self._applied or not (node in root.values or node in root.expansions)):
            return self._rest.root.resolve(traversal)
        return root.resolve(traversal)


def assertions(run: Run, context: Context) -> Iterator[tuple[Status, Diagnostic]]:
    """Of those that do not hold."""
    for rule in run.assertions:
        try:
            holds, message = judge(rule, context)
        except BermError as problem:
            yield from (("error", diagnostic) for diagnostic in problem.diagnostics)
            continue
        if holds is None:
            detail = "The condition needs a value that is only known after apply. Apply, or override that value."
            yield "error", about(rule, context, error("Unknown condition run", detail))
        elif not holds:
            yield "fail", about(rule, context, error("Test assertion failed", message))


def is_from_check_block(diagnostic: Diagnostic) -> bool:
    return bool(re.search(r"(^|\.)check\.[\w-]+$", diagnostic.checked))


def _expectation(run: Run, diagnostic: Diagnostic) -> str | None:
    """The entry of `expect_failures` that a message meets. A resource's stands for all of its instances."""
    names = (diagnostic.checked, diagnostic.checked.partition("[")[0])
    return next((name for name in names if name in run.expected_failures), None)


def without_expected(run: Run, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Under test, a check block that fails is an error, and so is an expected failure that does not happen."""
    missing, kept = dict(run.expected_failures), []
    for diagnostic in diagnostics:
        if is_from_check_block(diagnostic):
            diagnostic = structs.replace(diagnostic, severity="error")
        if diagnostic.severity == "error" and (name := _expectation(run, diagnostic)):
            missing.pop(name, None)
        else:
            kept.append(diagnostic)
    return kept + [
        error("Missing expected failure", f"{name} was expected to fail, but did not.", range)
        for name, range in missing.items()
    ]


def too_early(run: Run, diagnostics: list[Diagnostic]) -> Iterator[Diagnostic]:
    """For a run that was to apply, but whose plan failed as expected."""
    for name in dict.fromkeys(_expectation(run, each) for each in diagnostics if each.severity == "error"):
        if name:
            summary = "Invalid Variable in test file" if name.startswith("var.") else "Expected failure while planning"
            detail = f"{name} failed as expected, but so the run could not apply. Give it command = plan."
            yield warning(summary, detail)
