"""Equality as the old plugin SDK has it: null is the same as an empty string, zero, false or an empty collection."""

from collections.abc import Hashable
from typing import Any

from berm.provider.fields import Field
from berm.values import Unknown


def is_known(data: Any) -> bool:
    if isinstance(data, (dict, list)):
        return all(map(is_known, data.values() if isinstance(data, dict) else data))
    return not isinstance(data, Unknown)


def without_unknowns(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: without_unknowns(item) for key, item in data.items()}
    if isinstance(data, list):
        return [without_unknowns(item) for item in data]
    return None if isinstance(data, Unknown) else data


def equal(field: Field, a: Any, b: Any) -> bool:
    """An unknown equals nothing."""
    return is_known(a) and is_known(b) and (a == b or essence(field, a) == essence(field, b))


def essence(field: Field, data: Any) -> Hashable:
    """The same for all known values that are equal."""
    if data and field.canonical:
        data = field.canonical(data)
    if not data:
        return None
    if field.kind == "map":
        return frozenset((key, str(item)) for key, item in data.items() if item is not None) or None
    if field.kind == "single":
        return _member_essence(field, data)
    if field.kind in ("list", "set"):
        members = [_member_essence(field, item) for item in data]
        return tuple(members) if field.kind == "list" else frozenset(members)
    primitive: Hashable = data
    return primitive


def _member_essence(field: Field, member: Any) -> Hashable:
    if field.element:
        return essence(field.element, member)
    return tuple([essence(inner, member.get(name)) for name, inner in field.fields.items()])
