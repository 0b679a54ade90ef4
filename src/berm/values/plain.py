"""Values as plain Python data and as JSON text."""

from fractions import Fraction
from typing import Any

import msgspec

from berm.values.conversion import ConversionError, convert
from berm.values.model import (
    NULL,
    Keyed,
    List,
    Map,
    Marked,
    Null,
    Object,
    Sequence,
    Tuple,
    Unknown,
    Value,
    text,
    type_of,
)
from berm.values.numbers import WholeDouble, format_number, parse_number, round_number
from berm.values.paths import Key
from berm.values.sets import make_set
from berm.values.types import (
    DYNAMIC,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    type_from_json,
    type_to_json,
)


def to_plain(value: Value) -> Any:
    """Dicts in key order, lists and None. Marks are dropped, and an `Unknown` stays as it is."""
    if isinstance(value, Keyed):
        return {key: to_plain(value[key]) for key in sorted(value)}
    if isinstance(value, Sequence):
        return [to_plain(element) for element in value]
    if isinstance(value, Marked):
        return to_plain(value.value)
    return None if isinstance(value, Null) else value


def from_plain(data: Any) -> Value:
    """Without a type to follow, a dict is an object and a list is a tuple."""
    if isinstance(data, str):
        return text(data)
    if isinstance(data, dict):
        return Object({text(key): from_plain(element) for key, element in data.items()})
    if isinstance(data, (list, tuple)):
        return Tuple([from_plain(element) for element in data])
    if isinstance(data, float):
        return round_number(data)
    if isinstance(data, (int, Fraction, Unknown)):
        return data
    if data is None:
        return NULL
    raise ConversionError(f"a Python {type(data).__name__} is not a value")


def to_stored(value: Value, type: Type) -> Any:
    """The form in state files: like `to_plain`, but where `type` is dynamic the value is paired with its own type."""
    if not type.has_dynamic:
        return to_plain(value)
    if isinstance(value, Marked):
        value = value.value
    if type is DYNAMIC:
        actual = type_of(value)
        return to_plain(value) if actual is DYNAMIC else {"value": to_plain(value), "type": type_to_json(actual)}
    if isinstance(value, Keyed):
        return {key: to_stored(value[key], member_type(type, key)) for key in sorted(value)}
    if isinstance(value, Sequence):
        return [to_stored(element, member_type(type, index)) for index, element in enumerate(value)]
    return to_plain(value)


def member_type(type: Type, step: str | int) -> Type:
    if isinstance(type, ObjectType):
        return type.attributes[str(step)]
    if isinstance(type, TupleType):
        return type.elements[int(step)]
    assert isinstance(type, CollectionType)
    return type.element


def from_stored(data: Any, type: Type) -> Value:
    """Reverses `to_stored`. Attributes that the data lacks are null, and those that the type lacks are dropped."""
    if data is None:
        return Null(type)
    if type is STRING and isinstance(data, str):
        return text(data)
    if isinstance(data, dict):
        if isinstance(type, ObjectType):
            return Object({name: _stored_member(data.get(name), of, name) for name, of in type.attributes.items()})
        if isinstance(type, MapType):
            items = {text(key): _stored_member(item, type.element, Key(key)) for key, item in data.items()}
            return convert(Object(items), type) if type.has_dynamic else Map(items, type.element)
        if type is DYNAMIC and data.keys() == {"value", "type"}:
            return from_stored(data["value"], type_from_json(data["type"]))
    elif isinstance(data, list):
        if isinstance(type, (ListType, SetType)):
            elements = [_stored_member(item, type.element, index) for index, item in enumerate(data)]
            if type.has_dynamic:
                return convert(Tuple(elements), type)
            return List(elements, type.element) if isinstance(type, ListType) else make_set(elements, type.element)
        if isinstance(type, TupleType) and len(data) == len(type.elements):
            return Tuple([_stored_member(data[index], of, index) for index, of in enumerate(type.elements)])
    return convert(from_plain(data), type)


def _stored_member(data: Any, type: Type, step: str | int) -> Value:
    try:
        return from_stored(data, type)
    except ConversionError as problem:
        raise problem.under(step) from None


def _encode_number(number: object) -> msgspec.Raw:
    if not isinstance(number, (Fraction, WholeDouble)):
        raise TypeError(f"{type(number).__name__} has no JSON form")
    return msgspec.Raw(format_number(number).encode())


_encoder = msgspec.json.Encoder(enc_hook=_encode_number)
_decoder = msgspec.json.Decoder(float_hook=parse_number)


def dump_json(data: Any, indent: int = 0) -> bytes:
    """Writes plain data and structs, with every digit of each number."""
    compact = _encoder.encode(data)
    return msgspec.json.format(compact, indent=indent) if indent else compact


def load_json(document: str | bytes) -> Any:
    """Reads numbers exactly. Raises `ValueError` for anything that is not JSON."""
    try:
        return _decoder.decode(document)
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
