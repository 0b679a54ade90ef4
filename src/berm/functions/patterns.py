"""Regular expressions, in RE2's dialect."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from berm.functions.declare import QuotingError, builtin, limit_text
from berm.hcl.interface import FunctionError
from berm.values import DYNAMIC, STRING, List, Null, Object, Tuple, Type, Unknown, Value, list_of, object_of, tuple_of

_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
# Finds group names and `\C`, passing over quoted text, other escapes and character classes.
_SYNTAX = re.compile(r"\(\?P?<(\w+)>|(\\C)|\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?>\[:\^?\w+:\]|\\.|[^]])*+\]", re.DOTALL)


@lru_cache(maxsize=512)
def _compile(pattern: str, position: int | None = None) -> Any:
    import re2

    if any(token[2] for token in _SYNTAX.finditer(pattern)):
        raise FunctionError("invalid regexp pattern: invalid escape sequence in \\C", position)
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as problem:
        reason, _, part = problem.args[0].decode(errors="replace").partition(": ")
        raise QuotingError(f"invalid regexp pattern: {reason} in {{}}", part or pattern, argument=position) from None


def _matches(pattern: str, subject: bytes) -> Iterator[Any]:
    """As in Go, an empty match directly after another match does not count."""
    search = _compile(pattern).search
    position, previous_end = 0, -1
    while position <= len(subject) and (match := search(subject, position)):
        start, end = match.span()
        # RE2 works on bytes, and finds `\B` inside a character.
        if end != previous_end and not (end < len(subject) and subject[end] & 0xC0 == 0x80):
            yield match
        previous_end = end
        position = end + (start == end)


@lru_cache(maxsize=512)
def _group_names(pattern: str) -> list[str]:
    """In order. RE2's own index leaves out a name's second use."""
    return [token[1] for token in _SYNTAX.finditer(pattern) if token[1]]


def _match_type(pattern: str | Unknown, _: Value = "") -> Type:
    if isinstance(pattern, Unknown):
        return DYNAMIC
    count, names = _compile(pattern, 0).groups, _group_names(pattern)
    if names and len(names) < count:
        raise FunctionError("invalid regexp pattern: cannot mix both named and unnamed capture groups", 0)
    return object_of(dict.fromkeys(names, STRING)) if names else tuple_of([STRING] * count) if count else STRING


def _captures(match: Any, pattern: str) -> Value:
    groups = Tuple(Null(STRING) if group is None else group.decode() for group in match.groups())
    if names := _group_names(pattern):
        return Object(zip(names, groups, strict=True))
    return groups or str(match.group(), "utf-8")


@builtin(_match_type, pattern=STRING, string=STRING)
def regex(pattern: str, string: str) -> Value:
    _match_type(pattern)
    if not (match := next(_matches(pattern, string.encode()), None)):
        raise FunctionError("pattern did not match any part of the given string")
    return _captures(match, pattern)


@builtin(lambda pattern, _: list_of(_match_type(pattern)), pattern=STRING, string=STRING)
def regexall(pattern: str, string: str) -> Value:
    type = _match_type(pattern)
    return List([_captures(match, pattern) for match in _matches(pattern, string.encode())], type)


def _replacement_pieces(replacement: str, pattern: str) -> list[bytes | int]:
    """Literal text and group numbers. A reference to a group that does not exist stands for nothing."""
    compiled = _compile(pattern)
    numbers = {name.decode(): number for name, number in compiled.groupindex.items()}
    numbers |= {str(number): number for number in range(compiled.groups + 1)}
    pieces: list[bytes | int] = []
    end = 0
    for reference in _REFERENCE.finditer(replacement):
        name = reference[1] or reference[2]
        pieces += replacement[end : reference.start()].encode(), numbers.get(name, b"") if name else b"$"
        end = reference.end()
    return [*pieces, replacement[end:].encode()]


@builtin(STRING, str=STRING, substr=STRING, replace=STRING)
def replace(string: str, wanted: str, replacement: str) -> Value:
    if len(wanted) < 2 or not wanted[0] == wanted[-1] == "/":
        limit_text(len(string) + string.count(wanted) * (len(replacement) - len(wanted)))
        return string.replace(wanted, replacement)
    subject = string.encode()
    pieces = _replacement_pieces(replacement, wanted[1:-1])
    result = bytearray()
    end = 0
    for match in _matches(wanted[1:-1], subject):
        result += subject[end : match.start()]
        for piece in pieces:
            result += piece if isinstance(piece, bytes) else match.group(piece) or b""
            limit_text(len(result))
        end = match.end()
    return (result + subject[end:]).decode()
