"""The lines of a file around a range, and the block that holds them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from berm.diagnostics import Range, Source

# A name applies from its offset until the next one's; an empty name is outside any block.
Outline = Iterator[tuple[int, str]]

# The parser cannot serve here, because many diagnostics are about files that it refuses.
_CODE = r'(?:#|//).*|/\*(?s:.*?)(?:\*/|\Z)|<<-?(?P<heredoc>[\w-]+)\r?\n|[{}"]'
_TEMPLATE = r'\\.|\$\$\{|%%\{|[$%]\{|["\n]'
_LONGEST_NAME = 500  # so that an absurd file costs no more than its length
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_LABEL = rf"{_STRING}|[\w-]+"
_HEADER = rf"\ufeff?\s*([\w-]+)\b((?:\s*{_STRING}|\s+[\w-]+)*)\s*"


class Snippet(Struct, frozen=True):
    block: str
    first_line: int
    # Whole lines, cut where the range starts and ends.
    before: str
    marked: str
    after: str


def snippet_of(range: Range) -> Snippet:
    """An empty range marks one character."""
    source = range.source
    text = source.text
    start = min(range.start, len(text))
    end = max(range.end, start + 1)
    line_start = text.rfind("\n", 0, start) + 1
    line_end = text.find("\n", end - 1)
    code = text[line_start : None if line_end < 0 else line_end].removesuffix("\r")
    parts = code[: start - line_start], code[start - line_start : end - line_start], code[end - line_start :]
    offsets, names = _outline(source, 1 << start.bit_length())
    block = names[bisect_right(offsets, start - 1) - 1]
    return Snippet(block, source.position(start)[0], *(part.replace("\r\n", "\n") for part in parts))


@lru_cache(maxsize=32)
def _outline(source: Source, reach: int) -> tuple[list[int], list[str]]:
    """Reads only the start of the file. Reaches are powers of two, so that many diagnostics share a few readings."""
    entries = [
        (-1, ""),
        *(_json_paths if source.filename.endswith(".json") else _top_blocks)(source.text[: reach + _LONGEST_NAME]),
    ]
    return [offset for offset, _ in entries], [name for _, name in entries]


def _top_blocks(text: str) -> Outline:
    code, template = re.compile(_CODE), re.compile(_TEMPLATE)
    open_tokens: list[str] = []
    position = 0
    while match := (template if open_tokens[-1:] == ['"'] else code).search(text, position):
        token, position = match[0], match.end()
        if match.lastgroup == "heredoc":
            closing = re.compile(rf"^[ \t]*{re.escape(match['heredoc'])}[ \t\r]*$", re.M).search(text, position)
            position = closing.end() if closing else len(text)
        elif token in ("}", "\n") or (token == '"' and match.re is template):
            del open_tokens[-1:]
            if token == "}" and not open_tokens:
                yield position, ""
        elif token in ("{", "${", "%{", '"'):
            if token == "{" and not open_tokens:
                yield from _header(text, match.start())
            open_tokens.append(token)


def _header(text: str, brace: int) -> Outline:
    earliest = max(brace - _LONGEST_NAME, 0)
    if header := re.compile(_HEADER).fullmatch(text, max(text.rfind("\n", earliest, brace) + 1, earliest), brace):
        labels = [label if label.startswith('"') else f'"{label}"' for label in re.findall(_LABEL, header[2])]
        yield header.start(1), " ".join([header[1], *labels])


def _json_paths(text: str) -> Outline:
    """Such as `resource.terraform_data.a`: the path to the innermost object or array."""
    paths = [""]
    indices: list[int | None] = [None]  # of the present element, for each open array
    last_string = ""
    for match in re.finditer(rf"{_STRING}|[][{{}},]", text):
        token, index = match[0], indices[-1]
        if token in "{[":
            step = f"[{index}]" if index is not None else f".{last_string}" if len(paths) > 1 else ""
            paths.append((paths[-1] + step).removeprefix(".")[:_LONGEST_NAME])
            indices.append(0 if token == "[" else None)
            yield match.start(), paths[-1]
        elif token in "}]" and len(paths) > 1:
            del paths[-1], indices[-1]
            yield match.end(), paths[-1]
        elif token == ",":
            indices[-1] = None if index is None else index + 1
        else:
            last_string = token[1:-1]
