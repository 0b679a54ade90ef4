"""Places in a file whose snippet shows nothing that could be a secret."""

from functools import cached_property

from msgspec import structs

from berm.diagnostics import Diagnostic, Range, Source


class Excerpt(Source):
    """Stands in for a file, and is blank but for one place. The blank lines are only made for a message."""

    def __init__(self, filename: str, line: int, prefix: str, subject: str) -> None:
        self.filename = filename
        self._blank_lines = line - 1
        self._shown = prefix + subject
        self.range = Range(self, line - 1 + len(prefix), line - 1 + len(self._shown))

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return "\n" * self._blank_lines + self._shown


def without_snippet(diagnostic: Diagnostic, filename: str) -> Diagnostic:
    if diagnostic.range is None:
        return diagnostic
    line, column = diagnostic.range.source.position(diagnostic.range.start)
    note = f"(column {column}; the line is not shown, as it may hold a secret)"
    return structs.replace(diagnostic, range=Excerpt(filename, line, "", note).range)
