"""What a string holds that is worth laying out: lines, or JSON."""

import msgspec

from berm.values import Value, from_plain
from berm.views.diff.nodes import Digits
from berm.views.style import printable

_json = msgspec.json.Decoder(float_hook=Digits)


def may_be_long(value: Value | None) -> bool:
    return type(value) is str and ("\n" in value or value.startswith(("{", "[")))


def parse_json(value: Value | None) -> Value | None:
    if not isinstance(value, str) or not value.startswith(("{", "[")):
        return None
    try:
        return from_plain(_json.decode(value))
    except ValueError:
        return None


def lines_of(value: Value | None) -> list[str]:
    text = value if isinstance(value, str) else "null"
    return printable(text.strip() if "\n" in text else text).split("\n")
