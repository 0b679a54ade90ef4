"""What the rest of berm sees of HCL, whether a file is written in the native syntax or in JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from berm.diagnostics import Range
from berm.values import Value


class Step(Struct, frozen=True, gc=False):
    """`.name`, or an index whose key is a literal."""

    key: Value
    is_attribute: bool
    range: Range


class Traversal(Struct, frozen=True, gc=False):
    """A name and the constant steps after it, such as `var.zones[0].name`."""

    root: str
    steps: tuple[Step, ...]
    range: Range


class FunctionError(Exception):
    """A call failed. `argument` is the index of the argument at fault, if one is."""

    def __init__(self, message: str, argument: int | None = None) -> None:
        super().__init__(message)
        self.argument = argument


class Function(Protocol):
    """The evaluator checks the number of arguments. The function converts them, and handles unknowns and marks."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The parameters that every call must give."""

    @property
    def variadic_name(self) -> str | None: ...

    @property
    def pure(self) -> bool:
        """False if two equal calls may differ, as with `uuid()`."""

    def call(self, arguments: list[Value]) -> Value: ...


class Scope(Protocol):
    """Gives meaning to the names in expressions. What a name resolves to never changes."""

    # Results of costly subexpressions that use none of `Context.names`, by a number of the node. This keeps
    # `element(a.b.*.id, count.index)` linear over all instances.
    memo: dict[int, Value]

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        """The value that a traversal starts from, and how many of its steps were used to name it.

        A `BermError` raised here is final: neither `try` nor the unused arm of a conditional hides it.
        """

    def function(self, name: str) -> Function | None: ...

    def function_names(self) -> Iterable[str]: ...


class Loop(Struct):
    """One run of a loop. Like a scope, it keeps the results that use none of its own names."""

    names: tuple[str | None, ...]
    memo: dict[int, Value] = {}


class Context(Struct):
    scope: Scope
    # Names that differ between evaluations in one scope: `count`, `each`, `self` and iterators. They hide the scope's.
    names: Mapping[str, Value] = {}
    # Some of `names` came out of a marked collection and lost its marks, so errors must show no values.
    secret: bool = False
    repeats: int = 1  # the product of the lengths of the enclosing `for` loops
    loop: Loop | None = None  # the innermost


# Syntax trees have no cycles, and the collector's passes over them would double the time to parse.
class Expression(Struct, gc=False):
    range: Range

    def evaluate(self, context: Context) -> Value:
        """Raises `BermError`."""
        raise NotImplementedError

    def traversals(self) -> Iterable[Traversal]:
        """Everything that the expression refers to, other than its own iterators."""
        return [traversal for child in self.children() for traversal in child.traversals()]

    def children(self) -> Iterable["Expression"]:
        return ()

    def as_code(self) -> "Expression":
        """JSON writes references and types as strings. This is what such a string holds, or else the node itself."""
        return self


class Attribute(Struct, gc=False):
    name: str
    expression: Expression
    name_range: Range


class Block(Struct, gc=False):
    type: str
    labels: tuple[str, ...]
    body: "Body"
    range: Range  # the header: type and labels
    label_ranges: tuple[Range, ...]


class Content(Struct):
    attributes: dict[str, Attribute]
    blocks: list[Block]


class Body(ABC):
    range: Range  # where a missing argument is reported

    @abstractmethod
    def content(self, block_labels: Mapping[str, int]) -> Content:
        """All of the body, expected or not. JSON must be told which names are blocks, with how many labels."""
