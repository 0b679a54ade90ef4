"""Regular expressions, in RE2's dialect."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from berm.functions.declare import QuotingError, builtin, limit_text
from berm.hcl.interface import FunctionError
from berm.values import DYNAMIC, STRING, List, Null, Object, Tuple, Type, Unknown, Value, list_of, object_of, tuple_of

_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")


@lru_cache(maxsize=512)
def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as problem:
        reason, _, part = problem.args[0].decode(errors="replace").partition(": ")
        raise QuotingError(f"invalid regexp pattern: {reason} in {{}}", part or pattern) from None


def _matches(pattern: str, subject: bytes) -> Iterator[Any]:
    """As in Go, an empty match directly after another match does not count."""
    search = _compile(pattern).search
    position, previous_end = 0, -1
    while position <= len(subject) and (match := search(subject, position)):
        start, end = match.span()
        if end != previous_end:
            yield match
        position = previous_end = end
        if start == end:
            position += 1
            while position < len(subject) and subject[position] & 0xC0 == 0x80:
                position += 1


def _group_numbers(pattern: str) -> dict[str, int]:
    return {name.decode(): number for name, number in _compile(pattern).groupindex.items()}


def _match_type(pattern: str | Unknown, _: Value = "") -> Type:
    if isinstance(pattern, Unknown):
        return DYNAMIC
    count, names = _compile(pattern).groups, _group_numbers(pattern)
    if names and len(names) < count:
        raise FunctionError("invalid regexp pattern: cannot mix both named and unnamed capture groups", 0)
    return object_of(dict.fromkeys(names, STRING)) if names else tuple_of([STRING] * count) if count else STRING


def _captures(match: Any, names: dict[str, int]) -> Value:
    groups: list[Value] = [
        Null(STRING) if group is None else group.decode(errors="replace") for group in match.groups()
    ]
    if names:
        return Object({name: groups[number - 1] for name, number in names.items()})
    return Tuple(groups) if groups else str(match.group(), errors="replace")


@builtin(_match_type, pattern=STRING, string=STRING)
def regex(pattern: str, string: str) -> Value:
    _match_type(pattern)
    if not (match := _compile(pattern).search(string.encode())):
        raise FunctionError("pattern did not match any part of the given string")
    return _captures(match, _group_numbers(pattern))


@builtin(lambda pattern, _: list_of(_match_type(pattern)), pattern=STRING, string=STRING)
def regexall(pattern: str, string: str) -> Value:
    type, names = _match_type(pattern), _group_numbers(pattern)
    return List([_captures(match, names) for match in _matches(pattern, string.encode())], type)


def _replacement_pieces(replacement: str, pattern: str) -> list[bytes | int]:
    """Literal text and group numbers. A reference to a group that does not exist stands for nothing."""
    numbers = _group_numbers(pattern) | {str(number): number for number in range(_compile(pattern).groups + 1)}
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
    return (result + subject[end:]).decode(errors="replace")
