"""File name patterns: `*`, `**`, `?`, `[...]`, `{a,b}` and backslash escapes. Wildcards match dot files too."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from berm.hcl.interface import FunctionError

_MAX_ALTERNATIVES = 10_000
_CLASS = r"\[[!^]?+(?:\\.|[^]\\])+\]"
_TOKEN = re.compile(rf"\\.|{_CLASS}|.", re.DOTALL)


def _malformed() -> FunctionError:
    return FunctionError("syntax error in pattern")


def _alternatives(pattern: str) -> list[str]:
    """The pattern with its braces multiplied out."""
    current = [""]
    open_braces: list[tuple[list[str], list[str]]] = []  # what comes before each, and its finished choices
    for token in _TOKEN.findall(pattern):
        if token == "{":
            open_braces.append((current, []))
            current = [""]
        elif token == "," and open_braces:
            open_braces[-1][1].extend(current)
            current = [""]
        elif token == "}" and open_braces:
            starts, choices = open_braces.pop()
            if len(starts) * (len(choices) + len(current)) > _MAX_ALTERNATIVES:
                raise FunctionError(f"the pattern has more than the limit of {_MAX_ALTERNATIVES:,} alternatives")
            current = [start + choice for start in starts for choice in choices + current]
        elif token in ("[", "\\"):
            raise _malformed()
        else:
            current = [start + token for start in current]
    if open_braces:
        raise _malformed()
    return current


def _for_fnmatch(token: re.Match[str]) -> str:
    if token[0].startswith("\\"):
        return f"[{token[0][1]}]" if token[0][1] in "*?[" else token[0][1]
    if not token[0].startswith("["):
        return token[0]
    negated = token[0][1] in "!^"
    members = re.findall(r"\\?.", token[0][1 + negated : -1], re.DOTALL)
    # fnmatch has no escapes: `]` is literal only in first place, and `-` only in last.
    members.sort(key=lambda member: {"\\]": -1, "\\-": 1, "\\!": 1}.get(member, 0))
    return "[" + "!" * negated + "".join(member[-1] for member in members) + "]"


def _children(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _walk(path: str, segments: list[str], ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    if not segments:
        yield path
        return
    first, *rest = segments
    if first == "**":
        # Links to folders are followed, but not in circles.
        if os.path.isdir(path) and (real := os.path.realpath(path)) not in ancestors:
            yield from _walk(path, rest or ["*"])
            for name in _children(path):
                yield from _walk(os.path.join(path, name), segments, (*ancestors, real))
    elif set(first).isdisjoint("*?[\\"):
        if os.path.exists(child := os.path.join(path, first)):
            yield from _walk(child, rest)
    else:
        wanted = _TOKEN.sub(_for_fnmatch, first)
        for name in _children(path):
            if fnmatchcase(name, wanted):
                yield from _walk(os.path.join(path, name), rest)


def glob(folder: str, pattern: str) -> set[str]:
    """The paths under `folder` that match."""
    # Repeating `**` adds no matches, only work.
    patterns = {re.sub(r"(?<![^/])(\*\*/)+", "**/", alternative) for alternative in _alternatives(pattern)}
    return {match for each in patterns for match in _walk(folder, each.split("/"))}
