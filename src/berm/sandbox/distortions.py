"""Edits of a successful reply's body, in the ways that real clouds send them. None of them loses information."""

from decimal import Decimal
from typing import Any

import msgspec

NULLABLE = ("external_gateway_info", "port_details", "port_range_min", "port_range_max", "provider:segmentation_id")
ZEROABLE = ("swap", "ephemeral", "OS-FLV-EXT-DATA:ephemeral", "progress", "min_disk", "min_ram")


def as_floats(value: Any, name: str) -> Any:
    if type(value) is not int:
        return value
    if abs(value) < 10**6:
        return float(value)
    digits, _, exponent = f"{Decimal(value).normalize():e}".partition("e")
    return msgspec.Raw(f"{digits}e{int(exponent):+03}".encode())


def as_empty_strings(value: Any, name: str) -> Any:
    return "" if value == {} or (value is None and name in NULLABLE) or (value == 0 and name in ZEROABLE) else value


def with_groups_twice(value: Any, name: str) -> Any:
    return value * 2 if name == "security_groups" and isinstance(value, list) else value


def with_nics_reversed(value: Any, name: str) -> Any:
    if name == "addresses" and isinstance(value, dict):
        return {network: addresses[::-1] for network, addresses in reversed(value.items())}
    return value[::-1] if name == "interfaceAttachments" and isinstance(value, list) else value
