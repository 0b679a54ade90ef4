"""Values as a Python program writes and expects them."""

import os
from collections.abc import Mapping, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any

from berm import values
from berm.values import Value


def to_plain(value: Value) -> Any:
    """Dicts, lists, strings, numbers, bools and None, as `json.loads` gives them. An `Unknown` stays as it is."""
    return _with_floats(values.to_plain(value))


def _with_floats(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_floats(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_with_floats(item) for item in data]
    return float(data) if isinstance(data, Fraction) else data


def from_python(data: Any) -> Value:
    """Raises `ValueError` for what is not a value."""
    return values.from_plain(_simplified(data))


def _simplified(data: Any) -> Any:
    if isinstance(data, Mapping):
        if odd := [key for key in data if not isinstance(key, str)]:
            raise ValueError(f"a key must be a string, not a Python {type(odd[0]).__name__}")
        return {key: _simplified(item) for key, item in data.items()}
    if isinstance(data, Set):  # in the same order in every run
        return sorted(map(_simplified, data), key=repr)
    if isinstance(data, (list, tuple)):
        return [_simplified(item) for item in data]
    if isinstance(data, Decimal):
        return values.parse_number(str(data))
    return os.fspath(data) if isinstance(data, os.PathLike) else data
