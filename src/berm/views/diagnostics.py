"""Errors and warnings, as text and as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import structs

from berm.diagnostics import Diagnostic, Difference, Range, Source, has_errors
from berm.views.snippet import snippet_of
from berm.views.style import Style, one_line, printable

_KEPT_AT_EACH_END = 300
# Each of these says something of its own, although they share a summary.
_NEVER_CONSOLIDATED = frozenset({"Check block assertion failed", "Check block assertion known after apply"})


def format_diagnostics(
    diagnostics: Iterable[Diagnostic],
    style: Style,
    *,
    compact_warnings: bool = False,
    consolidate_warnings: bool = True,
    consolidate_errors: bool = False,
) -> str:
    """Warnings come first. They are compact only when there is no error, which they may help to explain."""
    ordered = in_order(diagnostics)
    groups = _grouped(ordered, {"warning": consolidate_warnings, "error": consolidate_errors})
    if compact_warnings and groups and not has_errors(ordered):
        return _compact(groups, style)
    return "".join(_full(group, style) for group in groups)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Without repeats, and by severity and then place."""

    def rank(diagnostic: Diagnostic) -> tuple[object, ...]:
        if not (range := diagnostic.range):
            return (diagnostic.severity == "error",)
        filename = range.source.filename
        return diagnostic.severity == "error", filename.count("/"), filename, range.start, range.end

    # A file that was read twice has two sources, so ranges are compared by name.
    distinct = {(rank(each), each.summary, each.detail, each.address, each.values): each for each in diagnostics}
    problems: dict[object, list[Diagnostic]] = {}
    for position, each in enumerate(sorted(distinct.values(), key=rank)):
        problems.setdefault(each.cause or position, []).append(each)
    return [_as_one(first, len(others)) for first, *others in problems.values()]


def _as_one(first: Diagnostic, others: int) -> Diagnostic:
    more = f"{others} more objects" if others > 1 else "one more object"
    return structs.replace(first, detail=f"{first.detail}\n\nThe same holds for {more}.") if others else first


def _grouped(diagnostics: list[Diagnostic], consolidate: dict[str, bool]) -> list[list[Diagnostic]]:
    groups: dict[object, list[Diagnostic]] = {}
    for position, each in enumerate(diagnostics):
        joins = consolidate[each.severity] and each.range and each.summary not in _NEVER_CONSOLIDATED
        groups.setdefault((each.severity, each.summary) if joins else position, []).append(each)
    return list(groups.values())


def _compact(groups: list[list[Diagnostic]], style: Style) -> str:
    lines = ["", style.paint("Warnings:", "bold", "yellow"), ""]
    for first, *others in groups:
        lines.append(f"- {printable(first.summary)}")
        if first.range:
            lines.append(f"  {_place(first.range)}" + (f" (and {len(others)} more)" if others else ""))
    return "\n".join([*lines, "", "To see the full warning notes, run berm without -compact-warnings.", ""])


def _place(range: Range) -> str:
    return f"on {one_line(range.source.filename)} line {range.line}"


def _full(group: list[Diagnostic], style: Style) -> str:
    first, others = group[0], len(group) - 1
    color = "red" if first.severity == "error" else "yellow"
    title = style.paint(f"{first.severity.capitalize()}: ", "bold", color)
    summary = "\n".join(style.paint(line, "bold") for line in printable(first.summary).split("\n"))
    lines = [title + summary, ""]
    if first.address:
        lines.append(f"  with {one_line(first.address)},")
    if first.range:
        lines += [*_excerpt(first, first.range, style), ""]
    paragraphs = [printable(first.detail.replace("\r\n", "\n"))] if first.detail else []
    if others:
        count = f"{others} more similar {first.severity}s" if others > 1 else f"one more similar {first.severity}"
        paragraphs.append(f"(and {count} elsewhere)")
    if paragraphs:
        lines.append(style.wrap("\n\n".join(paragraphs), margin=2 if style.color else 0))
    text = "\n".join(lines)
    if not style.color:
        return f"\n{text}\n"
    bar = style.paint("│", color)
    barred = "".join(f"{bar} {line}\n" for line in text.split("\n"))
    return f"{style.paint('╷', color)}\n{barred}{style.paint('╵', color)}\n"


