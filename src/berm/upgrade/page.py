"""One pass over one file: its text, its layout, and the questions that come up."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

from msgspec import Struct

from berm.diagnostics import Diagnostic, Range, warning
from berm.upgrade.kinds import Inference, Kinds
from berm.upgrade.modules import Address, File
from berm.upgrade.syntax import Item, Node, Object

_COMMENT = r"(?:#|//)[^\r\n]*+|/\*.*?\*/"
_COMMENTS = re.compile(_COMMENT, re.S)
_COMMAS = re.compile(rf"({_COMMENT})|,", re.S)
_INDENT = re.compile(r"[ \t]*+")
_ENDS_HEREDOC = re.compile(r"<<-?([\w-]+)\r?\n.*\n[ \t]*\1\Z", re.S)


class Depth(IntEnum):
    """How much may be rewritten."""

    ERRORS = 0  # what is refused today
    STYLE = 1  # also what means the same either way
    MEANING = 2  # also what would mean something else today, so the file must be known to be 0.11


class Entry(Struct):
    """An item, rewritten. Only an argument has a `name`, since only that may not repeat."""

    head: str
    value: str = ""
    name: str | None = None


class Page:
    def __init__(self, file: File, inference: Inference, depth: Depth) -> None:
        self.file = file
        self.module = file.module
        self.text = file.source.text
        self.inference = inference
        self.depth = depth
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        self.questions: dict[tuple[int, str], Diagnostic] = {}
        self.resource: Address | None = None  # the one being rewritten
        self.in_provisioner = False
        self.at_destroy = False

    def ask(self, node: Node, summary: str, detail: str) -> None:
        place = Range(self.file.source, node.start, node.end)
        self.questions[node.start, summary] = warning(summary, detail, place)

    def kinds(self, node: Node) -> Kinds:
        return self.inference.of(self.module, node)

    def written(self, node: Node) -> str:
        return self.text[node.start : node.end]

    def splice(self, node: Node, replacements: Iterable[tuple[Node, str]]) -> str:
        pieces: list[str] = []
        done = node.start
        for child, text in replacements:
            pieces += self.text[done : child.start], text
            done = child.end
        return "".join(pieces) + self.text[done : node.end]

    def line_break(self, node: Node, deeper: int = 0) -> str:
        """A new line, indented like that on which the node starts."""
        source = self.file.source
        indent = _INDENT.match(self.text, source.line_starts[source.position(node.start)[0] - 1])
        return self.newline + (indent[0] if indent else "") + "  " * deeper

    def comments(self, start: int, end: int, beside: Node) -> str:
        """Those in a gap that is about to go, each on a line of its own."""
        return "".join(comment + self.line_break(beside) for comment in _COMMENTS.findall(self.text, start, end))

    def comments_around(self, outer: Node, inner: Iterable[Node]) -> str:
        edges = [outer.start, *(edge for node in inner for edge in (node.start, node.end)), outer.end]
        return "".join(self.comments(start, end, outer) for start, end in zip(edges[::2], edges[1::2], strict=True))

    def head(self, item: Item, keys: list[str], assign: bool) -> str:
        """All that comes before the value, which today must be on one line."""
        head = Node(item.start, item.value.start)
        gaps = self.splice(head, ((key, "") for key in item.keys))
        if assign == item.assigned and len(keys) == len(item.keys) and "\n" not in _COMMENTS.sub("", gaps):
            return self.splice(head, zip(item.keys, keys, strict=True))
        return self.comments_around(head, item.keys) + " ".join(keys) + (" = " if assign else " ")

    def lay_out(self, node: Object, entries: list[Entry], block: bool, added: str = "") -> str:
        """Keeps the gaps between items, except that a block needs line breaks and a map some separator."""
        braced = node is not self.file.body
        texts = self._without_repeats(node, entries)
        starts = [node.start + braced, *(item.end for item in node.items)]
        ends = [*(item.start for item in node.items), node.end - braced]
        gaps = [self.text[start:end] for start, end in zip(starts, ends, strict=True)]
        one_line = len(entries) < 2 and not added and all(entry.name and "\n" not in entry.head for entry in entries)
        one_line &= not any("\n" in _COMMENTS.sub("", gap) for gap in gaps)
        spread = (block and not one_line) or _ends_heredoc(texts) or texts != [e.head + e.value for e in entries]
        inside = self.line_break(node, braced)
        pieces = []
        for index, gap in enumerate(gaps):
            code, last = _COMMENTS.sub("", gap), index == len(texts)
            if block or spread or "," in code.partition("\n")[2]:
                gap = _COMMAS.sub(r"\1", gap)
            if "\n" in code:
                pass
            elif not braced and (last or not index):
                gap += self.newline * (last and _ends_heredoc(texts[-1:]))
            elif spread:
                gap = gap.rstrip(" \t") + (self.line_break(node) if last else inside)
            elif index and not last and "," not in code:
                gap = "," + gap
            pieces += [gap] if last else [gap, texts[index]] if texts[index] else [gap.rstrip()]
        if added:
            indent = self.line_break(node.items[0]) if "\n" in gaps[0] and node.items else inside
            body = "".join(pieces)
            kept = body.rstrip()
            pieces = [kept, indent, added.replace("\n", indent), body[len(kept) :]]
        return "{" * braced + "".join(pieces) + "}" * braced

    def _without_repeats(self, node: Object, entries: list[Entry]) -> list[str]:
        """0.11 merged the maps of one name, and otherwise kept the last value."""
        texts = [entry.head + entry.value for entry in entries]
        places = defaultdict(list)
        for index, entry in enumerate(entries):
            if entry.name:
                places[entry.name].append(index)
        for name, indexes in places.items():
            if len(indexes) == 1 or (self.file.modern and self.depth < Depth.STYLE):
                continue
            if self.resource and all(isinstance(node.items[index].value, Object) for index in indexes):
                first = indexes[0]
                texts[first] = f"{entries[first].head}merge({', '.join(entries[index].value for index in indexes)})"
                for index in indexes[1:]:
                    item = node.items[index]
                    texts[index] = self.comments_around(Node(item.start, item.value.start), item.keys).rstrip()
                continue
            detail = f'"{name}" is set again below, so this value is now a comment. Check which one is meant.'
            for index in indexes[:-1]:
                self.ask(node.items[index].keys[0], "Argument set twice", detail)
                texts[index] = "# " + texts[index].replace("\n", "\n# ")
        return texts


def _ends_heredoc(texts: list[str]) -> bool:
    return any(_ENDS_HEREDOC.search(text) for text in texts)
