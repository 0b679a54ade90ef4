"""Comparing two values. Throughout, None is a side that is absent, which is not the same as a null element."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from berm.schema.model import AttributeSchema, BlockSchema, Nested
from berm.values import (
    DYNAMIC,
    EPHEMERAL,
    SENSITIVE,
    UNKNOWN,
    CollectionType,
    Keyed,
    MapType,
    Marked,
    Null,
    Object,
    ObjectType,
    Primitive,
    Sequence,
    SetType,
    TupleType,
    Type,
    Unknown,
    Value,
    same,
    unmark_deep,
)
from berm.values.alignment import Pair
from berm.views.diff.focus import EVERYTHING, Focus
from berm.views.diff.nodes import (
    Body,
    Edit,
    Elements,
    Entries,
    Node,
    Pending,
    Retyped,
    Scalar,
    Secret,
    WriteOnly,
    overall,
)
from berm.views.diff.pairing import by_content, by_index, in_order, json_kind

Side: TypeAlias = Value | None
# A `Nested` describes an attribute here; nested blocks are handled by the body that holds them.
Shape: TypeAlias = Type | Nested | BlockSchema
# What counts as absent. Old providers store "" for an argument that is not set.
Absent = Literal["nothing", "null", "null or empty"]

_HIDDEN = SENSITIVE | EPHEMERAL
_NO_ENTRIES: Mapping[str, Value] = {}


def compare(before: Side, after: Side, shape: Shape, focus: Focus = EVERYTHING, absent: Absent = "null") -> Node:
    if not focus.relevant:
        after = before
    was_sensitive = is_sensitive = False
    if type(before) is Marked or type(after) is Marked:
        before, was_sensitive = _reveal(before)
        after, is_sensitive = _reveal(after)
        if was_sensitive or is_sensitive:  # all that is inside is hidden, so marks further down say nothing
            before, after = (None if side is None else unmark_deep(side)[0] for side in (before, after))
    if absent != "nothing":
        if type(before) is Null or (absent != "null" and before == ""):
            before = None
        if type(after) is Null or (absent != "null" and after == ""):
            after = None
    node = _compare_bare(before, after, shape, focus)
    if not (was_sensitive or is_sensitive):
        return node
    relabelled = was_sensitive != is_sensitive and node.edit == "no-op" and before is not None
    edit = "update" if relabelled else node.edit
    return Secret(edit, focus.forces, node, was_sensitive, is_sensitive, isinstance(shape, BlockSchema))


def _reveal(side: Side) -> tuple[Side, bool]:
    return (side.value, not _HIDDEN.isdisjoint(side.marks)) if isinstance(side, Marked) else (side, False)


def _compare_bare(before: Side, after: Side, shape: Shape, focus: Focus) -> Node:
    if type(after) is Unknown:
        return _pending(before, shape, focus)
    if isinstance(shape, Primitive):
        return _scalar(before, after, focus.forces)
    if shape is DYNAMIC:
        # The peers mark no replacement inside a value whose type the schema leaves open.
        return _untyped(before, after, Focus((), focus.relevant) if focus.replacing else focus)
    if isinstance(shape, BlockSchema):
        return _body(before, after, shape, focus)
    if isinstance(shape, Nested):
        return _nested_attribute(before, after, shape, focus)
    if isinstance(shape, ObjectType):
        members = _attributes(before, after, shape.attributes.items(), focus, "null")
        return Entries(overall(_presence(before, after), members.values()), focus.forces, "object", members)
    if isinstance(shape, MapType):
        return _entries(before, after, shape.element, focus, "map")
    if isinstance(shape, TupleType):
        old, new = _elements_of(before), _elements_of(after)
        pairs = zip(by_index(old, new), shape.elements, strict=False)
        elements = [member for pair, type in pairs for member in _paired(old, new, [pair], type, focus)]
        return Elements(overall(_presence(before, after), elements), focus.forces, True, elements)
    assert isinstance(shape, CollectionType)
    return _elements(before, after, shape.element, focus.whole(), ordered=not isinstance(shape, SetType))


def _presence(before: Side, after: Side) -> Edit:
    existed, exists = isinstance(before, (Keyed, Sequence)), isinstance(after, (Keyed, Sequence))
    return "no-op" if existed == exists else "create" if exists else "delete"


def _scalar(before: Side, after: Side, forces: bool) -> Scalar:
    edit: Edit
    if before is None:
        edit = "no-op" if after is None else "create"
    elif after is None:
        edit = "delete"
    else:
        edit = "no-op" if same(before, after) else "update"
    return Scalar(edit, forces, None if type(before) is Null else before, None if type(after) is Null else after)


def _pending(before: Side, shape: Shape, focus: Focus) -> Pending:
    if before is None or type(before) is Null:
        return Pending("create", focus.forces, None)
    block = shape.block if isinstance(shape, Nested) and not shape.repeats else shape
    # Where the members have a schema, each of them is shown as pending too.
    after = Object(dict.fromkeys(block.attributes, UNKNOWN)) if isinstance(block, BlockSchema) else None
    return Pending("update", focus.forces, _compare_bare(before, after, shape, focus))


def _untyped(before: Side, after: Side, focus: Focus) -> Node:
    """Compares as JSON would, where a map is an object and a set is a list."""
    if before is not None and after is not None and json_kind(before) != json_kind(after):
        return Retyped("update", False, _untyped(before, None, focus), _untyped(None, after, focus))
    present = after if before is None else before
    if isinstance(present, Keyed):
        return _entries(before, after, DYNAMIC, focus, "object")
    if isinstance(present, Sequence):
        return _elements(before, after, DYNAMIC, focus, ordered=True)
    return _scalar(before, after, False)


def _entries_of(side: Side) -> Mapping[str, Value]:
    return side if isinstance(side, Keyed) else _NO_ENTRIES


def _elements_of(side: Side) -> tuple[Value, ...]:
    return side if isinstance(side, Sequence) else ()


def _by_key(before: Side, after: Side, shape: Shape, focus: Focus) -> dict[str, Node]:
    old, new = _entries_of(before), _entries_of(after)
    return {key: compare(old.get(key), new.get(key), shape, focus.at(key), "nothing") for key in sorted({*old, *new})}


def _entries(before: Side, after: Side, shape: Shape, focus: Focus, kind: Literal["object", "map"]) -> Entries:
    members = _by_key(before, after, shape, focus)
    return Entries(overall(_presence(before, after), members.values()), focus.forces, kind, members)


def _elements(before: Side, after: Side, element: Type, focus: Focus, *, ordered: bool) -> Elements:
    old, new = _elements_of(before), _elements_of(after)
    members = _paired(old, new, in_order(old, new, element) if ordered else by_content(old, new), element, focus)
    return Elements(overall(_presence(before, after), members), focus.forces, ordered, members)


def _paired(
    old: tuple[Value, ...], new: tuple[Value, ...], pairs: Iterable[Pair], shape: Shape, focus: Focus
) -> list[Node]:
    return [
        compare(
            None if left is None else old[left],
            None if right is None else new[right],
            shape,
            focus.at((right or 0) if left is None else left),
            "nothing",
        )
        for left, right in pairs
    ]


def _attributes(
    before: Side, after: Side, shapes: Iterable[tuple[str, Shape]], focus: Focus, absent: Absent
) -> dict[str, Node]:
    """Those that are absent on both sides are left out."""
    old, new = _entries_of(before), _entries_of(after)
    members: dict[str, Node] = {}
    for name, shape in shapes:
        was, will = old.get(name), new.get(name)
        if (was is None or type(was) is Null) and (will is None or type(will) is Null):
            continue
        node = compare(was, will, shape, focus.at(name), absent)
        if node.edit != "no-op" or not _is_absent(was, absent):
            members[name] = node
    return members


def _is_absent(side: Side, absent: Absent) -> bool:
    bare = side.value if isinstance(side, Marked) else side
    return bare is None or type(bare) is Null or (absent == "null or empty" and bare == "")


def _schema_attributes(
    before: Side, after: Side, schemas: Mapping[str, AttributeSchema], focus: Focus, absent: Absent
) -> tuple[Edit, dict[str, Node]]:
    shapes = [(name, each.nested or each.type) for name, each in sorted(schemas.items()) if not each.write_only]
    members = _attributes(before, after, shapes, focus, absent)
    edit = overall(_presence(before, after), members.values())
    if len(shapes) == len(schemas):
        return edit, members
    # A write-only value is never stored, so it is taken to change whenever its neighbours do.
    for name, schema in schemas.items():
        if schema.write_only:
            forces = focus.at(name).forces
            members[name] = WriteOnly("update" if forces and edit == "no-op" else edit, forces)
    return overall(edit, members.values()), dict(sorted(members.items()))


def _nested_attribute(before: Side, after: Side, nested: Nested, focus: Focus) -> Node:
    if not nested.repeats:
        edit, attributes = _schema_attributes(before, after, nested.block.attributes, focus, "null")
        return Entries(edit, focus.forces, "nested object", attributes)
    labelled = _repeated(before, after, nested, Nested("single", nested.block), focus)
    members = [member for _, member in labelled]
    edit = overall(_presence(before, after), members)
    if nested.nesting == "list":
        return Elements(edit, focus.forces, False, members)
    for member in members:
        member.forces |= focus.forces
    if nested.nesting == "set":
        return Elements(edit, False, False, members)
    return Entries(edit, False, "nested map", {label or "": member for label, member in labelled})


def _repeated(before: Side, after: Side, nested: Nested, shape: Shape, focus: Focus) -> list[tuple[str | None, Node]]:
    if nested.nesting == "map":
        return list(_by_key(before, after, shape, focus).items())
    old, new = _elements_of(before), _elements_of(after)
    if nested.nesting == "list":
        members = _paired(old, new, by_index(old, new), shape, focus)
    else:
        members = _paired(old, new, by_content(old, new), shape, focus.whole())
    return [(None, member) for member in members]


def _body(before: Side, after: Side, schema: BlockSchema, focus: Focus) -> Body:
    edit, attributes = _schema_attributes(before, after, schema.attributes, focus, "null or empty")
    old, new = _entries_of(before), _entries_of(after)
    blocks = {}
    for name, nested in sorted(schema.blocks.items()):
        was, will = old.get(name), new.get(name)
        if not (_is_absent(was, "null") and _is_absent(will, "null")):
            blocks[name] = _blocks(was, will, nested, focus.at(name))
            edit = overall(edit, [block for _, block in blocks[name]])
    return Body(edit, focus.forces, attributes, blocks)


def _blocks(before: Side, after: Side, nested: Nested, focus: Focus) -> list[tuple[str | None, Node]]:
    if not nested.repeats:
        return [(None, compare(before, after, nested.block, focus))]
    after, is_sensitive = _reveal(after if focus.relevant else before)
    before, was_sensitive = _reveal(before)
    blocks: list[tuple[str | None, Node]]
    if isinstance(after, Unknown):
        going = _repeated(before, None, nested, nested.block, EVERYTHING)
        blocks = [(label, Pending("update", False, block)) for label, block in going]
        blocks = blocks or [(None, Pending("create", False, None))]
    else:
        blocks = _repeated(before, after, nested, nested.block, focus)
    for _, block in blocks:
        block.forces |= focus.forces
    if not (was_sensitive or is_sensitive):
        return blocks
    # A label is a key of the sensitive map, so it is hidden too.
    hidden: list[tuple[str | None, Node]] = []
    for _, block in blocks:
        edit = "update" if block.edit == "no-op" and was_sensitive != is_sensitive else block.edit
        hidden.append((None, Secret(edit, block.forces, block, was_sensitive, is_sensitive, is_block=True)))
    return hidden
