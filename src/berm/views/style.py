"""Colour, line width, and making outside text safe for a terminal."""

import re

from msgspec import Struct

from berm.values import quote

_CODES = {"bold": 1, "underline": 4, "red": 31, "green": 32, "yellow": 33, "cyan": 36, "gray": 90}
# For reading painted text back.
CODE = re.compile(r"\x1b\[(\d+)m")
LOOKS = {str(code): look for look, code in _CODES.items()}

# Control characters other than tab and newline, those that reorder a line, and lone surrogates.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spells out each character that a terminal would obey instead of showing."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: quote(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


class Style(Struct, frozen=True):
    color: bool
    width: int = 78

    def paint(self, text: str, *looks: str) -> str:
        """A look is "bold", "underline", "red", "green", "yellow", "cyan" or "gray"."""
        if not self.color:
            return text
        return "".join([f"\x1b[{_CODES[look]}m" for look in looks]) + text + "\x1b[0m"

    def wrap(self, text: str, margin: int = 0) -> str:
        """Indented lines are left alone, since they hold commands or code."""
        limit = self.width - margin - 1
        return "\n".join(line if line.startswith(" ") else _fill(line, limit) for line in text.split("\n"))

    def rule(self) -> str:
        return "\n" + self.paint("─" * (self.width - 1), "gray") + "\n"


def _fill(line: str, limit: int) -> str:
    if len(line) <= limit or limit < 1:
        return line
    from textwrap import fill

    return fill(
        line, limit, expand_tabs=False, replace_whitespace=False, break_long_words=False, break_on_hyphens=False
    )
