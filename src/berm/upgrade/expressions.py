"""Values and the expressions in them."""

import re
from itertools import pairwise

from berm.diagnostics import BermError, Source
from berm.hcl import is_identifier, parse_file
from berm.upgrade import strings
from berm.upgrade.kinds import BOOL, FRACTION, MAP, NUMBER, SEQUENCE, SET, STRING, UNKNOWN
from berm.upgrade.page import Depth, Entry, Page
from berm.upgrade.references import in_order, reference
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
    String,
    bare,
    plain_text,
)
from berm.values import CollectionType, MapType, Type

# `file` now refuses what is not UTF-8, so these have a form that reads the bytes.
_OF_FILE = {name: f"file{name}" for name in ("base64sha256", "base64sha512", "md5", "sha1", "sha256", "sha512")}
_OF_FILE["base64encode"] = "filebase64"
_NUMERIC = ("+", "-", "*", "/", "%", "<", "<=", ">", ">=")
_OF_NUMBERS = ("abs", "ceil", "floor", "max", "min", "pow", "signum")
_AS_BOOL = {"1": "true", "0": "false"}
_BOOL_WORDS = dict.fromkeys(("True", "TRUE", "t", "T"), "true") | dict.fromkeys(("False", "FALSE", "f", "F"), "false")
_PRIMITIVES = ("string", "number", "bool")


