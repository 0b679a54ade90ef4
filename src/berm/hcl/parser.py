"""Reads files, and parses the native syntax's bodies and blocks."""

import os
import re
from collections.abc import Mapping

from berm.diagnostics import BermError, Diagnostic, Range, Source, error, failure
from berm.hcl.constructors import Literal
from berm.hcl.expression_parser import ExpressionParser
from berm.hcl.interface import Attribute, Block, Body, Content, Expression, Traversal
from berm.hcl.references import Reference
from berm.hcl.scanner import GAP, NAME, PLAIN_STRING, is_identifier
from berm.values import text

MAX_FILE_BYTES = 64 * 2**20

# Most lines are an argument whose value is a plain string or a few names. One match reads such a line.
_ARGUMENT = re.compile(
    rf'{GAP}({NAME})[ \t]*+=(?![=>])(?:[ \t]*+(?:("{PLAIN_STRING}")|({NAME}(?>\.{NAME})*+))\r?\n)?', re.S
).match
_PLAIN_LABEL = re.compile(rf'({PLAIN_STRING})"').match
_ONE_LINE = "Invalid single-argument block definition"


class NativeBody(Body):
    def __init__(self, range: Range, attributes: dict[str, Attribute], blocks: list[Block]) -> None:
        self.range = range
        self.attributes = attributes
        self.blocks = blocks

    def content(self, block_labels: Mapping[str, int]) -> Content:
        return Content(dict(self.attributes), list(self.blocks))


