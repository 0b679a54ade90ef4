"""Functions on strings."""

from collections.abc import Callable
from itertools import chain

from berm.functions.declare import NULLABLE, STRINGS, UNKNOWNS, WHOLLY_KNOWN, Takes, builtin, limit_text, whole
from berm.functions.graphemes import graphemes
from berm.hcl.interface import FunctionError
from berm.hcl.template_parser import WHITESPACE
from berm.values import BOOL, NUMBER, STRING, List, Null, Number, Unknown, Value


def _simple_case(character: str, *mappings: Callable[[str], str]) -> str:
    """The peers map each character to exactly one: "ß" does not become "SS"."""
    return next((mapped for mapping in mappings if len(mapped := mapping(character)) == 1), character)


@builtin(STRING, str=STRING)
def upper(string: str) -> Value:
    return string.upper() if string.isascii() else "".join(_simple_case(each, str.upper, str.title) for each in string)


@builtin(STRING, str=STRING)
def lower(string: str) -> Value:
    return string.lower() if string.isascii() else "".join(each.lower()[0] for each in string)


def _ends_word(character: str) -> bool:
    return not (character.isalnum() or character == "_") if character.isascii() else character in WHITESPACE


@builtin(STRING, str=STRING)
def title(string: str) -> Value:
    pairs = zip(" " + string, string, strict=False)
    return "".join(_simple_case(each, str.title) if _ends_word(before) else each for before, each in pairs)


@builtin(STRING, str=STRING)
def chomp(string: str) -> Value:
    return string.rstrip("\r\n")


@builtin(STRING, str=STRING)
def trimspace(string: str) -> Value:
    return string.strip(WHITESPACE)


@builtin(STRING, str=STRING, cutset=STRING)
def trim(string: str, cutset: str) -> Value:
    return string.strip(cutset)


@builtin(STRING, str=STRING, prefix=STRING)
def trimprefix(string: str, prefix: str) -> Value:
    return string.removeprefix(prefix)


@builtin(STRING, str=STRING, suffix=STRING)
def trimsuffix(string: str, suffix: str) -> Value:
    return string.removesuffix(suffix)


@builtin(BOOL, str=Takes(STRING, UNKNOWNS), prefix=STRING)
def startswith(string: str | Unknown, prefix: str) -> Value:
    if isinstance(string, Unknown):
        return (
            string.prefix.startswith(prefix) if len(string.prefix.encode()) >= len(prefix.encode()) else Unknown(BOOL)
        )
    return string.startswith(prefix)


@builtin(BOOL, str=STRING, suffix=STRING)
def endswith(string: str, suffix: str) -> Value:
    return string.endswith(suffix)


@builtin(BOOL, NULLABLE, str=STRING, substr=STRING)
def strcontains(string: str, part: str) -> Value:
    return part in string


@builtin(STRING, str=STRING)
def strrev(string: str) -> Value:
    return "".join(reversed(graphemes(string)))


@builtin(STRING, str=STRING, offset=NUMBER, length=NUMBER)
def substr(string: str, offset: Number, length: Number) -> Value:
    start, count = whole(offset), whole(length)
    characters = graphemes(string)
    first = max(len(characters) + start, 0) if start < 0 else start
    # With a negative offset, the peers take a length of zero to mean the rest.
    return "".join(characters[first : None if count < 0 or (count == 0 and start < 0) else first + count])


@builtin(STRING, spaces=NUMBER, str=STRING)
def indent(spaces: Number, string: str) -> Value:
    if (width := whole(spaces)) < 0:
        raise FunctionError("the number of spaces must not be negative")
    limit_text(len(string) + width * max(string.count("\n"), 1))
    return string.replace("\n", "\n" + " " * width)


@builtin(STRING, separator=STRING, lists=Takes(STRINGS, WHOLLY_KNOWN))
def join(separator: str, *lists: List) -> Value:
    if not lists:
        raise FunctionError("at least one list is required")
    for position, strings in enumerate(lists, 1):
        if (null := Null(STRING)) in strings:
            where = f"element {strings.index(null)}" + (f" of list {position}" if len(lists) > 1 else "")
            raise FunctionError(f"{where} is null; cannot concatenate null values", position)
    parts = list(map(str, chain(*lists)))
    limit_text(sum(map(len, parts)) + len(separator) * len(parts))
    return separator.join(parts)


@builtin(STRINGS, separator=STRING, str=STRING)
def split(separator: str, string: str) -> Value:
    return List(string.split(separator) if separator else string, STRING)