class Expressions:
    def __init__(self, page: Page, interpolated: bool = True) -> None:
        self._page = page
        self._interpolated = interpolated

    def value(self, node: Node, type: Type | None = None) -> str:
        """The whole value of an argument, which may need parentheses to span lines."""
        page = self._page
        if isinstance(type, MapType) and isinstance(node, List) and len(node.elements) == 1:
            (only,) = node.elements
            if page.kinds(only) == MAP and not page.comments_around(node, [only]):
                return self.value(only)
        if isinstance(node, List):
            text = self._list(node, type)
        elif type and type.kind in ("number", "bool"):
            text = self._number(node, alone=True) if type.kind == "number" else self._condition(node)
        else:
            text = self.any(node)
        return text if isinstance(bare(node), (Object, String, Modern)) else _on_one_line(text)

    def any(self, node: Node) -> str:
        page = self._page
        match node:
            case Scalar():
                return self._scalar(node)
            case String() if not self._interpolated:
                return strings.literal(page, node)
            case String(only=Node() as only) if page.depth >= Depth.STYLE:
                return self.any(only)
            case String():
                return strings.template(page, node, self.any)
            case Reference():
                return reference(page, node)
            case Index(target=Reference() as target) if page.depth >= Depth.STYLE or "*" not in target.parts:
                text = reference(page, target, self.any(node.key))
                return page.written(node) if text == re.sub(r"\s*([][])\s*", r"\1", page.written(node)) else text
            case Index():
                return page.splice(node, [(node.target, self._operand(node.target)), (node.key, self.any(node.key))])
            case Call():
                return self._call(node)
            case Operation():
                return self._operation(node)
            case List():
                return self._list(node, None)
            case Object():
                entries = [self.argument(item, self._key(item.keys[0])) for item in node.items]
                return page.lay_out(node, entries, block=False)
            case Modern():
                return page.splice(node, [(call, self._call(call)) for call in node.calls])
        raise AssertionError(node)

    def argument(self, item: Item, name: str, type: Type | None = None) -> Entry:
        """Whether it was written as a block or not. Each label of a block is one more level of map."""
        value = self.value(item.value, type)
        for label in reversed(item.keys[1:]):
            value = f"{{ {self._key(label)} = {value} }}"
        return Entry(self._page.head(item, [name], assign=True), value, name.strip('"'))

    def _key(self, key: Key) -> str:
        if key.string and self._interpolated:
            return strings.template(self._page, key.string, self.any)
        if key.string:
            return strings.literal(self._page, key.string)
        if "." in key.name and self._page.file.modern:
            return key.name
        return (
            key.name if is_identifier(key.name) and (key.name != "for" or self._page.file.modern) else f'"{key.name}"'
        )

    def _scalar(self, node: Scalar) -> str:
        octal = self._page.depth == Depth.MEANING and re.fullmatch(r"-?0[0-7]+", node.text)
        if octal or "x" in node.text.lower():
            return str(int(node.text, 8 if octal else 16))
        return re.sub(r"(?<![0-9])\.", "0.", re.sub(r"\.(?![0-9])", ".0", node.text))

    def _list(self, node: List, type: Type | None) -> str:
        """0.11 spliced an interpolated list into the list around it."""
        page = self._page
        text = page.splice(node, [(element, self.any(element)) for element in node.elements])
        kinds = [page.kinds(each) for each in node.elements if isinstance(each, String) and each.only]
        flat = isinstance(type, CollectionType) and type.element.kind in _PRIMITIVES
        if not self._interpolated or not (flat or page.depth == Depth.MEANING):
            return text
        if len(node.elements) == 1 and kinds and kinds[0] <= SEQUENCE and not page.comments_around(node, node.elements):
            return self.any(node.elements[0])
        suspect = SEQUENCE | UNKNOWN if page.depth == Depth.MEANING else SEQUENCE
        if not any(each & suspect for each in kinds):
            return text
        if not flat and any(isinstance(element, List) for element in node.elements):
            page.ask(node, "List in a list", "0.11 spliced an interpolated list into this one. If so, use concat().")
            return text
        return f"flatten({text})"

    def _operand(self, node: Node) -> str:
        text = self.any(node)
        inner = bare(node)
        loses_quotes = inner is not node and self._page.depth >= Depth.STYLE
        return f"({text})" if loses_quotes and isinstance(inner, Operation) and inner.operator != "(" else text

    def _number(self, node: Node, alone: bool = False) -> str:
        kinds = self._page.kinds(node)
        if isinstance(scalar := bare(node), Scalar) and kinds == BOOL:
            return str(int(scalar.text == "true"))
        if self._page.depth < Depth.STYLE or not kinds & BOOL:
            return self.any(node) if alone else self._operand(node)
        if isinstance(choice := bare(node), Operation) and choice.operator in "(?":
            texts = [self._number(each) for each in choice.operands[-2:]]
            texts = [self._condition(choice.operands[0])] * (choice.operator == "?") + texts
            text = self._page.splice(choice, zip(choice.operands, texts, strict=True))
            return text if alone or choice is node else f"({text})"
        text = f"{self._condition(node)} ? 1 : 0"
        if kinds & NUMBER:  # it may well be more than 1
            text = f"try(tonumber({self.any(node)}), {text})"
        return text if alone or kinds & NUMBER else f"({text})"

    def _condition(self, node: Node) -> str:
        """Today the strings "1" and "0" still count as true and false, but the numbers do not."""
        if isinstance(scalar := bare(node), Scalar) and scalar.text in _AS_BOOL:
            return _AS_BOOL[scalar.text]
        if (word := plain_text(node)) in _BOOL_WORDS:
            return _BOOL_WORDS[word]
        if self._page.depth >= Depth.STYLE and self._page.kinds(node) & NUMBER:
            return f"tostring({self.any(node)})"
        return self._operand(node)

    def _operation(self, node: Operation, rounded: bool = False) -> str:
        page, operator, operands = self._page, node.operator, node.operands
        if operator in _NUMERIC:
            texts = [self._number(operand) for operand in operands]
        elif operator in ("==", "!="):
            texts = self._compared(*operands)
        elif operator == "?":
            texts = [self._condition(operands[0]), *map(self._operand, operands[1:])]
        else:
            texts = [(self.any if operator == "(" else self._condition)(operand) for operand in operands]
        text = page.splice(node, zip(operands, texts, strict=True))
        if operator != "/" or rounded or page.kinds(node) == FRACTION:
            return text
        if page.depth == Depth.STYLE:
            detail = "This file mixes 0.11 with today's language. If whole numbers are meant, wrap this in floor()."
            page.ask(node, "Division that 0.11 rounded", detail)
        return f"floor({text})" if page.depth == Depth.MEANING else text

    def _compared(self, *operands: Node) -> list[str]:
        """0.11 compared across types, where today 1 and "1" simply differ."""
        page = self._page
        left, right = (frozenset(map(_whole, page.kinds(operand))) for operand in operands)
        both = left | right
        if page.depth < Depth.MEANING or len(both) == 1 or not both & (NUMBER | BOOL) or both & (SEQUENCE | MAP):
            return [self._operand(operand) for operand in operands]
        texts = []
        for operand in map(bare, operands):
            constant = operand.text if isinstance(operand, Scalar) else plain_text(operand)
            if both & BOOL and constant in _AS_BOOL:
                texts.append(f'"{_AS_BOOL[constant]}"')
            elif isinstance(operand, Scalar):
                texts.append(f'"{self._scalar(operand)}"')
            elif page.kinds(operand) == STRING:
                texts.append(f"({self.any(operand)})" if isinstance(operand, Operation) else self.any(operand))
            else:
                texts.append(f"tostring({self.any(operand)})")
        if both & BOOL and (left ^ right) & NUMBER and not any(isinstance(bare(each), Scalar) for each in operands):
            page.ask(operands[0], "Boolean compared with a number", 'They are now compared as text: "true" is not "1".')
        return texts

    def _call(self, node: Call) -> str:
        page, name, arguments = self._page, node.name, node.arguments
        first = bare(arguments[0]) if arguments else None
        if page.depth == Depth.MEANING and name in _OF_FILE and isinstance(first, Call) and first.name == "file":
            return _OF_FILE[name] + self._call(first).removeprefix("file")
        if name == "floor" and isinstance(first, Operation) and first.operator == "/" and len(arguments) == 1:
            return page.splice(node, [(arguments[0], self._operation(first, rounded=True))])
        texts = [self.any(argument) for argument in arguments]
        for position, argument in enumerate(arguments):
            if name in _OF_NUMBERS or (name in ("element", "slice") and position):
                texts[position] = self._number(argument, alone=True) if page.kinds(argument) & BOOL else texts[position]
            elif name in ("element", "index", "slice") and not position and page.kinds(argument) == SET:
                texts[position] = in_order(page, argument, texts[position])
            elif name in ("concat", "coalescelist") and page.kinds(argument) == SET:
                texts[position] = f"tolist({texts[position]})"
        if name == "map" and len(arguments) % 2:
            page.ask(node, "Map with a key and no value", "Write it as { key = value }.")
        elif name in ("list", "map"):
            opening = page.text.index("(", node.start)
            inside = Node(opening + 1, node.end - 1)
            if name == "list":
                return f"[{page.splice(inside, zip(arguments, texts, strict=True))}]"
            return self._map(inside, arguments, texts)
        return page.splice(node, zip(arguments, texts, strict=True))

    def _map(self, inside: Node, arguments: list[Node], texts: list[str]) -> str:
        page, pairs = self._page, []
        for index in range(0, len(arguments), 2):
            key, value = arguments[index : index + 2]
            name = texts[index] if texts[index].startswith('"') and texts[index].endswith('"') else f"({texts[index]})"
            text = f"{page.comments(key.end, value.start, key)}{name} = {_on_one_line(texts[index + 1])}"
            pairs.append((Node(key.start, value.end), text))
        # Today a comma may not start a line.
        gaps = [page.text[left.end : right.start] for (left, _), (right, _) in pairwise(pairs)]
        if any("," in gap.partition("\n")[2] for gap in gaps):
            return "{ " + ", ".join(text for _, text in pairs) + " }"
        text = page.splice(inside, pairs)
        return f"{{ {text} }}" if text[:1].strip() and text[-1:].strip() else f"{{{text}}}"


def _whole(kind: str) -> str:
    return "number" if kind == "fraction" else kind


def _on_one_line(text: str) -> str:
    """Inside `${...}` a line break meant nothing. Outside of brackets it now ends the argument."""
    try:
        if "\n" in text:
            parse_file(Source("", f"a = {text}\n"))
    except BermError:
        return f"({text})"
    return text