def _excerpt(diagnostic: Diagnostic, range: Range, style: Style) -> Iterator[str]:
    snippet = snippet_of(range)
    yield f"  {_place(range)}{f', in {one_line(snippet.block)}' if snippet.block else ''}:"
    marked = "\n".join(style.paint(_abridged(line), "underline") for line in snippet.marked.split("\n"))
    code = _abridged(snippet.before) + marked + _abridged(snippet.after)
    for number, line in enumerate(code.split("\n"), snippet.first_line):
        yield f"{number:4}: {line}"
    if diagnostic.values:
        yield "    " + style.paint("├" + "─" * 16, "gray")
    for name, statement in sorted(diagnostic.values):
        yield f"    {style.paint('│', 'gray')} {style.paint(one_line(name), 'bold')} {one_line(statement)}"
    if diagnostic.difference:
        yield from _difference(diagnostic.difference, style)


def _difference(difference: Difference, style: Style) -> Iterator[str]:
    from berm.values import DYNAMIC
    from berm.views.diff.compare import compare
    from berm.views.diff.writer import Writer

    text = Writer(style, show_sensitive=False).write(compare(difference.left, difference.right, DYNAMIC))
    yield "    " + style.paint("├" + "─" * 16, "gray")
    for line in (style.paint("Diff: ", "bold"), *f"    {text}".split("\n")):
        yield f"    {style.paint('│', 'gray')} {line}"


def _difference_json(difference: Difference) -> dict[str, Any]:
    from berm.values import to_plain
    from berm.views.json_values import sensitive_mask

    return {
        "before": to_plain(difference.left),
        "after": to_plain(difference.right),
        "after_unknown": False,
        "before_sensitive": sensitive_mask(difference.left),
        "after_sensitive": sensitive_mask(difference.right),
    }


def _abridged(code: str) -> str:
    """A generated file may be one line of megabytes."""
    return printable(
        code if len(code) <= 2 * _KEPT_AT_EACH_END else f"{code[:_KEPT_AT_EACH_END]}…{code[-_KEPT_AT_EACH_END:]}"
    )


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
    data: dict[str, Any] = {"severity": diagnostic.severity, "summary": diagnostic.summary, "detail": diagnostic.detail}
    if diagnostic.address:
        data["address"] = diagnostic.address
    if not (range := diagnostic.range):
        return data
    start = _position(range.source, range.start)
    end = _position(range.source, range.end)
    if start == end:
        end = {"line": end["line"], "column": end["column"] + 1, "byte": end["byte"] + 1}
    data["range"] = {"filename": range.source.filename, "start": start, "end": end}
    snippet = snippet_of(range)
    data["snippet"] = {
        "context": snippet.block or None,
        "code": snippet.before + snippet.marked + snippet.after,
        "start_line": snippet.first_line,
        "highlight_start_offset": len(snippet.before.encode()),
        "highlight_end_offset": len((snippet.before + snippet.marked).encode()),
        "values": [{"traversal": name, "statement": statement} for name, statement in sorted(diagnostic.values)],
    }
    if diagnostic.difference:
        data["difference"] = _difference_json(diagnostic.difference)
    return data


def _position(source: Source, offset: int) -> dict[str, int]:
    line, column = source.position(offset)
    byte = offset if source.text.isascii() else len(source.text[:offset].encode())
    return {"line": line, "column": column, "byte": byte}


def validation_json(diagnostics: Iterable[Diagnostic]) -> dict[str, Any]:
    ordered = in_order(diagnostics)
    errors = sum(diagnostic.severity == "error" for diagnostic in ordered)
    return {
        "format_version": "1.0",
        "valid": not errors,
        "error_count": errors,
        "warning_count": len(ordered) - errors,
        "diagnostics": [diagnostic_json(diagnostic) for diagnostic in ordered],
    }
