"""YAML, laid out byte for byte as the peers do. PyYAML folds, escapes and ends documents differently."""

import re

from berm.functions.declare import NULLABLE, NULLS, UNTYPED, WHOLLY_KNOWN, Takes, builtin
from berm.functions.json_text import to_json
from berm.values import DYNAMIC, STRING, Keyed, Sequence, Value, format_number, is_number

_WIDTH = 80
_LONGEST_SIMPLE_KEY = 128  # bytes
_BREAKS = "\n\r\x85\u2028\u2029"
_UNPRINTABLE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff\U00010000-\U0010ffff]"
_NEEDS_ESCAPE = re.compile(rf'{_UNPRINTABLE}|[{_BREAKS}"\\]')
_HAS_BREAK = re.compile(f"[{_BREAKS}]").search
_RULES_OUT_LITERAL = re.compile(rf"{_UNPRINTABLE}| [{_BREAKS}]| \Z")
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))


def _escape(character: str) -> str:
    code = ord(character)
    numbered = f"x{code:02X}" if code <= 0xFF else f"u{code:04X}" if code <= 0xFFFF else f"U{code:08X}"
    return "\\" + _ESCAPES.get(character, numbered)


def _escaped(string: str) -> str:
    if string.startswith("\ufeff"):  # a quirk of the peers: after a leading BOM they escape everything
        return "".join(map(_escape, string))
    return _NEEDS_ESCAPE.sub(lambda match: _escape(match[0]), string)


def _folded(string: str, column: int, indent: int) -> str:
    """In double quotes. Once past the width, the line ends at the next run of spaces."""
    if " " not in string:
        return f'"{_escaped(string)}"\n'
    first, *words = re.split(r"(?<=[^ ]) (?=.)", _escaped(string), flags=re.DOTALL)
    pieces = ['"', first]
    column += 1 + len(first)
    for word in words:
        if column > _WIDTH:
            pieces.append("\n" + " " * indent + ("\\" if word.startswith(" ") else "") + word)
            column = len(pieces[-1]) - 1
        else:
            pieces.append(" " + word)
            column += 1 + len(word)
    return "".join(pieces) + '"\n'


def _literal(string: str, indent: int) -> str:
    ends_line = string[-1] in _BREAKS
    indentation_hint = "2" if string[0] in " " + _BREAKS else ""
    chomping_hint = "-" if not ends_line else "+" if string[-2:-1] in _BREAKS else ""
    lines = re.sub(f"[^{_BREAKS}]+", lambda line: " " * indent + line[0], string)
    return f"|{indentation_hint}{chomping_hint}\n{lines}" + ("" if ends_line else "\n")


def _node(value: Value, column: int, indent: int) -> str:
    """From the current column to the end of the node's last line. Later lines start at `indent`."""
    if isinstance(value, str):
        literal = "\n" in value and not _RULES_OUT_LITERAL.search(value)
        return _literal(value, indent) if literal else _folded(value, column, indent)
    if isinstance(value, Keyed) and value:
        return (" " * indent).join([_entry(key, value[key], indent) for key in sorted(value)])
    if isinstance(value, Sequence) and value:
        return (" " * indent).join([_indicated("-", element, indent) for element in value])
    return (format_number(value) if is_number(value) else to_json(value)) + "\n"


def _indicated(indicator: str, value: Value, indent: int) -> str:
    return f"{indicator} {_node(value, indent + 2, indent + 2)}"


def _entry(key: str, value: Value, indent: int) -> str:
    if len(key.encode()) > _LONGEST_SIMPLE_KEY or _HAS_BREAK(key):
        return _indicated("?", key, indent) + " " * indent + _indicated(":", value, indent)
    label = f'"{_escaped(key)}":'
    if isinstance(value, (Keyed, Sequence)) and value:
        inner = indent + 2 if isinstance(value, Keyed) else indent
        return f"{label}\n{' ' * inner}{_node(value, inner, inner)}"
    return f"{label} {_node(value, indent + len(label) + 1, indent + 2)}"


@builtin(STRING, NULLABLE, value=Takes(DYNAMIC, NULLS | UNTYPED | WHOLLY_KNOWN))
def yamlencode(value: Value) -> Value:
    document = _node(value, 0, 2 if isinstance(value, str) else 0)
    return document if isinstance(value, (str, Keyed, Sequence)) else document + "...\n"
