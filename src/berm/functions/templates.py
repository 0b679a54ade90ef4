"""Rendering a template with its own variables."""

import sys
from collections.abc import Iterable

from berm.diagnostics import BermError, Source
from berm.functions.catalog import Functions
from berm.functions.declare import (
    INNER_MARKS,
    KEYED,
    NEEDS_RUN,
    NULLABLE,
    Drawn,
    QuotingError,
    Takes,
    builtin,
    require_kind,
)
from berm.functions.files import PATH, read_text
from berm.hcl import is_identifier, parse_template
from berm.hcl.interface import Context, Function, FunctionError, Traversal
from berm.values import DYNAMIC, STRING, Keyed, Value, quote

_DEPTH_VARIABLE = "TF_TEMPLATE_RECURSION_DEPTH"
_DEFAULT_DEPTH = 1024
_FRAMES_PER_LEVEL = 40


class _TooDeep(Exception):
    """Passes by `try` and the calls in between, so that it is reported once and nothing goes on recursing."""


class _TemplateScope:
    def __init__(self, run: Functions, variables: Keyed) -> None:
        self.memo: dict[int, Value] = {}
        self._run = run
        self._variables = variables

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        return self._variables[traversal.root], 0

    def function(self, name: str) -> Function | None:
        function = self._run.get(name)
        if function and not function.pure and self._run.applying:
            self._run.distrust_templates()
        return function

    def function_names(self) -> Iterable[str]:
        return self._run.names()


def _max_depth(run: Functions) -> int:
    try:
        return int(run.environment.get(_DEPTH_VARIABLE) or _DEFAULT_DEPTH)
    except ValueError:
        raise FunctionError(f"{_DEPTH_VARIABLE} must be a whole number") from None


def _evaluate(run: Functions, filename: str, content: str, variables: Keyed) -> Value:
    if (filename, content) not in run.templates:
        try:
            run.templates[filename, content] = parse_template(Source(filename, content.removeprefix("\ufeff")))
        except BermError as problem:
            raise quoting_diagnostics(problem) from None
    template = run.templates[filename, content]
    require_kind(variables, KEYED, 1)
    for name in variables:
        if not is_identifier(name):
            rule = "must start with a letter, followed by letters, digits and underscores"
            raise QuotingError(f"invalid template variable name {{}}: {rule}", quote(name), argument=1)
    for traversal in template.traversals():
        if traversal.root not in variables:
            message = "vars map does not contain key {}, referenced at {}"
            raise QuotingError(message, Drawn(quote(traversal.root), 0), Drawn(traversal.range, 0), argument=1)
    return template.evaluate(Context(_TemplateScope(run, variables)))


def _render(run: Functions, filename: str, content: str, variables: Keyed) -> Value:
    run.template_depth += 1
    # Python's own limit would end a recursive template long before the peers do.
    frames = _FRAMES_PER_LEVEL if 1 < run.template_depth <= _DEFAULT_DEPTH + 1 else 0
    sys.setrecursionlimit(sys.getrecursionlimit() + frames)
    try:
        if run.template_depth > _max_depth(run) + 1:
            raise _TooDeep
        return _evaluate(run, filename, content, variables)
    except BermError as problem:
        raise quoting_diagnostics(problem, shows_variables=True) from None
    except (_TooDeep, RecursionError):
        if run.template_depth > 1:
            raise _TooDeep from None
        raise QuotingError(
            f"maximum recursion depth {_max_depth(run)} reached in {{}}", Drawn(quote(filename), 0)
        ) from None
    finally:
        run.template_depth -= 1
        sys.setrecursionlimit(sys.getrecursionlimit() - frames)


def quoting_diagnostics(problem: BermError, *, shows_variables: bool = False) -> FunctionError:
    """A fault in the text of a call's first argument. Details may show what it holds; summaries never do."""
    first, *others = problem.diagnostics
    summary = first.summary.replace("{", "{{").replace("}", "}}")
    more = f", and {len(others)} other diagnostic(s)" if others else ""
    detail = first.detail.removesuffix(".")
    parts = Drawn(first.range, 0), detail if shows_variables else Drawn(detail, 0)
    return QuotingError(f"{{}}: {summary}; {{}}{more}", *parts)


@builtin(DYNAMIC, NEEDS_RUN | NULLABLE, path=PATH, vars=DYNAMIC)
def templatefile(run: Functions, path: str, variables: Keyed) -> Value:
    return _render(run, path, read_text(run, path), variables)


@builtin(DYNAMIC, NEEDS_RUN | NULLABLE, data=Takes(STRING, INNER_MARKS), vars=Takes(DYNAMIC, INNER_MARKS))
def templatestring(run: Functions, content: str, variables: Keyed) -> Value:
    return _render(run, "<template>", content, variables)
