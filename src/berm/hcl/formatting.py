"""Rewrites a file in the canonical style, as `tofu fmt` does."""

from collections.abc import Iterator

from berm.diagnostics import BermError, Source
from berm.hcl.interface import Expression
from berm.hcl.layout import lay_out
from berm.hcl.parser import NativeBody, Parser
from berm.hcl.templates import Interpolation
from berm.hcl.tokens import Token, tokenize
from berm.values import quote_hcl

_LEGACY_TYPES = {
    "list": "list(any)",
    "map": "map(any)",
    "set": "set(any)",
    '"string"': "string",
    '"list"': "list(string)",
    '"map"': "map(string)",
}

Edit = tuple[int, int, str]


def format_source(source: Source) -> str:
    """Raises `BermError` unless the source is valid native syntax."""
    text = source.text
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(_edits(Parser(source).file(), ())):
        pieces += text[done:start], replacement
        done = end
    edited = "".join(pieces) + text[done:]
    formatted = lay_out(tokenize(edited))
    # Spaces at the very end stay, as they do with the peers.
    return formatted if formatted.endswith((" ", "\t")) else formatted + " " * (len(text) - len(text.rstrip(" \t")))


def _edits(body: NativeBody, within: tuple[str, ...]) -> Iterator[Edit]:
    for attribute in body.attributes.values():
        place = attribute.expression.range
        if within == ("variable",) and attribute.name == "type":
            if place.text in _LEGACY_TYPES:
                yield place.start, place.end, _LEGACY_TYPES[place.text]
        elif isinstance(attribute.expression, Interpolation):
            yield place.start, place.end, _unwrapped(attribute.expression)
    for block in body.blocks:
        assert isinstance(block.body, NativeBody)
        if block.labels:
            yield block.range.start, block.range.end, " ".join((block.type, *map(quote_hcl, block.labels)))
        yield from _edits(block.body, (*within, block.type))


def _unwrapped(string: Interpolation) -> str:
    """`"${a}"` becomes `a`, unless that would not parse."""
    inner = list(tokenize(string.range.text))[2:-2]
    if _has_own_sequence(inner):
        return string.range.text
    while inner[0].kind == "newline":
        del inner[0]
    while inner[-1].kind == "newline":
        del inner[-1]
    if any(token.kind == "newline" for token in inner) and (inner[0].kind, inner[-1].kind) != ("(", ")"):
        inner = [Token("(", "("), *inner, Token(")", ")")]
    bare = lay_out(inner)
    # What follows in the file may be the brace of a one-line block, which a heredoc or comment would swallow.
    trial = f"b {{ a = {bare} }}" if _in_one_line_block(string) else f"b {{\na = {bare}\n}}"
    try:
        (block,) = Parser(Source("", trial)).file().blocks
    except BermError:
        return string.range.text
    again = block.body.content({}).attributes["a"].expression
    if isinstance(again, Interpolation):
        return bare.replace(again.range.text, _unwrapped(again), 1)
    return bare


def _in_one_line_block(expression: Expression) -> bool:
    scanner = Parser(expression.range.source)
    scanner.position = expression.range.end
    return scanner.peek(multiline=False) == "}"


def _has_own_sequence(tokens: list[Token]) -> bool:
    """Whether a heredoc among the tokens has an interpolation. The peers leave such a string alone."""
    quotes = 0
    for token in tokens:
        quotes += (token.kind == "open_quote") - (token.kind == "close_quote")
        if token.kind == "open_sequence" and not quotes:
            return True
    return False
