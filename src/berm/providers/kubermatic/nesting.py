"""Reads blocks that appear at most once, any of which may be absent or unknown."""

from collections.abc import Iterator
from typing import Any

from berm.diagnostics import Diagnostic, error
from berm.provider.fields import Data
from berm.values import Path


def at(values: Data, pattern: str) -> Any:
    """The value at a pattern such as "spec.version", or None."""
    value: Any = [values]
    for name in pattern.split("."):
        if not (isinstance(value, list) and value and isinstance(value[0], dict)):
            return None
        value = value[0].get(name)
    return value


def path_of(pattern: str) -> Path:
    return tuple(step for name in pattern.split(".") for step in (name, 0))[:-1]


def chosen(values: Data, pattern: str) -> list[str]:
    """The names of the blocks that are given inside the one at the pattern."""
    blocks = at(values, pattern)
    inner = blocks[0] if isinstance(blocks, list) and blocks and isinstance(blocks[0], dict) else {}
    return [name for name, value in inner.items() if isinstance(value, list) and value]


def at_most_one(config: Data, pattern: str) -> Iterator[Diagnostic]:
    if len(names := chosen(config, pattern)) > 1:
        yield error("Conflicting blocks", f"Give only one of {' and '.join(sorted(names))}.", path=path_of(pattern))
