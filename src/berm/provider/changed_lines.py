"""The lines or JSON values in which two texts differ. What they share is never shown, whether it is masked or not."""

import json
import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from berm.provider.redaction import HIDDEN, masked_lines, masked_members, split_lines
from berm.provider.texts import Row
from berm.values.alignment import align

_SAME = "(same text)"
_LONGEST_PATH = 200
_TELLS_NOTHING = ("", "true", "false", "null")


class _Line(NamedTuple):
    place: Hashable  # in JSON, the path without its indices, which shift
    text: str
    label: str
    masked: str


class Changes(NamedTuple):
    rows: tuple[Row, ...]  # none if the texts differ only in layout
    noun: str  # for what a row stands for


def split_json(text: str) -> tuple[str, Any] | None:
    """The comments that come first, such as "#cloud-config", and the document after them."""
    comments = re.match(r"\s*(#.*\n\s*)*", text)
    assert comments
    rest = text[comments.end() :]
    try:
        return (comments[0], json.loads(rest)) if rest.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


@lru_cache(maxsize=16)  # many servers often share one text
def changed_lines(before: str, after: str) -> Changes:
    old, new = _values(before), _values(after)
    if old is None or new is None:
        return Changes(tuple(_rows(_lines(before), _lines(after))), "line")
    # If values have only passed from one element of a list to the next, nothing but their indices tells.
    rows = tuple(_rows(old, new)) or tuple(_rows(_indexed(old), _indexed(new)))
    return Changes(rows, "value")


def _indexed(lines: list[_Line]) -> list[_Line]:
    return [line._replace(place=line.label) for line in lines]


def _lines(text: str) -> list[_Line]:
    lines = split_lines(text.rstrip()) if text.strip() else []
    return [_Line(None, line, "", masked) for line, masked in zip(lines, masked_lines(lines), strict=True)]


def _values(text: str) -> list[_Line] | None:
    if (parts := split_json(text)) is None:
        return None if text else []
    try:
        return [*_lines(parts[0]), *_leaves(parts[1], 0, "", secret=False)]
    except RecursionError:
        return None


def _leaves(value: Any, place: int, path: str, *, secret: bool) -> Iterator[_Line]:
    """Each line of a string is one. Within a secret, the keys are hidden too."""
    if isinstance(value, (dict, list)) and value:
        for key, step, item, is_secret in masked_members(value):
            inner = path if secret else (path + step)[-_LONGEST_PATH:]
            yield from _leaves(item, hash((place, key)), inner, secret=secret or is_secret)
        return
    lines = split_lines(value) if isinstance(value, str) else [value]
    shown = masked_lines(lines, is_value=True) if isinstance(value, str) else lines
    for line, masked in zip(lines, shown, strict=True):
        is_hidden = masked == HIDDEN or (secret and value and value is not True)
        yield _Line(place, json.dumps(line), f"{path} = " if path else "", HIDDEN if is_hidden else json.dumps(masked))


def _core(line: _Line) -> str:
    """Without what a new neighbour or a new parent changes."""
    return line.text.rstrip(" \t,\\").lstrip()


def _rows(old: list[_Line], new: list[_Line]) -> Iterator[Row]:
    pairs = list(align([line[:2] for line in old], [line[:2] for line in new], lambda left, right: False))
    gone = {left: old[left] for left, right in pairs if left is not None and right is None}
    come = {right: new[right] for left, right in pairs if right is not None and left is None}
    if not (gone or come):
        return
    moved = set(map(_core, gone.values())).intersection(map(_core, come.values())).difference(_TELLS_NOTHING)

    def row(left: int | None, right: int | None) -> tuple[Literal["delete", "create"], str] | None:
        if left is not None and right is not None:
            return None
        line = come[right or 0] if left is None else gone[left]
        text = line.text.replace(_core(line), _SAME, 1) if _core(line) in moved else line.masked
        return "create" if left is None else "delete", line.label + text

    for same, run in groupby(row(*pair) for pair in pairs):
        count = len(list(run))
        yield from [count] if same is None else [same] * (1 if same[1].endswith((HIDDEN, _SAME)) else count)
