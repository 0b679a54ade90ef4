"""The syntax of CLI configuration files: JSON, or the first version of HCL, which allows quoted names and commas."""

import json
import re
from typing import Any

from berm.diagnostics import BermError, Source, failure

_MAX_DEPTH = 32
_TOKEN = re.compile(
    r"""(?P<skip>\s+|(?:\#|//)[^\r\n]*|/\*.*?\*/)
    |(?P<string>"(?:[^"\\\n]|\\.)*")
    |<<-?(?P<marker>\w+)\r?\n(?P<heredoc>.*?)^[ \t]*(?P=marker)\r?$
    |(?P<word>[\w.+-]+)
    |(?P<sign>[{}\[\]=,])
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Items(list[tuple[str, Any]]):
    """An object, in which a name may repeat. `a "b" {}` and `a = { b = {} }` read the same."""


def parse_items(source: Source) -> Items:
    if not source.text.lstrip().startswith("{"):
        return _Parser(source).items("", 0)
    try:
        items: Items = json.loads(source.text, object_pairs_hook=Items)
    except json.JSONDecodeError as problem:
        raise invalid(source.filename, f"line {problem.lineno}: {problem.msg}") from None
    except (RecursionError, ValueError):
        raise invalid(source.filename, "a value is too large or nested too deeply") from None
    return items


def invalid(filename: str, cause: str) -> BermError:
    """Quotes nothing of the file, which may hold tokens."""
    return failure("Invalid CLI configuration", f"{filename}: {cause}.")


class _Parser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._tokens = (token for token in _TOKEN.finditer(source.text) if token.lastgroup != "skip")
        self._advance()

    def _advance(self) -> None:
        token = next(self._tokens, None)
        self._kind = token.lastgroup if token else "end"
        self._text: str = token[token.lastgroup or 0] if token else ""
        self._offset = token.start() if token else len(self._source.text)

    def _take(self, sign: str) -> bool:
        """An empty sign is the end of the file."""
        found = self._text == sign and self._kind in ("sign", "end")
        if found:
            self._advance()
        return found

    def _expected(self, what: str) -> BermError:
        return invalid(self._source.filename, f"line {self._source.position(self._offset)[0]}: expected {what}")

    def items(self, closer: str, depth: int) -> Items:
        items = Items()
        while not self._take(closer):
            names = [self._scalar("a name")]
            while self._kind in ("word", "string"):
                names.append(self._scalar("a name"))
            if not (self._text == "{" or (len(names) == 1 and self._take("="))):
                raise self._expected('"=" or "{"')
            value = self._value(depth + len(names))
            for label in reversed(names[1:]):
                value = Items([(label, value)])
            items.append((names[0], value))
            self._take(",")
        return items

    def _value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise self._expected(f"at most {_MAX_DEPTH} levels")
        if self._take("{"):
            return self.items("}", depth)
        if self._take("["):
            values = []
            while not self._take("]"):
                values.append(self._value(depth + 1))
                self._take(",")
            return values
        if self._kind != "word":
            return self._scalar("a value")
        if not re.fullmatch(r"true|false|-?[0-9]{1,18}(\.[0-9]+)?", self._text):
            raise self._expected("a value, with quotes around text")
        word = self._scalar("a value")
        return word == "true" if word.isalpha() else float(word)

    def _scalar(self, what: str) -> str:
        if self._kind not in ("word", "string", "heredoc"):
            raise self._expected(what)
        try:
            text: str = json.loads(self._text, strict=False) if self._kind == "string" else self._text
        except ValueError:
            raise self._expected("a known escape after the backslash") from None
        self._advance()
        return text
