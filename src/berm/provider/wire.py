"""Between fields and an API's JSON. Writing is strict; reading takes whatever can be understood."""

import json
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from berm.provider.comparison import equal
from berm.provider.fields import (
    COMPUTED,
    KEPT,
    NULLABLE,
    OMITTED,
    REQUIRED,
    SPARSE,
    UNREAD,
    UNSENT,
    WHOLE_BODY,
    Data,
    Field,
    Fields,
)
from berm.values import parse_number

# What reading a value of the wrong shape raises.
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError)


@contextmanager
def leniently() -> Iterator[None]:
    """Ends the block at a value of the wrong shape. What it had yet to read keeps its prior value."""
    try:
        yield
    except UNREADABLE:
        logging.getLogger(__name__).debug("Part of a reply is unreadable", exc_info=True)


def zero(field: Field) -> Any:
    return {"string": "", "int": 0, "float": 0, "bool": False, "list": [], "set": [], "map": {}}.get(field.kind)


def create_body(fields: Fields, values: Data) -> Data:
    """Every argument that is set."""
    return _body(fields, values, [name for name, field in fields.items() if _is_set(field, values.get(name))], None)


def _is_set(field: Field, value: Any) -> bool:
    """Zero stands for an unset number, unless the argument must be set."""
    if value is False:
        return not field.flags & SPARSE
    return bool(value or (value == 0 and field.flags & REQUIRED))


def update_body(fields: Fields, values: Data, prior: Data, changed: Collection[str]) -> Data:
    return _body(fields, values, [name for name in fields if name in changed], prior)


def merge_patch(old: Data, new: Data, shared: Collection[str] = ()) -> Data:
    """The RFC 7386 patch between two bodies. Others may add keys to the maps named in `shared`, and those stay."""
    patch: Data = {}
    for key in old | new:
        before, after = old.get(key), new.get(key, {} if key in shared else None)
        if before != after:
            nested = isinstance(before, dict) and isinstance(after, dict)
            patch[key] = merge_patch(old[key], after or {}, shared) if nested else after
    return patch


def _body(fields: Fields, values: Data, names: list[str], prior: Data | None) -> Data:
    body: Data = {}
    for name in names:
        field, value = fields[name], values[name]
        if field.flags & UNSENT or not field.configurable:
            continue
        if field.wire == WHOLE_BODY and not field.encode:
            body |= _spread_block(field.fields, value[0], prior[name][0] if prior and prior[name] else None)
        elif field.wire == WHOLE_BODY:
            body |= _encode(field, value)
        else:
            *parents, key = (field.wire or name).split(".")
            holder = body
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[key] = _encode(field, value)
    return body


def _spread_block(fields: Fields, block: Data, prior: Data | None) -> Data:
    if prior is None:
        return create_body(fields, block)
    return update_body(fields, block, prior, [n for n, field in fields.items() if not equal(field, prior[n], block[n])])


def _encode(field: Field, value: Any) -> Any:
    if not value and field.flags & NULLABLE:
        return None
    value = value or zero(field)
    if field.fields:
        value = [create_body(field.fields, block) for block in value]
    return field.encode(value) if field.encode else value


def shown(name: str, field: Field, body: Data) -> Any:
    """The field's value in a reply. Raises one of `UNREADABLE` if it is absent or makes no sense."""
    raw: Any = body
    if field.wire != WHOLE_BODY:
        for key in (field.wire or name).split("."):
            empty = (not raw and raw is not body) or (field.flags & OMITTED and key not in raw)
            raw = None if empty else raw[key]
    if raw == "" and field.kind in ("int", "float", "bool") and not field.decode:
        raise ValueError("blank")
    if isinstance(raw, list) and None in raw:
        raise ValueError("null in a list")
    if field.decode and raw is not None:
        raw = field.decode(raw)
    elif field.wire == WHOLE_BODY:
        raw = [raw]
    return raw if field.fields else coerce(field, raw)


def coerce(field: Field, raw: Any) -> Any:
    """Gives a value that holds no blocks its field's type."""
    if raw is None or raw == "":
        return zero(field)
    if field.kind == "string":
        return raw if isinstance(raw, str) else json.dumps(raw, separators=(",", ":"), sort_keys=True)
    if field.kind == "bool":
        return {"true": True, "1": True, "false": False, "0": False}[str(raw).lower()]
    if field.kind in ("int", "float"):
        amount = raw if type(raw) in (int, Fraction) else parse_number(str(raw))
        return int(amount) if field.kind == "int" else amount
    assert field.element
    if field.kind == "map":
        return {key: coerce(field.element, item) for key, item in raw.items()}
    if not isinstance(raw, list):
        raise TypeError("not a list")
    return [coerce(field.element, item) for item in raw]


def absorb(fields: Fields, values: Data, body: Data, fill: bool) -> None:
    """Updates `values` from a reply. With `fill`, nulls become empty values where a Go provider's would."""
    for name, field in fields.items():
        old = values.setdefault(name, None)
        if field.flags & UNREAD or (old and field.flags & KEPT):
            continue
        try:
            new = shown(name, field, body)
            if field.fields:
                new = _absorb_blocks(field, old or [], new or [], fill)
        except UNREADABLE:
            new = old
        values[name] = settle(field, old, new, fill)


def settle(field: Field, old: Any, new: Any, fill: bool) -> Any:
    """The value to keep: another spelling of the old one is no drift."""
    if old is None and fill and (field.flags & COMPUTED or field.kind not in ("list", "set", "map")):
        return new or zero(field)
    return old if equal(field, old, new) and not (fill and field.fields) else new


def _absorb_blocks(field: Field, old: list[Data], bodies: list[Data], fill: bool) -> list[Data]:
    blocks = []
    for index, body in enumerate(bodies):
        if not isinstance(body, dict):
            raise TypeError("not an object")
        block = dict(old[index]) if field.kind == "list" and index < len(old) else {}
        absorb(field.fields, block, body, fill or not block)
        blocks.append(block)
    return blocks


def fill_blocks(fields: Fields, values: Data) -> None:
    """Once applied, a Go provider's blocks hold empty values for unset arguments, and expressions rely on that."""
    for name, field in fields.items():
        if field.fields and field.kind != "single":
            for block in values[name] or ():
                block.update(
                    {
                        key: settle(inner, None, None, True)
                        for key, inner in field.fields.items()
                        if block.get(key) is None
                    }
                )
                fill_blocks(field.fields, block)


def from_state(fields: Fields, stored: Data) -> Data:
    """Reads attributes that any version of a provider wrote. Arguments that it lacked get their defaults."""
    values: Data = {}
    for name, field in fields.items():
        raw = stored.get(name, field.default)
        if not raw and stored.get(field.formerly):
            raw = stored[field.formerly]
        if raw is None:
            values[name] = None
        elif field.kind == "single":
            values[name] = from_state(field.fields, raw)
        elif field.fields:
            values[name] = [from_state(field.fields, block or {}) for block in raw]
        else:
            values[name] = coerce(field, raw)
    return values
