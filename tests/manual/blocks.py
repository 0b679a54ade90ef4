"""The manual's pages, and their fenced blocks."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    line: int
    language: str
    text: str


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    found = (token for token in tokens(page) if token.type in ("fence", "code_block"))
    return [Block(token.map[0] + 1, token.info, token.content) for token in found]


def block_with(page, text):
    found = [block for block in blocks(page) if text in block.text]
    assert len(found) == 1, f"{len(found)} blocks of {page.name} have {text!r}"
    return found[0]


def code_spans(page):
    return [child.content for token in tokens(page) for child in token.children or () if child.type == "code_inline"]
