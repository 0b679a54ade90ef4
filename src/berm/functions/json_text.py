"""JSON, spelled as Go spells it."""

import json
import re
from typing import Any

from berm.functions.declare import ANYTHING, NULLABLE, QuotingError, Takes, builtin
from berm.hcl.interface import FunctionError
from berm.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Keyed,
    Null,
    Sequence,
    Type,
    Unknown,
    Value,
    format_number,
    from_plain,
    is_known,
    is_number,
    parse_number,
    quote,
    type_of,
)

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


def _repaired(data: Any) -> Any:
    """Half of a surrogate pair becomes U+FFFD."""
    if isinstance(data, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", data)
    if isinstance(data, dict):
        return {_repaired(key): _repaired(member) for key, member in data.items()}
    return list(map(_repaired, data)) if isinstance(data, list) else data


@builtin(_decoded_type, NULLABLE, str=STRING)
def jsondecode(document: str) -> Value:
    try:
        data = json.loads(document, parse_float=parse_number, parse_int=parse_number, parse_constant=_refuse_constant)
        return from_plain(_repaired(data) if "\\ud" in document or "\\uD" in document else data)
    except json.JSONDecodeError as problem:
        raise FunctionError(f"invalid JSON at line {problem.lineno}, column {problem.colno}: {problem.msg}") from None
    except RecursionError:
        raise FunctionError("the JSON is nested too deeply") from None
