"""The JSON syntax. The standard parser will not do: messages need ranges, and a repeated name makes several blocks."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from berm.diagnostics import BermError, Range, Source, failure
from berm.hcl.constants import NoScope
from berm.hcl.constructors import Literal, ObjectConstructor, TupleConstructor
from berm.hcl.errors import EvaluationError, problem
from berm.hcl.expression_parser import KEYWORDS
from berm.hcl.interface import Attribute, Block, Body, Content, Context, Expression
from berm.hcl.parser import Parser
from berm.hcl.scanner import Scanner
from berm.values import Null, Value, parse_number, quote, text

_TOKEN = re.compile(r'[ \t\r\n]*+("(?>[^"\\\n]++|\\.)*+"?|[-+.\w]++|.?)').match
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?").fullmatch
_SURROGATE = re.compile("[\ud800-\udfff]")
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")
_COMMENT = "//"


class JsonString(Expression):
    """A template, a piece of code or plain text: only its use tells which."""

    value: str
    depth: int
    parsed: Expression | None = None

    def _parser(self) -> Parser:
        source, start = self.range.source, self.range.start
        # Where each character of the string is in the file, escapes and all.
        offsets = [start + match.start() for match in _CHARACTER.finditer(self.range.text, 1)]
        parser = Parser(source, self.value, lambda first, last: Range(source, offsets[first], offsets[last]))
        parser.depth = self.depth
        return parser

    def _template(self) -> Expression:
        if self.parsed is None:
            self.parsed = self._parser().lines(0) if "{" in self.value else Literal(self.range, text(self.value))
        return self.parsed

    def evaluate(self, context: Context) -> Value:
        return text(self.value) if isinstance(context.scope, NoScope) else self._template().evaluate(context)

    def children(self) -> Iterable[Expression]:
        with suppress(BermError):  # evaluation reports it
            return (self._template(),)
        return ()

    def as_code(self) -> Expression:
        with suppress(BermError):
            return self._parser().whole_expression()
        return self


class JsonObject(ObjectConstructor):
    def repeated(self, name: str, key: Expression, context: Context) -> None:
        detail = f"An attribute named {quote(name)} was already defined in this object."
        if not isinstance(key, JsonString) or key.value != name:
            detail = "This key gives the same name as an earlier one."  # a computed key may be sensitive
        raise EvaluationError([problem("Duplicate object attribute", detail, key, context)])


class _JsonParser(Scanner):
    def _next(self) -> str:
        match = _TOKEN(self.text, self.token_end)
        assert match
        self.position, self.token_end = match.span(1)
        self.token = match[1]
        return self.token

    def _failure(self, summary: str, detail: str) -> BermError:
        if self.token in ("/", "#"):
            detail = f'JSON has no comments. Where arguments go, a property named "{_COMMENT}" can hold one.'
        return failure(summary, detail, self.range(self.position, self.token_end))

    def document(self) -> Expression:
        self._next()
        root = self._value()
        if self._next():
            raise self._failure("Extraneous data after value", "Extra characters appear after the JSON value.")
        return root

    def _value(self) -> Expression:
        """From its first token to its last."""
        token, start = self.token, self.position
        if token == "{":
            pairs = [self._pair() for _ in self._items("}", "object")]
            return JsonObject(self.range(start, self.token_end), pairs)
        if token == "[":
            elements = [self._value() for _ in self._items("]", "array")]
            return TupleConstructor(self.range(start, self.token_end), elements)
        place = self.range(start, self.token_end)
        if token in KEYWORDS:
            return Literal(place, KEYWORDS[token])
        try:
            if token.startswith('"'):
                return JsonString(place, _SURROGATE.sub("\ufffd", json.loads(token)), self.depth)
            if _NUMBER(token):
                return Literal(place, parse_number(token))
        except json.JSONDecodeError as reason:
            raise self._failure("Invalid JSON string", f"{reason.msg.removesuffix(' at')} here.") from None
        except ValueError as reason:
            raise self._failure("Invalid JSON number", f"This number cannot be used: {reason}.") from None
        if token[:1].isalpha():
            raise self._failure("Invalid JSON keyword", 'The only keywords of JSON are "true", "false" and "null".')
        if token[:1].isdigit() or token.startswith(("-", "+", ".")):
            raise self._failure("Invalid JSON number", "There is a syntax error in the given JSON number.")
        if token in ("", "}", "]"):
            raise self._failure("Missing JSON value", "A JSON value is required here.")
        detail = "A JSON value must start with a brace, a bracket, a number, a string, or a keyword."
        raise self._failure("Invalid start of value", detail)

    def _items(self, closer: str, what: str) -> Iterator[None]:
        """Stops at the first token of each item, for the caller to read it."""
        self.descend()
        more = self._next() != closer
        while more:
            yield
            if more := self._next() == ",":
                if self._next() == closer:
                    raise self._failure(
                        f"Trailing comma in {what}", "JSON does not permit a comma after the last item."
                    )
            elif self.token != closer:
                summary = "Missing attribute separator comma" if self.token else f"Unclosed {what}"
                raise self._failure(summary, f'Expected a comma, or "{closer}" to end the {what}.')
        self.depth -= 1

    def _pair(self) -> tuple[Expression, Expression]:
        if not self.token.startswith('"'):
            raise self._failure("Invalid object property name", "A JSON object property name must be a string.")
        key = self._value()
        if self._next() != ":":
            detail = "A colon must appear between an object property's name and its value."
            raise self._failure("Missing property value colon", detail)
        self._next()
        return key, self._value()


def _items(value: Expression) -> list[Expression]:
    if isinstance(value, TupleConstructor):
        return value.elements
    return [] if isinstance(value, Literal) and isinstance(value.value, Null) else [value]


def _properties(value: Expression, purpose: str) -> Iterator[tuple[JsonString, Expression]]:
    """Those of an object, or of all objects in an array."""
    for item in _items(value):
        if not isinstance(item, JsonObject):
            detail = f"Either a JSON object or a JSON array of objects is required here, to {purpose}."
            raise failure("Incorrect JSON value type", detail, item.range)
        for key, element in item.pairs:
            assert isinstance(key, JsonString)
            yield key, element


class JsonBody(Body):
    def __init__(self, value: Expression) -> None:
        self.value = value
        self.range = Range(value.range.source, value.range.start, value.range.start + 1)

    def content(self, block_labels: Mapping[str, int]) -> Content:
        content = Content({}, [])
        for key, value in _properties(self.value, "define arguments and child blocks"):
            name = key.value
            if name in block_labels:
                content.blocks += _blocks(key, (), value, block_labels[name])
            elif name in content.attributes:
                detail = f'The argument "{name}" was already set at {content.attributes[name].name_range}.'
                raise failure("Duplicate argument", detail, key.range)
            elif name != _COMMENT:
                content.attributes[name] = Attribute(name, value, key.range)
        return content


def _blocks(type: JsonString, labels: tuple[JsonString, ...], value: Expression, count: int) -> Iterator[Block]:
    if len(labels) < count:
        labelled = list(_properties(value, f"give the labels of {type.value} blocks"))
        if not labelled:
            detail = f"At least one object property is required, whose name is a label of the {type.value} block."
            raise failure("Missing block label", detail, value.range)
        for label, inner in labelled:
            yield from _blocks(type, (*labels, label), inner, count)
        return
    names, ranges = tuple(text(label.value) for label in labels), tuple(label.range for label in labels)
    for item in _items(value):
        yield Block(type.value, names, JsonBody(item), (type, *labels)[-1].range, ranges)


def parse_json(source: Source) -> Body:
    root = _JsonParser(source).document()
    if not isinstance(root, (JsonObject, TupleConstructor)):
        detail = "The root value in a JSON-based configuration must be either a JSON object or a JSON array of objects."
        raise failure("Root value must be object", detail, root.range)
    return JsonBody(root)
