"""The syntax tree of Terraform 0.11. A node only points into the text, so whatever no rule touches stays as it is."""

from collections.abc import Iterator

from msgspec import Struct

from berm.diagnostics import BermError


class Node(Struct, eq=False):
    start: int
    end: int


class Scalar(Node):
    """A number, `true` or `false`."""

    text: str


class Slot(Node):
    """`${...}`"""

    inner: Node


class String(Node):
    """Quoted, or a heredoc. `body` is the span between the delimiters."""

    body: tuple[int, int]
    slots: list[Slot]
    heredoc: bool
    text: str  # the body, as written
    unreadable: BermError | None = None  # no fault where nothing was interpolated, as in a .tfvars file

    @property
    def only(self) -> Node | None:
        """The expression, if the string is nothing but one interpolation."""
        alone = len(self.slots) == 1 and (self.slots[0].start, self.slots[0].end) == self.body
        return self.slots[0].inner if alone else None


class Reference(Node):
    parts: list[str]


class Call(Node):
    name: str
    arguments: list[Node]


class Index(Node):
    target: Node
    key: Node


class Operation(Node):
    """`operator` is "?" for a conditional and "(" for parentheses."""

    operator: str
    operands: list[Node]


class Modern(Node):
    """An expression that only today's grammar allows."""

    calls: list[Call]  # the outermost ones


class List(Node):
    elements: list[Node]


class Key(Node):
    name: str
    string: String | None  # if it is quoted


class Item(Node):
    """An argument or a block: 0.11 made no difference."""

    keys: list[Key]
    assigned: bool
    value: Node

    @property
    def name(self) -> str:
        return self.keys[0].name

    @property
    def labels(self) -> list[str]:
        return [key.name for key in self.keys[1:]]

    @property
    def items(self) -> list["Item"]:
        return self.value.items if isinstance(self.value, Object) else []

    def get(self, name: str) -> Node | None:
        return next((item.value for item in reversed(self.items) if item.name == name), None)

    def descendants(self) -> Iterator["Item"]:
        for item in self.items:
            yield item
            yield from item.descendants()


class Object(Node):
    items: list[Item]


def plain_text(node: Node | None) -> str | None:
    """The text of a quoted string without interpolations."""
    return node.text if isinstance(node, String) and not node.slots and not node.heredoc else None


def bare(node: Node) -> Node:
    """Without the quotes of a lone interpolation."""
    while isinstance(node, String) and node.only:
        node = node.only
    return node
