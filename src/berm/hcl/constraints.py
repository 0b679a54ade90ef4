"""Type constraints, such as `list(object({ size = optional(number, 10) }))`."""

from contextlib import suppress

from msgspec import Struct, structs

from berm.diagnostics import BermError, did_you_mean, failure
from berm.hcl.analysis import as_call, as_keyword, as_list, as_pairs
from berm.hcl.constants import constant
from berm.hcl.interface import Expression
from berm.hcl.scanner import is_identifier
from berm.values import (
    BOOL,
    DYNAMIC,
    NULL,
    NUMBER,
    STRING,
    CollectionType,
    ConversionError,
    Keyed,
    List,
    Map,
    Null,
    Object,
    ObjectType,
    Sequence,
    Set,
    Tuple,
    TupleType,
    Type,
    Unknown,
    Value,
    convert,
    kind_of,
    list_of,
    map_of,
    mark,
    object_of,
    quote,
    set_of,
    settle,
    tuple_of,
    unmark,
)

_KEYWORDS = {"string": STRING, "number": NUMBER, "bool": BOOL, "any": DYNAMIC}
_COLLECTIONS = {"list": list_of, "set": set_of, "map": map_of}
_ARGUMENTS = {
    **dict.fromkeys(_COLLECTIONS, "one argument specifying the element type"),
    "object": "one argument specifying the attribute types as a map, like object({ name = string })",
    "tuple": "one argument specifying the element types as a list, like tuple([string, number])",
}


class Constraint(Struct):
    type: Type
    defaults: dict[str, Value] = {}
    # Only the members that have defaults somewhere inside. A collection's elements are under None.
    members: dict[str | int | None, "Constraint"] = {}
    # The latest value and its result: each instance of a module is often given the same big collection.
    latest: list[Value] = []

    def apply(self, value: Value) -> Value:
        """Fills in the defaults of optional attributes, then converts. Raises `ConversionError`."""
        if not (self.defaults or self.members):
            return convert(value, self.type)
        if not (self.latest and self.latest[0] is value):
            self.latest[:] = value, convert(self.fill(value), self.type)
        return self.latest[1]

    def fill(self, given: Value) -> Value:
        """Only fills in the defaults."""
        value, marks = unmark(given)
        filled: Value
        if isinstance(value, Keyed):
            present = Object(value)
            for name, default in self.defaults.items():
                present[name] = _or_default(value.get(name, NULL), default)
            filled = Object({name: self._fill_member(name, element) for name, element in present.items()})
        elif isinstance(value, Sequence) and value:
            filled = Tuple([self._fill_member(index, element) for index, element in enumerate(value)])
        else:
            return given
        if isinstance(value, (List, Set, Map)):
            with suppress(ConversionError):  # it stays a collection if its elements still share a type
                filled = convert(filled, _COLLECTIONS[kind_of(value)](DYNAMIC))
        return mark(filled, marks)

    def _fill_member(self, key: str | int, value: Value) -> Value:
        member = self.members.get(None) or self.members.get(key)
        return member.fill(value) if member else value


def _or_default(given: Value, default: Value) -> Value:
    value, marks = unmark(given)
    if isinstance(value, Unknown) and not isinstance(default, Null):
        return mark(settle(structs.replace(value, not_null=True)), marks)
    return default if isinstance(value, Null) else given


ANY = Constraint(DYNAMIC)


def _invalid(detail: str, expression: Expression) -> BermError:
    return failure("Invalid type specification", detail, expression.range)


def _nested(type: Type, members: dict[str | int | None, Constraint], defaults: dict[str, Value]) -> Constraint:
    return Constraint(
        type, defaults, {key: member for key, member in members.items() if member.defaults or member.members}
    )


def parse_constraint(expression: Expression) -> Constraint:
    """A variable's own `type` may also be a bare `list` or `map`; that is for its reader to allow."""
    keyword = as_keyword(expression)
    if keyword in _KEYWORDS:
        return Constraint(_KEYWORDS[keyword])
    if keyword and keyword not in _ARGUMENTS:
        raise _invalid(
            f'The keyword "{keyword}" is not a valid type specification.{did_you_mean(keyword, _KEYWORDS)}', expression
        )
    call = as_call(expression)
    name = call.name if call else keyword
    if not name:
        detail = "A type specification is either a primitive type keyword (bool, number, string) or a complex type"
        raise _invalid(f"{detail} constructor call, like list(string).", expression)
    if name in _KEYWORDS:
        raise _invalid(f'The type keyword "{name}" does not expect arguments.', expression)
    if name == "optional":
        raise _invalid('Keyword "optional" is valid only as a modifier for object type attributes.', expression)
    if name not in _ARGUMENTS:
        raise _invalid(f'Keyword "{name}" is not a valid type constructor.{did_you_mean(name, _ARGUMENTS)}', expression)
    if call and len(call.arguments) == 1:
        argument = call.arguments[0]
        if name in _COLLECTIONS:
            element = parse_constraint(argument)
            return _nested(_COLLECTIONS[name](element.type), {None: element}, {})
        if name == "object" and (pairs := as_pairs(argument)) is not None:
            return _object(pairs)
        if name == "tuple" and (items := as_list(argument)) is not None:
            elements = list(map(parse_constraint, items))
            return _nested(tuple_of(element.type for element in elements), dict(enumerate(elements)), {})
    raise _invalid(f"The {name} type constructor requires {_ARGUMENTS[name]}.", expression)


def _object(pairs: list[tuple[Expression, Expression]]) -> Constraint:
    members: dict[str, Constraint] = {}
    optional = set()
    defaults = {}
    for key, written in pairs:
        name = as_keyword(key)
        if not name:
            raise _invalid("Object constructor map keys must be attribute names.", key)
        call = as_call(written)
        if not (call and call.name == "optional"):
            members[name] = parse_constraint(written)
            continue
        if len(call.arguments) not in (1, 2):
            raise _invalid("The optional modifier takes the attribute's type and, if wanted, a default value.", call)
        optional.add(name)
        members[name] = parse_constraint(call.arguments[0])
        if len(call.arguments) == 2:
            defaults[name] = _default(call.arguments[1], members[name].type)
    type = object_of({name: member.type for name, member in members.items()}, frozenset(optional))
    return _nested(type, dict(members.items()), defaults)


def _default(expression: Expression, type: Type) -> Value:
    try:
        return convert(constant(expression), type)
    except ConversionError as reason:
        detail = f"This default value is not compatible with the attribute's type constraint: {reason}."
        raise failure("Invalid default value for optional attribute", detail, expression.range) from None


def format_type(type: Type) -> str:
    """As a constraint is written, without its defaults."""
    if isinstance(type, CollectionType):
        return f"{type.kind}({format_type(type.element)})"
    if isinstance(type, TupleType):
        return f"tuple([{','.join(map(format_type, type.elements))}])"
    if isinstance(type, ObjectType):
        attributes = (
            f"{name if is_identifier(name) else quote(name)}={format_type(attribute)}"
            for name, attribute in type.attributes.items()
        )
        return f"object({{{','.join(attributes)}}})"
    return "any" if type is DYNAMIC else type.kind
