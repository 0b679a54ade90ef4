"""`variable`, `output` and `locals` blocks."""

from berm.config.calls import CALL_ARGUMENTS, CALL_BLOCKS
from berm.config.excerpts import without_snippet
from berm.config.meta_arguments import read_conditions, read_depends_on, refers_to
from berm.config.model import Output, Variable
from berm.config.reader import NAME_RULE, Reader
from berm.diagnostics import Range, did_you_mean, error
from berm.hcl import Attribute, Block, Expression, as_keyword, as_list, as_pairs, constant, is_identifier, is_quoted
from berm.hcl.constraints import ANY, Constraint, format_type, parse_constraint
from berm.values import (
    DYNAMIC,
    UNKNOWN,
    CollectionType,
    ConversionError,
    Null,
    ObjectType,
    Primitive,
    TupleType,
    Type,
    Value,
    list_of,
    map_of,
    quote,
)

VARIABLE_BLOCKS = {"validation": 0}
OUTPUT_BLOCKS = {"precondition": 0, "postcondition": 0}
_VARIABLE_ARGUMENTS = ("description", "default", "type", "sensitive", "ephemeral", "deprecated", "nullable")
_OUTPUT_ARGUMENTS = ("description", "value", "depends_on", "sensitive", "ephemeral", "deprecated")
_INVALID_DEFAULT = "Invalid default value for variable"
_BARE_COLLECTIONS = {"list": list_of(DYNAMIC), "map": map_of(DYNAMIC)}
_QUOTED_TYPES = {'"string"': "string", '"list"': "list(string)", '"map"': "map(string)"}


def read_variable(reader: Reader, block: Block) -> Variable:
    name = reader.label(block, 0, "Invalid variable name")
    if name in CALL_ARGUMENTS or name in CALL_BLOCKS:
        detail = f'The name "{name}" is reserved, because it has its own meaning in a module block.'
        reader.error("Invalid variable name", detail, block.label_ranges[0])
    content = reader.content(block.body, _VARIABLE_ARGUMENTS, VARIABLE_BLOCKS)
    given = content.attributes.get
    type = given("type")
    constraint = _read_type(reader, type.expression) if type else ANY
    variable = Variable(
        name=name,
        range=block.range,
        constraint=constraint,
        takes_text=not type or isinstance(constraint.type, Primitive),
        description=reader.string(given("description")),
        sensitive=reader.flag(given("sensitive")),
        ephemeral=reader.flag(given("ephemeral")),
        nullable=reader.flag(given("nullable"), default=True),
        deprecated=_read_deprecation(reader, given("deprecated"), "Invalid `deprecated` value"),
        validations=read_conditions(reader, content.blocks, "validation"),
    )
    if default := given("default"):
        read = _read_secret_default if variable.secret else _read_default
        variable.default = read(reader, variable, default.expression)
    for validation in variable.validations:
        if not refers_to(validation.condition, ["var", name]):
            detail = f"The condition must refer to var.{name}, or it does not test the value."
            reader.error("Invalid variable validation condition", detail, validation.condition.range)
    return variable


def _read_type(reader: Reader, expression: Expression) -> Constraint:
    if is_quoted(expression):
        modern = _QUOTED_TYPES.get(expression.range.text)
        summary = "Invalid quoted type constraints" if modern else "Invalid legacy variable type hint"
        detail = f"A type is written without quotes{f': type = {modern}' if modern else '.'}"
        reader.error(summary, detail, expression.range)
        return ANY
    if bare := _BARE_COLLECTIONS.get(as_keyword(expression) or ""):
        return Constraint(bare)
    with reader.collecting():
        return parse_constraint(expression)
    return ANY


def _read_default(reader: Reader, variable: Variable, expression: Expression) -> Value:
    value = reader.constant(expression)
    if value is None:
        return UNKNOWN
    if isinstance(value, Null) and not variable.nullable:
        reader.error(_INVALID_DEFAULT, "The default cannot be null when nullable is false.", expression.range)
    _warn_of_dropped_attributes(reader, expression, variable.constraint.type)
    try:
        return variable.constraint.apply(value)
    except ConversionError as problem:
        reader.error(_INVALID_DEFAULT, f"The default does not fit the type: {problem}.", expression.range)
        return UNKNOWN


def _read_secret_default(reader: Reader, variable: Variable, expression: Expression) -> Value:
    """The usual messages would show the default's line, and its keys."""
    private = Reader()
    value = _read_default(private, variable, expression)
    for problem in private.diagnostics:
        if problem.severity == "error":
            detail = (
                f"The default of var.{variable.name} must be a constant of type"
                f" {format_type(variable.constraint.type)}{'' if variable.nullable else ', and not null'}."
            )
            hidden = error(problem.summary, detail, problem.range)
            reader.diagnostics.append(without_snippet(hidden, expression.range.source.filename))
    return value


def _warn_of_dropped_attributes(reader: Reader, expression: Expression, type: Type) -> None:
    if not isinstance(type, (CollectionType, ObjectType, TupleType)):
        return
    members: list[tuple[Expression, Type]] = []
    elements, pairs = as_list(expression) or (), as_pairs(expression) or ()
    if isinstance(type, CollectionType):
        members = [(member, type.element) for member in (*elements, *(value for _, value in pairs))]
    elif isinstance(type, TupleType):
        members = list(zip(elements, type.elements, strict=False))
    else:
        for key, value in pairs:
            name = constant(key)
            if isinstance(name, str) and name in type.attributes:
                members.append((value, type.attributes[name]))
            elif isinstance(name, str):
                _warn_of_dropped(reader, name, type, key.range)
    for member, member_type in members:
        _warn_of_dropped_attributes(reader, member, member_type)


def _warn_of_dropped(reader: Reader, name: str, type: ObjectType, range: Range) -> None:
    detail = f"The type has no attribute {quote(name)}, so this is dropped.{did_you_mean(name, type.attributes)}"
    reader.warn("Object attribute is ignored", detail, range)


def _read_deprecation(reader: Reader, attribute: Attribute | None, summary: str) -> str:
    reported = len(reader.diagnostics)
    message = reader.string(attribute)
    if attribute and not message.strip() and len(reader.diagnostics) == reported:
        reader.error(summary, "The message cannot be empty: say what to use instead.", attribute.expression.range)
    return message


def read_output(reader: Reader, block: Block) -> Output | None:
    name = reader.label(block, 0, "Invalid output name")
    content = reader.content(block.body, _OUTPUT_ARGUMENTS, OUTPUT_BLOCKS, required=("value",))
    for nested in content.blocks:
        if nested.type == "postcondition":
            reader.error("Postconditions are not allowed", "An output can only have preconditions.", nested.range)
    given = content.attributes.get
    if not (value := given("value")):
        return None
    return Output(
        name=name,
        range=block.range,
        expression=value.expression,
        description=reader.string(given("description")),
        sensitive=reader.flag(given("sensitive")),
        ephemeral=reader.flag(given("ephemeral")),
        deprecated=_read_deprecation(reader, given("deprecated"), "Invalid `deprecated` attribute"),
        depends_on=read_depends_on(reader, content),
        preconditions=read_conditions(reader, content.blocks, "precondition"),
    )


def read_locals(reader: Reader, block: Block) -> dict[str, Attribute]:
    attributes = reader.attributes(block.body)
    for name, attribute in attributes.items():
        if not is_identifier(name):
            reader.error("Invalid local value name", NAME_RULE, attribute.name_range)
    return attributes
