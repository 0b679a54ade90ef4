"""What must hold for berm to work on every Python that it supports, whichever one runs the tests."""

import importlib
import re
from pathlib import Path
from re import _constants, _parser

import pytest

import berm

SOURCE = Path(berm.__file__).parent
POSSESSIVE_GROUP = re.compile(r"\)[*+?]\+")
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if POSSESSIVE_GROUP.search(path.read_text())
]
ONE_STEP = {_constants.ATOMIC_GROUP, _constants.IN, _constants.LITERAL, _constants.NOT_LITERAL, _constants.ANY}


def possessive_bodies(node):
    if isinstance(node, tuple) and node and node[0] is _constants.POSSESSIVE_REPEAT:
        yield node[1][2]
    if isinstance(node, tuple | list | _parser.SubPattern):
        for part in node:
            yield from possessive_bodies(part)


@pytest.mark.parametrize("name", MODULES)
def test_a_group_that_repeats_possessively_is_atomic(name):
    """Before 3.11.5, as in Debian 12, `(?:...)*+` keeps what its last, failed turn consumed. `(?>...)*+` does not."""
    values = [getattr(value, "__self__", value) for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if isinstance(value, re.Pattern)]
    assert patterns
    for pattern in patterns:
        for body in possessive_bodies(_parser.parse(pattern.pattern, pattern.flags)):
            assert len(body) == 1, pattern.pattern
            assert body[0][0] in ONE_STEP, pattern.pattern
