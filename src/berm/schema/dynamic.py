"""`dynamic` blocks, which stand for one nested block per element of a collection."""

from collections.abc import Iterator

from msgspec import Struct

from berm.diagnostics import BermError, error, failure, raise_errors
from berm.hcl import Block, Body, Context, Expression, Loop, as_keyword, as_list, expect
from berm.values import (
    STRING,
    ConversionError,
    Keyed,
    Marks,
    Null,
    Object,
    Primitive,
    Sequence,
    Unknown,
    convert,
    entries,
    mark,
    type_of,
    unmark,
)

_CONTENT = {"content": 0}


class Dynamic(Struct):
    for_each: Expression
    iterator: str
    label: Expression | None
    content: Body

    def collection(self, context: Context) -> tuple[Sequence | Keyed | None, Marks]:
        """None while the collection is unknown."""
        value, marks = unmark(self.for_each.evaluate(context))
        if isinstance(value, (Sequence, Keyed)):
            return value, marks
        if isinstance(value, Unknown) and not isinstance(value.type, Primitive):
            return None, marks
        kind = "null" if isinstance(value, Null) else type_of(value)
        detail = f"A dynamic block needs a collection in for_each, not a {kind} value."
        raise failure("Invalid dynamic for_each value", detail, self.for_each.range)

    def iterations(self, context: Context, collection: Sequence | Keyed, marks: Marks) -> Iterator[Context]:
        loop = Loop((self.iterator,))
        for key, element in entries(collection):
            iterator = Object(key=mark(key, marks), value=mark(element, marks))
            yield Context(context.scope, {**context.names, self.iterator: iterator}, loop=loop)

    def label_in(self, context: Context) -> str:
        assert self.label
        try:
            label = convert(self.label.evaluate(context), STRING)
        except ConversionError as problem:
            raise failure("Invalid dynamic block label", f"A label is a string: {problem}.", self.label.range) from None
        if not isinstance(label, str):
            detail = "A label must be known before apply, and cannot be null, sensitive or ephemeral."
            raise failure("Invalid dynamic block label", detail, self.label.range)
        return label


def read_dynamic(block: Block, labelled: bool) -> Dynamic:
    """`labelled` is whether the blocks to generate take a label."""
    content = block.body.content(_CONTENT)
    attributes = content.attributes
    required = ("for_each", "labels") if labelled else ("for_each",)
    allowed = (*required, "iterator")
    problems = expect(content, attributes=allowed, blocks=_CONTENT, required=required, range=block.body.range)
    raise_errors(problems)
    if not content.blocks:
        detail = 'A dynamic block needs a "content" block, which is the body of each block that it generates.'
        problems.append(error("Missing dynamic content block", detail, block.body.range))
    for extra in content.blocks[1:]:
        problems.append(error("Extraneous dynamic content block", 'Only one "content" block is allowed.', extra.range))
    iterator = as_keyword(attributes["iterator"].expression) if "iterator" in attributes else block.labels[0]
    if not iterator:
        detail = "The iterator is a single name, without quotes."
        problems.append(error("Invalid dynamic iterator name", detail, attributes["iterator"].expression.range))
    if problems or not iterator:
        raise BermError(*problems)
    label = _only_label(attributes["labels"].expression) if labelled else None
    return Dynamic(attributes["for_each"].expression, iterator, label, content.blocks[0].body)


def _only_label(expression: Expression) -> Expression:
    labels = as_list(expression)
    if labels is None:
        raise failure("Invalid expression", "The labels must be written as a list in brackets.", expression.range)
    if len(labels) != 1:
        summary = "Extraneous dynamic block label" if labels else "Insufficient dynamic block labels"
        raise failure(summary, "Blocks of this type take exactly one label.", expression.range)
    return labels[0]
