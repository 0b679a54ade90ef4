"""Parses the grammar of Terraform 0.11. Where that fails it tries today's, since files get upgraded by halves."""

import re

from berm.diagnostics import BermError, Source, failure
from berm.hcl import Expression, calls
from berm.hcl.parser import Parser
from berm.hcl.scanner import GAP, SPACE, Scanner
from berm.hcl.templates import Interpolation, Template
from berm.upgrade.syntax import (
    Call,
    Index,
    Item,
    Key,
    List,
    Modern,
    Node,
    Object,
    Operation,
    Reference,
    Scalar,
    Slot,
    String,
)

_GAP = re.compile(GAP, re.S)
_BLANK = re.compile(r"\s*+")
_KEY = re.compile(r"[^\W\d][\w.-]*+")
_DIGITS = r"0[xX][0-9a-fA-F]++|(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_SCALAR = re.compile(rf"-?(?:{_DIGITS})|(?:true|false)(?![\w.-])")
_NUMBER = re.compile(_DIGITS)
_REFERENCE = re.compile(r"[^\W\d][\w-]*+(?>\.(?:[\w-]++|[*#%]))*+")
_AFTER_VALUE = re.compile(rf'{SPACE}(?:[\r\n,}}\]#"\w]|//|\Z)', re.S)
_HEREDOC = re.compile(r"<<-?([\w-]++)\r?\n")
_SPECIAL = r"\$\$|\$(?!\{)|%%\{|%(?!\{~?\s*+(?:if|for)\s)"
_QUOTED_TEXT = re.compile(rf'(?>[^"\\$%\n]++|\\.|{_SPECIAL})*+')
_HEREDOC_TEXT = re.compile(rf"(?>[^$%]++|{_SPECIAL})*+")
_UNREAD_TEXT = re.compile(r'(?>[^"\\$\n]++|\\.|\$\{[^}\n]*+\}|\$)*+(?=")')
_OPERATOR = re.compile(r"\|\||&&|[=!<>]=|[-+*/%<>]")
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}


class _Mismatch(BermError):
    """The text is not in the grammar of 0.11."""


