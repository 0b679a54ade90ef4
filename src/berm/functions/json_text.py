"""JSON, spelled as Go spells it."""

import json
import re
from typing import Any

from berm.functions.declare import ANYTHING, NULLABLE, QuotingError, Takes, builtin
from berm.hcl.interface import FunctionError
from berm.values import (
    BOOL,
    DYNAMIC,
    MAX_NESTING,
    NULL,
    NUMBER,
    STRING,
    Keyed,
    Null,
    Object,
    Sequence,
    Tuple,
    Type,
    Unknown,
    Value,
    format_number,
    is_known,
    is_number,
    parse_number,
    quote,
    text,
    type_of,
)

_SPACE = " \t\r\n"
_OPENINGS = {"string": '"', "object": "{", "map": "{", "tuple": "[", "list": "[", "set": "["}
_TYPE_BY_OPENING = {
    '"': STRING,
    **dict.fromkeys("tf", BOOL),
    **dict.fromkeys("-.0123456789", NUMBER),
    **dict.fromkeys("{[n", DYNAMIC),
}


def to_json(value: Value) -> str:
    """Of a known, unmarked value."""
    document = _spell(value)
    for character in "<>&\u2028\u2029":
        document = document.replace(character, f"\\u{ord(character):04x}")
    return document


def _spell(value: Value) -> str:
    if isinstance(value, str):
        return json.encoder.encode_basestring(value)
    if isinstance(value, Keyed):
        return "{" + ",".join([f"{_spell(key)}:{_spell(value[key])}" for key in sorted(value)]) + "}"
    if isinstance(value, Sequence):
        return "[" + ",".join(map(_spell, value)) + "]"
    if isinstance(value, float):
        raise FunctionError("cannot serialize infinity as JSON")
    if is_number(value):
        return format_number(value)
    return "null" if isinstance(value, Null) else "true" if value else "false"


@builtin(STRING, val=Takes(DYNAMIC, ANYTHING))
def jsonencode(value: Value) -> Value:
    if is_known(value):
        return to_json(value)
    could_be_null = isinstance(value, Unknown) and not value.not_null
    return Unknown(STRING, prefix="" if could_be_null else _OPENINGS.get(type_of(value).kind, ""))


def _decoded_type(document: Unknown) -> Type:
    opening = document.prefix.strip()[:1]
    if opening and opening not in _TYPE_BY_OPENING:
        raise QuotingError("a JSON document cannot begin with the character {}", quote(opening), argument=0)
    return _TYPE_BY_OPENING.get(opening, DYNAMIC)


def _refuse_constant(name: str) -> None:
    raise FunctionError(f"{name} is not valid JSON")


def _too_deep() -> FunctionError:
    return FunctionError(f"the JSON is nested deeper than the limit of {MAX_NESTING} levels")


def _string(decoded: str) -> str:
    """Half of a surrogate pair becomes U+FFFD."""
    return decoded if decoded.isascii() else text(re.sub("[\ud800-\udfff]", "\ufffd", decoded))


def _value(data: Any, depth: int) -> Value:
    """In `data`, an object is a tuple of pairs."""
    if isinstance(data, str):
        return _string(data)
    if not isinstance(data, (list, tuple)):
        return NULL if data is None else data
    if depth > MAX_NESTING:
        raise _too_deep()
    if isinstance(data, list):
        return Tuple([_value(element, depth + 1) for element in data])
    members = Object()
    for name, member in data:
        name, member = _string(name), _value(member, depth + 1)
        # The peers let a later property replace an earlier one only if their types agree.
        if name in members and type_of(members[name]) is not type_of(member):
            raise QuotingError("duplicate {} property in JSON object", quote(name))
        members[name] = member
    return members


_DECODER = json.JSONDecoder(
    parse_float=parse_number, parse_int=parse_number, parse_constant=_refuse_constant, object_pairs_hook=tuple
)


@builtin(_decoded_type, NULLABLE, str=STRING)
def jsondecode(document: str) -> Value:
    try:
        data, end = _DECODER.raw_decode(document, len(document) - len(document.lstrip(_SPACE)))
        # The peers stop reading at a stray closing bracket.
        if document[end:].lstrip(_SPACE)[:1] not in "]}":
            raise json.JSONDecodeError("Extra data", document, end)
        return _value(data, 1)
    except json.JSONDecodeError as problem:
        raise FunctionError(f"invalid JSON at line {problem.lineno}, column {problem.colno}: {problem.msg}") from None
    except RecursionError:
        raise _too_deep() from None
