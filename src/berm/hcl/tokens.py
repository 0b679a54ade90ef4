"""Splits valid native syntax into tokens, comments included, for tools that rewrite text."""

import re
from collections.abc import Iterator

from msgspec import Struct

from berm.hcl.expression_parser import HEREDOC
from berm.hcl.scanner import NAME, NUMBER, PLAIN_STRING, SYMBOL
from berm.hcl.template_parser import LINE_TEXT, QUOTED_TEXT, WHITESPACE

_CODE = re.compile(
    rf"[ \t]*+(?:(?P<name>{NAME}(?>\.{NAME})*+)|(?P<number>{NUMBER})|(?P<newline>\r?\n)"
    rf'|(?P<string>"{PLAIN_STRING}")'
    rf"|(?P<comment>(?:#|//)[^\n]*+\n?|/\*.*?\*/)|(?P<symbol>{SYMBOL}|~\}}|[^ \t]))",
    re.S,
).match


class Token(Struct, gc=False):
    """`kind` is the text itself for punctuation. Otherwise it is one of these:

    name (or several, joined by dots), number, newline, comment (with its newline, if it ends the line), string (a
    whole one of plain text), text (of a template), open_quote, close_quote, open_heredoc, close_heredoc,
    open_sequence (`${` or `%{`) and close_sequence.
    """

    kind: str
    text: str


def tokenize(text: str) -> Iterator[Token]:
    """The text must parse. Only the spaces between tokens are dropped."""
    # What encloses the position: "{", "$" for a template sequence, '"', or "<" followed by a heredoc's marker.
    enclosing = ["{"]
    position = 0
    while True:
        inside = enclosing[-1]
        if inside not in "{$":
            token = _template_token(text, position, inside)
            position += len(token.text)
        elif match := _CODE(text, position):
            kind = match.lastgroup or ""
            if kind != "symbol":
                position = match.end()
                yield Token(kind, match[kind])
                continue
            token = _symbol_token(text, match.start(kind), match[kind], inside)
            position = match.start(kind) + len(token.text)
        else:
            return
        if token.kind in ("}", "close_sequence", "close_quote", "close_heredoc"):
            enclosing.pop()
        elif token.kind in ("{", "open_quote"):
            enclosing.append(token.text)
        elif token.kind == "open_sequence":
            enclosing.append("$")
        elif token.kind == "open_heredoc":
            enclosing.append("<" + token.text.lstrip("<-").rstrip())
        yield token


def _symbol_token(text: str, start: int, symbol: str, inside: str) -> Token:
    if symbol == '"':
        return Token("open_quote", symbol)
    if symbol in ("}", "~}") and inside == "$":
        return Token("close_sequence", symbol)
    heredoc = symbol == "<" and HEREDOC(text, start)
    return Token("open_heredoc", heredoc[0]) if heredoc else Token(symbol, symbol)


def _template_token(text: str, position: int, inside: str) -> Token:
    match = (QUOTED_TEXT if inside == '"' else LINE_TEXT)(text, position)
    assert match
    line = match[0]
    if not line and text[position] == '"':
        return Token("close_quote", '"')
    if not line:
        return Token("open_sequence", text[position : position + 2 + text.startswith("~", position + 2)])
    whole_line = text[position - 1] == "\n" and (line.endswith("\n") or match.end() == len(text))
    if whole_line and line.strip(WHITESPACE) == inside[1:]:
        return Token("close_heredoc", line.rstrip("\r\n"))
    return Token("text", line)
