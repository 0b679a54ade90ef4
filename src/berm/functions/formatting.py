"""`format` and `formatlist`."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from msgspec import Struct

from berm.functions.declare import (
    ANYTHING,
    SEQUENCES,
    STRINGS,
    QuotingError,
    Takes,
    builtin,
    has_length,
    limit_text,
)
from berm.functions.graphemes import graphemes
from berm.functions.json_text import to_json
from berm.hcl.interface import FunctionError
from berm.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ConversionError,
    List,
    Null,
    Number,
    Sequence,
    TupleType,
    Unknown,
    Value,
    convert,
    format_number,
    is_known,
    is_number,
    quote,
    safe_prefix,
    text,
)
from berm.values.numbers import to_decimal

_MAX_WIDTH = 1_000_000
_VERB = re.compile(r"%%|%([-+ #0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?(.?)", re.DOTALL)
_RADIX_PREFIXES = {"b": "0b", "o": "0", "d": "", "x": "0x", "X": "0X"}
_OPERAND_TYPES = {"v": DYNAMIC, "t": BOOL, "s": STRING, "q": STRING, **dict.fromkeys("bodxXeEfgG", NUMBER)}


class _Verb(Struct, frozen=True):
    spelling: str
    offset: int
    flags: str
    width: int
    precision: int | None
    argument: int  # counted from 1
    letter: str


def _size(digits: str) -> int:
    if Decimal(digits or 0) > _MAX_WIDTH:
        raise FunctionError(f"a width, precision or index in a format must not exceed {_MAX_WIDTH:,}")
    return int(Decimal(digits or 0))


@lru_cache(maxsize=512)
def _parse(pattern: str) -> tuple[str | _Verb, ...]:
    pieces: list[str | _Verb] = []
    end = argument = 0
    for match in _VERB.finditer(pattern):
        pieces.append(pattern[end : match.start()])
        end = match.end()
        if match[0] == "%%":
            pieces.append("%")
            continue
        flags, width, precision, index, letter = match.groups()
        if not letter:
            raise FunctionError(f"invalid format string starting at offset {match.start()}")
        if letter not in _OPERAND_TYPES:
            raise QuotingError("unsupported format verb {} at offset {}", quote(match[0]), match.start())
        argument = _size(index) if index else argument + 1
        digits = None if precision is None else _size(precision)
        pieces.append(_Verb(match[0], match.start(), flags, _size(width), digits, argument, letter))
    return (*pieces, pattern[end:])


def _render(pattern: str, operands: tuple[Value, ...], *, blame_extra: bool) -> str:
    parts = []
    used = size = 0
    for piece in _parse(pattern):
        if isinstance(piece, _Verb):
            used = max(used, piece.argument)
            piece = _apply(piece, operands)
            size += len(piece)
            limit_text(size)
        parts.append(piece)
    if used < len(operands):
        reason = f"only {used} used by format string" if used else "no verbs in format string"
        raise FunctionError(f"too many arguments; {reason}", used + 1 if blame_extra else None)
    return "".join(parts)


def _apply(verb: _Verb, operands: tuple[Value, ...]) -> str:
    if verb.argument > len(operands):
        need = f"need index {verb.argument} but have {len(operands)} total"
        raise QuotingError(f"not enough arguments for {{}} at {verb.offset}: {need}", quote(verb.spelling))
    try:
        return _spell(verb, convert(operands[verb.argument - 1], _OPERAND_TYPES[verb.letter]))
    except ConversionError as problem:
        raise QuotingError(f"unsupported value for {{}} at {verb.offset}: {problem}", quote(verb.spelling)) from None


def _spell(verb: _Verb, value: Value) -> str:
    if verb.letter == "v":
        if "#" not in verb.flags and is_number(value):
            return _pad_text(verb, format_number(value) if isinstance(value, float) else _general(value, None))
        return _pad_text(verb, value if isinstance(value, str) and "#" not in verb.flags else to_json(value))
    if isinstance(value, Null):
        raise ConversionError("null value cannot be formatted")
    if isinstance(value, str):
        value = "".join(graphemes(value)[: verb.precision]) if verb.precision else value
        return _pad_text(verb, to_json(value) if verb.letter == "q" else value)
    if not is_number(value):
        return to_json(value)
    return _integer(verb, value) if verb.letter in _RADIX_PREFIXES else _real(verb, value)


def _pad_text(verb: _Verb, string: str) -> str:
    if not verb.width:
        return string
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(string)))
    return string + padding if "-" in verb.flags else padding + string


def _pad_number(verb: _Verb, negative: bool, digits: str, *, prefix: str = "", zeros: bool) -> str:
    lead = ("-" if negative else "+" if "+" in verb.flags else " " if " " in verb.flags else "") + prefix
    if zeros and "0" in verb.flags:
        return lead + digits.rjust(verb.width - len(lead), "0")
    return (lead + digits).ljust(verb.width) if "-" in verb.flags else (lead + digits).rjust(verb.width)


def _integer(verb: _Verb, number: Number) -> str:
    if not isinstance(number, int):
        raise ConversionError("an integer is required")
    if number == 0 and verb.precision == 0:
        return ""
    digits = format(abs(number), verb.letter).zfill(verb.precision or 0)
    prefix = _RADIX_PREFIXES[verb.letter] if "#" in verb.flags else ""
    return _pad_number(verb, number < 0, digits, prefix=prefix, zeros=verb.precision is None and "-" not in verb.flags)


def _real(verb: _Verb, number: Number) -> str:
    if isinstance(number, float):
        sign = "-" if number < 0 else " " if " " in verb.flags else "+"
        return (sign + "Inf").ljust(verb.width) if "-" in verb.flags else (sign + "Inf").rjust(verb.width)
    size = -number if number < 0 else number
    places = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = _fixed(size, places)
    elif verb.letter in "eE":
        digits = _scientific(to_decimal(size, places + 1), places)
    else:
        digits = _general(size, verb.precision)
    return _pad_number(verb, number < 0, digits.upper() if verb.letter.isupper() else digits, zeros=True)


def _fixed(size: int | Fraction, places: int) -> str:
    # A binary fraction ends after as many decimal places as it has binary ones.
    exact = min(places, size.denominator.bit_length() - 1)
    digits = Decimal(round(size * 10**exact)).as_tuple().digits
    return format(Decimal((0, digits, -exact)), f".{places}f")


def _scientific(number: Decimal, places: int) -> str:
    return f"{format(number, f'.{places}e').partition('e')[0]}e{number.adjusted():+03d}"


def _general(number: int | Fraction, precision: int | None) -> str:
    """`%g`: the shorter spelling, with as many digits as the number needs unless a precision is given."""
    if precision is None:
        rounded = Decimal(format_number(number))
        count = len("".join(map(str, rounded.as_tuple().digits)).rstrip("0"))
        threshold = 6
    else:
        threshold = precision or 1
        rounded = to_decimal(number, threshold)
        count = len(rounded.as_tuple().digits)
    return format(rounded, "f") if -4 <= rounded.adjusted() < threshold else _scientific(rounded, count - 1)


@builtin(STRING, format=STRING, args=Takes(DYNAMIC, ANYTHING))
def format_(pattern: str, *operands: Value) -> Value:
    if all(map(is_known, operands)):
        return _render(pattern, operands, blame_extra=True)
    return Unknown(STRING, prefix=safe_prefix(pattern[: max(pattern.find("%"), 0)]))


def _repeats(operands: tuple[Value, ...]) -> int | None:
    """How many strings `formatlist` makes; None if an unknown operand may be a sequence."""
    first: tuple[int, int] | None = None
    known = True
    for position, operand in enumerate(operands, 1):
        if isinstance(operand, Unknown):
            known &= operand.type.kind not in (*SEQUENCES, "dynamic")
            if not isinstance(operand.type, TupleType):
                continue
            count = len(operand.type.elements)
        elif isinstance(operand, Sequence) and has_length(operand):
            count = len(operand)
        else:
            known &= has_length(operand)
            continue
        first = first or (position, count)
        if count != first[1]:
            other = f"argument {first[0]} of length {first[1]}"
            raise FunctionError(f"argument {position} has length {count}, which is inconsistent with {other}", position)
    return None if not known else first[1] if first else 1


@builtin(STRINGS, format=STRING, args=Takes(DYNAMIC, ANYTHING))
def formatlist(pattern: str, *operands: Value) -> Value:
    if (count := _repeats(operands)) is None:
        return Unknown(STRINGS)
    strings: list[Value] = []
    size = 0
    for position in range(count):
        row = tuple(operand[position] if isinstance(operand, Sequence) else operand for operand in operands)
        if all(map(is_known, row)):
            strings.append(string := text(_render(pattern, row, blame_extra=False)))
            size += len(string)
            limit_text(size)
        else:
            strings.append(Unknown(STRING, not_null=True))
    return List(strings, STRING)
