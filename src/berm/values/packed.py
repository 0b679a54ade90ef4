"""Values as MessagePack, the form in which plugins take them. Unlike JSON, it can hold unknowns."""

import codecs
from fractions import Fraction
from typing import Any

import msgpack

from berm.values.conversion import ConversionError, convert
from berm.values.model import Keyed, List, Map, Null, Object, Sequence, Tuple, Unknown, Value, text, type_of
from berm.values.numbers import Number, format_number, parse_number, round_number
from berm.values.paths import Key
from berm.values.plain import dump_json, load_json, member_type
from berm.values.refinements import settle
from berm.values.sets import make_set
from berm.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    type_from_json,
    type_to_json,
)

_PLAIN_UNKNOWN = msgpack.ExtType(0, b"\0")
_REFINED_UNKNOWN = 12
_IS_NULL, _PREFIX, _LOWER, _UPPER, _MIN_LENGTH, _MAX_LENGTH = range(1, 7)
_INT64 = range(-(1 << 63), 1 << 63)

# A Go string can hold any bytes, such as a binary file's. The peers store each bad byte as one replacement character.
codecs.register_error("berm.each_byte", lambda problem: ("\ufffd", problem.start + 1))


def pack(value: Value, type: Type) -> bytes:
    """The value must have no marks."""
    packed: bytes = msgpack.packb(_encode(value, type))
    return packed


def unpack(packed: bytes, type: Type) -> Value:
    """Raises `ValueError` unless this is a value of that type."""
    return _decode(_load(packed), type)


def _load(packed: bytes) -> Any:
    return msgpack.unpackb(packed, unicode_errors="berm.each_byte", strict_map_key=False)


def _encode(value: Value, of: Type) -> Any:
    if of is DYNAMIC and (actual := type_of(value)) is not DYNAMIC:
        return [dump_json(type_to_json(actual)), _encode(value, actual)]
    kind = type(value)
    if kind is str or kind is bool:
        return value
    if kind is Null:
        return None
    if isinstance(value, Keyed):
        return {key: _encode(item, member_type(of, key)) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [_encode(element, member_type(of, index)) for index, element in enumerate(value)]
    if isinstance(value, Unknown):
        return _encode_unknown(value)
    assert isinstance(value, (int, Fraction, float))
    return _encode_number(value)


def _encode_number(number: Number) -> Any:
    if isinstance(number, int) and (whole := int(number)) in _INT64:
        return whole
    return number if isinstance(number, float) else format_number(number)


def _encode_unknown(unknown: Unknown) -> Any:
    known: dict[int, Any] = {_IS_NULL: False} if unknown.not_null else {}
    if unknown.prefix:
        known[_PREFIX] = unknown.prefix
    for key, bound in ((_LOWER, unknown.lower), (_UPPER, unknown.upper)):
        if bound:
            known[key] = [_encode_number(bound[0]), bound[1]]
    if unknown.min_length:
        known[_MIN_LENGTH] = unknown.min_length
    if unknown.max_length is not None:
        known[_MAX_LENGTH] = unknown.max_length
    refined = known and unknown.type is not DYNAMIC
    return msgpack.ExtType(_REFINED_UNKNOWN, msgpack.packb(known)) if refined else _PLAIN_UNKNOWN


def _decode(data: Any, of: Type) -> Value:
    if data is None:
        return Null(of)
    kind = type(data)
    if kind is str and of is STRING:
        return text(data)
    if kind is bool and of is BOOL:
        return bool(data)
    if of is NUMBER and kind in (int, float, str):
        return _decode_number(data)
    if kind is dict:
        if isinstance(of, ObjectType) and data.keys() == of.attributes.keys():
            return Object({name: _decode_member(data[name], member, name) for name, member in of.attributes.items()})
        if isinstance(of, MapType):
            items = {text(str(key)): _decode_member(item, of.element, Key(key)) for key, item in data.items()}
            return convert(Object(items), of) if of.has_dynamic else Map(items, of.element)
    elif kind is list:
        if isinstance(of, (ListType, SetType)):
            elements = [_decode_member(item, of.element, index) for index, item in enumerate(data)]
            if of.has_dynamic:
                return convert(Tuple(elements), of)
            return List(elements, of.element) if isinstance(of, ListType) else make_set(elements, of.element)
        if isinstance(of, TupleType) and len(data) == len(of.elements):
            return Tuple([_decode_member(data[index], member, index) for index, member in enumerate(of.elements)])
        if of is DYNAMIC and len(data) == 2 and isinstance(data[0], (bytes, str)):
            return _decode(data[1], type_from_json(load_json(data[0])))
    elif kind is msgpack.ExtType:
        return _decode_unknown(_load(data.data), of) if data.code == _REFINED_UNKNOWN else Unknown(of)
    elif kind is bytes and of is STRING:
        return text(data.decode(errors="berm.each_byte"))
    raise ConversionError(f"{of} with the schema's attributes required" if kind is dict else f"{of} required")


def _decode_member(data: Any, of: Type, step: str | int) -> Value:
    try:
        return _decode(data, of)
    except ConversionError as problem:
        raise problem.under(step) from None


def _decode_number(data: int | float | str) -> Number:
    return parse_number(data) if isinstance(data, str) else round_number(data)


def _decode_unknown(known: dict[int, Any], of: Type) -> Value:
    if known.get(_IS_NULL):
        return Null(of)
    lower, upper = (known.get(key) for key in (_LOWER, _UPPER))
    return settle(
        Unknown(
            of,
            not_null=_IS_NULL in known,
            prefix=text(known.get(_PREFIX, "")),
            min_length=known.get(_MIN_LENGTH, 0),
            max_length=known.get(_MAX_LENGTH),
            lower=lower and (_decode_number(lower[0]), lower[1]),
            upper=upper and (_decode_number(upper[0]), upper[1]),
        )
    )
