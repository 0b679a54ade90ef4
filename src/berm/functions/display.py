"""Values and types as `console` and `output` print them."""

from berm.values import (
    DYNAMIC,
    SENSITIVE,
    CollectionType,
    Keyed,
    Marked,
    Null,
    ObjectType,
    Primitive,
    Sequence,
    TupleType,
    Type,
    Unknown,
    Value,
    format_number,
    quote,
    type_of,
    unmark,
)

# Marks the result of `type`, which is text to be printed as it stands.
BARE = frozenset({"bare"})


def format_value(value: Value, indent: str = "") -> str:
    if isinstance(unmark(value)[0], Unknown):
        return "(known after apply)"
    if isinstance(value, Marked):
        if value.marks == BARE:
            return value.value if isinstance(value.value, str) else format_value(value.value, indent)
        return "(sensitive value)" if value.marks & SENSITIVE else "(ephemeral value)"
    if isinstance(value, Null):
        return _format_null(value.type)
    if isinstance(value, str):
        return _heredoc(value, indent) if "\n" in value else quote(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    inner = indent + "  "
    if isinstance(value, Keyed):
        lines = [f"{format_value(key, inner)} = {format_value(value[key], inner)}" for key in sorted(value)]
        literal = _enclose("{", lines, "}", indent, inner)
    elif isinstance(value, Sequence):
        literal = _enclose("[", [format_value(element, inner) + "," for element in value], "]", indent, inner)
    else:
        assert not isinstance(value, Unknown)
        return format_number(value)
    type = type_of(value)
    return f"to{type.kind}({literal})" if isinstance(type, CollectionType) else literal


def _enclose(opening: str, lines: list[str], closing: str, indent: str, inner: str) -> str:
    return opening + "".join(f"\n{inner}{line}" for line in lines) + (f"\n{indent}" if lines else "") + closing


def _format_null(type: Type) -> str:
    if isinstance(type, CollectionType):
        return f"to{type.kind}(null) /* of {type.element} */"
    if isinstance(type, Primitive):
        return f"to{type}(null)"
    return "null" if type is DYNAMIC else f"null /* {type} */"


def _heredoc(string: str, indent: str) -> str:
    lines = string.split("\n")
    taken = set(map(str.strip, lines))
    delimiter = "EOT"
    while delimiter in taken:
        delimiter += "_"
    return f"\n{indent}".join([("<<-" if indent else "<<") + delimiter, *lines, delimiter])


def format_type(type: Type, indent: str = "") -> str:
    inner = indent + "    "
    if isinstance(type, ObjectType):
        lines = [f"{name}: {format_type(attribute, inner)}," for name, attribute in type.attributes.items()]
        return _enclose("object({", lines, "})", indent, inner)
    if isinstance(type, TupleType):
        return _enclose(
            "tuple([", [format_type(element, inner) + "," for element in type.elements], "])", indent, inner
        )
    if not isinstance(type, CollectionType):
        return type.kind
    if isinstance(type.element, (ObjectType, TupleType)):
        return _enclose(f"{type.kind}(", [format_type(type.element, inner) + ","], ")", indent, inner)
    return f"{type.kind}({format_type(type.element, indent)})"
