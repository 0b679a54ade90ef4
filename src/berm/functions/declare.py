"""Declaring a function. Conversion, nulls, unknowns and marks are handled here, so that bodies see plain values."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct, structs

from berm.hcl.interface import FunctionError
from berm.values import (
    DYNAMIC,
    KINDS,
    MAX_TEXT,
    NO_MARKS,
    STRING,
    ConversionError,
    Marked,
    Null,
    Number,
    Set,
    Type,
    Unknown,
    Value,
    convert,
    is_known,
    kind_of,
    list_of,
    mark,
    settle,
    text,
    traits,
    type_of,
    unmark,
    unmark_deep,
)
from berm.values.numbers import NumberRangeError

# What a parameter lets through to the body.
NULLS = 1
UNKNOWNS = 2
UNTYPED = 4  # a null or unknown that has no type
INNER_MARKS = 8  # marks on elements stay there; only the outermost move to the result
ALL_MARKS = 16
ANYTHING = NULLS | UNKNOWNS | UNTYPED
# ... and what it holds back: a partly unknown argument makes the whole result unknown.
WHOLLY_KNOWN = 32
# An argument of the wrong kind is reported as a failure of the call, as the peers report it.
BLAMES_CALL = 64

# Options of a function.
NULLABLE = 1  # an unknown result is not promised to be non-null
IMPURE = 2
NEEDS_RUN = 4  # the body takes the run's `Functions` first

MAX_ELEMENTS = 1_000_000

STRINGS = list_of(STRING)
SEQUENCES = ("list", "set", "tuple")
ORDERED = ("list", "tuple")
KEYED = ("map", "object")
_PRIMITIVES = ("string", "number", "bool")

_TAKES_VARARGS = 4  # inspect.CO_VARARGS; that module is slow to import


class Takes(Struct, frozen=True):
    """A parameter. `kinds` narrows a dynamic type."""

    type: Type
    flags: int = 0
    kinds: tuple[str, ...] = ()


class Drawn(Struct, frozen=True):
    """A part of an error that comes from one argument alone, so that a secret in another need not hide it."""

    part: object
    argument: int

    def __str__(self) -> str:
        return str(self.part)


class QuotingError(FunctionError):
    """An error that shows parts of the arguments at each `{}`. They are hidden if an argument is secret."""

    def __init__(self, template: str, *parts: object, argument: int | None = None) -> None:
        super().__init__(template.format(*parts), argument)
        self.template = template
        self.parts = parts

    def hiding_secrets(self, arguments: list[Value]) -> FunctionError:
        marks = [unmark_deep(argument)[1] for argument in arguments]

        def shown(part: object) -> object:
            own = marks[part.argument] if isinstance(part, Drawn) else NO_MARKS.union(*marks)
            return f"({' '.join(sorted(own))} value)" if own else part

        return FunctionError(self.template.format(*map(shown, self.parts)), self.argument)


class Builtin(Struct, frozen=True):
    body: Callable[..., Value]
    # The type of the result if an argument is unknown. A callable works it out from the arguments.
    returns: Type | Callable[..., Type]
    options: int
    parameters: tuple[Takes, ...]
    parameter_names: tuple[str, ...]
    variadic_name: str | None

    @property
    def pure(self) -> bool:
        return not self.options & IMPURE

    def bind(self, run: object) -> "Builtin":
        return structs.replace(self, body=partial(self.body, run)) if self.options & NEEDS_RUN else self

    def call(self, arguments: list[Value]) -> Value:
        try:
            return self._call(arguments)
        except QuotingError as problem:
            raise problem.hiding_secrets(arguments) from None
        except (ConversionError, NumberRangeError) as problem:
            raise FunctionError(str(problem)) from None

    def _call(self, arguments: list[Value]) -> Value:
        if self._takes_as_they_are(arguments):
            return self._finished(self.body(*arguments))
        last = len(self.parameters) - 1
        plain = [_converted(value, self.parameters[min(at, last)], at) for at, value in enumerate(arguments)]
        deep_marks = outer_marks = NO_MARKS
        untyped = unknown = partly_unknown = False
        for position, value in enumerate(plain):
            takes = self.parameters[min(position, last)]
            if type(value) in (str, int) and not takes.kinds:
                continue
            bare, marks = unmark(value)
            if takes.flags & INNER_MARKS:
                plain[position] = bare
                outer_marks |= marks
            elif not takes.flags & ALL_MARKS:
                plain[position], marks = unmark_deep(value)
                deep_marks |= marks
            if not untyped:
                untyped = _check(bare, takes, position)
            unknown |= isinstance(bare, Unknown) and not takes.flags & UNKNOWNS
            partly_unknown |= bool(takes.flags & WHOLLY_KNOWN) and not is_known(bare)

        if untyped:
            return mark(Unknown(), deep_marks)
        if unknown or partly_unknown:
            result: Value = Unknown(self.returns if isinstance(self.returns, Type) else self.returns(*plain))
        else:
            result = self.body(*plain)
        # As in the peers, outer marks reach the result only once the body has run.
        return mark(self._finished(result), deep_marks if unknown else deep_marks | outer_marks)

    def _takes_as_they_are(self, arguments: list[Value]) -> bool:
        """The usual call: nothing is null, unknown or marked, and nothing needs converting."""
        parameters = self.parameters
        for position, value in enumerate(arguments):
            takes = parameters[position if position < len(parameters) else -1]
            kind = KINDS.get(type(value))
            if kind is None or (takes.kinds and kind not in takes.kinds):
                return False
            if takes.type is not DYNAMIC and takes.type is not type_of(value):
                return False
            if kind not in _PRIMITIVES and traits(value):
                return False
        return True

    def _finished(self, result: Value) -> Value:
        if type(result) is str:
            limit_text(len(result))
            return text(result)
        return _not_null(result) if isinstance(result, (Unknown, Marked)) and not self.options & NULLABLE else result


def builtin(
    returns: Type | Callable[..., Type], options: int = 0, /, **parameters: Type | Takes
) -> Callable[[Callable[..., Any]], Builtin]:
    """Keywords name the parameters in order. If the body takes `*arguments`, the last one is variadic."""

    def declare(body: Callable[..., Any]) -> Builtin:
        names = list(parameters)
        variadic = names.pop() if body.__code__.co_flags & _TAKES_VARARGS else None
        takes = tuple(each if isinstance(each, Takes) else Takes(each) for each in parameters.values())
        return Builtin(body, returns, options, takes, tuple(names), variadic)

    return declare


def _converted(value: Value, takes: Takes, position: int) -> Value:
    try:
        return convert(value, takes.type)
    except ConversionError as problem:
        raise FunctionError(str(problem), position) from None


def _check(value: Value, takes: Takes, position: int) -> bool:
    """Refuses what the parameter never takes. True if the value has no type, so that the result has none either."""
    if isinstance(value, (Null, Unknown)):
        if isinstance(value, Null) and not takes.flags & NULLS:
            raise FunctionError("argument must not be null", position)
        if value.type is DYNAMIC:
            return not takes.flags & UNTYPED
    if takes.kinds:
        require_kind(value, takes.kinds, None if takes.flags & BLAMES_CALL else position)
    return False


def require_kind(value: Value, kinds: tuple[str, ...], position: int | None = None) -> None:
    if kind_of(value) not in kinds:
        choices = " or ".join(filter(None, (", ".join(kinds[:-1]), kinds[-1])))
        raise FunctionError(f"{choices} required, but have {type_of(value)}", position)


def _not_null(value: Value) -> Value:
    if isinstance(value, Marked):
        return mark(_not_null(value.value), value.marks)
    return settle(structs.replace(value, not_null=True)) if isinstance(value, Unknown) else value


def own_type(value: Value, *_: Value) -> Type:
    return type_of(value)


def has_length(value: Value) -> bool:
    """False for an unknown, and for a set whose unknown elements may turn out equal."""
    return not isinstance(value, Unknown) and not (isinstance(value, Set) and len(value) > 1 and not is_known(value))


def whole(number: Number, position: int | None = None) -> int:
    """A count or an index."""
    if not isinstance(number, int) or not -(2**63) <= number < 2**63:
        raise FunctionError(f"value must be a whole number, between {-(2**63)} and {2**63 - 1}", position)
    return number


def limit_text(characters: int) -> None:
    """Where a result can be many times its arguments' size, this is called before it is built."""
    if characters > MAX_TEXT:
        raise FunctionError(f"the result would be longer than the limit of {MAX_TEXT:,} characters")


def limit_elements(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise FunctionError(f"the result would have more than the limit of {MAX_ELEMENTS:,} elements")
