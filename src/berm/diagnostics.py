"""Messages for the user, tied to the place in a file that caused them."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, Literal

from msgspec import Struct, structs

_MOST_CANDIDATES = 2000  # for "did you mean": each of N wrong names is compared with all of them


class Source:
    """The text of one file. Lines are only counted when a message needs them."""

    def __init__(self, filename: str, text: str) -> None:
        self.filename = filename
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character offset, both counted from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1


class Range(Struct, frozen=True, gc=False):
    """Character offsets into a source; `end` is exclusive."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def __str__(self) -> str:
        line, column = self.source.position(self.start)
        end_line, end_column = self.source.position(self.end)
        end = end_column if end_line == line else f"{end_line},{end_column}"
        return f"{self.source.filename}:{line},{column}-{end}"


class Difference(Struct):
    """The two values, known and without marks, that a failed `==` compared."""

    left: Any
    right: Any

    def __hash__(self) -> int:
        return 0  # collections have no hash, and the rest of a diagnostic tells it apart


class Diagnostic(Struct, frozen=True):
    severity: Literal["error", "warning"]
    summary: str
    detail: str = ""
    range: Range | None = None
    # A provider knows no files: it names the argument at fault, and the engine finds the range.
    path: tuple[str | int, ...] = ()
    address: str = ""
    # What the failing expression referred to, such as ("var.size", 'is "big"'). Never a sensitive value.
    values: tuple[tuple[str, str], ...] = ()
    difference: Difference | None = None
    checked: str = ""  # the variable, output, resource instance or check block whose condition does not hold
    # For a deprecated variable or output: where the module that declares it comes from.
    deprecation: Literal["", "local", "downloaded"] = ""
    cause: str = ""  # messages that share one are a single problem, which is shown once

    def at(self, range: Range | None, address: str = "") -> "Diagnostic":
        """Adds a place and an address where this message has none."""
        return structs.replace(self, range=self.range or range, address=self.address or address)

    def __str__(self) -> str:
        return ": ".join(str(part) for part in (self.range, self.summary, self.detail) if part)


class BermError(Exception):
    """Any failure that the user can act on."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(summary: str, detail: str = "", range: Range | None = None, path: tuple[str | int, ...] = ()) -> Diagnostic:
    return Diagnostic("error", summary, detail, range, path)


def warning(summary: str, detail: str = "", range: Range | None = None, path: tuple[str | int, ...] = ()) -> Diagnostic:
    return Diagnostic("warning", summary, detail, range, path)


def failure(summary: str, detail: str = "", range: Range | None = None, path: tuple[str | int, ...] = ()) -> BermError:
    """One error, ready to raise."""
    return BermError(error(summary, detail, range, path))


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def raise_errors(diagnostics: list[Diagnostic]) -> None:
    """Raises all of the messages, warnings included, if any of them is an error."""
    if has_errors(diagnostics):
        raise BermError(*diagnostics)


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append to a detail, with its leading space; empty when nothing is close."""
    from difflib import get_close_matches

    names = list(islice(candidates, _MOST_CANDIDATES + 1))
    close = get_close_matches(name, names, n=1, cutoff=0.7) if len(names) <= _MOST_CANDIDATES else []
    return f' Did you mean "{close[0]}"?' if close else ""


def explain(problem: Exception) -> tuple[Diagnostic, ...]:
    """Any exception as messages for the user, who never sees a traceback."""
    if isinstance(problem, BermError):
        return problem.diagnostics
    if isinstance(problem, RecursionError):
        return (error("Value nested too deeply", "A value has more levels than berm can follow. Up to 100 are safe."),)
    if isinstance(problem, OSError) and problem.filename:
        return (error("File access failed", f"{problem.filename}: {problem.strerror}."),)
    import logging
    import traceback

    logging.getLogger("berm").debug("internal error", exc_info=problem)
    frame = traceback.extract_tb(problem.__traceback__)[-1]
    # The exception's own text is left to the log, since it may quote a sensitive value.
    where = f"{type(problem).__name__} in {frame.name} ({frame.filename.rpartition('/berm/')[2]}:{frame.lineno})"
    return (error("Internal error", f"This is a bug in berm: {where}. TF_LOG=debug shows the details."),)
