"""From a body of configuration to an object that follows a schema."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from berm.diagnostics import BermError, Diagnostic, Range, did_you_mean, error, raise_errors
from berm.hcl import Attribute, Block, Body, Content, Context, Expression, Literal, Traversal, constant, expect
from berm.hcl.constants import NoScope
from berm.schema.dynamic import Dynamic, read_dynamic
from berm.schema.model import AttributeSchema, BlockSchema, Nested
from berm.schema.written import as_blocks, written_type
from berm.values import (
    NO_MARKS,
    STRING,
    ConversionError,
    Marks,
    Null,
    Object,
    Path,
    Type,
    Unknown,
    Value,
    convert,
    mark,
    quote,
    to_plain,
)

References = Callable[[Expression], list[str]]


class Decoder:
    """Checks a body's structure once, and then gives its value for each instance."""

    def __init__(self, body: Body, block: BlockSchema) -> None:
        self._schema = block
        self._range = body.range
        # What is the same in every instance. Unset arguments and literals cost nothing after this.
        self._fixed = Object(block.empty)
        self._arguments: list[tuple[str, Expression, Type]] = []
        self._groups: dict[str, _Group] = {}
        self.expressions: list[Expression] = []
        self.traversals: list[Traversal] = []

        content = body.content(block.block_labels)
        self._attributes = content.attributes
        problems = self._read_blocks(content)
        for name, attribute in content.attributes.items():
            if name in block.attributes:
                problems += self._read_argument(attribute, block.attributes[name])
        raise_errors(problems)

    def _read_argument(self, attribute: Attribute, schema: AttributeSchema) -> list[Diagnostic]:
        name, expression = attribute.name, attribute.expression
        wanted = written_type(schema)
        if schema.read_only and not (isinstance(expression, Literal) and isinstance(expression.value, Null)):
            return [_read_only(name, attribute.name_range)]
        self.expressions.append(expression)
        if isinstance(expression, Literal):
            with suppress(ConversionError):  # `evaluate` reports it, along with the other wrong values
                self._fixed[name] = convert(expression.value, wanted)
                return []
        self._arguments.append((name, expression, wanted))
        self.traversals += expression.traversals()
        return []

    def _read_blocks(self, content: Content) -> list[Diagnostic]:
        schema, problems = self._schema, []
        labels, unexpected, generated = schema.block_labels, [], set()
        for block in content.blocks:
            dynamic = block.type == "dynamic" and len(block.labels) == 1
            name = block.labels[0] if dynamic else block.type
            if dynamic:
                generated.add(name)
            group = self._groups.get(name)
            nested = group.nested if group else schema.blocks.get(name)
            if not nested and name not in content.attributes:
                nested = as_blocks(schema, name)
            if nested and name in schema.attributes and schema.attributes[name].read_only:
                problems.append(_read_only(name, block.range))
            elif nested and (dynamic or len(block.labels) == labels.get(name, 0)):
                group = self._groups.setdefault(name, group or _Group(name, nested, name in schema.attributes, []))
                problems += self._read_block(block, group, dynamic)
            elif dynamic:
                detail = f"Blocks of type {quote(name)} are not expected here.{did_you_mean(name, schema.blocks)}"
                problems.append(error("Unsupported block type", detail, block.label_ranges[0]))
            else:
                unexpected.append(block)
        for name, nested in schema.blocks.items():
            written = [block for block in content.blocks if block.type == name] if name in self._groups else []
            if (written or nested.min_items) and name not in generated:
                problems += _count_problems(name, nested, list(map(_header, written)), self._range)
        required = [name for name in schema.flagged["required"].names if name not in self._groups]
        rest = Content(content.attributes, unexpected)
        return problems + expect(
            rest, attributes=schema.attributes, blocks=labels, required=required, range=self._range
        )

    def _read_block(self, block: Block, group: "_Group", is_dynamic: bool) -> tuple[Diagnostic, ...]:
        try:
            dynamic = read_dynamic(block, group.nested.nesting == "map") if is_dynamic else None
            inner = Decoder(dynamic.content if dynamic else block.body, group.nested.block)
        except BermError as problem:
            return problem.diagnostics
        group.members.append(_Member(block, inner, dynamic))
        self.expressions += inner.expressions
        traversals = inner.traversals
        if dynamic:
            self.expressions += filter(None, (dynamic.for_each, dynamic.label))
            self.traversals += dynamic.for_each.traversals()
            in_label = dynamic.label.traversals() if dynamic.label else ()
            traversals = [each for each in (*in_label, *traversals) if each.root != dynamic.iterator]
        self.traversals += traversals
        return ()

    def evaluate(self, context: Context) -> Object:
        """Raises `BermError` with every wrong value."""
        problems: list[Diagnostic] = []
        value = self._evaluate(context, NO_MARKS, problems)
        if problems:
            raise BermError(*dict.fromkeys(problems))
        return value

    def _evaluate(self, context: Context, marks: Marks, problems: list[Diagnostic]) -> Object:
        result = Object(self._fixed)
        for name, expression, wanted in self._arguments:
            try:
                value = expression.evaluate(context)
                result[name] = value if wanted is STRING and type(value) is str else convert(value, wanted)
            except BermError as problem:
                problems += problem.diagnostics
            except ConversionError as problem:
                detail = f'Inappropriate value for attribute "{name}": {problem}.'
                problems.append(error("Incorrect attribute value type", detail, expression.range))
        if marks:
            result.update({name: mark(result[name], marks) for name in self._attributes})
        for name, group in self._groups.items():
            try:
                result[name] = group.evaluate(context, self._range, problems)
            except BermError as problem:
                problems += problem.diagnostics
        return result

    def _undecided(self, marks: Marks) -> Object:
        """For a single block that may or may not be generated: whatever the body sets is unknown."""
        result, types = Object(self._fixed), self._schema.type.attributes
        result.update({name: mark(Unknown(types[name]), marks) for name in self._attributes})
        for name, group in self._groups.items():
            result[name] = Unknown(types[name]) if group.nested.repeats else group.members[0].decoder._undecided(marks)
        return result

    def locate(self, path: Path) -> Range | None:
        """The argument or block that is nearest to a place in the value; None if the body does not set it."""
        if not path:
            return None
        if path[0] in self._attributes:
            return self._attributes[str(path[0])].expression.range
        group = self._groups.get(str(path[0]))
        return group.locate(path[1:]) if group else None

    def describe(self, references: References) -> dict[str, Any]:
        """The `expressions` of a block in `show -json`. Like the peers', it leaves `dynamic` blocks out."""
        described = {name: describe_expression(each.expression, references) for name, each in self._attributes.items()}
        for name, group in self._groups.items():
            if written := [member for member in group.members if not member.dynamic]:
                described[name] = group.describe(written, references)
        return dict(sorted(described.items()))


