"""The parts of a value that its schema flags, as sensitive or write-only for example."""

import re
from collections.abc import Iterator

from berm.schema.members import members_of, with_members
from berm.schema.model import BlockSchema, Flag
from berm.values import (
    SENSITIVE,
    Keyed,
    MarkedPaths,
    Null,
    Object,
    Path,
    Value,
    mark,
    mark_paths,
    type_of,
    unmark,
    unmark_paths,
)


def sensitive_paths(block: BlockSchema, value: Value) -> MarkedPaths:
    """Null attributes count too. A set with a sensitive member is sensitive as a whole."""
    return [(path, SENSITIVE) for path in sorted(_flagged_paths(block, value, "sensitive", ()))]


def with_concealed_marked(block: BlockSchema, value: Value) -> Value:
    """Only for display: as marks, these would change the state, and what a configuration may do with the values."""
    if not (names := block.flagged["concealed"].names):
        return value
    plain, marks = unmark_paths(value)
    if not isinstance(plain, Keyed):
        return value
    for name in names:
        member = plain[name]
        paths: list[Path] = [(name, key) for key in member] if isinstance(member, Keyed) else [(name,)]
        marks += [(path, SENSITIVE) for path in paths if re.search(block.attributes[name].concealed, str(path[-1]))]
    return mark_paths(plain, marks)


def write_only_paths(block: BlockSchema, value: Value) -> list[Path]:
    return list(_flagged_paths(block, value, "write_only", ()))


def without_write_only(block: BlockSchema, value: Object) -> Object:
    return without_flagged(block, value, "write_only")


def _flagged_paths(block: BlockSchema, value: Value, flag: Flag, path: Path) -> Iterator[Path]:
    flagged = block.flagged[flag]
    value = unmark(value)[0]
    if not isinstance(value, Keyed):
        return
    for name in flagged.names:
        yield (*path, name)
    for name, nested in flagged.children.items():
        if name in flagged.names:
            continue
        here = (*path, name)
        if not nested.repeats:
            yield from _flagged_paths(nested.block, value[name], flag, here)
            continue
        members = members_of(unmark(value[name])[0]).items()
        found = [each for key, member in members for each in _flagged_paths(nested.block, member, flag, (*here, key))]
        yield from [here] if found and nested.nesting == "set" else found


def without_flagged(block: BlockSchema, value: Object, flag: Flag) -> Object:
    """Makes each attribute with this flag null, at any depth."""
    flagged = block.flagged[flag]
    if not flagged:
        return value
    result = Object(value)
    for name, nested in flagged.children.items():
        if nested.repeats:
            container, marks = unmark(value[name])
            members = {key: _cleared(nested.block, member, flag) for key, member in members_of(container).items()}
            result[name] = mark(with_members(container, members), marks)
        else:
            result[name] = _cleared(nested.block, value[name], flag)
    for name in flagged.names:
        # Inside a collection, every member must keep its type.
        result[name] = Null(type_of(value[name]))
    return result


def _cleared(block: BlockSchema, member: Value, flag: Flag) -> Value:
    bare, marks = unmark(member)
    return mark(without_flagged(block, bare, flag), marks) if isinstance(bare, Object) else member
