"""`count`, `for_each` and `enabled`: which instances a block has."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from berm.addresses import InstanceKey
from berm.config.model import Repetition
from berm.diagnostics import BermError, failure
from berm.hcl import Context
from berm.values import (
    BOOL,
    DYNAMIC,
    EPHEMERAL,
    NUMBER,
    SENSITIVE,
    STRING,
    UNKNOWN,
    ConversionError,
    Keyed,
    Null,
    Object,
    Sequence,
    Set,
    Tuple,
    Type,
    Unknown,
    Value,
    convert,
    entries,
    is_known,
    type_of,
    unmark,
)

MOST_INSTANCES = 1_000_000

Names = Mapping[str, Value]

_UNKNOWN_NAMES: dict[str, Names] = {
    "count": {"count": Object(index=Unknown(NUMBER))},
    "for_each": {"each": Object(key=Unknown(STRING), value=UNKNOWN)},
    "enabled": {},
}


class Expansion(Struct):
    kind: str  # that of the `Repetition`, or empty
    instances: dict[InstanceKey, Names]  # with the `count` or `each` that each one sees
    known: bool = True  # if not, one instance stands for whichever there will be

    def assemble(self, value_of: Callable[[InstanceKey], Value], type: Type = DYNAMIC) -> Value:
        """What a reference to the whole block gives."""
        if not self.known:
            return UNKNOWN
        if self.kind == "count":
            return Tuple(map(value_of, self.instances))
        if self.kind == "for_each":
            return Object({str(key): value_of(key) for key in self.instances})
        return value_of(None) if self.instances else Null(type)


SINGLE = Expansion("", {None: {}})


def unknown_expansion(repetition: Repetition | None) -> Expansion:
    return Expansion(repetition.kind, {None: _UNKNOWN_NAMES[repetition.kind]}, known=False) if repetition else SINGLE


def expand(
    repetition: Repetition | None, context: Context, *, allow_unknown: bool, allow_lists: bool = False
) -> Expansion:
    if repetition is None:
        return SINGLE
    kind = repetition.kind
    value, marks = unmark(repetition.expression.evaluate(context))
    try:
        if marks & EPHEMERAL or (marks & SENSITIVE and kind != "count"):
            secret = "Ephemeral" if marks & EPHEMERAL else "Sensitive"
            raise ValueError(f"{secret} values, or values derived from them, cannot decide which instances exist")
        if isinstance(value, Null):
            raise ValueError("it must not be null")
        instances = _for_each(value, allow_lists) if kind == "for_each" else _counted(kind, value)
    except ValueError as problem:
        detail = f'The given "{kind}" argument value is unsuitable: {problem}.'
        raise failure(f"Invalid {kind} argument", detail, repetition.expression.range) from None
    if instances is not None:
        return Expansion(kind, instances)
    if allow_unknown:
        return unknown_expansion(repetition)
    raise _not_known(repetition)


def _counted(kind: str, value: Value) -> dict[InstanceKey, Names] | None:
    value = convert(value, NUMBER if kind == "count" else BOOL)
    if isinstance(value, Unknown):
        return None
    if kind == "enabled":
        return {None: {}} if value else {}
    if not isinstance(value, int):
        raise ConversionError("it must be a whole number")
    if not 0 <= value <= MOST_INSTANCES:
        raise ValueError(f"it must be greater than or equal to zero, and at most {MOST_INSTANCES:,}")
    return {index: {"count": Object(index=index)} for index in range(value)}


def _for_each(value: Value, allow_lists: bool) -> dict[InstanceKey, Names] | None:
    type = type_of(value)
    if type.kind not in ("map", "object", "set", "dynamic", *("list", "tuple") * allow_lists):
        hint = "; toset() turns a list of strings into a set" * (type.kind in ("list", "tuple"))
        raise ValueError(f"it must be a map, or set of strings, and you have provided a value of type {type}{hint}")
    if isinstance(value, Set) and value:
        if value.element_type not in (STRING, DYNAMIC):
            raise ValueError(
                f"a set must hold strings, and you have provided a set containing type {value.element_type}"
            )
        if any(isinstance(element, Null) for element in value):
            raise ValueError("a set must not contain null values")
    if not isinstance(value, (Keyed, Sequence)) or (isinstance(value, Set) and not is_known(value)):
        return None
    return {
        key: {"each": Object(key=key, value=element)} for key, element in entries(value) if isinstance(key, (str, int))
    }


def _not_known(repetition: Repetition) -> BermError:
    advice = (
        "Write the keys out in a map, and keep what apply decides in its values"
        if repetition.kind == "for_each"
        else "Base it on something that is known at plan"
    )
    return failure(
        f"Invalid {repetition.kind} argument",
        f'The "{repetition.kind}" value depends on resource attributes that cannot be determined until apply, so berm '
        f"cannot tell which instances will exist. {advice}, or first apply what it depends on with -target.",
        repetition.expression.range,
    )
