"""Kubernetes versions."""

import re
from typing import Any

from berm.provider.checks import matching
from berm.provider.fields import Field, string

Version = tuple[int, ...]

_PATTERN = r"v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})([-+][-+.0-9A-Za-z]+)?"


def parsed(text: Any) -> Version | None:
    """None for what is unknown, or no version."""
    match = re.fullmatch(_PATTERN, text) if isinstance(text, str) else None
    return (*map(int, match[1].split(".")), 0, 0)[:3] if match else None


def spelled(version: Version) -> str:
    return ".".join(map(str, version))


def normal(text: str) -> str:
    """As KKP spells it."""
    match = re.fullmatch(_PATTERN, text)
    return spelled(parsed(text) or ()) + (match[2] or "") if match else text


def version(flags: int) -> Field:
    empty_too = matching(f"({_PATTERN})?", 'a Kubernetes version, such as "1.33.0"')
    return string(flags, check=empty_too, canonical=normal, encode=normal)
