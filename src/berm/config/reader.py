"""The steps that reading any block takes. Problems are collected, so that one run shows them all."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from msgspec import structs

from berm.config.bodies import ESCAPE, Remainder
from berm.config.provider_sources import PART_RULE, is_provider_part
from berm.config.versions import parse_version_constraint
from berm.diagnostics import BermError, Diagnostic, Range, Source, error, warning
from berm.hcl import (
    Attribute,
    Block,
    Body,
    Content,
    Expression,
    Literal,
    Traversal,
    as_keyword,
    as_list,
    as_traversal,
    constant,
    expect,
    is_identifier,
    is_quoted,
    just_attributes,
    parse_expression,
)
from berm.hcl.references import Reference
from berm.values import BOOL, STRING, ConversionError, Null, Type, Value, convert, quote

NO_BLOCKS: Mapping[str, int] = {}
NAME_RULE = "A name starts with a letter or underscore, and holds only letters, digits, underscores and dashes."


class Reader:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    def error(self, summary: str, detail: str, range: Range | None) -> None:
        self.diagnostics.append(error(summary, detail, range))

    def warn(self, summary: str, detail: str, range: Range | None) -> None:
        self.diagnostics.append(warning(summary, detail, range))

    @contextmanager
    def collecting(self, range: Range | None = None) -> Iterator[None]:
        """Records a `BermError` and carries on after the `with` block."""
        try:
            yield
        except BermError as problem:
            self.diagnostics += [diagnostic.at(range) for diagnostic in problem.diagnostics]

    def content(
        self,
        body: Body,
        attributes: Collection[str],
        blocks: Mapping[str, int] = NO_BLOCKS,
        required: Collection[str] = (),
    ) -> Content:
        """What is expected in the body; the rest is reported."""
        try:
            content = body.content(blocks)
        except BermError as problem:
            self.diagnostics += problem.diagnostics
            return Content({}, [])
        return self._expected(content, attributes, blocks, required, body.range)

    def attributes(self, body: Body) -> dict[str, Attribute]:
        """The arguments of a body that can have any, but no blocks."""
        with self.collecting():
            return just_attributes(body)
        return {}

    def split(
        self, body: Body, attributes: Collection[str], blocks: Mapping[str, int], required: Collection[str] = ()
    ) -> tuple[Content, Body]:
        """The meta-arguments, and a body with everything else."""
        try:
            whole = body.content(_BlocksExcept(blocks, attributes))
        except BermError as problem:
            self.diagnostics += problem.diagnostics
            return Content({}, []), _Unreadable(body.range)
        ours = {name: attribute for name, attribute in whole.attributes.items() if name in attributes}
        meta = Content(ours, [block for block in whole.blocks if block.type in blocks])
        if not (ours or meta.blocks or required):
            return meta, body
        meta = self._expected(meta, attributes, blocks, required, body.range)
        if escape := self.single(meta, ESCAPE, "Duplicate escaping block"):
            for name, attribute in self.split(escape.body, whole.attributes.keys() - ours, {})[0].attributes.items():
                self.error("Duplicate argument", f'"{name}" is also set outside this block.', attribute.name_range)
        return meta, Remainder(body, attributes, blocks)

    def _expected(
        self,
        content: Content,
        attributes: Collection[str],
        blocks: Mapping[str, int],
        required: Collection[str],
        range: Range,
    ) -> Content:
        problems = expect(content, attributes=attributes, blocks=blocks, required=required, range=range)
        if not problems:
            return content
        self.diagnostics += problems
        return Content(
            {name: attribute for name, attribute in content.attributes.items() if name in attributes},
            [block for block in content.blocks if blocks.get(block.type) == len(block.labels)],
        )

    def single(self, content: Content, type: str, summary: str = "") -> Block | None:
        """The one block of a type that may appear only once."""
        first = None
        for block in content.blocks:
            if block.type == type and first:
                detail = f'There is already a "{type}" block at {first.range}.'
                self.error(summary or f"Duplicate {type} block", detail, block.range)
            elif block.type == type:
                first = block
        return first

    def refuse_reserved(self, content: Content, reserved: Collection[str], parent: str) -> None:
        for block in content.blocks:
            if block.type in reserved:
                detail = f'The block type "{block.type}" is reserved for a future version of the language.'
                self.error(f"Reserved block type name in {parent} block", detail, block.range)

    def label(self, block: Block, position: int, summary: str) -> str:
        if not is_identifier(block.labels[position]):
            self.error(summary, NAME_RULE, block.label_ranges[position])
        return block.labels[position]

    def check_provider_name(self, name: str, range: Range) -> bool:
        if not is_provider_part(name):
            self.error("Invalid provider local name", f"The provider name {quote(name)} {PART_RULE}.", range)
        elif name != name.lower():
            self.error("Invalid provider local name", f'Write "{name}" in lower case: "{name.lower()}".', range)
        else:
            return True
        return False

    def constant(self, expression: Expression) -> Value | None:
        with self.collecting():
            return constant(expression)
        return None

    def flag(self, attribute: Attribute | None, default: bool = False) -> bool:
        value = attribute and self._typed(attribute.expression, BOOL)
        return value if isinstance(value, bool) else default

    def string(self, attribute: Attribute | None) -> str:
        value = attribute and self._typed(attribute.expression, STRING)
        return value if isinstance(value, str) else ""

    def _typed(self, expression: Expression, type: Type) -> Value | None:
        value = self.constant(expression)
        try:
            if isinstance(value, Null):
                raise ConversionError("a null value is not allowed")
            return None if value is None else convert(value, type)
        except ConversionError as problem:
            self.error("Unsuitable value type", f"Unsuitable value: {problem}.", expression.range)
            return None

    def keyword(self, attribute: Attribute | None, default: str, other: str, *, quotable: bool = False) -> str:
        if attribute is None:
            return default
        word = as_keyword(self.unquoted(attribute.expression, "keywords") if quotable else attribute.expression)
        if word not in (default, other):
            detail = f'"{attribute.name}" is {default} or {other}, without quotes.'
            self.error(f'Invalid "{attribute.name}" keyword', detail, attribute.expression.range)
        return word or default

    def version_constraint(self, value: Value | None, range: Range) -> str:
        """The text of a valid constraint; empty for none."""
        if value is None or isinstance(value, Null):
            return ""
        try:
            text = convert(value, STRING)
            if not isinstance(text, str):
                raise ConversionError("it cannot be sensitive, ephemeral or unknown")
            parse_version_constraint(text)
        except ValueError as problem:
            self.error(
                "Invalid version constraint", f'A constraint is a string such as ">= 1.2, < 2": {problem}.', range
            )
            return ""
        return text

    def elements(self, attribute: Attribute | None) -> list[Expression]:
        elements = as_list(attribute.expression) if attribute else []
        if attribute and elements is None:
            detail = f'"{attribute.name}" must be a list, written out in brackets.'
            self.error("Invalid expression", detail, attribute.expression.range)
        return list(elements or ())

    def traversal(self, expression: Expression) -> Traversal | None:
        traversal = as_traversal(expression)
        if traversal is None:
            detail = "A plain reference is required here: names and constant keys, with nothing to compute."
            self.error("Invalid expression", detail, expression.range)
        return traversal

    def unquoted(self, expression: Expression, kind: str = "references") -> Expression:
        """Accepts a reference or keyword in quotes, as Terraform 0.11 wanted it, with a warning."""
        if not (is_quoted(expression) and isinstance(expression, Literal)):
            return expression
        place, text = expression.range, str(expression.value)
        try:
            found = as_traversal(parse_expression(Source(place.source.filename, text)))
        except BermError:
            found = None
        if not found:
            return expression
        self.warn(f"Quoted {kind} are deprecated", f"Remove the quotes around {text}.", place)
        return Reference(
            place, Traversal(found.root, tuple([structs.replace(step, range=place) for step in found.steps]), place)
        )


class _BlocksExcept(dict[str, int]):
    """Takes any other name for a block: only a provider's schema can tell whether JSON may repeat it."""

    def __init__(self, blocks: Mapping[str, int], attributes: Collection[str]) -> None:
        super().__init__(blocks)
        self._attributes = attributes

    def __contains__(self, name: object) -> bool:
        return name not in self._attributes

    def __missing__(self, name: str) -> int:
        return 0


class _Unreadable(Body):
    """Stands for a body whose errors were reported already."""

    def __init__(self, range: Range) -> None:
        self.range = range

    def content(self, block_labels: Mapping[str, int]) -> Content:
        return Content({}, [])