def describe_expression(expression: Expression, references: References) -> dict[str, Any]:
    """One expression, as `show -json` gives it."""
    described: dict[str, Any] = {}
    with suppress(BermError):
        described["constant_value"] = to_plain(constant(expression))
    return described | ({"references": found} if (found := references(expression)) else {})


class _Member(Struct):
    block: Block
    decoder: Decoder
    dynamic: Dynamic | None


class _Group(Struct):
    """The blocks of one type in one body."""

    name: str
    nested: Nested
    is_attribute: bool
    members: list[_Member]

    def evaluate(self, context: Context, parent: Range, problems: list[Diagnostic]) -> Value:
        nested = self.nested
        headers: list[tuple[str, Range]] = []
        values: list[Value] = []
        generated = undecided = False
        for member in self.members:
            block, decoder, dynamic = member.block, member.decoder, member.dynamic
            if dynamic is None:
                headers.append(_header(block))
                values.append(decoder._evaluate(context, NO_MARKS, problems))
                continue
            generated = True
            collection, marks = dynamic.collection(context)
            if collection is None and not nested.repeats:
                return decoder._undecided(marks)
            if collection is None:
                undecided = True
                continue
            for inner in dynamic.iterations(context, collection, marks):
                headers.append((dynamic.label_in(inner) if dynamic.label else "", block.range))
                values.append(decoder._evaluate(inner, marks, problems))
        if undecided:
            return Unknown(nested.type)
        if generated:
            raise_errors(_count_problems(self.name, nested, headers, parent))
        if self.is_attribute and not values:
            return Null(nested.type)
        if nested.nesting == "map":
            return nested.gather({label: value for (label, _), value in zip(headers, values, strict=True)})
        return nested.gather(dict(enumerate(values)))

    def locate(self, path: Path) -> Range:
        member = self._member_at(path[0]) if self.nested.repeats and path else self.members[0]
        if member is None:
            return self.members[0].block.range
        return member.decoder.locate(path[self.nested.repeats :]) or member.block.range

    def _member_at(self, step: str | int) -> _Member | None:
        if len(self.members) == 1:
            return self.members[0]
        for position, member in enumerate(self.members):
            if member.dynamic:
                return member  # it may have made this block or any later one
            if member.block.labels == (step,) or (position == step and self.nested.nesting == "list"):
                return member
        return None

    def describe(self, written: list[_Member], references: References) -> Any:
        if self.is_attribute:
            return dict(self._describe_as_attribute(written, references))
        bodies = [member.decoder.describe(references) for member in written]
        if self.nested.nesting == "map":
            return {member.block.labels[0]: body for member, body in zip(written, bodies, strict=True)}
        return bodies if self.nested.repeats else bodies[0]

    def _describe_as_attribute(self, written: list[_Member], references: References) -> Iterator[tuple[str, Any]]:
        with suppress(BermError):
            yield "constant_value", [to_plain(member.decoder.evaluate(Context(NoScope()))) for member in written]
        if found := [name for member in written for each in member.decoder.expressions for name in references(each)]:
            yield "references", found


def _header(block: Block) -> tuple[str, Range]:
    return "".join(block.labels), block.range


def _count_problems(name: str, nested: Nested, headers: list[tuple[str, Range]], parent: Range) -> list[Diagnostic]:
    if nested.nesting in ("list", "set"):
        if len(headers) < nested.min_items:
            return [
                error(f"Insufficient {name} blocks", f'At least {nested.min_items} "{name}" must be given.', parent)
            ]
        if 0 < nested.max_items < len(headers):
            detail = f'At most {nested.max_items} "{name}" may be given.'
            return [error(f"Too many {name} blocks", detail, headers[nested.max_items][1])]
        return []
    if nested.min_items and not nested.repeats and not headers:
        return [error(f"Missing {name} block", f'A "{name}" block is required here.', parent)]
    first: dict[str, Range] = {}
    problems = []
    for label, range in headers:
        if label in first:
            detail = f'This "{name}" block was already given at {first[label]}.'
            problems.append(error(f"Duplicate {name} block", detail, range))
        first.setdefault(label, range)
    return problems


def _read_only(name: str, range: Range) -> Diagnostic:
    return error("Value for unconfigurable attribute", f'The provider decides "{name}", so it cannot be set.', range)
