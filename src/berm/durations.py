"""Durations in Go's syntax, such as "1h30m"."""

import re
from decimal import Decimal

SECOND = 10**9
_UNITS = {"ns": 1, "us": 1000, "\xb5s": 1000, "\u03bcs": 1000, "ms": 10**6, "s": SECOND}
_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
_PART = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})(?![^0-9.])"


def nanoseconds(text: str) -> int | None:
    """None if it is no duration."""
    if not re.fullmatch(f"[-+]?(?:0|(?:{_PART})+)", text):
        return None
    total = sum(int(min(Decimal(amount), Decimal(2**64)) * _UNITS[unit]) for amount, unit in re.findall(_PART, text))
    return -total if text[0] == "-" else total


def seconds(text: str) -> float | None:
    """A time to wait. None if it is no duration, or a negative one."""
    total = nanoseconds(text)
    return None if total is None or total < 0 else total / SECOND
