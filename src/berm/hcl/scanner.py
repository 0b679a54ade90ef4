"""Tokens of the native syntax. They are matched on demand, since strings and newlines depend on the grammar."""

import re
from collections.abc import Callable
from functools import partial

from berm.diagnostics import BermError, Range, Source, failure

MAX_NESTING = 100

# Any non-ASCII character passes here, which keeps the patterns quick to compile; `is_identifier` then judges it.
NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*+"
NUMBER = r"[0-9](?>\.*+(?:[eE][+-]?)?[0-9])*+"
PLAIN_STRING = r'[^"\\$%\r\n]*+'
SYMBOL = r"[=!<>]=|&&|\|\||=>|\.\.\.|::"
# What may lie between two tokens on one line, and between two tokens anywhere.
SPACE = r"[ \t]*+(?>/\*.*?\*/[ \t]*+)*+"
GAP = r"[ \t\n]*+(?>(?:(?:#|//)[^\n]*+|\r\n|/\*.*?\*/)[ \t\n]*+)*+"

_TOKEN = rf"({NAME}|{SYMBOL}|.?)"
_NEXT_ON_LINE = re.compile(rf"{SPACE}(?:(?:#|//)[^\n]*+|\r(?=\n))?{_TOKEN}", re.S).match
_NEXT_ANYWHERE = re.compile(GAP + _TOKEN, re.S).match

_QUOTES = 'Only straight double quotes (") enclose a string.'
_STRAY = {
    ";": ("Invalid character", "Use newlines to separate arguments and blocks, and commas to separate items."),
    "`": ("Invalid character", 'To write a string of several lines, use the "heredoc" syntax, like "<<EOT".'),
    **dict.fromkeys("'\u2018\u2019\u201c\u201d", ("Invalid character", _QUOTES)),
    **dict.fromkeys("&|^~", ("Unsupported operator", 'There are no bitwise operators, only "&&", "||" and "!".')),
}
_PUNCTUATION = frozenset('{}[]()"*/+-%=<>!?:.,\n')


def is_identifier(name: str) -> bool:
    return name[:1] != "-" and name.replace("-", "_").isidentifier()


class Scanner:
    """`position` is the end of what has been read. `token` comes next, ends at `token_end`, and is "" at the end."""

    def __init__(self, source: Source, text: str | None = None, range: Callable[[int, int], Range] | None = None):
        """`text` and `range` are for code inside a JSON string, whose offsets are not those of the file."""
        self.text = source.text if text is None else text
        self.range = range or partial(Range, source)
        self.position = 0
        self.token = ""
        self.token_end = 0
        self.depth = 0
        self.is_ascii = self.text.isascii()

    def peek(self, multiline: bool) -> str:
        """Finds the next token. Unless `multiline`, that can be a newline."""
        match = (_NEXT_ANYWHERE if multiline else _NEXT_ON_LINE)(self.text, self.position)
        assert match
        self.token_end = match.end()
        self.token = token = match[1]
        return token

    def advance(self, multiline: bool) -> str:
        self.position = self.token_end
        return self.peek(multiline)

    def take(self, token: str, summary: str, detail: str) -> None:
        if self.token != token:
            raise self.unexpected(summary, detail)
        self.position = self.token_end

    def take_name(self, summary: str, detail: str) -> str:
        if not is_identifier(self.token):
            raise self.unexpected(summary, detail)
        self.position = self.token_end
        return self.token

    def check_name(self, name: str, start: int) -> None:
        """Refuses a match of `NAME`, or several joined by dots, that holds more than letters and digits."""
        for offset, character in enumerate(name):
            starts = not offset or name[offset - 1] == "."
            if not (character.isascii() or is_identifier(character if starts else "_" + character)):
                raise self._stray(character, start + offset)

    def descend(self) -> None:
        """The caller takes one off `depth` when it is done."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            detail = f"Blocks and expressions can be nested at most {MAX_NESTING} levels deep."
            raise failure("Nesting too deep", detail, self.range(max(self.position - 1, 0), self.position))

    def unexpected(self, summary: str, detail: str) -> BermError:
        """An error at the next token, unless that token has no place anywhere in the language."""
        token = self.token
        start = self.token_end - len(token)
        self.check_name(token, start)
        if len(token) == 1 and not (token in _PUNCTUATION or token.isdigit() or is_identifier(token)):
            return self._stray(token, start)
        if self.text.startswith("/*", start) or (token == "*" and self.text[start - 1 : start] == "/"):
            return failure(
                "Unterminated comment", 'There is no "*/" to end this comment.', self.range(start, start + 1)
            )
        return failure(summary, detail, self.range(start, self.token_end))

    def _stray(self, character: str, start: int) -> BermError:
        unused = "Invalid character", f"This character (U+{ord(character):04X}) is not used within the language."
        return failure(*_STRAY.get(character, unused), self.range(start, start + 1))
