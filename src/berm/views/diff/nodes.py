"""The difference between two values, as a tree."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from berm.provider.texts import TextChange
from berm.values import Value

Edit = Literal["no-op", "create", "update", "delete"]


class Digits(str):
    """A number inside a JSON string, which is shown as it was written."""

    __slots__ = ()


class Node(Struct, gc=False):
    edit: Edit
    forces: bool  # this is a reason for replacing the object


class Scalar(Node):
    """None stands for null, and for the side that a creation or deletion lacks."""

    before: Value | None
    after: Value | None


class Excerpt(Node):
    """The lines in which two texts differ."""

    text: TextChange


class Pending(Node):
    """Known after apply."""

    before: Node | None


class Retyped(Node):
    before: Node
    after: Node


class WriteOnly(Node):
    pass


class Secret(Node):
    inner: Node
    was_sensitive: bool
    is_sensitive: bool
    is_block: bool = False


class Entries(Node):
    """An object or a map. The nested kinds are attributes whose members have a schema."""

    kind: Literal["object", "map", "nested object", "nested map"]
    members: dict[str, Node]  # in key order


class Elements(Node):
    ordered: bool  # so the neighbours of a change are shown, to place it
    members: list[Node]


class Body(Node):
    attributes: dict[str, Node]  # in name order
    blocks: dict[str, list[tuple[str | None, Node]]]  # by type, each with its label


def overall(start: Edit, members: Iterable[Node]) -> Edit:
    """What happens to a container, given what happens to itself and to its members."""
    for member in members:
        if member.edit != start and member.edit != "no-op":
            return "update"
    return start