class Reader(Scanner):
    def __init__(self, source: Source, is_values: bool) -> None:
        super().__init__(source)
        self._constant = is_values  # whether today's language forbids references here
        self._source = source
        self.modern = False  # whether anything needed today's grammar

    def file(self) -> Object:
        items = self._items("")
        return Object(0, len(self.text), items)

    def _match(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match[0] if match else ""

    def _next(self, skipping: re.Pattern[str]) -> str:
        self._match(skipping)
        return self.text[self.position : self.position + 1]

    def _accept(self, symbol: str, skipping: re.Pattern[str] = _BLANK) -> bool:
        found = self._next(skipping) == symbol
        self.position += len(symbol) * found
        return found

    def _expected(self, what: str) -> _Mismatch:
        place = self.range(self.position, min(self.position + 1, len(self.text)))
        detail = f"Expected {what}. This is neither Terraform 0.11 nor today's language."
        return _Mismatch(*failure("Invalid syntax", detail, place).diagnostics)

    def _require(self, symbol: str, skipping: re.Pattern[str] = _BLANK) -> None:
        if not self._accept(symbol, skipping):
            raise self._expected(f"'{symbol}'")

    def _items(self, closer: str) -> list[Item]:
        items = []
        while not self._accept(closer, _GAP):
            keys = [self._key()]
            assigned = self._accept("=", _GAP)
            while not assigned and self._next(_GAP) != "{":
                keys.append(self._key())
            constant, self._constant = self._constant, self._constant or (not closer and keys[0].name == "variable")
            if keys[0].name == "validation" and not assigned:
                self._constant = False
            value = self._value(multiline=False) if assigned else self._object()
            self._constant = constant
            items.append(Item(keys[0].start, value.end, keys, assigned, value))
            self._accept(",", _GAP)
        return items

    def _key(self) -> Key:
        start = self.position
        if self.text.startswith('"', start):
            string = self._string()
            return Key(start, self.position, string.text, string)
        if name := self._match(_KEY):
            return Key(start, self.position, name, None)
        raise self._expected("a name, '=' or a brace")

    def _object(self) -> Object:
        start = self.position
        self.position += 1
        self.descend()
        items = self._items("}")
        self.depth -= 1
        return Object(start, self.position, items)

    def _value(self, multiline: bool) -> Node:
        self._match(_GAP)
        start, depth = self.position, self.depth
        try:
            value = self._old_value()
            if not _AFTER_VALUE.match(self.text, self.position):
                raise self._expected("the end of the value")
        except _Mismatch as mismatch:
            self.position, self.depth = start, depth
            return self._modern(multiline) or self._unreadable(mismatch)
        return value

    def _old_value(self) -> Node:
        start, first = self.position, self._next(_GAP)
        if first == "{":
            return self._object()
        if first in ('"', "<"):
            return self._string()
        if text := self._match(_SCALAR):
            return Scalar(start, self.position, text)
        self._require("[")
        self.descend()
        elements = []
        while not self._accept("]", _GAP):
            elements.append(self._value(multiline=True))
            if self._next(_GAP) != "]":
                self._require(",")
        self.depth -= 1
        return List(start, self.position, elements)

    def _modern(self, multiline: bool) -> Modern | None:
        parser = Parser(self._source)
        parser.position, parser.depth = self.position, self.depth
        try:
            expression = parser.expression(multiline)
        except BermError:
            return None
        if self._constant and isinstance(expression, (Interpolation, Template)) and any(expression.traversals()):
            return None
        node = _opaque(expression)
        self.position, self.modern = node.end, True
        return node

    def _unreadable(self, mismatch: _Mismatch) -> String:
        if not self.text.startswith(('"', "<<"), self.position):
            raise mismatch
        return self._string(mismatch)

    def _string(self, unreadable: _Mismatch | None = None) -> String:
        start, closing = self.position, None
        if opening := _HEREDOC.match(self.text, start):
            closing = re.compile(rf"^[ \t]*+{opening[1]}(?=[ \t]*+\r?$)", re.M).search(self.text, opening.end())
            if not closing:
                raise self._expected(f"a line with {opening[1]} to end this heredoc")
            self.position = opening.end()
        else:
            self._require('"')
        first, slots = self.position, []
        if not unreadable:
            slots = self._slots(_HEREDOC_TEXT, closing.start()) if closing else self._slots(_QUOTED_TEXT, None)
        elif closing:
            self.position = closing.start()
        else:
            self._match(_UNREAD_TEXT)
        last = self.position
        if not (last == closing.start() if closing else self.text.startswith('"', last)):
            raise unreadable or self._expected("the end of the string")
        self.position = closing.end() if closing else last + 1
        return String(start, self.position, (first, last), slots, bool(closing), self.text[first:last], unreadable)

    def _slots(self, text: re.Pattern[str], limit: int | None) -> list[Slot]:
        slots = []
        while match := text.match(self.text, self.position, limit or len(self.text)):
            start = match.end()
            self.position = max(start, self.position)
            if not self.text.startswith("${", start):
                break
            self.position += 2
            inner = self._expression()
            self._require("}")
            slots.append(Slot(start, self.position, inner))
        return slots

    def _expression(self) -> Node:
        self.descend()
        node = self._operation(0)
        if self._accept("?"):
            chosen = self._expression()
            self._require(":")
            other = self._expression()
            node = Operation(node.start, other.end, "?", [node, chosen, other])
        self.depth -= 1
        return node

    def _operation(self, lowest: int) -> Node:
        left, depth = self._operand(), self.depth
        while self._next(_BLANK) and (match := _OPERATOR.match(self.text, self.position)):
            if _PRECEDENCE[match[0]] < lowest:
                break
            self.position = match.end()
            self.descend()
            right = self._operation(_PRECEDENCE[match[0]] + 1)
            left = Operation(left.start, right.end, match[0], [left, right])
        self.depth = depth
        return left

    def _operand(self) -> Node:
        first = self._next(_BLANK)
        start, depth = self.position, self.depth
        node: Node
        if first in ("-", "!"):
            self.position += 1
            self.descend()
            operand = self._operand()
            node = Operation(start, operand.end, first, [operand])
        else:
            node = self._term(first)
        while self._accept("["):
            self.descend()
            key = self._expression()
            self._require("]")
            node = Index(start, self.position, node, key)
        self.depth = depth
        return node

    def _term(self, first: str) -> Node:
        start = self.position
        if first == '"':
            return self._string()
        if self._accept("("):
            inner = self._expression()
            self._require(")")
            return Operation(start, self.position, "(", [inner])
        text = self._match(_NUMBER) or self._match(_REFERENCE)
        end = self.position
        if text in ("true", "false") or _NUMBER.fullmatch(text):
            return Scalar(start, end, text)
        if "." in text:
            return Reference(start, end, text.split("."))
        if not (text and self._accept("(")):
            raise self._expected("an expression")
        arguments = []
        while not self._accept(")"):
            arguments.append(self._expression())
            if self._next(_BLANK) != ")":
                self._require(",")
        return Call(start, self.position, text, arguments)


def _opaque(expression: Expression) -> Modern:
    found, pending = [], [expression]
    while pending:
        node = pending.pop()
        if isinstance(node, calls.Call) and not node.range.text[:-1].rstrip().endswith("..."):
            found.append(Call(node.range.start, node.range.end, node.name, [*map(_opaque, node.children())]))
        else:
            pending += node.children()
    return Modern(expression.range.start, expression.range.end, sorted(found, key=lambda call: call.start))
