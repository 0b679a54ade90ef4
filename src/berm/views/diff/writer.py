"""A tree of differences as text."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from berm.hcl import is_identifier
from berm.values import DYNAMIC, Value, format_number, is_number, quote
from berm.values.alignment import align
from berm.views.diff.compare import compare
from berm.views.diff.nodes import (
    Body,
    Elements,
    Entries,
    Excerpt,
    Node,
    Pending,
    Retyped,
    Scalar,
    Secret,
    WriteOnly,
)
from berm.views.diff.strings import lines_of, may_be_long, parse_json
from berm.views.style import Style, printable

_STEP = "    "
_IDENTIFYING = frozenset({"id", "name", "tags"})  # shown even when they do not change


def action_symbols(style: Style) -> dict[str, str]:
    """Each is three columns wide."""
    plus, minus = style.paint("+", "green"), style.paint("-", "red")
    return {
        "no-op": "   ",
        "create": f"  {plus}",
        "update": f"  {style.paint('~', 'yellow')}",
        "delete": f"  {minus}",
        "delete-create": f"{minus}/{plus}",
        "create-delete": f"{plus}/{minus}",
        "read": f" {style.paint('<=', 'cyan')}",
        "forget": f"  {style.paint('.', 'red')}",
    }


@lru_cache(maxsize=4096)
def attribute_name(name: str) -> str:
    return name if is_identifier(name) else quote(name)


def column_width(names: Iterable[str]) -> int:
    """In bytes, as the peers count it."""
    return max(map(len, map(str.encode, names)), default=0)


class Writer:
    """Each method gives the text that follows `name = `, for a line that starts with `indent`.

    `full` shows what does not change as well. `to_null` ends a deleted value with `-> null`.
    """

    def __init__(self, style: Style, *, show_sensitive: bool, symbols: bool = True) -> None:
        self._style = style
        self._show_sensitive = show_sensitive
        self._symbol = {action: f"{symbol} " if symbols else "" for action, symbol in action_symbols(style).items()}
        self._blank = self._symbol["no-op"]
        self._arrow = f" {style.paint('->', 'yellow')} "
        self._null = style.paint("null", "gray")
        self._to_null = f" {style.paint('-> null', 'gray')}"
        self._forces = ("", f" {style.paint('# forces replacement', 'red')}")
        self._writers: dict[type[Node], Callable[[Any, str, bool, bool], str]] = {
            Scalar: self._scalar,
            Excerpt: self._excerpt,
            Pending: self._pending,
            Retyped: self._retyped,
            WriteOnly: self._write_only,
            Secret: self._secret,
            Entries: self._entries,
            Elements: self._elements,
            Body: self._body,
        }

    def write(self, node: Node, indent: str = "", full: bool = False, to_null: bool = True) -> str:
        return self._writers[type(node)](node, indent, full, to_null)

    def _ending(self, node: Node, to_null: bool) -> str:
        return self._to_null if to_null and node.edit == "delete" else ""

    def _inline(self, text: str, node: Node, to_null: bool) -> str:
        return f"{text}{self._to_null if to_null and node.edit == 'delete' else ''}{self._forces[node.forces]}"

    def _enclosed(self, brackets: tuple[str, str], lines: list[str], node: Node, indent: str, to_null: bool) -> str:
        inside = "\n".join([brackets[0] + self._forces[node.forces], *lines])
        return f"{inside}\n{indent}{self._blank}{brackets[1]}{self._ending(node, to_null)}"

    def _line(self, start: str, node: Node, indent: str, full: bool, to_null: bool) -> str:
        line = f"{indent}{self._symbol[node.edit]}{start}{self._writers[type(node)](node, indent, full, to_null)}"
        return self._sensitivity_warning(node, indent) + line if type(node) is Secret else line

    def _hidden(self, count: int, noun: str, indent: str) -> list[str]:
        if count < 1:
            return []
        note = f"# ({count} unchanged {noun}{'s' * (count > 1)} hidden)"
        return [indent + self._blank + self._style.paint(note, "gray")]

    def _literal(self, value: Value | None) -> str:
        if type(value) is str:
            return quote(value)
        if value is None:
            return self._null
        if isinstance(value, bool):
            return "true" if value else "false"
        return format_number(value) if is_number(value) else str(value)

    def _scalar(self, node: Scalar, indent: str, full: bool, to_null: bool) -> str:
        before, after = node.before, node.after
        if node.edit == "update":
            if may_be_long(before) or may_be_long(after):
                return self._long_string(node, indent, full, to_null)
        elif may_be_long(before if after is None else after):
            return self._long_string(node, indent, full, to_null)
        return self._short(node, to_null)

    def _short(self, node: Scalar, to_null: bool) -> str:
        if node.edit == "update":
            return self._inline(self._literal(node.before) + self._arrow + self._literal(node.after), node, to_null)
        shown = node.before if node.after is None else node.after
        return self._inline(self._literal(shown), node, to_null and shown is not None)

    def _long_string(self, node: Scalar, indent: str, full: bool, to_null: bool) -> str:
        try:
            before, after = parse_json(node.before), parse_json(node.after)
            if before is not None or after is not None:
                if node.edit != "update" or (before is not None and after is not None):
                    return self._json_string(node, compare(before, after, DYNAMIC), indent, full, to_null)
                old, new = Scalar("delete", False, node.before, None), Scalar("create", False, None, node.after)
                return self._retyped(Retyped("update", node.forces, old, new), indent, full, to_null)
        except RecursionError:
            pass  # too deep to lay out, so it is shown as the string that it is
        if any(isinstance(side, str) and "\n" in side for side in (node.before, node.after)):
            return self._heredoc(node, indent, to_null)
        return self._short(node, to_null)

    def _json_string(self, node: Scalar, content: Node, indent: str, full: bool, to_null: bool) -> str:
        respaced = node.edit == "update" and content.edit == "no-op"
        remark = f" # whitespace changes{' force replacement' * node.forces}" if respaced else ""
        forces = self._forces[node.forces and not respaced]
        text = self.write(content, indent + _STEP, full or respaced, to_null=False)
        if "\n" not in text:
            return f"jsonencode({text}){remark}{forces}"
        symbol = self._symbol[content.edit if node.edit == "update" else "no-op"]
        closing = f"{indent}{self._blank}){self._ending(node, to_null)}"
        return f"jsonencode({remark}\n{indent}{_STEP}{symbol}{text}{forces}\n{closing}"

    def _heredoc(self, node: Scalar, indent: str, to_null: bool) -> str:
        old, new = lines_of(node.before), lines_of(node.after)
        start = {edit: indent + _STEP + symbol for edit, symbol in self._symbol.items()}
        if node.edit != "update":
            lines = [start["no-op"] + line for line in (old if node.edit == "delete" else new)]
        else:
            lines = [
                start["delete"] + old[left or 0]
                if right is None
                else start["create" if left is None else "no-op"] + new[right]
                for left, right in align(old, new, lambda left, right: False)
            ]
        # Blanks at either end are not shown, so a change of those alone would look like none.
        respaced = (
            old == new and isinstance(node.before, str) and isinstance(node.after, str) and node.before != node.after
        )
        return self._enclosed(("<<-EOT" + " # whitespace changes" * respaced, "EOT"), lines, node, indent, to_null)

    def _excerpt(self, node: Excerpt, indent: str, full: bool, to_null: bool) -> str:
        lines: list[str] = []
        for row in node.text.rows:
            if isinstance(row, int):
                lines += self._hidden(row, node.text.noun, indent + _STEP)
            else:
                lines.append(indent + _STEP + self._symbol[row[0]] + printable(row[1]))
        return self._enclosed(("<<-EOT", "EOT"), lines, node, indent, to_null)

    def _pending(self, node: Pending, indent: str, full: bool, to_null: bool) -> str:
        before = f"{self.write(node.before, indent, full, to_null=False)} -> " if node.before else ""
        return f"{before}(known after apply){self._forces[node.forces]}"

    def _retyped(self, node: Retyped, indent: str, full: bool, to_null: bool) -> str:
        sides = [self.write(side, indent, full, to_null=False) for side in (node.before, node.after)]
        return self._arrow.join(sides) + self._forces[node.forces]

    def _write_only(self, node: WriteOnly, indent: str, full: bool, to_null: bool) -> str:
        return f"(write-only attribute){self._forces[node.forces]}{self._ending(node, to_null)}"

    def _secret(self, node: Secret, indent: str, full: bool, to_null: bool) -> str:
        if node.is_block:
            notes = (
                "At least one attribute in this block is (or was) sensitive,",
                "so its contents will not be displayed.",
            )
            lines = [f"{indent}{self._blank}  # {note}" for note in notes]
            return self._enclosed(("{", "}"), lines, node, indent, to_null=False)
        if self._show_sensitive:
            return self.write(node.inner, indent, full, to_null)
        return self._inline("(sensitive value)", node, to_null)

    def _sensitivity_warning(self, node: Secret, indent: str) -> str:
        if node.was_sensitive == node.is_sensitive or node.inner.edit in ("create", "delete"):
            return ""
        subject = "block" if node.is_block else "attribute value"
        if node.is_sensitive:
            first, second = "will be marked as sensitive and will not", "display in UI output after"
        else:
            first, second = "will no longer be marked as sensitive", "after"
        unchanged = " The value is unchanged." if node.inner.edit == "no-op" and not node.is_block else ""
        return (
            f"{indent}  # {self._style.paint('Warning', 'yellow')}: this {subject} {first}\n"
            f"{indent}  # {second} applying this change.{unchanged}\n"
        )

    def _attributes(self, members: dict[str, Node], indent: str, full: bool, to_null: bool) -> list[str]:
        names = list(map(attribute_name, members))
        width = column_width(names)
        lines = [
            self._line(f"{name.ljust(width)} = ", member, indent, full or name in _IDENTIFYING, to_null)
            for name, member in zip(names, members.values(), strict=True)
            if full or member.edit != "no-op" or name in _IDENTIFYING
        ]
        return lines + self._hidden(len(members) - len(lines), "attribute", indent)

    def _entries(self, node: Entries, indent: str, full: bool, to_null: bool) -> str:
        if not node.members:
            return self._inline("{}", node, to_null)
        if node.kind in ("object", "nested object"):
            lines = self._attributes(node.members, indent + _STEP, full, node.kind == "nested object")
        else:
            lines = self._map_elements(node, indent + _STEP, full)
        return self._enclosed(("{", "}"), lines, node, indent, to_null)

    def _map_elements(self, node: Entries, indent: str, full: bool) -> list[str]:
        keys = list(map(quote, node.members))
        width = column_width(keys) if node.kind == "map" else 0
        to_null = node.kind == "map" and node.edit != "delete"
        lines = [
            self._line(f"{key.ljust(width)} = ", member, indent, full, to_null)
            + ("," if isinstance(member, Entries) and member.kind.endswith("object") else "")
            for key, member in zip(keys, node.members.values(), strict=True)
            if full or member.edit != "no-op"
        ]
        return lines + self._hidden(len(keys) - len(lines), "element", indent)

    def _elements(self, node: Elements, indent: str, full: bool, to_null: bool) -> str:
        if not node.members:
            return self._inline("[]", node, to_null)
        inner = indent + _STEP
        changed = [False, *[member.edit != "no-op" for member in node.members], False]
        lines: list[str] = []
        skipped = 0
        for place, member in enumerate(node.members, 1):
            if not (full or changed[place] or (node.ordered and (changed[place - 1] or changed[place + 1]))):
                skipped += 1
                continue
            if skipped and node.ordered:
                lines += self._hidden(skipped, "element", inner)
                skipped = 0
            lines.append(self._line("", member, inner, full or not changed[place], False) + ",")
        return self._enclosed(("[", "]"), lines + self._hidden(skipped, "element", inner), node, indent, to_null)

    def _body(self, node: Body, indent: str, full: bool, to_null: bool) -> str:
        if not node.attributes and not node.blocks:
            return self._inline("{}", node, False)
        inner = indent + _STEP
        lines = self._attributes(node.attributes, inner, full, to_null)
        skipped = 0
        for name, blocks in node.blocks.items():
            shown = [
                self._line(f"{name} " if label is None else f"{name} {quote(label)} ", block, inner, full, to_null)
                for label, block in blocks
                if full or block.edit != "no-op"
            ]
            skipped += len(blocks) - len(shown)
            lines += ["", *shown] if shown and node.attributes else shown
        if skipped:
            lines += ["", *self._hidden(skipped, "block", inner)]
        return self._enclosed(("{", "}"), lines, node, indent, False)
