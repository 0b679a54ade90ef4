"""YAML, with the peers' rules for what a scalar means. PyYAML only finds the structure."""

import re
from contextlib import suppress
from typing import Any

import yaml

from berm.functions.dates import Moment
from berm.functions.declare import MAX_ELEMENTS, NULLABLE, QuotingError, builtin, limit_text
from berm.functions.encodings import from_base64
from berm.hcl.interface import FunctionError
from berm.values import (
    DYNAMIC,
    MAX_NESTING,
    NULL,
    STRING,
    Null,
    Object,
    Tuple,
    Value,
    convert,
    parse_number,
    quote,
    text,
    type_of,
)

_STANDARD = "tag:yaml.org,2002:"
_SCALAR_KINDS = ("", "str", "binary", "bool", "int", "float", "null", "timestamp")
_MEANINGS: dict[Value, str] = {
    True: "y yes true on",
    False: "n no false off",
    NULL: "~ null",
    float("inf"): ".inf +.inf",
    float("-inf"): "-.inf",
}
_WORDS = {"": NULL} | {
    spelling: value
    for value, words in _MEANINGS.items()
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?:[Tt](?=.*[Z+-])| +(?!.*[Z+-]))(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)?)?",
    re.ASCII,
)


def _refusal(mark: Any, template: str, *parts: object) -> FunctionError:
    return QuotingError(f"on line {mark.line + 1}, column {mark.column + 1}: {template}", *parts)


def _number(source: str) -> Value:
    try:
        return parse_number(source)
    except ValueError:
        if not -(2**63) <= (number := int(source, 0)) < 2**64:
            raise
        return number


def _meaning(source: str, kind: str, quoted: bool) -> Value:
    """Raises `ValueError` if the text is not of that kind."""
    if kind == "binary":
        from_base64(source)
    # The peers disregard a tag, other than these two, where the text has a meaning of its own.
    if kind in ("str", "binary") or (quoted and (not kind or source[:1] in "+-.0123456789yYnNtTfFoO~")):
        return text(source)
    if source in _WORDS:
        return _WORDS[source]
    if kind in ("", "timestamp") and (match := _TIMESTAMP.fullmatch(source)):
        with suppress(ValueError):
            return str(Moment.of(match))
    if kind in ("int", "float") or _NUMBER.fullmatch(source):
        return _number(source.replace("_", ""))
    if kind == "null":
        return NULL
    if kind or source in (".nan", ".NaN", ".NAN"):
        raise ValueError
    return text(source)


def _kind(event: Any, allowed: tuple[str, ...]) -> str:
    kind: str = (event.tag or _STANDARD).removeprefix(_STANDARD)
    if kind not in allowed or kind == event.tag:
        raise _refusal(event.start_mark, "unsupported tag {}", quote(event.tag))
    return kind


def _scalar(event: Any) -> Value:
    kind = _kind(event, _SCALAR_KINDS) if event.tag else ""
    try:
        return _meaning(event.value, kind, event.style in ("'", '"'))
    except ValueError:
        raise _refusal(event.start_mark, f"cannot parse {{}} as {kind or 'a number'}", quote(event.value)) from None


class _Reader:
    def __init__(self, document: str) -> None:
        self._events = iter(yaml.CSafeLoader(document).get_event, None)
        # Each anchor's value, nodes, characters and height; None while it is being read.
        self._anchors: dict[str, tuple[Value, int, int, int] | None] = {}
        self._nodes = self._characters = self._deepest = 0  # as if every alias were written out
        self._most_nodes = MAX_ELEMENTS + len(document)

    def document(self) -> Value:
        next(self._events)
        if not isinstance(event := next(self._events), yaml.DocumentStartEvent):
            raise _refusal(event.start_mark, "missing start of document")
        value = self._node(next(self._events), 0)
        next(self._events)
        if not isinstance(event := next(self._events), yaml.StreamEndEvent):
            raise _refusal(event.start_mark, "unexpected extra content after value; only one document is allowed")
        return value

    def _count(self, event: Any, nodes: int, characters: int, depth: int) -> None:
        self._nodes += nodes
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
        limit_text(self._characters)
        if self._nodes > self._most_nodes:
            raise _refusal(event.start_mark, f"aliases expand to more than the limit of {MAX_ELEMENTS:,} values")
        if depth > MAX_NESTING:
            raise _refusal(event.start_mark, f"nested deeper than the limit of {MAX_NESTING} levels")

    def _node(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if not event.anchor:
            return self._content(event, depth)
        self._anchors[event.anchor] = None
        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._deepest = depth
        value = self._content(event, depth)
        self._anchors[event.anchor] = value, self._nodes - nodes, self._characters - characters, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Value:
        if event.anchor not in self._anchors:
            raise _refusal(event.start_mark, "reference to undefined anchor {}", quote(event.anchor))
        if not (anchored := self._anchors[event.anchor]):
            message = "cannot refer to anchor {} from inside its own definition"
            raise _refusal(event.start_mark, message, quote(event.anchor))
        value, nodes, characters, height = anchored
        self._count(event, nodes, characters, depth + height)
        return value

    def _content(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1, len(event.value), depth)
            value = _scalar(event)
            # Text under `|` or `>` is read as a bare word would be, and then turned back into a string.
            return convert(value, STRING) if event.style and not event.tag else value
        self._count(event, 1, 0, depth)
        if isinstance(event, yaml.MappingStartEvent):
            _kind(event, ("", "map"))
            return self._mapping(depth + 1)
        _kind(event, ("", "seq"))
        elements = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            elements.append(self._node(event, depth + 1))
        return Tuple(elements)

    def _mapping(self, depth: int) -> Object:
        mapping = Object()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise _refusal(event.start_mark, "only strings are allowed as mapping keys")
            if isinstance(key := convert(_scalar(event), STRING), Null):
                raise _refusal(event.start_mark, "mapping key cannot be null")
            self._count(event, 0, len(event.value), depth)
            value = self._node(next(self._events), depth)
            if key != "<<" or event.tag:
                mapping[str(key)] = value
            elif isinstance(value, Object):
                mapping.update(value)
            else:
                raise _refusal(event.start_mark, f"cannot merge {type_of(value)} into mapping")
        return mapping


@builtin(DYNAMIC, NULLABLE, src=STRING)
def yamldecode(document: str) -> Value:
    try:
        return _Reader(document).document()
    except yaml.MarkedYAMLError as problem:
        raise _refusal(problem.problem_mark, "{}", problem.problem) from None
    except yaml.YAMLError:
        raise FunctionError("control characters are not allowed in YAML") from None
