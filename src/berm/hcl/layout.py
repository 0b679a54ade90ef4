"""The canonical spacing of tokens: indents, gaps, and aligned equals signs and comments. Line breaks never move."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from berm.hcl.tokens import Token

_NESTING = {
    **dict.fromkeys(("{", "[", "(", "open_sequence"), 1),
    **dict.fromkeys(("}", "]", ")", "close_sequence"), -1),
}
_NO_GAP_AFTER = frozenset((".", "text", "open_quote", "open_heredoc"))
_NO_GAP_BEFORE = frozenset(("newline", ".", ",", "...", "text", "close_quote", "close_heredoc"))
# After one of these, a minus is a sign.
_BEFORE_OPERAND = frozenset(("", *"({[=:,?+-*/%<>!", "==", "!=", "<=", ">=", "&&", "||"))
_KIND = attrgetter("kind")
_CONTINUES_NUMBER = re.compile(r"(?:[eE]-?)?[0-9]").match


class _Line(Struct):
    """`code` grows as the columns are laid out from left to right."""

    code: str
    value: str  # from the equals sign on, when that is to be aligned
    comment: str


def lay_out(tokens: Iterable[Token]) -> str:
    open_brackets: list[int] = []  # for each level of indent, how many brackets the line that began it left open
    lines = [_line(line, open_brackets) for line in _split_lines(tokens)]
    _align(lines, attrgetter("value"))
    _align(lines, attrgetter("comment"))
    return "".join(line.code for line in lines)


def _split_lines(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """A heredoc's own lines do not count."""
    line = []
    for token in tokens:
        line.append(token)
        if token.kind == "newline" or (token.kind == "comment" and token.text.endswith("\n")):
            yield line
            line = []
    if line:
        yield line


def _line(tokens: list[Token], open_brackets: list[int]) -> _Line:
    if tokens[0].kind == "newline":
        return _Line(tokens[0].text, "", "")
    comment = tokens.pop().text if len(tokens) > 1 and tokens[-1].kind == "comment" else ""
    split, opened = _shape(tuple(map(_KIND, tokens)))
    indent = "  " * _indent(opened, open_brackets)
    return _Line(indent + _spaced(tokens[:split]), _spaced(tokens[split:]), comment)


@lru_cache(maxsize=1024)
def _shape(kinds: tuple[str, ...]) -> tuple[int, int]:
    """Where the part of a line that is aligned starts, and how many brackets the line leaves open."""
    split = kinds.index("=", 1) if "=" in kinds[1:] else len(kinds)
    if _net_nesting(kinds[split:]):
        split = len(kinds)
    counted = kinds[:split]
    if "open_heredoc" in counted:
        counted = counted[: counted.index("open_heredoc")]
    return split, _net_nesting(counted)


def _net_nesting(kinds: tuple[str, ...]) -> int:
    return sum([_NESTING[kind] for kind in kinds if kind in _NESTING])


def _indent(opened: int, open_brackets: list[int]) -> int:
    """However many brackets a line opens, it indents what follows by one level."""
    if opened > 0:
        open_brackets.append(opened)
        return len(open_brackets) - 1
    while opened < 0 and open_brackets:
        opened += open_brackets.pop()
    if opened > 0:
        open_brackets.append(opened)
    return len(open_brackets)


def _spaced(tokens: list[Token]) -> str:
    if not tokens:
        return ""
    earlier, left = "", tokens[0]
    pieces = [left.text]
    for right in tokens[1:]:
        if left.kind == "." and earlier == "number" and _CONTINUES_NUMBER(right.text):
            pieces.append(" ")  # the indexes in `a.0. 1` must not become one number
        elif _has_gap(earlier, left.kind, right.kind, left.text == "in"):
            pieces.append(" ")
        pieces.append(right.text)
        earlier, left = left.kind, right
    return "".join(pieces)


@cache
def _has_gap(earlier: str, a: str, b: str, a_is_in: bool) -> bool:
    """Between tokens of the kinds `a` and `b`, after one of the kind `earlier`."""
    if a in _NO_GAP_AFTER or b in _NO_GAP_BEFORE or (a, b) in (("name", "("), ("name", "::"), ("::", "name")):
        return False
    if a == "," or (a_is_in and earlier == "name"):
        return True
    if a == "!" or (b == "[" and (a in ("name", "number") or _NESTING.get(a) == -1)):
        return False
    if a == "-":
        return earlier not in _BEFORE_OPERAND
    if a == "{" or b == "}":
        return (a, b) != ("{", "}")
    if (a, b) in (("open_sequence", "{"), ("}", "close_sequence")):
        return True
    return (a, b) != ("close_sequence", "open_sequence") and _NESTING.get(a) != 1 and _NESTING.get(b) != -1


def _align(lines: list[_Line], column: Callable[[_Line], str]) -> None:
    """Appends a column to the lines that have it, at one position for each unbroken run of them."""
    for present, group in groupby(lines, lambda line: bool(column(line))):
        if present:
            run = [(line, _width(line.code)) for line in group]
            widest = max(width for _, width in run)
            for line, width in run:
                line.code += " " * (widest - width + 1) + column(line)


def _width(text: str) -> int:
    if text.isascii():
        return len(text) - text.count("\r\n")
    import regex

    return len(regex.findall(r"\X", text))
