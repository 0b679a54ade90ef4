"""Strings and heredocs, whose escapes and indents are read differently today."""

import re
from collections.abc import Callable

from berm.upgrade.kinds import BOOL, STRING
from berm.upgrade.page import Depth, Page
from berm.upgrade.syntax import Call, Node, Reference, String, bare

_ESCAPE = re.compile(r"(?:\\x[0-9a-fA-F]{2}|\\[0-3][0-7]{2})+|\\.")
_CONTROLS = {"\\a": "\\u0007", "\\b": "\\u0008", "\\f": "\\u000c", "\\v": "\\u000b"}


def _escape(match: re.Match[str]) -> str:
    if len(match[0]) == 2:
        return _CONTROLS.get(match[0], match[0])
    try:
        text = match[0].encode().decode("unicode_escape").encode("latin-1").decode()
    except UnicodeError:
        return match[0]
    return "".join(f"\\u{ord(each):04x}" if ord(each) < 0x10000 else f"\\U{ord(each):08x}" for each in text)


def _text(page: Page, string: String, text: str, before_slot: bool) -> str:
    if not string.heredoc:
        text = _ESCAPE.sub(_escape, text)
    if page.depth < Depth.MEANING:
        return re.sub(r"(?<!%)%\{", "%%{", text)
    # `$$` stood for one dollar anywhere. Today it does so only before a brace.
    text = text.replace("$$", "$").replace("${", "$${").replace("%{", "%%{")
    return re.sub(r"\$+\Z", lambda dollars: f'${{"{dollars[0]}"}}', text) if before_slot else text


def template(page: Page, string: String, expression: Callable[[Node], str]) -> str:
    if string.unreadable:
        raise string.unreadable
    pieces: list[str] = []
    done, end = string.body
    for slot in string.slots:
        pieces.append(_text(page, string, page.text[done : slot.start], True))
        pieces.append(page.splice(slot, [(slot.inner, expression(slot.inner))]))
        done = slot.end
        inner = bare(slot.inner)
        from_variable = isinstance(inner, Reference) and inner.parts[0] == "var" and not string.only
        if page.depth == Depth.MEANING and from_variable and page.kinds(inner) - STRING == BOOL:
            detail = 'A variable set to true or false could appear as "1" or "0" in 0.11, and is "true" or "false" now.'
            page.ask(inner, "Boolean in a string", detail + " If the text must stay the same, append ? 1 : 0.")
    text = _delimited(page, string, "".join(pieces) + _text(page, string, page.text[done:end], False))
    return f'replace({text}{page.line_break(string)}, "\\r\\n", "\\n")' if _has_windows_lines(page, string) else text


def literal(page: Page, string: String) -> str:
    """Where nothing was interpolated: a .tfvars file, a default or a description."""
    text = string.text if string.heredoc else _ESCAPE.sub(_escape, string.text)
    refused = string.unreadable or any(isinstance(slot.inner, (Reference, Call)) for slot in string.slots)
    if refused or (string.slots and page.depth == Depth.MEANING):
        text = re.sub(r"(?<!\$)\$\{", "$${", text)
        if not string.heredoc:
            text = re.sub(r'\\.|["\n\r]', lambda m: {'"': '\\"', "\n": "\\n", "\r": ""}.get(m[0], m[0]), text)
    text = re.sub(r"(?<!%)%\{", "%%{", text)
    if _has_windows_lines(page, string):  # no function may be called here
        lines = (re.sub(r'["\\]', r"\\\g<0>", line.removesuffix("\r")) for line in _outdented(page, string, text)[0])
        return '"' + "".join(line + "\\n" for line in lines) + '"'
    return _delimited(page, string, text)


def _has_windows_lines(page: Page, string: String) -> bool:
    """0.11 read CRLF as LF. Today a heredoc keeps it, which would change `user_data` and replace a server."""
    return page.depth == Depth.MEANING and string.heredoc and "\r\n" in string.text


def _outdented(page: Page, string: String, body: str) -> tuple[list[str], int]:
    """The lines of a heredoc as 0.11 read them. It removed the indent of the closing marker, if every line had it."""
    closing, lines = page.text[string.body[1] : string.end], body.split("\n")[:-1]
    indent = closing.removesuffix(closing.lstrip()) if page.text.startswith("<<-", string.start) else ""
    removed = len(indent) if all(line.startswith(indent) for line in lines) else 0
    return [line[removed:] for line in lines], removed


def _delimited(page: Page, string: String, body: str) -> str:
    opening, closing = page.text[string.start : string.body[0]], page.text[string.body[1] : string.end]
    if page.depth == Depth.MEANING and opening.startswith("<<-"):
        # Today the smallest indent goes, except from blank lines.
        lines, removed = _outdented(page, string, body)
        filled = [line for line in lines if line.strip()]
        if (filled and all(line[0].isspace() for line in filled)) or (removed and len(filled) < len(lines)):
            return "<<" + opening[3:] + "".join(line + "\n" for line in lines) + closing.lstrip()
    return opening + body + closing