class Parser(ExpressionParser):
    def file(self) -> NativeBody:
        self.repeats: list[Diagnostic] = []
        try:
            body = self._body(self.range(0, 0), nested=False)
        except BermError as failed:
            raise BermError(*self.repeats, *failed.diagnostics) from None
        if self.repeats:
            raise BermError(*self.repeats)
        return body

    def whole_expression(self) -> Expression:
        expression = self.expression(True)
        if self.token:
            detail = "An expression was successfully parsed, but extra characters were found after it."
            raise self.unexpected("Extra characters after expression", detail)
        return expression

    def _body(self, place: Range, nested: bool) -> NativeBody:
        attributes: dict[str, Attribute] = {}
        blocks: list[Block] = []
        while True:
            if match := _ARGUMENT(self.text, self.position):
                attribute = self._matched_argument(match)
            elif self.peek(True) == ("}" if nested else ""):
                self.position = self.token_end
                return NativeBody(place, attributes, blocks)
            elif not self.token:
                detail = "There is no closing brace for this block before the end of the file."
                raise failure("Unclosed configuration block", detail, place)
            else:
                name, name_range = self._item_name()
                if self.peek(False) != "=":
                    blocks.append(self._block(name, name_range))
                    continue
                self.position = self.token_end
                attribute = Attribute(name, self._argument_value(), name_range)
            first = attributes.setdefault(attribute.name, attribute)
            if first is not attribute:
                detail = f'The argument "{first.name}" was already set at {first.name_range}.'
                self.repeats.append(error("Attribute redefined", detail, attribute.name_range))

    def _matched_argument(self, match: re.Match[str]) -> Attribute:
        name, string, names = match.groups()
        if not self.is_ascii:
            self.check_name(name, match.start(1))
        self.position = match.end()
        value: Expression
        if string:
            value = Literal(self.range(*match.span(2)), text(string[1:-1]))
        else:
            value = self.named(names, match.start(3)) if names else self._argument_value()
        return Attribute(name, value, self.range(*match.span(1)))

    def _item_name(self) -> tuple[str, Range]:
        if self.token == '"':
            raise self.unexpected("Invalid argument name", "Argument names must not be quoted.")
        name = self.take_name(
            "Argument or block definition required", "An argument or block definition is required here."
        )
        return name, self.range(self.position - len(name), self.position)

    def _argument_value(self) -> Expression:
        value = self.expression(False)
        if self.token == ",":
            detail = "Argument definitions must be separated by newlines, not commas."
            raise self.unexpected("Unexpected comma after argument", detail)
        if self.token not in ("\n", ""):
            raise self.unexpected("Missing newline after argument", "An argument definition must end with a newline.")
        self.position = self.token_end
        return value

    def _block(self, type: str, type_range: Range) -> Block:
        labels: list[str] = []
        label_ranges: list[Range] = []
        while self.token != "{":
            label, place = self._label(first=not labels)
            labels.append(label)
            label_ranges.append(place)
            self.peek(False)
        header = self.range(type_range.start, self.position)
        brace = self.range(self.token_end - 1, self.token_end)
        self.descend()
        body = self._body(brace, nested=True) if self.advance(False) in ("\n", "", "}") else self._one_line_body(brace)
        self.depth -= 1
        if self.peek(False) not in ("\n", ""):
            raise self.unexpected(
                "Missing newline after block definition", "A block definition must end with a newline."
            )
        return Block(type, tuple(labels), body, header, tuple(label_ranges))

    def _label(self, first: bool) -> tuple[str, Range]:
        start, token = self.token_end - len(self.token), self.token
        if token == '"':
            if plain := _PLAIN_LABEL(self.text, self.token_end):
                self.position = plain.end()
                return text(plain[1]), self.range(start, self.position)
            self.position = self.token_end
            label = self.quoted(start)
            if not isinstance(label, Literal):
                detail = 'Template sequences are not allowed in this string. To write "${" literally, use "$${".'
                raise failure("Invalid string literal", detail, label.range)
            return str(label.value), label.range
        if is_identifier(token):
            self.position = self.token_end
            return token, self.range(start, self.position)
        if first:
            detail = 'An argument or block definition is required here. To set an argument, use the equals sign "=".'
            raise self.unexpected("Argument or block definition required", detail)
        detail = 'A block must have content delimited by "{" and "}", starting on the same line as its header.'
        if token == "=":
            detail = 'The equals sign "=" indicates an argument definition, and must not be used when defining a block.'
        raise self.unexpected("Invalid block definition", detail)

    def _one_line_body(self, brace: Range) -> NativeBody:
        name, name_range = self._item_name()
        self.peek(False)
        detail = (
            "A single-line block definition can contain only a single argument. Put a nested block on its own line."
        )
        self.take("=", "Argument definition required", detail)
        attribute = Attribute(name, self.expression(False), name_range)
        detail = "A single-line block holds one argument and ends on the same line. For more, put each on its own line."
        self.take("}", _ONE_LINE, detail)
        return NativeBody(brace, {name: attribute}, [])


def parse_file(source: Source) -> Body:
    if source.filename.endswith(".json"):
        from berm.hcl.json_syntax import parse_json

        return parse_json(source)
    return Parser(source).file()


def parse_expression(source: Source) -> Expression:
    return Parser(source).whole_expression()


def parse_template(source: Source) -> Expression:
    return Parser(source).lines(0)


def parse_traversal(source: Source) -> Traversal:
    expression = parse_expression(source)
    if not isinstance(expression, Reference):
        detail = "Expected a name, followed only by attributes and by indexes that are literal numbers or strings."
        raise failure("Invalid traversal", detail, expression.range)
    return expression.traversal


def read_source(path: str | os.PathLike[str], filename: str) -> Source:
    """`filename` is the name that messages show. Line endings stay as they are: heredocs keep them."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise failure("File too large", f'The file "{filename}" is over the limit of {MAX_FILE_BYTES >> 20} MiB.')
        return Source(filename, data.decode("utf-8-sig"))
    except OSError as reason:
        raise failure("Failed to read file", f'The file "{filename}" could not be read: {reason.strerror}.') from None
    except UnicodeDecodeError as reason:
        line = reason.object.count(b"\n", 0, reason.start) + 1
        detail = f'Line {line} of "{filename}" is not valid UTF-8. Save the file with the UTF-8 encoding.'
        raise failure("Invalid character encoding", detail) from None
