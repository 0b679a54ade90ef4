"""The pieces that the JSON forms of plans and state share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from berm.addresses import InstanceAddress, ProviderAddress
from berm.state.model import StoredOutput
from berm.values import (
    SENSITIVE,
    Keyed,
    Marked,
    Null,
    Sequence,
    Unknown,
    Value,
    has_mark,
    is_known,
    to_plain,
    type_of,
    type_to_json,
    unmark,
)

if TYPE_CHECKING:
    from berm.engine.plan import OutputChange

_EMPTY: dict[str, Callable[[], Any]] = {"list": list, "set": list, "tuple": list, "map": dict, "object": dict}


def present(**fields: Any) -> dict[str, Any]:
    """Leaves out the fields that are empty or false."""
    return {name: field for name, field in fields.items() if field}


def identity_json(address: InstanceAddress, provider: ProviderAddress) -> dict[str, Any]:
    resource = address.resource
    data: dict[str, Any] = {
        "address": str(address),
        "mode": resource.mode,
        "type": resource.type,
        "name": resource.name,
    }
    if address.key is not None:
        data["index"] = address.key
    data["provider_name"] = str(provider.source)
    return data


def output_json(output: StoredOutput) -> dict[str, Any]:
    return {"sensitive": output.sensitive, **present(deprecated=output.deprecated), **typed_json(output.value)}


def typed_json(value: Value) -> dict[str, Any]:
    return {"type": type_to_json(type_of(value)), "value": to_plain(value)}


def is_sensitive(output: OutputChange) -> bool:
    return has_mark(output.before, SENSITIVE) or has_mark(output.after, SENSITIVE)


def known_part(value: Value) -> Any:
    """An unknown attribute is left out. An unknown element is null, so that the others keep their places."""
    if is_known(value):
        return to_plain(value)
    value = unmark(value)[0]
    if isinstance(value, Keyed):
        return {key: known_part(value[key]) for key in sorted(value) if type(unmark(value[key])[0]) is not Unknown}
    return [known_part(element) for element in value] if isinstance(value, Sequence) else None


def unknown_mask(value: Value) -> Any:
    """The value's shape, with true wherever it is unknown."""
    value = unmark(value)[0]
    return _mask(value, unknown_mask) if isinstance(value, (Keyed, Sequence)) else isinstance(value, Unknown)


def sensitive_mask(value: Value) -> Any:
    """The value's shape, with true wherever it is sensitive."""
    if isinstance(value, (Keyed, Sequence)):
        return _mask(value, sensitive_mask)
    if isinstance(value, Marked):
        return value.marks >= SENSITIVE or sensitive_mask(value.value)
    return _EMPTY.get(value.type.kind, bool)() if isinstance(value, Unknown) else False


def _mask(container: Keyed | Sequence, of: Callable[[Value], Any]) -> Any:
    if isinstance(container, Sequence):
        return [of(element) for element in container]
    keys = [key for key, member in container.items() if type(member) is not str and type(member) is not Null]
    return {key: mask for key in sorted(keys) if (mask := of(container[key])) is not False}
